"""RMM, and so all of RAPIDS, on Headrace's memory."""

from typing import Any

from headrace import _core
from headrace.integrations._lending import prepare


def _resource(rmm: Any, ordinal: int) -> Any:
    lend, take_back = _core._lend, _core._take_back

    def allocate(nbytes: int, stream: Any) -> int:
        return lend(ordinal, nbytes, stream.__cuda_stream__()[1], True)

    def deallocate(ptr: int, nbytes: int, stream: Any) -> None:
        take_back(ordinal, ptr, stream.__cuda_stream__()[1])

    return rmm.mr.CallbackMemoryResource(allocate, deallocate)


def use_allocator() -> None:
    """Makes RMM's current resource on each device pass to Headrace's."""
    rmm, ordinals = prepare("rmm", "RMM")
    for ordinal in ordinals:
        rmm.mr.set_per_device_resource(ordinal, _resource(rmm, ordinal))
