#include "host/compiler.hpp"

#include <algorithm>

#include "common/compilation.hpp"
#include "common/failure.hpp"
#include "common/paths.hpp"
#include "common/probe.hpp"
#include "host/cpu.hpp"
#include "host/device.hpp"
#include "host/entry_code.hpp"
#include "host/link_stub.hpp"
#include "host/lockstep.hpp"
#include "host/refusals.hpp"
#include "host/variables.hpp"
#include "host/workspace.hpp"

namespace headrace::host {
namespace {

using plugin::Compilation;
using plugin::Failure;

// CUDA's, so that a kernel which compiles here fits a GPU too.
constexpr uint64_t max_parameter_bytes = 32764;
// Only a warning here, since the host may count arrays that a GPU's compiler drops.
constexpr uint64_t gpu_static_shared = 48 << 10;

uint64_t bytes_on_a_gpu(std::span<const plugin::Parameter> parameters) {
  uint64_t end = 0;
  for (const plugin::Parameter& each : parameters) {
    const bool by_value = each.passing == HR_PASS_VALUE;
    const uint64_t alignment = by_value ? each.alignment : sizeof(void*);
    end = (end + alignment - 1) / alignment * alignment + (by_value ? each.size : sizeof(void*));
  }
  return end;
}

// Each step either fails with a log, or leads to the next. There is no binary after a failure.
class Build {
 public:
  explicit Build(const hr_compile_request& request)
      : workspace_(request), requested_(request.names, request.name_count) {}

  Compilation run() {
    Compilation compilation = build();
    if (compilation.binary.empty()) {
      std::string reasons;
      for (const std::string& reason : explain_failure(source_, compilation.log)) {
        reasons += error(reason);
      }
      compilation.log.insert(0, reasons);
    }
    return compilation;
  }

 private:
  Compilation build() {
    const Step preprocessed = workspace_.preprocess();
    if (!preprocessed.succeeded) return {.log = workspace_.clean(preprocessed)};
    source_ = workspace_.prepare_for(preprocessed.product);
    if (const std::string reason = refuse_host_code(source_); !reason.empty()) {
      return {.log = error(reason)};
    }
    scan_ = plugin::scan_source(source_.user_text);
    entries_ = list_entries(scan_, source_.user_text, requested_);

    std::string unknown;
    for (const Entry& entry : entries_) {
      if (!mentions_kernel(entry, scan_)) unknown += no_such_kernel(entry);
    }
    if (!unknown.empty()) return failure_of_source_or(unknown);

    const Step compiled = compile_with_probes(Pace::free);
    if (!compiled.succeeded) return failure_of_source_or(explain(compiled));
    if (!may_need_lockstep(source_.user_text)) return link(compiled, "");
    const Step stepped = compile_with_probes(Pace::lockstep);
    if (!stepped.succeeded) return {.log = explain(stepped)};
    return link(compiled, stepped.product);
  }

  // A variable that the scan has misread costs the variables their types, not the module.
  Step compile_with_probes(Pace pace) const {
    const std::string kernels = entry_code(entries_);
    Step compiled = workspace_.compile(kernels + variable_code(scan_, entries_.size()), pace);
    const std::set<size_t> blamed = blamed_kernels(compiled.output);
    if (compiled.succeeded || blamed.empty() || *blamed.begin() < entries_.size()) return compiled;
    return workspace_.compile(kernels, pace);
  }

  Compilation link(const Step& compiled, std::string_view lockstep) {
    const plugin::ElfFile object(compiled.product);
    const LinkInputs inputs = link_inputs(compiled.product, lockstep, entries_.size());
    Step linked = workspace_.link(inputs);
    Compilation compilation{.log = workspace_.clean(compiled)};
    if (!linked.succeeded) {
      compilation.log += explain_link(linked);
      return compilation;
    }
    auto probes = plugin::read_probes(object);
    for (size_t i = 0; i < entries_.size(); ++i) {
      if (const uint64_t bytes = bytes_on_a_gpu(probes.at(i)); bytes > max_parameter_bytes) {
        return {.log = error("the parameters of " + entries_[i].name + " take " +
                             std::to_string(bytes) + " bytes, past the limit of " +
                             std::to_string(max_parameter_bytes) +
                             ". Put the large ones in an array, and pass that.")};
      }
      const uint64_t shared = inputs.shared_bytes[i];
      if (shared > max_shared_memory)
        return {.log = error(too_much_shared(i, shared, "the", max_shared_memory))};
      if (shared > gpu_static_shared) {
        compilation.log += workspace_.file_name() + ": warning: " +
                           too_much_shared(i, shared, "a GPU's", gpu_static_shared) + "\n";
      }
      compilation.kernels.push_back({.name = entries_[i].name,
                                     .symbol = kernel_symbol(i),
                                     .parameters = std::move(probes.at(i)),
                                     .shared_memory = shared});
    }
    compilation.binary = std::move(linked.product);
    compilation.templates = scan_.templates;
    compilation.globals = find_globals(object, scan_, source_.user_text, probes, entries_.size());
    // The absence of a header that has gone meanwhile is not what was compiled.
    if (std::ranges::all_of(source_.files, plugin::is_file)) {
      compilation.files = workspace_.dependencies(source_);
    }
    return compilation;
  }

