// Copies between the host and a whole buffer. They follow the stream's earlier work and every
// conflicting use, and have finished with the host's memory when they return.
#pragma once

#include "headrace/buffer.hpp"
#include "stream/stream_state.hpp"
#include "transfer/host_bytes.hpp"

namespace headrace::detail {

void upload(const Buffer& to, const HostSource& from, StreamState& stream);
void download(const HostTarget& to, const Buffer& from, StreamState& stream);

}  // namespace headrace::detail
