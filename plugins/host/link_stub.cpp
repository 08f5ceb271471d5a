#include "host/link_stub.hpp"

#include <elf.h>

#include "common/probe.hpp"
#include "host/device.hpp"
#include "host/reference_graph.hpp"

namespace headrace::host {
namespace {

using plugin::ElfSymbol;

constexpr std::string_view kernel_prefix = "__headrace_kernel_";
constexpr std::string_view fibers_symbol = "__headrace_needs_fibers";

std::string label(std::string_view symbol) {
  const std::string name(symbol);
  return ".globl " + name + "\n.type " + name + ", %object\n" + name + ":\n";
}

bool is_static_shared(const ElfSymbol& symbol) {
  const bool is_guard = symbol.name.starts_with("_ZGV") || symbol.name == "__tls_guard";
  return symbol.type == STT_TLS && !is_guard && !plugin::mentions_probe(symbol.name);
}

// An abi::Kernel.
std::string describe_kernel(const ReferenceGraph& graph, size_t index) {
  bool needs_fibers = false;
  bool prints = false;
  uint64_t shared_bytes = 0;
  for (const ElfSymbol* symbol : graph.reachable_from(thread_entry_symbol(index))) {
    needs_fibers |= symbol->name == fibers_symbol;
    // Compilers turn simple calls of printf into the others.
    for (const char* name : {"printf", "puts", "putchar", "putc"}) prints |= symbol->name == name;
    if (is_static_shared(*symbol)) shared_bytes += symbol->size;
  }
  return label(kernel_symbol(index)) + ".quad " +
         (needs_fibers ? "0" : blocks_entry_symbol(index)) + ", " + thread_entry_symbol(index) +
         ", " + std::to_string(shared_bytes) + ", " + (prints ? "1" : "0") + "\n";
}

// `extern __shared__` leaves an undefined thread-local symbol. All of them name one buffer.
std::string dynamic_shared_memory(const plugin::ElfFile& object) {
  std::string labels;
  for (const ElfSymbol& symbol : object.symbols()) {
    if (symbol.type == STT_TLS && !symbol.defined && symbol.name != "_TLS_MODULE_BASE_") {
      labels += label(symbol.name);
    }
  }
  if (labels.empty()) return "";
  return ".section .tbss, \"awT\", %nobits\n.balign 1024\n" + labels + ".zero " +
         std::to_string(max_shared_memory) + "\n";
}

}  // namespace

std::string kernel_symbol(size_t index) {
  return std::string(kernel_prefix) + std::to_string(index);
}

std::string blocks_entry_symbol(size_t index) {
  return "__headrace_blocks_" + std::to_string(index);
}

std::string thread_entry_symbol(size_t index) {
  return "__headrace_thread_" + std::to_string(index);
}

bool is_kernel_symbol(std::string_view symbol) { return symbol.starts_with(kernel_prefix); }

std::string link_stub(const plugin::ElfFile& object, std::string_view image, size_t kernel_count) {
  const ReferenceGraph graph(object, image);
  std::string text = ".section .note.GNU-stack, \"\", %progbits\n.data\n.balign 8\n";
  for (size_t i = 0; i < kernel_count; ++i) text += describe_kernel(graph, i);
  text += label(module_symbol) + label(fibers_symbol) + ".byte 0\n";
  return text + dynamic_shared_memory(object);
}

std::string version_script() {
  return "{ global: " + std::string(module_symbol) + "; " + std::string(kernel_prefix) +
         "*; local: *; };\n";
}

}  // namespace headrace::host