  // A fault in the source also upsets the scan and the generated code, so it takes precedence.
  Compilation failure_of_source_or(const std::string& log) const {
    const Step checked = workspace_.check();
    return {.log = checked.succeeded ? log : workspace_.clean(checked)};
  }

  std::string error(const std::string& text) const {
    return workspace_.file_name() + ": error: " + text + "\n";
  }

  std::string too_much_shared(size_t index, uint64_t bytes, const char* whose,
                              uint64_t limit) const {
    return entries_[index].name + " declares " + std::to_string(bytes) +
           " bytes of shared memory, past " + whose + " limit of " + std::to_string(limit) +
           ". Use less, or extern __shared__ with shared_mem=.";
  }

  std::string no_such_kernel(const Entry& entry) const {
    std::string known;
    for (const auto* names : {&scan_.kernels, &scan_.templates}) {
      for (const std::string& name : *names) known.append(known.empty() ? "" : ", ").append(name);
    }
    return error("there is no kernel \"" + entry.name + "\". " +
                 (known.empty() ? "The source has no __global__ function."
                                : "The source has: " + known + "."));
  }

  std::string explain(const Step& compiled) const {
    std::string log;
    for (const size_t index : blamed_kernels(compiled.output)) {
      if (index >= entries_.size()) continue;
      log += error("\"" + entries_[index].name +
                   "\" does not name exactly one kernel. Check its namespace and its template "
                   "arguments, and that no other function has its name.");
    }
    const std::string cleaned = workspace_.clean(compiled);
    if (cleaned.find("error") != std::string::npos || cleaned.find("Error") != std::string::npos) {
      log += cleaned;
    }
    // Showing generated code is better than giving no reason.
    return log.empty() ? compiled.output : log;
  }

  std::string explain_link(const Step& linked) const {
    std::string log;
    for (const std::string& name : undefined_names(linked.output)) {
      log += error("'" + name +
                   "' is used but never defined. Define it, or include the file that does.");
    }
    return log.empty() ? linked.output : log;
  }

  Workspace workspace_;
  std::span<const char* const> requested_;
  Preprocessed source_;
  plugin::Scan scan_;
  std::vector<Entry> entries_;
};

void check_request(const hr_compile_request& request) {
  if (request.binary) {
    throw Failure(HR_INVALID_ARGUMENT,
                  "the host device cannot load a binary: a cubin, PTX or a fatbin runs only on a "
                  "CUDA GPU. Give the module the kernels' CUDA C++ source instead.");
  }
  if (std::string_view(request.language) != "cuda") {
    throw Failure(HR_UNSUPPORTED, "the host device cannot compile the language \"" +
                                      std::string(request.language) +
                                      "\". Give it CUDA C++, or use another device.");
  }
  if (request.compiler) {
    throw Failure(HR_UNSUPPORTED,
                  "backend=\"" + std::string(request.compiler) +
                      "\" works only on a CUDA GPU. Leave it out to run the kernels on the host "
                      "device, and put any host code (main, <iostream>, <<<...>>> launches) under "
                      "#ifndef __CUDACC_RTC__.");
  }
}

}  // namespace

void identify_compiler(const char** text) { *text = find_toolchain().identity.c_str(); }

// The plug-in's file holds the prelude.
void fingerprint(const hr_compile_request*, const char** text) {
  thread_local std::string kept;
  kept = plugin::plugin_stamp() + std::string(cpu_architecture()) + "\n" + toolchain_fingerprint();
  *text = kept.c_str();
}

void compile(const hr_compile_request* request, const hr_compile_result** result) {
  check_request(*request);
  Compilation compilation = Build(*request).run();
  const bool failed = compilation.binary.empty();
  *result = plugin::publish_result(std::move(compilation));
  if (failed) throw Failure(HR_COMPILE_FAILED, (*result)->log);
}

}  // namespace headrace::host
