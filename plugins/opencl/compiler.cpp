#include "opencl/compiler.hpp"

#include <cstdlib>

#include "common/failure.hpp"
#include "common/paths.hpp"
#include "opencl/compile_options.hpp"
#include "opencl/includes.hpp"
#include "opencl/source_build.hpp"

namespace headrace::plugin::opencl {
namespace {

void require_opencl_c(const hr_compile_request& request) {
  if (request.compiler != nullptr) {
    throw Failure(HR_UNSUPPORTED, std::string("OpenCL C is compiled by the driver, not by ") +
                                      request.compiler + ". Leave the backend out.");
  }
  if (request.language != nullptr && std::string_view(request.language) == "opencl") return;
  throw Failure(HR_UNSUPPORTED,
                "OpenCL devices take only OpenCL C. If that is what the source is, pass "
                "language=\"opencl\"; CUDA C++ runs on the cuda and host devices.");
}

Hardware& hardware_for(const char* architecture) {
  const std::string wanted = architecture != nullptr ? architecture : "";
  std::string present;
  for (Hardware& hardware : all_hardware()) {
    if (hardware.architecture == wanted) return hardware;
    present += (present.empty() ? "" : ", ") + hardware.architecture;
  }
  throw Failure(HR_UNSUPPORTED, "OpenCL compiles only for a device that is present, and none is '" +
                                    wanted + "'. The architectures here are: " + present + ".");
}

void describe_kernels(const Binary& binary, Compilation& result) {
  for (const KernelSignature& kernel : binary.kernels) {
    Signature& signature = result.kernels.emplace_back();
    signature.name = signature.symbol = kernel.name;
    signature.shared_memory = kernel.local_memory;
    for (const KernelParameter& each : kernel.parameters) {
      signature.parameters.push_back(each.described);
    }
  }
}

// Without a binary if the source is wrong.
Compilation compile_source(const hr_compile_request& request) {
  require_opencl_c(request);
  Hardware& hardware = hardware_for(request.architecture);
  const CompileOptions options = compile_options(request);
  const std::optional<Includes> includes =
      options.may_read_files ? std::nullopt : find_includes(request.source, options.folders);
  const SourceBuild build(hardware, request, options,
                          includes ? std::optional(includes->digest) : std::nullopt);
  Compilation result{.log = build.log()};
  if (build.program() == nullptr) return result;

  Binary binary{hardware.architecture, build.signatures()};
  if (!binary.kernels.empty()) binary.code = binary_of(build.program());
  describe_kernels(binary, result);
  result.binary = write_binary(binary);
  if (includes) result.files = includes->paths;
  return result;
}

Compilation adopt_binary(const hr_compile_request& request) {
  if (request.option_count != 0) {
    throw Failure(HR_INVALID_ARGUMENT, "options cannot take effect on a binary. Leave them out.");
  }
  Compilation result{.binary = {static_cast<const char*>(request.binary), request.binary_size}};
  describe_kernels(
      read_binary(result.binary, request.architecture != nullptr ? request.architecture : ""),
      result);
  return result;
}

// OpenCL C has no templates, so a name can only be that of a kernel which is there anyway.
bool has_named_kernels(const hr_compile_request& request, Compilation& result) {
  for (size_t i = 0; i < request.name_count; ++i) {
    if (std::ranges::count(result.kernels, request.names[i], &Signature::name) != 0) continue;
    result.log += std::string("error: there is no kernel named '") + request.names[i] + "'\n";
    return false;
  }
  return true;
}

hr_status compile(const hr_compile_request* request, const hr_compile_result** result) {
  Compilation made = request->binary != nullptr ? adopt_binary(*request) : compile_source(*request);
  const bool failed = made.binary.empty() || !has_named_kernels(*request, made);
  *result = publish_result(std::move(made));
  if (failed) throw Failure(HR_COMPILE_FAILED, "the OpenCL C source does not compile");
  return HR_OK;
}

// Each device has a compiler of its own, whose version is part of the device's architecture.
void identity(const char** text) { *text = "each device's OpenCL driver"; }

void fingerprint(const hr_compile_request*, const char** text) {
  thread_local std::string made;
  made = plugin_stamp();
  for (const char* name : {"POCL_EXTRA_BUILD_FLAGS", "POCL_KERNELLIB_NAME", "AMD_OCL_BUILD_OPTIONS",
                           "AMD_OCL_BUILD_OPTIONS_APPEND"}) {
    if (const char* value = std::getenv(name)) made += std::string("\n") + name + '=' + value;
  }
  *text = made.c_str();
}

}  // namespace

constinit const hr_compiler_extension compiler_extension{
    .struct_size = sizeof(hr_compiler_extension),
    .identity = guarded<identity>,
    .compile = guarded<compile>,
    .release = release_result,
    .fingerprint = guarded<fingerprint>,
};

}  // namespace headrace::plugin::opencl
