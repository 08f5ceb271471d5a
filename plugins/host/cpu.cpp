#include "host/cpu.hpp"

#include "host/files.hpp"

#if defined(__aarch64__)
#include <sys/auxv.h>
#elif !defined(__x86_64__)
#error "The host device needs an x86-64 or AArch64 CPU."
#endif

namespace headrace::host {
namespace {

#if defined(__x86_64__)

constexpr std::string_view architectures[] = {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};

size_t architecture_level() {
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt")) return 0;
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return 1;
  }
  if (!__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512bw") ||
      !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512cd")) {
    return 2;
  }
  return 3;
}

std::string vendor_in(std::string_view cpuinfo) {
  const std::string_view id = find_field(cpuinfo, "vendor_id");
  return std::string(id == "GenuineIntel" ? "Intel" : id == "AuthenticAMD" ? "AMD" : id);
}

#else

constexpr std::string_view architectures[] = {"armv8-a", "armv8-a+lse"};

size_t architecture_level() { return getauxval(AT_HWCAP) & HWCAP_ATOMICS ? 1 : 0; }

std::string vendor_in(std::string_view cpuinfo) {
  const std::string_view id = find_field(cpuinfo, "CPU implementer");
  if (id == "0x41") return "Arm";
  if (id == "0x4e") return "NVIDIA";
  if (id == "0x51") return "Qualcomm";
  if (id == "0x61") return "Apple";
  return id == "0xc0" ? "Ampere" : "";
}

#endif

}  // namespace

CpuIdentity identify_cpu() {
  // The first CPU's entry is enough, and the whole file is slow to make on a large machine.
  const std::string cpuinfo = read_file("/proc/cpuinfo", 2048);
  CpuIdentity cpu{std::string(find_field(cpuinfo, "model name")), vendor_in(cpuinfo)};
  if (cpu.name.empty() || cpu.name == "unknown") cpu.name = std::string(architectures[0]) + " CPU";
  return cpu;
}

std::span<const std::string_view> known_architectures() { return architectures; }

std::string_view cpu_architecture() { return architectures[architecture_level()]; }

}  // namespace headrace::host
