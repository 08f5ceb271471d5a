// Reading `__cuda_array_interface__`.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "headrace/array.hpp"

namespace headrace::python {

namespace nb = nanobind;

struct CudaInterface {
  /// Empty if the object has none, or if DLPack, which it has too, would say more.
  static std::optional<CudaInterface> of(nb::handle object);
  /// The stream that the object names now. Without one, its library is taken to use the default.
  static Stream current_stream(nb::handle object, const Device& device);

  std::optional<AddressHome> home;  ///< An empty array has none.
  std::uint64_t address;
  DType dtype;
  Layout layout;
  bool read_only;
  std::optional<Stream> stream;  ///< The producer's, if it names one.
};

}  // namespace headrace::python
