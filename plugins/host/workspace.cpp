#include "host/workspace.hpp"

#include <algorithm>

#include "common/dependencies.hpp"
#include "common/failure.hpp"
#include "host/cpu.hpp"
#include "host/files.hpp"
#include "host/gpu_arithmetic.hpp"
#include "host/lockstep.hpp"
#include "host/prelude.hpp"
#include "host/prelude_parts.hpp"
#include "host/shifts.hpp"

namespace headrace::host {
namespace {

// A quoted include is first sought beside the copy of the source. That lies deep, so that
// "../../x.h" does not reach the shared temporary folder, where anyone could put an x.h.
constexpr std::string_view copy_folder = "source/1/2/3/4/5/6/7/";

constexpr const char* common_flags[] = {
    "-std=c++17", "-O3", "-fPIC", "-fvisibility=hidden", "-pipe", "-fdiagnostics-color=never",
    // Kernels pun types freely, and get a GPU's arithmetic: IEEE, fused, with no errno or traps.
    "-fno-strict-aliasing", "-fsigned-char", "-ffp-contract=fast", "-fno-math-errno",
    "-fno-trapping-math",
    // Device code has none of these.
    "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics", "-fno-stack-protector",
    "-U_FORTIFY_SOURCE",
    // NVRTC accepts these.
    "-Wno-narrowing", "-Wno-register",
    // A large frame must not step over its fiber's guard.
    "-fstack-clash-protection",
    // One lookup of thread-local storage serves a whole function.
    "-ftls-model=local-dynamic",
    // For the graph of references.
    "-ffunction-sections", "-fdata-sections"};
constexpr const char* gcc_flags[] = {
    // Once g++ has joined two stores to threadIdx, it takes the variable's address to have
    // escaped, and vectorises no loop over threads in any function that it compiles later.
    "-fno-tree-slp-vectorize", "-fno-store-merging",
    // With these, as on a GPU, a function that forgets to return a value still returns.
    "-fsanitize=unreachable", "-fsanitize-undefined-trap-on-error",
    // A loop over threads is split at a test of the index only while that is a branch of its own.
    "--param=logical-op-non-short-circuit=0",
    // Kernels index past an array's row, and read past its end what they then do not use.
    "-fno-aggressive-loop-optimizations",
    // Shared memory has no initialiser.
    "-fno-extern-tls-init", "-Wno-psabi", "-fmax-errors=20"};
constexpr const char* clang_flags[] = {"-fno-strict-return", "-Wno-pass-failed",
                                       "-Wno-unused-command-line-argument"};

void append(Arguments& command, const auto& more) {
  command.insert(command.end(), std::begin(more), std::end(more));
}

std::string checked_architecture(const char* requested) {
  if (!requested || !*requested) return std::string(cpu_architecture());
  std::string known;
  for (const std::string_view architecture : known_architectures()) {
    if (architecture == requested) return requested;
    known.append(known.empty() ? "" : ", ").append(architecture);
  }
  throw plugin::Failure(HR_UNSUPPORTED, "the host device cannot compile for the architecture \"" +
                                            std::string(requested) + "\". Use one of " + known +
                                            ".");
}

// Compilers paste the copy's name into directives, which cannot hold every character.
std::string name_for_copy(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return c == '"' || c == '\n' || c == '\r'; }, '_');
  return name;
}

}  // namespace

Workspace::Workspace(const hr_compile_request& request)
    : options_(translate_options({request.options, request.option_count})),
      toolchain_(find_toolchain()),
      architecture_(checked_architecture(request.architecture)),
      file_name_(request.file_name ? request.file_name : ""),
      text_(request.source) {
  if (file_name_.empty() || file_name_.ends_with('/')) file_name_ += "kernel.cu";
  const size_t base = file_name_.rfind('/') + 1;
  paths_ = {folder_.path(), folder_.path(copy_folder), file_name_.substr(0, base)};
  source_ = folder_.write(std::string(copy_folder) + name_for_copy(file_name_.substr(base)), text_);
  write_prelude(folder_, request.flags & HR_COMPILE_TRANSLATE_CUCOMPLEX);
  folder_.write("prelude/options.h", options_.macros);
}

Preprocessed Workspace::prepare_for(std::string_view preprocessor_output) {
  Preprocessed preprocessed = read_preprocessed(preprocessor_output, folder_.path("prelude/"));
  if (multiplies_to_hash(preprocessed.user_text)) options_.flags.emplace_back("-fwrapv");
  has_variable_shifts_ = has_variable_shifts(preprocessed);
  folder_.write("prelude/parts.h", prelude_parts_for(preprocessed) +
                                       (has_variable_shifts_ ? "#include \"shifts.h\"\n" : ""));
  return preprocessed;
}

