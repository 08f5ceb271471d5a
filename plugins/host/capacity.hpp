// How much memory the host devices may hand out. Linux promises more than it has and kills the
// process when the pages are touched, so the limit has to be kept here.
#pragma once

#include <cstdint>

namespace headrace::host {

// The machine's memory, or the limit of the process's control group if that is lower.
uint64_t total_memory();
uint64_t free_memory();

// Counts bytes as handed out, or throws HR_OUT_OF_MEMORY.
void claim_memory(uint64_t bytes);
void return_memory(uint64_t bytes) noexcept;

// For a claim that the system then refused: returns it and throws HR_OUT_OF_MEMORY.
[[noreturn]] void abandon_claim(uint64_t bytes, int error);

}  // namespace headrace::host
