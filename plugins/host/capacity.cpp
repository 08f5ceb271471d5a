#include "host/capacity.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>

#include "common/failure.hpp"
#include "host/files.hpp"

namespace headrace::host {
namespace {

// Asking the system what is free takes as long as touching a few dozen pages.
constexpr uint64_t smallest_checked_claim = 1 << 20;

std::atomic<uint64_t> claimed = 0;

uint64_t number_in(std::string_view text, uint64_t otherwise) {
  std::from_chars(text.data(), text.data() + text.size(), otherwise);
  return otherwise;
}

uint64_t minus(uint64_t from, uint64_t amount) { return from - std::min(from, amount); }

// The names that one version of control groups gives to things.
struct Hierarchy {
  const char* root;
  const char* limit;
  const char* usage;
  const char* file_cache[2];
};

constexpr Hierarchy version_1 = {"/sys/fs/cgroup/memory",
                                 "/memory.limit_in_bytes",
                                 "/memory.usage_in_bytes",
                                 {"total_active_file", "total_inactive_file"}};
constexpr Hierarchy version_2 = {
    "/sys/fs/cgroup", "/memory.max", "/memory.current", {"active_file", "inactive_file"}};

struct Group {
  const Hierarchy* hierarchy;
  std::string folder;
  uint64_t limit;

  // The file cache counts as used, but gives way.
  uint64_t available() const {
    uint64_t used = number_in(read_file(folder + hierarchy->usage), 0);
    const std::string statistics = read_file(folder + "/memory.stat");
    for (const char* key : hierarchy->file_cache) {
      used = minus(used, number_in(find_field(statistics, key), 0));
    }
    return minus(limit, used);
  }
};

struct Limits {
  uint64_t total;
  std::vector<Group> groups;  // The process's own and its ancestors, where they set a limit.
};

Limits read_limits() {
  const auto physical = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  Limits limits{physical, {}};
  const std::string memberships = read_file("/proc/self/cgroup");
  for (const std::string_view line : split(memberships, '\n')) {
    const Hierarchy* hierarchy = line.starts_with("0::") ? &version_2 : &version_1;
    if (hierarchy == &version_1 && line.find(":memory:") == std::string_view::npos) continue;
    // In a container the path may not exist, and the root is then the container's own group.
    std::string folder = hierarchy->root;
    auto steps = split(line.substr(std::min(line.find('/'), line.size())), '/');
    steps.insert(steps.begin(), "");
    for (const std::string_view step : steps) {
      folder.append("/").append(step);
      const uint64_t limit = number_in(read_file(folder + hierarchy->limit), UINT64_MAX);
      if (limit < physical) limits.groups.push_back({hierarchy, folder, limit});
      limits.total = std::min(limits.total, limit);
    }
  }
  return limits;
}

const Limits& limits() {
  static const Limits* const limits = new Limits(read_limits());
  return *limits;
}

// What the system could give now. It does not know of claims whose pages are still untouched.
uint64_t available_memory() {
  const std::string meminfo = read_file("/proc/meminfo");
  uint64_t available = number_in(find_field(meminfo, "MemAvailable"), UINT64_MAX / 1024) * 1024;
  for (const Group& group : limits().groups) available = std::min(available, group.available());
  return available;
}

[[noreturn]] void refuse(uint64_t bytes, const std::string& reason) {
  throw plugin::Failure(HR_OUT_OF_MEMORY, "the host device cannot allocate " +
                                              std::to_string(bytes) + " bytes: " + reason +
                                              ". Free some memory, or ask for less.");
}

}  // namespace

uint64_t total_memory() { return limits().total; }

uint64_t free_memory() { return std::min(available_memory(), minus(total_memory(), claimed)); }

void claim_memory(uint64_t bytes) {
  const uint64_t available = bytes < smallest_checked_claim ? UINT64_MAX : available_memory();
  uint64_t before = claimed;
  do {
    const uint64_t room = std::min(available, minus(total_memory(), before));
    if (bytes > room) {
      refuse(bytes, std::to_string(room) + " of " + std::to_string(total_memory()) + " are free");
    }
  } while (!claimed.compare_exchange_weak(before, before + bytes));
}

void return_memory(uint64_t bytes) noexcept { claimed -= bytes; }

void abandon_claim(uint64_t bytes, int error) {
  return_memory(bytes);
  refuse(bytes, "the system refused (" + error_text(error) + ")");
}

}  // namespace headrace::host
