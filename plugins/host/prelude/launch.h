// What the plug-in and a compiled module agree on. Both include this file, so it is C++11.
#pragma once

namespace headrace_host_abi {

struct Launch {
  unsigned grid[3];
  unsigned block[3];
  const unsigned char* arguments;  // End to end, with no padding.
};

// A block that runs on fibers.
struct Block {
  const Launch* launch;
  unsigned index[3];
  // Returns once every thread has arrived or exited, with the sum of the arrivals' votes.
  unsigned (*barrier)(Block* block, unsigned vote);
};

// Runs the blocks [first, last), counted with x fastest, each thread to its end.
using RunBlocks = void (*)(const Launch* launch, unsigned long long first, unsigned long long last);
using RunThread = void (*)(Block* block, unsigned x, unsigned y, unsigned z);

// What a kernel's exported symbol names. The link stub lays it out as four 64-bit words.
struct Kernel {
  RunBlocks run_blocks;  // Null if the kernel can reach a barrier.
  RunThread run_thread;
  unsigned long long static_shared_bytes;
  unsigned long long prints;
};

}  // namespace headrace_host_abi
