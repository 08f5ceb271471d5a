// Large copies between ordinary host memory and a device, spread over several threads. Nothing
// queued may conflict with them; they have finished when they return.
#pragma once

#include "headrace/buffer.hpp"
#include "transfer/host_bytes.hpp"

namespace headrace::detail {

/// Whether a copy of this buffer is large enough, and its device able.
bool worth_striping(const Buffer& buffer);

void striped_upload(const Buffer& to, const HostSource& from);
void striped_download(const HostTarget& to, const Buffer& from);

}  // namespace headrace::detail
