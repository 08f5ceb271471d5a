#include "opencl/source_build.hpp"

#include <algorithm>
#include <charconv>
#include <random>
#include <sstream>

namespace headrace::plugin::opencl {
namespace {

constexpr const char* describe_parameters = "-cl-kernel-arg-info";
constexpr int salt_lines = 2;

std::string file_name_of(const hr_compile_request& request) {
  return request.file_name != nullptr ? request.file_name : "";
}

// Drivers cache programs by their text, some without a look at its headers, and some without the
// parameters' types. The salt is part of the text, and so decides what such a cache may serve.
std::string salted_source(const hr_compile_request& request, const std::string& salt) {
  std::string_view source = request.source;
  if (source.starts_with("\xEF\xBB\xBF")) source.remove_prefix(3);
  std::string text = "typedef int headrace_" + salt + ";\n#line 1 \"";
  for (const char c : file_name_of(request)) {
    if (c == '"' || c == '\\') text += '\\';
    text += c == '\n' || c == '\r' ? ' ' : c;
  }
  return text.append("\"\n").append(source) + '\n';
}

std::string random_salt() {
  std::random_device random;
  return std::to_string(random()) + '_' + std::to_string(random());
}

// NVIDIA's compiler ignores #line in its messages.
std::string with_own_place(const std::string& line, const std::string& file_name) {
  constexpr std::string_view unnamed = "<kernel>:";
  const std::size_t at = line.starts_with("In file included from ") ? line.find(unnamed) : 0;
  if (at == std::string::npos || line.compare(at, unnamed.size(), unnamed) != 0) return line;
  int number = 0;
  const char* rest =
      std::from_chars(line.data() + at + unnamed.size(), line.data() + line.size(), number).ptr;
  if (number <= salt_lines) return line;
  return line.substr(0, at) + file_name + ':' + std::to_string(number - salt_lines) + rest;
}

}  // namespace

SourceBuild::SourceBuild(Hardware& hardware, const hr_compile_request& request,
                         const CompileOptions& options, const std::optional<std::string>& headers)
    : hardware_(hardware), request_(request), options_(options) {
  build_salted(headers ? *headers : random_salt());
  if (program() != nullptr && !tells_parameters(described())) build_salted(random_salt());
}

void SourceBuild::build_salted(const std::string& salt) {
  source_ = salted_source(request_, salt);
  build_ = build_source(hardware_, source_, describe_parameters + options_.text);
  stand_in_.reset();
  bare_.clear();
  if (program() == nullptr && build_.log.find("Parsing error near '}'") != std::string::npos)
    build_stand_in();
}

// NVIDIA's assembler cannot read its own compiler's description of a kernel without parameters.
void SourceBuild::build_stand_in() {
  Build plain = build_source(hardware_, source_, options_.text);
  if (plain.program == nullptr) return;
  std::string macros;
  for (const std::string& name : kernel_names(plain.program.get())) {
    if (parameter_count(create_kernel(plain.program.get(), name).get()) != 0) continue;
    bare_.push_back(name);
    macros.append("#define ")
        .append(name)
        .append("(...) ")
        .append(name)
        .append("(int headrace_)\n");
  }
  stand_in_ =
      build_source(hardware_, macros + source_, describe_parameters + options_.text).program;
  if (stand_in_ != nullptr) {
    build_ = std::move(plain);
  } else if (!bare_.empty()) {
    build_.log += "error: this driver needs the kernel '" + bare_.front() +
                  "' to have a parameter. Give it one.\n";
  }
}

std::string SourceBuild::log() const {
  std::istringstream lines(options_.restore_paths(build_.log));
  std::string log;
  for (std::string line; std::getline(lines, line);) {
    // NVIDIA's compiler says this of every kernel.
    if (line.find("is a kernel, so overriding noinline attribute") != std::string::npos) continue;
    if (!line.empty() || !log.empty()) log += with_own_place(line, file_name_of(request_)) + '\n';
  }
  return log;
}

std::vector<KernelSignature> SourceBuild::signatures() const {
  std::vector<KernelSignature> kernels =
      read_signatures(hardware_, described(), [this](const std::string& appendix) {
        return build_source(hardware_, source_ + appendix, options_.text + " -w");
      });
  for (KernelSignature& kernel : kernels) {
    if (std::ranges::count(bare_, kernel.name) != 0) kernel.parameters.clear();
  }
  return kernels;
}

}  // namespace headrace::plugin::opencl
