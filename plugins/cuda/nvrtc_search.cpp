#include "cuda/nvrtc_search.hpp"

#include <unistd.h>

#include <cstdlib>

#include "common/core.hpp"

namespace headrace::plugin::cuda {
namespace {

using Paths = std::vector<std::string>;

constexpr const char* default_toolkit = "/usr/local/cuda";

bool exists(const std::string& path) { return access(path.c_str(), R_OK) == 0; }

bool is_absolute(const char* path) { return path && path[0] == '/'; }

// CUDA 13's wheels share one folder, and CUDA 12's have one each.
Paths wheel_folders(int major, const std::string& component) {
  const std::string name = major == 12 ? component : "cu" + std::to_string(major);
  Paths folders;
  for (size_t i = 0; const char* packages = core().package_folder(i); ++i) {
    if (is_absolute(packages)) folders.push_back(packages + ("/nvidia/" + name));
  }
  return folders;
}

Paths named_toolkits() {
  Paths roots;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* root = std::getenv(variable); is_absolute(root)) roots.emplace_back(root);
  }
  return roots;
}

void add_candidates(int major, Paths& candidates) {
  const std::string name = "libnvrtc.so." + std::to_string(major);
  const auto add_root = [&](const std::string& root) {
    for (const char* folder : {"/lib64/", "/lib/"}) {
      std::string path = root;
      if (exists(path.append(folder).append(name))) candidates.push_back(path);
    }
  };
  for (const std::string& root : wheel_folders(major, "cuda_nvrtc")) add_root(root);
  for (const std::string& root : named_toolkits()) add_root(root);
  candidates.push_back(name);
  add_root(default_toolkit);
}

// Empty if no root has the header.
std::string first_include_folder(const Paths& roots, const char* header) {
  for (const std::string& root : roots) {
    if (exists(root + "/include/" + header)) return root + "/include";
  }
  return {};
}

std::string parent(const std::string& path) { return path.substr(0, path.rfind('/')); }

}  // namespace

std::vector<std::string> nvrtc_candidates(int driver_version) {
  const bool driver_is_12 = driver_version / 1000 == 12;
  Paths candidates;
  add_candidates(driver_is_12 ? 12 : 13, candidates);
  add_candidates(driver_is_12 ? 13 : 12, candidates);
  return candidates;
}

std::vector<std::string> cuda_include_folders(const std::string& library_folder, int major) {
  const auto roots = [&](const std::string& component) {
    const std::string own = parent(library_folder);
    Paths all{own, parent(own) + "/" + component};
    for (const Paths& more : {wheel_folders(major, component), named_toolkits()}) {
      all.insert(all.end(), more.begin(), more.end());
    }
    all.insert(all.end(), {default_toolkit, "/usr"});
    return all;
  };
  const std::string runtime = first_include_folder(roots("cuda_runtime"), "cuda_fp16.h");
  if (runtime.empty()) return {};

  // CCCL lies among CUDA 12's headers, in a folder of its own from CUDA 13, or in another wheel.
  for (const std::string& cccl :
       {runtime + "/cccl", parent(parent(runtime)) + "/cuda_cccl/include"}) {
    if (exists(cccl)) return {runtime, cccl};
  }
  return {runtime};
}

}  // namespace headrace::plugin::cuda
