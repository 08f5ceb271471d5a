#include "opencl/program.hpp"

#include <sstream>

#include "common/failure.hpp"

namespace headrace::plugin::opencl {

Build build_source(Hardware& hardware, const std::string& source, const std::string& options) {
  const char* text = source.c_str();
  Build build{
      create("compile", driver.clCreateProgramWithSource, hardware.context(), 1, &text, nullptr)};
  const cl::Result result = driver.clBuildProgram(build.program.get(), 1, &hardware.id,
                                                  options.c_str(), nullptr, nullptr);
  // NVIDIA's driver answers with the last when its assembler refuses the code.
  if (result != cl::BUILD_PROGRAM_FAILURE && result != cl::INVALID_BUILD_OPTIONS &&
      result != cl::INVALID_BINARY) {
    check(result, "compile");
  }
  build.log = ask<std::string>("read the compiler's log", driver.clGetProgramBuildInfo,
                               build.program.get(), hardware.id, cl::PROGRAM_BUILD_LOG);
  if (!build.log.empty()) build.log += '\n';
  if (result == cl::INVALID_BUILD_OPTIONS) {
    build.log += "error: the OpenCL driver refuses one of these options: " + options + '\n';
  }
  if (result != cl::SUCCESS) build.program.reset();
  return build;
}

Owned<cl::Program> build_own_source(Hardware& hardware, const std::string& source) {
  Build build = build_source(hardware, source, "");
  if (build.program != nullptr) return std::move(build.program);
  throw Failure(HR_FAILED,
                "the OpenCL driver does not compile a kernel of Headrace's:\n" + build.log);
}

Owned<cl::Program> build_binary(Hardware& hardware, std::string_view binary) {
  const char* action = "load the binary";
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const size_t size = binary.size();
  Owned<cl::Program> program = create(action, driver.clCreateProgramWithBinary, hardware.context(),
                                      1, &hardware.id, &size, &bytes, nullptr);
  // Null stands for the options that the binary was built with, and empty text does not.
  const char* options = nullptr;
  check(driver.clBuildProgram(program.get(), 1, &hardware.id, options, nullptr, nullptr), action);
  return program;
}

// The context has one device, so each answer is a list of one.
std::string binary_of(cl::Program program) {
  const char* action = "read the binary";
  std::string binary(
      ask<size_t>(action, driver.clGetProgramInfo, program, cl::PROGRAM_BINARY_SIZES), '\0');
  char* room = binary.data();
  check(driver.clGetProgramInfo(program, cl::PROGRAM_BINARIES, sizeof room, &room, nullptr),
        action);
  return binary;
}

std::vector<std::string> kernel_names(cl::Program program) {
  const char* action = "list the kernels";
  if (ask<size_t>(action, driver.clGetProgramInfo, program, cl::PROGRAM_NUM_KERNELS) == 0)
    return {};
  std::istringstream list(
      ask<std::string>(action, driver.clGetProgramInfo, program, cl::PROGRAM_KERNEL_NAMES));
  std::vector<std::string> names;
  for (std::string name; std::getline(list, name, ';');) names.push_back(name);
  return names;
}

Owned<cl::Kernel> create_kernel(cl::Program program, const std::string& name) {
  return create("create a kernel", driver.clCreateKernel, program, name.c_str());
}

uint32_t parameter_count(cl::Kernel kernel) {
  return ask<uint32_t>("describe a kernel", driver.clGetKernelInfo, kernel, cl::KERNEL_NUM_ARGS);
}

uint64_t kernel_limit(const Hardware& hardware, cl::Kernel kernel, uint32_t what) {
  static_assert(sizeof(size_t) == sizeof(uint64_t),
                "Some of these answers are one, some the other.");
  return ask<uint64_t>("describe a kernel", driver.clGetKernelWorkGroupInfo, kernel, hardware.id,
                       what);
}

}  // namespace headrace::plugin::opencl
