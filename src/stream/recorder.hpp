#pragma once

#include "stream/command.hpp"

namespace headrace::detail {

/// Takes a stream's commands in place of the plug-in, and copies what it keeps.
class Recorder {
 public:
  virtual ~Recorder() = default;

  /// False if the command must run now, in which case all that came before it has been handed on.
  virtual bool take(const Command& command) = 0;
  /// Hands the plug-in whatever has been held back for it.
  virtual void flush() {}
};

}  // namespace headrace::detail
