#include "transfer/stream_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>

namespace {

constexpr std::size_t line = 64;
constexpr std::size_t page = 4096;
// The prefetcher follows one stream a page, so several pages at once keep more loads in flight.
constexpr std::size_t pages = 4;

[[gnu::target("avx2")]] void stream_pages(std::byte* to, const std::byte* from, std::size_t count) {
  for (std::size_t group = 0; group < count; group += pages * page) {
    for (std::size_t column = group; column < group + page; column += line) {
      for (std::size_t at = column; at < column + pages * page; at += page) {
        const auto* source = reinterpret_cast<const __m256i*>(from + at);
        auto* target = reinterpret_cast<__m256i*>(to + at);
        const __m256i low = _mm256_loadu_si256(source);
        const __m256i high = _mm256_loadu_si256(source + 1);
        _mm256_stream_si256(target, low);
        _mm256_stream_si256(target + 1, high);
      }
    }
  }
  _mm_sfence();
}

}  // namespace
#endif

void headrace::detail::stream_copy(std::byte* to, const std::byte* from, std::size_t count) {
  std::size_t done = 0;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    const std::size_t head = std::min(count, -reinterpret_cast<std::uintptr_t>(to) % line);
    const std::size_t body = (count - head) / (pages * page) * (pages * page);
    std::memcpy(to, from, head);
    stream_pages(to + head, from + head, body);
    done = head + body;
  }
#endif
  std::memcpy(to + done, from + done, count - done);
}
