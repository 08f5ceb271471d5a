// Gives each C++ sample of the manual the names that it uses, and prints what it did.
#include <iostream>
#include <vector>

#include "headrace/arrow.hpp"
#include "headrace/arrow_reader.hpp"
#include "headrace/conformance.hpp"
#include "headrace/external_use.hpp"
#include "headrace/headrace.hpp"

namespace hr = headrace;

namespace {

constexpr int n = 3;

hr::Array filled(float value) { return hr::full({n}, value, hr::DType::of<float>()); }

float last_of(const hr::Array& array) {
  std::vector<float> values(n);
  array.copy_to(hr::host_view(values));
  return values.back();
}

#ifdef __CUDACC__
__global__ void scale(float* x, int count) {
  if (threadIdx.x < count) x[threadIdx.x] *= 3;
}
#endif

}  // namespace

int main() {
  {
#include "arrays_1.inc"
    std::cout << "arrays " << values.back() << "\n";
  }
  {
    const auto prices = hr::arrow::batch({{"price", hr::arrow::column(filled(1))}});
    auto owned = prices.to_host().export_stream();
    ArrowArrayStream& stream = *owned.get();
#include "arrow_1.inc"
    std::cout << "arrow " << reader.next().has_value() << "\n";
  }
  {
    const std::string source = hr::read_source("kernels.cu").code;
    const hr::Array x = filled(3), y = filled(1);
#include "cpp_1.inc"
    std::cout << "cpp " << last_of(y) << "\n";
  }
  {
    const hr::Array samples = filled(2);
#include "kernels_1.inc"
    std::cout << "kernels " << last_of(samples) << "\n";
  }
  {
#include "plugins_1.inc"
    std::cout << "plugins " << report.passed() << "\n";
  }
  {
#include "sizes_1.inc"
    std::cout << "sizes " << one.logical << " " << both.allocated << "\n";
  }
#ifdef __CUDACC__
  {
    const hr::Array array = filled(2);
    const hr::Buffer& buffer = array.buffer();
    const hr::Stream stream(array.device());
    const int grid = 1, block = 32;
#include "cpp_2.inc"
    std::cout << "external " << last_of(array) << "\n";
  }
#endif
}
