"""Numba's CUDA target on Headrace's memory."""

import ctypes
import functools
import sys
import weakref
from typing import Any

from headrace import _core
from headrace.integrations._lending import prepare


@functools.cache
def use_allocator() -> None:
    """Makes every device array come from its device's memory resource.

    Call it before Numba first uses CUDA.
    """
    cuda, _ = prepare("numba.cuda", "numba-cuda")
    if getattr(sys.modules[cuda.set_memory_manager.__module__], "_memory_manager", None):
        raise _core.Error(
            "Numba has already chosen its memory manager. Call use_allocator() before Numba "
            "first uses CUDA."
        )

    class Manager(cuda.GetIpcHandleMixin, cuda.HostOnlyCUDAMemoryManager):  # type: ignore[misc,name-defined]
        interface_version = 1

        def initialize(self) -> None:
            """Nothing is kept for a context."""

        def memalloc(self, size: int) -> Any:
            # Numba names no stream here, and lets any stream use an array.
            device = int(self.context.device.id)
            ptr = _core._lend(device, size, 0, False)
            return cuda.MemoryPointer(
                weakref.proxy(self.context),
                ctypes.c_void_p(ptr),
                size,
                finalizer=functools.partial(_core._take_back, device, ptr, 0),
            )

        def get_memory_info(self) -> Any:
            return cuda.MemoryInfo(*_core.Device(f"cuda:{self.context.device.id}").memory_info())

        def get_ipc_handle(self, memory: Any) -> Any:
            try:
                return super().get_ipc_handle(memory)
            except Exception as error:
                raise _core.UnsupportedError(
                    f"CUDA could not make an IPC handle: {error}. It cannot for virtual memory, so "
                    "call headrace.reinitialize(backing='slab') first."
                ) from error

    cuda.set_memory_manager(Manager)
