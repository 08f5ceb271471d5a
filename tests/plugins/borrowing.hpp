#pragma once

#include <atomic>

#include "headrace/plugin.h"

/// Another library's stream, for the "borrowing" back end: its address is the native handle.
struct ForeignStream {
  std::atomic<bool> capturing{false};
  /// Calls that would have spoiled the capture.
  std::atomic<int> intrusions{0};
  /// Set when it is first adopted, so that its owner can queue work that the core does not see.
  hr_stream* queue = nullptr;
  const hr_plugin* driver = nullptr;
};
