#include "host/compiler.hpp"

#include <elf.h>

#include <algorithm>

#include "common/compilation.hpp"
#include "common/demangle.hpp"
#include "common/failure.hpp"
#include "common/probe.hpp"
#include "host/entry_code.hpp"
#include "host/link_stub.hpp"
#include "host/workspace.hpp"

namespace headrace::host {
namespace {

using plugin::Compilation;
using plugin::Failure;

bool declares_int64_as_long_long(std::string_view preprocessed) {
  static constexpr std::string_view spellings[] = {
      "long long int64_t",      "long long uint64_t",  "long long int int64_t",
      "long long int uint64_t", "int64_t = long long", "int64_t = unsigned long long"};
  return std::ranges::any_of(spellings, [&](std::string_view spelling) {
    return preprocessed.find(spelling) != std::string_view::npos;
  });
}

std::vector<plugin::Global> find_globals(const plugin::ElfFile& object, const plugin::Scan& scan) {
  std::vector<plugin::Global> globals;
  for (const plugin::ElfSymbol& symbol : object.symbols()) {
    if (symbol.type != STT_OBJECT || !symbol.section || !(symbol.section->flags & SHF_WRITE) ||
        symbol.section->name.starts_with(".data.rel.ro") || plugin::mentions_probe(symbol.name)) {
      continue;
    }
    // Functions' own statics, their guards, and what the compiler has made up.
    if (symbol.name.starts_with("_ZZ") || symbol.name.starts_with("_ZG") ||
        symbol.name.starts_with("_ZSt") || symbol.name.find('.') != std::string_view::npos) {
      continue;
    }
    std::string name = plugin::demangle(symbol.name);
    if (std::ranges::find(scan.constants, name) == scan.constants.end()) {
      globals.push_back({std::move(name), symbol.size});
    }
  }
  return globals;
}

// Each step either fails with a log, or leads to the next. There is no binary after a failure.
class Build {
 public:
  explicit Build(const hr_compile_request& request)
      : workspace_(request), requested_(request.names, request.name_count) {}

  Compilation run() {
    const Step preprocessed = workspace_.preprocess();
    if (!preprocessed.succeeded) return {.log = workspace_.clean(preprocessed)};
    if (declares_int64_as_long_long(preprocessed.product)) workspace_.use_long_long_for_int64();
    scan_ = plugin::scan_source(preprocessed.product);
    entries_ = list_entries(scan_, preprocessed.product, requested_);

    std::string unknown;
    for (const Entry& entry : entries_) {
      if (!mentions_kernel(entry, scan_)) unknown += no_such_kernel(entry);
    }
    if (!unknown.empty()) return failure_of_source_or(unknown);

    const Step compiled = workspace_.compile(entry_code(entries_));
    return compiled.succeeded ? link(compiled) : failure_of_source_or(explain(compiled));
  }

 private:
  Compilation link(const Step& compiled) {
    const plugin::ElfFile object(compiled.product);
    Step linked = workspace_.link(link_stub(object, compiled.product, entries_.size()));
    Compilation compilation{.log = workspace_.clean(compiled)};
    if (!linked.succeeded) {
      compilation.log += explain_link(linked);
      return compilation;
    }
    auto parameters = plugin::read_probes(object);
    for (size_t i = 0; i < entries_.size(); ++i) {
      compilation.kernels.push_back(
          {entries_[i].name, kernel_symbol(i), std::move(parameters.at(i))});
    }
    compilation.binary = std::move(linked.product);
    compilation.templates = scan_.templates;
    compilation.globals = find_globals(object, scan_);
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
  plugin::Scan scan_;
  std::vector<Entry> entries_;
};

}  // namespace

void identify_compiler(const char** text) { *text = find_toolchain().identity.c_str(); }

void compile(const hr_compile_request* request, const hr_compile_result** result) {
  if (std::string_view(request->language) != "cuda") {
    throw Failure(HR_UNSUPPORTED, "the host device cannot compile the language \"" +
                                      std::string(request->language) +
                                      "\". Give it CUDA C++, or use another device.");
  }
  Compilation compilation = Build(*request).run();
  const bool failed = compilation.binary.empty();
  *result = plugin::publish_result(std::move(compilation));
  if (failed) throw Failure(HR_COMPILE_FAILED, (*result)->log);
}

}  // namespace headrace::host
