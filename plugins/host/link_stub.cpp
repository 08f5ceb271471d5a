#include "host/link_stub.hpp"

#include <elf.h>

#include <algorithm>
#include <set>

#include "common/probe.hpp"
#include "host/device.hpp"
#include "host/fiber.hpp"
#include "host/hooks.hpp"
#include "host/lockstep.hpp"
#include "host/reference_graph.hpp"

namespace headrace::host {
namespace {

using plugin::ElfSymbol;

constexpr std::string_view kernel_prefix = "__headrace_kernel_";
constexpr std::string_view dynamic_shared_symbol = "__headrace_dynamic_shared";
constexpr std::string_view lockstep_prefix = "__headrace_lockstep.";

std::string label(std::string_view symbol, const char* type = "object") {
  const std::string name(symbol);
  return ".globl " + name + "\n.type " + name + ", %" + type + "\n" + name + ":\n";
}

// What a kernel can reach.
struct Reach {
  unsigned traits = 0;
  uint64_t shared_bytes = 0;
  bool variables = false;
};

bool is_static_shared(const ElfSymbol& symbol) {
  const bool is_guard = symbol.name.starts_with("_ZGV") || symbol.name == "__tls_guard";
  return symbol.type == STT_TLS && !is_guard && !plugin::mentions_probe(symbol.name);
}

// Every `extern __shared__` names one buffer.
bool is_dynamic_shared(const ElfSymbol& symbol) {
  return symbol.type == STT_TLS && !symbol.defined && symbol.name != "_TLS_MODULE_BASE_" &&
         symbol.name != dynamic_shared_symbol;
}

bool is_variable(const ElfSymbol& symbol) {
  return symbol.section && (symbol.section->flags & (SHF_WRITE | SHF_TLS)) == SHF_WRITE &&
         !symbol.section->name.starts_with(".data.rel.ro");
}

class ObjectCode {
 public:
  ObjectCode(std::string_view image, size_t kernel_count) : file(image), graph(file, image) {
    for (size_t i = 0; i < kernel_count; ++i) kernels.push_back(reach_of(i));
  }

  plugin::ElfFile file;
  ReferenceGraph graph;
  std::vector<Reach> kernels;

