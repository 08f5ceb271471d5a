#pragma once

#include <memory>

#include "stream/recorder.hpp"

namespace headrace::detail {

struct Access;

/// A recorder whose commands run at some later time, and are ordered only then.
class CaptureSink : public Recorder {
 public:
  /// The access has an allocation, which is kept alive.
  virtual void use(const Access& access) = 0;
  virtual void keep(std::shared_ptr<void> needed) = 0;
};

}  // namespace headrace::detail
