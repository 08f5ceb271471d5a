#include "host/reference_graph.hpp"

#include <elf.h>

#include <cstring>

#include "common/failure.hpp"

namespace headrace::host {
namespace {

using plugin::ElfSection;
using plugin::ElfSymbol;

template <class Record>
Record record_at(std::string_view bytes, size_t offset) {
  Record record;
  std::memcpy(&record, bytes.data() + offset, sizeof record);
  return record;
}

// For a reference from code to a function.
bool is_call(uint16_t machine, const Elf64_Rela& relocation, std::string_view code) {
  const uint32_t type = ELF64_R_TYPE(relocation.r_info);
  if (machine == EM_AARCH64) return type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26;
  if (type == R_X86_64_PLT32) return true;
  // A local call has the relocation that `lea` has, but follows another byte than its ModRM.
  return type == R_X86_64_PC32 && (code.at(relocation.r_offset - 1) & 0xc7) != 0x05;
}

// For a reference from data. Jump tables and unwinding tables hold offsets, not pointers.
bool is_pointer(uint16_t machine, const Elf64_Rela& relocation) {
  return ELF64_R_TYPE(relocation.r_info) == (machine == EM_AARCH64 ? R_AARCH64_ABS64 : R_X86_64_64);
}

}  // namespace

ReferenceGraph::ReferenceGraph(const plugin::ElfFile& object, std::string_view image)
    : object_(object), references_(object.sections().size()) {
  // ElfFile has checked that these headers lie inside the image.
  const uint64_t headers = record_at<Elf64_Ehdr>(image, 0).e_shoff;
  for (const ElfSection& section : object.sections()) {
    if (section.type != SHT_RELA) continue;
    const auto header =
        record_at<Elf64_Shdr>(image, headers + index_of(&section) * sizeof(Elf64_Shdr));
    add_references(header.sh_info, object.bytes(section));
  }
}

size_t ReferenceGraph::index_of(const ElfSection* section) const {
  return section - object_.sections().data();
}

void ReferenceGraph::add_references(size_t from, std::string_view relocations) {
  const ElfSection& source = object_.sections().at(from);
  if (!(source.flags & SHF_ALLOC)) return;
  for (size_t i = 0; i < relocations.size() / sizeof(Elf64_Rela); ++i) {
    const auto relocation = record_at<Elf64_Rela>(relocations, i * sizeof(Elf64_Rela));
    const size_t symbol = ELF64_R_SYM(relocation.r_info);
    if (symbol == STN_UNDEF) continue;
    const ElfSymbol& target = object_.symbols().at(symbol - 1);  // The list lacks the null symbol.
    references_[from].push_back(&target);

    if (!target.section || !(target.section->flags & SHF_EXECINSTR)) continue;
    const bool takes_address = source.flags & SHF_EXECINSTR
                                   ? !is_call(object_.machine(), relocation, object_.bytes(source))
                                   : is_pointer(object_.machine(), relocation);
    if (takes_address) address_taken_.push_back(&target);
  }
}

std::vector<const ElfSymbol*> ReferenceGraph::reachable_from(std::string_view function) const {
  const ElfSymbol* start = object_.find(function);
  if (!start || !start->section) {
    throw plugin::Failure(HR_FAILED,
                          "the compiler's object file lacks a kernel's code. If HEADRACE_CXX or "
                          "CXX holds options such as -flto, remove them.");
  }
  std::vector<bool> visited(references_.size());
  std::vector<const ElfSymbol*> pending = address_taken_;
  pending.push_back(start);
  std::vector<const ElfSymbol*> reached;
  while (!pending.empty()) {
    const ElfSymbol* symbol = pending.back();
    pending.pop_back();
    if (!symbol->section) {
      reached.push_back(symbol);
    } else if (const size_t section = index_of(symbol->section); !visited[section]) {
      visited[section] = true;
      pending.insert(pending.end(), references_[section].begin(), references_[section].end());
    }
  }
  // A reference may name a section and not the symbol in it.
  for (const ElfSymbol& symbol : object_.symbols()) {
    if (symbol.section && visited[index_of(symbol.section)]) reached.push_back(&symbol);
  }
  return reached;
}

}  // namespace headrace::host