 private:
  Reach reach_of(size_t index) const {
    Reach reach;
    for (const ElfSymbol* symbol : graph.reachable_from(thread_entry_symbol(index))) {
      if (is_static_shared(*symbol)) reach.shared_bytes += symbol->size;
      reach.variables |= is_variable(*symbol);
      if (is_dynamic_shared(*symbol)) reach.traits |= abi::dynamic_shared;
      if (symbol->defined) continue;
      if (const Hook* hook = find_hook(symbol->name)) reach.traits |= hook->traits;
      // Compilers turn simple calls of printf into the others.
      for (const char* name : {"printf", "vprintf", "puts", "putchar", "putc"}) {
        if (symbol->name == name) reach.traits |= abi::prints;
      }
    }
    for (const ElfSymbol* symbol : graph.reachable_from(rows_entry_symbol(index))) {
      const Hook* hook = symbol->defined ? nullptr : find_hook(symbol->name);
      if (hook) reach.traits |= hook->traits & abi::tells_blocks_apart;
    }
    return reach;
  }
};

// An abi::Kernel, whose code has `prefix` before its symbols.
std::string describe_kernel(size_t index, const std::string& prefix, const Reach& reach) {
  return label(kernel_symbol(index)) + ".quad " +
         (reach.traits & abi::waits ? "0" : prefix + blocks_entry_symbol(index)) + ", " +
         (reach.traits & (abi::waits | abi::tells_blocks_apart)
              ? "0"
              : prefix + rows_entry_symbol(index)) +
         ", " + prefix + thread_entry_symbol(index) + ", __headrace_prepare, " +
         declaration_symbol(index) + ", " + std::to_string(reach.shared_bytes) + ", " +
         std::to_string(reach.traits) + "\n";
}

// Until the slot is filled, while the module's constructors run, the hook does nothing.
std::string jump_to_hook(uint16_t machine, const std::string& name) {
  const std::string slot = std::string(slot_prefix) + name;
  const std::string jump =
      machine == EM_AARCH64 ? "adrp x16, " + slot + "\nldr x16, [x16, :lo12:" + slot + "]\nbr x16\n"
                            : "jmp *" + slot + "(%rip)\n";
  return ".data\n.balign 8\n" + label(slot) + ".quad 1f\n.text\n.balign 16\n" +
         label(name, "function") + jump + "1: ret\n";
}

// Defines what the objects leave for the stub.
std::string definitions(std::initializer_list<const ObjectCode*> objects) {
  std::set<std::string_view> seen;
  std::string code;
  std::string dynamic_shared;
  for (const ObjectCode* object : objects) {
    for (const ElfSymbol& symbol : object->file.symbols()) {
      if (symbol.defined || !seen.insert(symbol.name).second) continue;
      if (is_dynamic_shared(symbol)) {
        dynamic_shared += label(symbol.name);
      } else if (const Hook* hook = find_hook(symbol.name)) {
        code += jump_to_hook(object->file.machine(), hook->name);
      } else if (is_idle_instrumentation(symbol.name)) {
        code += ".text\n.balign 16\n" + label(symbol.name, "function") + "ret\n";
      }
    }
  }
  code += ".section .tbss, \"awT\", %nobits\n";
  if (dynamic_shared.empty()) return code + label(dynamic_shared_symbol) + ".zero 1\n";
  return code + ".balign 1024\n" + label(dynamic_shared_symbol) + dynamic_shared + ".zero " +
         std::to_string(max_shared_memory) + "\n";
}

bool keeps_step(const Reach& reach) { return reach.traits & abi::lockstep; }

}  // namespace

std::string kernel_symbol(size_t index) {
  return std::string(kernel_prefix) + std::to_string(index);
}

std::string rows_entry_symbol(size_t index) { return "__headrace_rows_" + std::to_string(index); }

std::string blocks_entry_symbol(size_t index) {
  return "__headrace_blocks_" + std::to_string(index);
}

std::string thread_entry_symbol(size_t index) {
  return "__headrace_thread_" + std::to_string(index);
}

std::string declaration_symbol(size_t index) {
  return "__headrace_declaration_" + std::to_string(index);
}

bool is_kernel_symbol(std::string_view symbol) { return symbol.starts_with(kernel_prefix); }

LinkInputs link_inputs(std::string_view ordinary, std::string_view lockstep, size_t kernel_count) {
  std::string stub = ".section .note.GNU-stack, \"\", %progbits\n.data\n.balign 8\n" +
                     label(module_symbol) + ".quad 0\n";
  const ObjectCode fast(ordinary, kernel_count);
  std::vector<uint64_t> shared_bytes(kernel_count);
  std::ranges::transform(fast.kernels, shared_bytes.begin(), &Reach::shared_bytes);
  const auto alone = [&](const ObjectCode& code, std::string_view image) -> LinkInputs {
    for (size_t i = 0; i < kernel_count; ++i) stub += describe_kernel(i, "", code.kernels[i]);
    return {{std::string(image)}, stub + definitions({&code}), shared_bytes};
  };

  if (lockstep.empty()) return alone(fast, ordinary);
  const ObjectCode stepped(lockstep, kernel_count);
  if (std::ranges::none_of(stepped.kernels, keeps_step)) return alone(fast, ordinary);
  const auto could_share = [](const Reach& reach) { return keeps_step(reach) && reach.variables; };
  if (fast.graph.has_function_pointers() || std::ranges::any_of(stepped.kernels, could_share)) {
    return alone(stepped, lockstep);
  }
  for (size_t i = 0; i < kernel_count; ++i) {
    stub += keeps_step(stepped.kernels[i])
                ? describe_kernel(i, std::string(lockstep_prefix), stepped.kernels[i])
                : describe_kernel(i, "", fast.kernels[i]);
  }
  return {{std::string(ordinary), prefix_definitions(lockstep, lockstep_prefix)},
          stub + definitions({&fast, &stepped}),
          shared_bytes};
}

std::string version_script() {
  return "{ global: " + std::string(module_symbol) + "; " + std::string(kernel_prefix) +
         "*; local: *; };\n";
}

}  // namespace headrace::host
