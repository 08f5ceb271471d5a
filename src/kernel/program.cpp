#include "kernel/program.hpp"

#include <memory>

#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"

namespace headrace::detail {
namespace {

std::vector<const char*> c_strings(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

Program read_result(const hr_compile_result& result) {
  const auto* binary = static_cast<const std::byte*>(result.binary);
  Program program{.binary = {binary, binary + result.binary_size},
                  .templates = {result.templates, result.templates + result.template_count},
                  .log = result.log != nullptr ? result.log : ""};
  for (std::size_t i = 0; i < result.kernel_count; ++i) {
    program.kernels.emplace_back(read_struct<hr_signature>(result.kernels[i]));
  }
  for (std::size_t i = 0; i < result.global_count; ++i) {
    program.globals.emplace_back(read_struct<hr_global>(result.globals[i]).name);
  }
  return program;
}

}  // namespace

const Signature* Program::find(const std::string& name) const {
  const std::string wanted = canonical_name(name);
  for (const Signature& kernel : kernels) {
    if (canonical_name(kernel.name) == wanted || kernel.symbol == name) return &kernel;
  }
  return nullptr;
}

Program compile_program(const DeviceState& device, const ModuleSource& source,
                        const std::vector<std::string>& names) {
  const hr_compiler_extension& compiler = device.api.compiler;
  if (compiler.compile == nullptr || device.api.kernels.load == nullptr) {
    throw UnsupportedError(concat(device.name, " cannot run kernels. Use another device."));
  }
  const std::vector<const char*> option_list = c_strings(source.options);
  const std::vector<const char*> name_list = c_strings(names);
  const hr_compile_request request{
      sizeof request,      device.info.architecture, source.language.c_str(),
      source.code.c_str(), source.file_name.c_str(), option_list.data(),
      option_list.size(),  name_list.data(),         name_list.size()};
  const hr_compile_result* theirs = nullptr;
  const hr_status status = call_waiting(compiler.compile, &request, &theirs);
  const std::unique_ptr<const hr_compile_result, decltype(compiler.release)> owner(
      theirs, compiler.release);
  if (status != HR_COMPILE_FAILED) device.check(status, "compile");
  Program program = read_result(read_struct<hr_compile_result>(theirs));
  if (status == HR_COMPILE_FAILED) {
    const std::string reason = take_plugin_message();
    const std::string& log = program.log.empty() ? reason : program.log;
    throw CompileError(concat(source.file_name, " did not compile for ", device.name, ":\n", log),
                       log);
  }
  return program;
}

}  // namespace headrace::detail
