// Where NVRTC and CUDA's headers may lie. No search ever looks in the working directory.
#pragma once

#include <string>
#include <vector>

namespace headrace::plugin::cuda {

// Names for dlopen, best first. A cubin runs on any driver of its major version or a later one, so
// the version counts for more than the place.
std::vector<std::string> nvrtc_candidates(int driver_version);

// The folders of CUDA's headers and of CCCL's that best fit the NVRTC in `library_folder`.
std::vector<std::string> cuda_include_folders(const std::string& library_folder, int major);

}  // namespace headrace::plugin::cuda
