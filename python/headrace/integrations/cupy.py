"""CuPy on Headrace's memory."""

import sys
from typing import Any

from headrace import _core
from headrace.integrations._lending import prepare

# This handle names another stream on each thread, and any thread may drop an array.
_PER_THREAD_STREAM = 2


def use_allocator() -> None:
    """Makes every new CuPy array come from its device's resource, and empties CuPy's pool."""
    cupy, _ = prepare("cupy", "CuPy")
    cuda = cupy.cuda
    current_device, current_stream = cuda.runtime.getDevice, cuda.get_current_stream
    exiting = sys.is_finalizing

    class Loan:
        """Keeps the allocation's stream alive until the memory is back."""

        __slots__ = ("device", "ptr", "stream")
        device: int
        ptr: int
        stream: Any

        def __del__(self) -> None:
            if exiting():
                return
            home, here = self.stream.ptr, current_stream(self.device).ptr
            if here != home:
                _core._note_use(self.device, self.ptr, here)
            _core._take_back(self.device, self.ptr, home)

    def allocate(nbytes: int) -> Any:
        device = current_device()
        if nbytes == 0:
            return cuda.MemoryPointer(cuda.Memory(0), 0)
        stream = current_stream(device)
        ptr = _core._lend(device, nbytes, stream.ptr, stream.ptr != _PER_THREAD_STREAM)
        loan = Loan()
        loan.device, loan.ptr, loan.stream = device, ptr, stream
        return cuda.MemoryPointer(cuda.UnownedMemory(ptr, nbytes, loan, device), 0)

    cuda.set_allocator(allocate)
    cupy.get_default_memory_pool().free_all_blocks()
