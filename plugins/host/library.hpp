// A shared object that is loaded from bytes in memory.
#pragma once

#include <string_view>

namespace headrace::host {

// Each is a separate copy with its own globals, even of the same bytes.
class Library {
 public:
  explicit Library(std::string_view image);
  ~Library();
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  // Null if there is none.
  const void* find(const char* symbol) const;

 private:
  void* handle_;
};

}  // namespace headrace::host
