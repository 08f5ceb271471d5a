#pragma once

#include <cstddef>
#include <string>

#include "headrace/embedding.hpp"

namespace headrace::detail {

extern Embedding embedding;

/// Gives up the interpreter's lock while it lives. Make it before taking a lock that is held for
/// long, so that the interpreter's is taken again only after that one is released.
class Unlocked {
 public:
  Unlocked() : token_(embedding.unlock != nullptr ? embedding.unlock() : nullptr) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    if (token_ != nullptr) embedding.relock(token_);
  }

 private:
  void* token_;
};

void warn(const std::string& message);

/// Null past the last.
const char* package_folder(std::size_t index);

}  // namespace headrace::detail
