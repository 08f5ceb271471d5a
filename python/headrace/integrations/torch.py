"""PyTorch on Headrace's memory."""

import contextlib
import ctypes
import functools
import os
from types import ModuleType
from typing import Any

from headrace import _core
from headrace.integrations._lending import prepare

_ERROR_CONSTRUCTOR = (
    "_ZN3c105ErrorC1ENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
    "St10shared_ptrIKNS_9LazyValueIS6_EEEPKv"
)
_OUT_OF_MEMORY_TYPE = "_ZTIN3c1016OutOfMemoryErrorE"


def _symbol(torch: ModuleType, name: str) -> int:
    """0 if this PyTorch lacks it; running out of memory is then a plain RuntimeError."""
    with contextlib.suppress(OSError, ValueError):
        library = ctypes.CDLL(os.path.join(torch.__path__[0], "lib", "libc10_cuda.so"))
        return ctypes.addressof(ctypes.c_char.in_dll(library, name))
    return 0


def _prepare() -> tuple[ModuleType, dict[str, int]]:
    torch, _ = prepare("torch", "PyTorch")
    if torch.version.cuda is None:
        raise _core.UnsupportedError("This PyTorch was built without CUDA. Install one with it.")
    symbols = _symbol(torch, _ERROR_CONSTRUCTOR), _symbol(torch, _OUT_OF_MEMORY_TYPE)
    return torch, _core._torch_functions(*symbols)


@functools.cache
def use_allocator() -> None:
    """Makes every CUDA tensor come from its device's memory resource.

    Call it before PyTorch first uses CUDA. PyTorch's own memory statistics then raise an error:
    use `device.memory_stats()`.
    """
    torch, functions = _prepare()
    if torch.cuda.is_initialized():
        raise _core.Error(
            "PyTorch has already used CUDA, so its allocator cannot be replaced. Call "
            "use_allocator() earlier, or use headrace.integrations.torch.mem_pool()."
        )
    allocator = torch._C._cuda_customAllocator(functions["allocate"], functions["deallocate"])
    allocator.set_record_stream_fn(functions["record_stream"])
    allocator.set_reset_fn(functions["empty_cache"])
    allocator.set_begin_allocate_to_pool(functions["begin_graph"])
    allocator.set_end_allocate_to_pool_fn(functions["end_graph"])
    allocator.set_release_pool(functions["release_graph"])
    torch._C._cuda_changeCurrentAllocator(allocator)


# PyTorch keeps only a plain pointer to it, and frees segments until the process ends.
@functools.cache
def _segment_allocator() -> Any:
    torch, functions = _prepare()
    allocator = torch._C._cuda_customAllocator(
        functions["allocate_segment"], functions["deallocate_segment"]
    )
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(allocator))
    return allocator


def mem_pool() -> Any:
    """A new `torch.cuda.MemPool` whose segments come from Headrace.

    Use it with `torch.cuda.use_mem_pool`, at any time. PyTorch still caches the segments, and all
    of its statistics keep working.
    """
    if use_allocator.cache_info().currsize:
        raise _core.Error(
            "After use_allocator(), PyTorch has no MemPools, and every tensor is already on "
            "Headrace's memory. Use one or the other."
        )
    torch, _ = _prepare()
    torch.cuda.init()
    return torch.cuda.MemPool(_segment_allocator())
