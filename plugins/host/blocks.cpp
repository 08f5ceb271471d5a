#include "host/blocks.hpp"

#include "host/context_switch.hpp"
#include "host/fiber_stacks.hpp"

namespace headrace::host {
namespace {

void set_index(abi::Block& block, uint64_t linear) {
  const unsigned* grid = block.launch->grid;
  block.index[0] = linear % grid[0];
  block.index[1] = linear / grid[0] % grid[1];
  block.index[2] = linear / grid[0] / grid[1];
}

template <class Visit>
void for_each_thread(const abi::Launch& launch, Visit visit) {
  for (unsigned z = 0; z < launch.block[2]; ++z) {
    for (unsigned y = 0; y < launch.block[1]; ++y) {
      for (unsigned x = 0; x < launch.block[0]; ++x) visit(x, y, z);
    }
  }
}

// A block's threads take turns in a fixed order, each running to its next barrier or its exit. So
// when the last live thread's turn ends, all have arrived: a barrier needs no count, and a thread
// that has exited is simply no longer in the list.
class FiberBlock : public abi::Block {
 public:
  FiberBlock(abi::RunThread run_thread, const abi::Launch& shape)
      : abi::Block{&shape, {}, arrive},
        run_thread_(run_thread),
        count_(threads_per_block(shape)),
        stacks_(count_) {
    uint32_t i = 0;
    for_each_thread(shape, [&](uint16_t x, uint16_t y, uint16_t z) {
      fibers_[i] = {make_context(stacks_.top(i), serve, this), nullptr, x, y, z};
      ++i;
    });
  }

  void run(uint64_t linear_index) {
    set_index(*this, linear_index);
    for (uint32_t i = 0; i < count_; ++i)
      fibers_[i].next = i + 1 < count_ ? &fibers_[i + 1] : nullptr;
    first_ = fibers_;
    turn_ = &first_;
    headrace_switch_context(&caller_, first_->context, 0);
  }

 private:
  struct Fiber {
    Context context;
    Fiber* next;  // The next that is still live.
    uint16_t x, y, z;
  };

  // A fiber plays the same thread in block after block. In the end it is dropped where it stands,
  // with nothing on its stack to destroy.
  static void serve(void* argument) {
    auto& self = *static_cast<FiberBlock*>(argument);
    Fiber& fiber = **self.turn_;
    for (;;) {
      self.run_thread_(&self, fiber.x, fiber.y, fiber.z);
      *self.turn_ = fiber.next;
      self.pass_turn(fiber);
    }
  }

  static unsigned arrive(abi::Block* block, unsigned vote) {
    auto& self = *static_cast<FiberBlock*>(block);
    Fiber& fiber = **self.turn_;
    self.votes_ += vote;
    self.turn_ = &fiber.next;
    return self.pass_turn(fiber);
  }

  unsigned pass_turn(Fiber& from) {
    if (!*turn_) [[unlikely]] {
      turn_ = &first_;
      tally_ = votes_;
      votes_ = 0;
      if (!first_) return headrace_switch_context(&from.context, caller_, 0);
      if (first_ == &from) return tally_;
    }
    return headrace_switch_context(&from.context, (*turn_)->context, tally_);
  }

  abi::RunThread run_thread_;
  Fiber* first_ = nullptr;
  Fiber** turn_ = nullptr;  // The link that points to the running fiber.
  unsigned votes_ = 0;      // At the barrier that threads are arriving at.
  unsigned tally_ = 0;      // Of the barrier that they are leaving.
  Context caller_ = nullptr;
  uint32_t count_;
  StackLease stacks_;
  Fiber fibers_[max_threads_per_block];
};

}  // namespace

void run_blocks(const abi::Kernel& kernel, const abi::Launch& launch, uint64_t first,
                uint64_t last) noexcept {
  if (!kernel.run_blocks) {
    FiberBlock block(kernel.run_thread, launch);
    for (; first < last; ++first) block.run(first);
  } else if (uint64_t{launch.grid[0]} * launch.block[0] <= INT32_MAX) {
    kernel.run_blocks(&launch, first, last);
  } else {
    // The compiled loop counts threads along x in an int.
    for (abi::Block block{&launch}; first < last; ++first) {
      set_index(block, first);
      for_each_thread(
          launch, [&](unsigned x, unsigned y, unsigned z) { kernel.run_thread(&block, x, y, z); });
    }
  }
}

}  // namespace headrace::host
