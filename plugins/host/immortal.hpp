// A static that is never destroyed, since the device's threads run on while the process exits.
#pragma once

#include <new>

namespace headrace::host {

template <class T>
class Immortal {
 public:
  Immortal() { new (storage_) T(); }
  T* operator->() { return std::launder(reinterpret_cast<T*>(storage_)); }

 private:
  alignas(T) unsigned char storage_[sizeof(T)];
};

}  // namespace headrace::host
