#pragma once

#include "headrace/error.hpp"
#include "memory/block.hpp"
#include "memory/pool_state.hpp"
#include "memory/refusals.hpp"
#include "stream/afterwards.hpp"

namespace headrace::detail {

/// Gets a block from `ask`, which calls the driver. If that is out of memory, frees all that the
/// process can spare and asks once more.
template <class Ask>
Block from_driver(const MemoryResource& resource, std::size_t bytes, const Stream& stream,
                  Ask ask) {
  DeviceState& device = resource.device().state();
  std::string reason;
  if (bytes <= capacity(device, resource.kind())) {
    for (const bool last : {stream.state().captured(), true}) {
      try {
        return block_at(ask(), bytes);
      } catch (const OutOfMemoryError& error) {
        reason = error.what();
      }
      if (last) break;
      Afterwards::of(device).synchronize_device();
      trim_pools(device);
    }
  }
  refuse_memory(device, resource.kind(), bytes, resource.stats().value_or(MemoryStats{}), {},
                reason);
}

}  // namespace headrace::detail