std::vector<std::string> Workspace::dependencies(const Preprocessed& preprocessed) const {
  plugin::IncludeSearch search{.source = text_,
                               .source_folder = paths_.user_folder,
                               .user_folders = options_.folders,
                               .system_folders = {folder_.path()},
                               .first_headers = options_.first_headers};
  append(search.user_folders, environment_include_folders());
  return plugin::dependency_paths(search, preprocessed.files);
}

Arguments Workspace::front_end(std::initializer_list<const char*> prelude_headers,
                               Pace pace) const {
  Arguments command = {"-x",
                       "c++",
                       "-march=" + architecture_,
                       "-D__CUDA_ARCH__=" + std::to_string(options_.cuda_arch),
                       "-I",
                       folder_.path("prelude/include"),
                       "-ffile-prefix-map=" + paths_.copy_folder + "=" + paths_.user_folder};
  append(command, common_flags);
  if (toolchain_.is_clang) {
    append(command, clang_flags);
  } else {
    append(command, gcc_flags);
    // Or thread-local storage is looked up anew after every barrier.
    if (architecture_.starts_with("x86")) command.emplace_back("-mtls-dialect=gnu2");
  }
  append(command, gpu_arithmetic_flags(architecture_, toolchain_.is_clang));
  if (!paths_.user_folder.empty() && options_.searches_source_folder) {
    append(command, Arguments{"-iquote", paths_.user_folder});
  }
  for (const std::string& folder : options_.folders) append(command, Arguments{"-I", folder});
  if (pace == Pace::lockstep) append(command, lockstep_flags(toolchain_.is_clang));
  append(command, options_.flags);
  for (const char* header : prelude_headers) {
    append(command, Arguments{"-include", folder_.path("prelude/") + header});
  }
  for (const std::string& header : options_.first_headers) {
    append(command, Arguments{"-include", header});
  }
  return command;
}

Step Workspace::run(Arguments command, const Arguments& more, const char* product) const {
  command.insert(command.begin(), toolchain_.command.begin(), toolchain_.command.end());
  append(command, more);
  if (product) append(command, Arguments{"-o", folder_.path(product)});
  auto [succeeded, output] = run_process(command, folder_);
  return {succeeded, std::move(output),
          succeeded && product ? read_file(folder_.path(product)) : ""};
}

Step Workspace::preprocess() const {
  return run(front_end({"macros.h", "options.h"}), {"-D__HEADRACE_FINDING_KERNELS", "-E", source_},
             "source.ii");
}

Step Workspace::check() const {
  return run(front_end({"probe.h", "prelude.h", "parts.h", "options.h"}),
             {"-fsyntax-only", source_}, nullptr);
}

// The probe goes first, since it needs the real __restrict__.
Step Workspace::to_assembly(const std::string& entries, Pace pace) const {
  const Arguments command = front_end({"probe.h", "prelude.h", "parts.h", "options.h"}, pace);
  if (has_variable_shifts_) {
    Step whole = run(command, {"-include", source_, "-E", entries}, "whole.ii");
    if (!whole.succeeded) return whole;
    const std::string rewritten =
        folder_.write("shifted.ii", with_gpu_shifts(whole.product, folder_.path("prelude/")));
    Step compiled = run(front_end({}, pace), {"-S", "-x", "c++-cpp-output", rewritten}, "plain.s");
    compiled.output.insert(0, whole.output);
    // Otherwise the source as it was written has the last word, and gives the errors.
    if (compiled.succeeded) return compiled;
  }
  return run(command, {"-include", source_, "-S", entries}, "plain.s");
}

Step Workspace::compile(std::string_view generated, Pace pace) const {
  Step compiled = to_assembly(folder_.write("entries.cpp", generated), pace);
  if (!compiled.succeeded) return compiled;
  const std::string assembly =
      with_gpu_arithmetic(compiled.product, architecture_, toolchain_.is_clang);
  Step assembled = run({"-c"}, {folder_.write("module.s", assembly)}, "module.o");
  assembled.output.insert(0, compiled.output);
  return assembled;
}

Step Workspace::link(const LinkInputs& inputs) const {
  Arguments files = {"-Xlinker",
                     "--version-script=" + folder_.write("exports.map", version_script()),
                     folder_.write("stub.s", inputs.stub)};
  for (const std::string& object : inputs.objects) {
    files.push_back(folder_.write("part" + std::to_string(files.size()) + ".o", object));
  }
  return run({"-shared", "-pipe", "-Wl,-z,defs,--as-needed"}, files, "module.so");
}

}  // namespace headrace::host
