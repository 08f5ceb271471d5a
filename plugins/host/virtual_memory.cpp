#include "host/virtual_memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>

#include "common/failure.hpp"
#include "host/capacity.hpp"
#include "host/files.hpp"
#include "host/memory.hpp"

namespace headrace::host {
namespace {

void* map_nothing(void* at, uint64_t bytes) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0);
  return mmap(at, bytes, PROT_NONE, flags, -1, 0);
}

uint64_t soft_limit(int resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

// No file, if having one would harm the rest of the process.
Descriptor create_backing(uint64_t bytes) {
  // Growing a file past this limit raises a fatal signal.
  if (bytes > soft_limit(RLIMIT_FSIZE)) return Descriptor();
  Descriptor file(memfd_create("headrace-extent", MFD_CLOEXEC));
  // A new descriptor has the lowest free number, so at least that many are in use.
  if (!file || static_cast<uint64_t>(file.get()) > soft_limit(RLIMIT_NOFILE) / 4 ||
      ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) {
    return Descriptor();
  }
  return file;
}

}  // namespace

void reserve_range(hr_device* /*device*/, uint64_t bytes, hr_location* start) {
  errno = ENOMEM;
  void* padded = bytes < UINT64_MAX / 2 ? map_nothing(nullptr, bytes + page_size) : MAP_FAILED;
  if (padded == MAP_FAILED) {
    const std::string reason = error_text();
    throw plugin::Failure(HR_OUT_OF_MEMORY, "the host device cannot reserve " +
                                                std::to_string(bytes) +
                                                " bytes of addresses: " + reason +
                                                ". Ask for fewer, or raise the limit (ulimit -v).");
  }
  const uint64_t head = -reinterpret_cast<uint64_t>(padded) % page_size;
  std::byte* aligned = static_cast<std::byte*>(padded) + head;
  if (head) munmap(padded, head);
  munmap(aligned + bytes, page_size - head);
  set_start(start, aligned);
}

void release_range(hr_device* /*device*/, const hr_location* start, uint64_t bytes) {
  munmap(pointer_to(start), bytes);
}

void map_extent(hr_device* /*device*/, const hr_location* at, uint64_t bytes, uint64_t* extent) {
  claim_memory(bytes);
  Descriptor file = create_backing(bytes);
  const int flags = MAP_FIXED | (file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS);
  if (mmap(pointer_to(at), bytes, PROT_READ | PROT_WRITE, flags, file.get(), 0) == MAP_FAILED) {
    const int error = errno;
    map_nothing(pointer_to(at), bytes);  // A failed MAP_FIXED may have left a hole.
    abandon_claim(bytes, error);
  }
  madvise(pointer_to(at), bytes, MADV_HUGEPAGE);
  *extent = static_cast<uint64_t>(file.release()) + 1;
}

void unmap_extent(hr_device* /*device*/, const hr_location* at, uint64_t bytes, uint64_t extent) {
  if (map_nothing(pointer_to(at), bytes) == MAP_FAILED) {
    const std::string reason = error_text();
    throw plugin::Failure(HR_FAILED, "the host device cannot unmap " + std::to_string(bytes) +
                                         " bytes: " + reason + ". Raise vm.max_map_count.");
  }
  if (extent) close(static_cast<int>(extent - 1));
  return_memory(bytes);
}

}  // namespace headrace::host
