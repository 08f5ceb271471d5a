"""Regions of the objects of libraries that lack `__cuda_sizeof__`.

Libraries are taken from `sys.modules` and never imported: one that is not loaded has no objects.
"""

import sys
from collections.abc import Callable
from typing import Any

from headrace import _core
from headrace import _sizes_regions as places
from headrace._sizes_protocol import by_protocol
from headrace._sizes_regions import HOST, Home, Region, cuda_home, without_memory


def _borrowed(region: Region, owner: object) -> Region:
    """Moves a region of unknown size into its owner's block, if the owner can say what that is."""
    start = region.address
    if start is None or owner is None:
        return region
    end = start + max(region.span, region.at_least)
    for block in described(owner) or ():
        size = max(block.allocated or 0, block.span, block.at_least)
        if block.address is not None and block.address <= start and end <= block.address + size:
            return block._replace(logical=region.logical, span=region.span, at_least=size)
    return region


def _numpy_owner(numpy: Any, array: Any) -> tuple[Any, Any]:
    """The last ndarray among the bases, and the object behind it, if any."""
    root, owner = array, array.base
    while not root.flags.owndata:
        if isinstance(owner, numpy.ndarray):
            root, owner = owner, owner.base
        elif isinstance(owner, memoryview) and owner.obj is not None:
            owner = owner.obj
        elif hasattr(owner, "__array_interface__") and getattr(owner, "base", None) is not None:
            owner = owner.base  # As as_strided leaves it.
        else:
            return root, owner
    return root, None


# These own the whole of the buffer that they export. Other exporters may be views.
_WHOLE_BUFFERS = (
    ("builtins", "bytes"),
    ("builtins", "bytearray"),
    ("mmap", "mmap"),
    ("array", "array"),
)


def _is_a(obj: object, module: str, name: str) -> bool:
    found = getattr(sys.modules.get(module), name, None)
    return isinstance(found, type) and isinstance(obj, found)


def _ndarray(numpy: Any, array: Any) -> list[Region]:
    logical, _, span = _core._reach(array.shape, array.strides, array.itemsize)
    root, owner = _numpy_owner(numpy, array)
    whole = any(_is_a(owner, *each) for each in _WHOLE_BUFFERS)
    if whole:
        root = numpy.frombuffer(owner, numpy.uint8)
    _, low, size = _core._reach(root.shape, root.strides, root.itemsize)
    start = root.__array_interface__["data"][0] + low
    region = Region(*HOST, logical, span, address=start or None, at_least=size)
    if whole or root.flags.owndata:
        region = region._replace(allocated=size)
    elif _is_a(owner, "cupy.cuda", "PinnedMemoryPointer"):
        memory = owner.mem
        region = Region("pinned", (places.CUDA_HOST, 0), logical, span, memory.size, memory.ptr)
    else:
        region = _borrowed(region, owner)
    if _is_a(array, "numpy.ma", "MaskedArray") and isinstance(array.mask, numpy.ndarray):
        return [region, *_ndarray(numpy, array.mask)]
    return [region]


def _numpy_scalar(numpy: Any, scalar: Any) -> list[Region]:
    size = scalar.nbytes
    if isinstance(scalar.base, numpy.ndarray):  # A record is a view of its array.
        return [_ndarray(numpy, scalar.base)[0]._replace(logical=size, span=size)]
    return [Region(*HOST, size, size, size, token=("numpy", id(scalar)))]


_SPARSE_PARTS = {
    "torch.sparse_coo": ("_indices", "_values"),
    "torch.sparse_csr": ("crow_indices", "col_indices", "values"),
    "torch.sparse_bsr": ("crow_indices", "col_indices", "values"),
    "torch.sparse_csc": ("ccol_indices", "row_indices", "values"),
    "torch.sparse_bsc": ("ccol_indices", "row_indices", "values"),
}


def _torch_parts(tensor: Any) -> list[Any] | None:
    """The tensors that hold this one's data, if it has no storage of its own."""
    if hasattr(tensor, "__tensor_flatten__"):
        parts = (getattr(tensor, name) for name in tensor.__tensor_flatten__()[0])
        return [part for part in parts if _is_a(part, "torch", "Tensor")]
    if methods := _SPARSE_PARTS.get(str(tensor.layout)):
        return [getattr(tensor, method)() for method in methods]
    return [tensor.values()] if tensor.is_nested else None


def _torch_home(torch: Any, tensor: Any, address: int) -> Home | None:
    """None where a storage's pointer is not known to be an address."""
    device = tensor.device
    if device.type == "cpu":
        pinned = (places.ROCM_HOST if torch.version.hip else places.CUDA_HOST, 0)
        return Home("pinned", pinned) if tensor.is_pinned() else HOST
    if device.type == "cuda" and not torch.version.hip:
        return cuda_home(address, device.index)
    code = {"cuda": places.ROCM, "xpu": places.ONEAPI}.get(device.type)
    return None if code is None else Home("device", (code, device.index))


def _tensor(torch: Any, tensor: Any) -> list[Region]:
    if (parts := _torch_parts(tensor)) is not None:
        return [region for part in parts for region in _tensor(torch, part)]
    item = tensor.element_size()
    if tensor.layout != torch.strided:  # An opaque layout, such as oneDNN's.
        home = HOST if tensor.device.type == "cpu" else Home("device", None)
        size = tensor.numel() * item
        return [Region(*home, size, size, token=("torch", id(tensor)))]
    logical, _, span = _core._reach(tensor.shape, [step * item for step in tensor.stride()], item)
    storage = tensor.untyped_storage()
    if storage.device.type == "meta":
        return [without_memory(logical)]

    size, address = storage.nbytes(), storage.data_ptr()
    span = min(span, size)  # A storage can be shrunk under its tensors.
    found = _torch_home(torch, tensor, address)
    if found is None:
        return [Region("device", None, logical, span, size, token=("torch", storage._cdata))]
    # PyTorch cannot resize borrowed memory, which may be part of a larger block. It also fixes the
    # size of some storages that it owns, and of those only the pinned can be told apart.
    allocated = size if storage.resizable() or found.kind == "pinned" else None
    return [Region(*found, logical, span, allocated, address or None, at_least=size)]


_CUPY_OWN_MEMORY = (
    "PooledMemory",
    "Memory",
    "MemoryAsync",
    "ManagedMemory",
    "CFunctionAllocatorMemory",
    "PythonFunctionAllocatorMemory",
)


def _cupy_region(pointer: Any, logical: int, low: int, span: int) -> Region:
    memory = pointer.mem
    home = cuda_home(memory.ptr, memory.device_id if memory.device_id >= 0 else None)
    owner = getattr(memory, "_owner", None)
    lent = type(owner).__module__ == "headrace.integrations.cupy"
    if lent or any(_is_a(memory, "cupy.cuda.memory", name) for name in _CUPY_OWN_MEMORY):
        return Region(*home, logical, span, memory.size, memory.ptr or None)
    # The size of borrowed memory is only what its importer guessed.
    return _borrowed(Region(*home, logical, span, address=(pointer.ptr + low) or None), owner)


def _cupy_array(_cupy: Any, array: Any) -> list[Region]:
    return [_cupy_region(array.data, *_core._reach(array.shape, array.strides, array.itemsize))]


def _cupy_pointer(_cuda: Any, pointer: Any) -> list[Region]:
    size = max(pointer.mem.ptr + pointer.mem.size - pointer.ptr, 0)
    return [_cupy_region(pointer, size, 0, size)]


def _jax_shard(shard: Any) -> Region:
    data, device = shard.data, shard.device
    size = data.on_device_size_in_bytes()
    # A buffer that is still being computed may have no address yet, and asking would wait for one.
    addressed = device.platform in ("cpu", "gpu") and data.is_ready()
    address = data.unsafe_buffer_pointer() if addressed else 0
    rocm = "rocm" in device.client.platform_version
    if device.platform == "cpu" or data.sharding.memory_kind == "unpinned_host":
        home = HOST
    elif device.platform != "gpu":
        home = Home("pinned" if data.sharding.memory_kind == "pinned_host" else "device", None)
    elif data.sharding.memory_kind == "pinned_host":
        home = Home("pinned", (places.ROCM_HOST if rocm else places.CUDA_HOST, 0))
    elif rocm:
        home = Home("device", (places.ROCM, device.local_hardware_id))
    else:
        home = cuda_home(address, device.local_hardware_id)
    return Region(*home, data.nbytes, size, size, address or None, ("jax", id(data)))


def _jax_array(jax: Any, array: Any) -> list[Region]:
    if isinstance(array, jax.core.Tracer):
        return [without_memory(array.size * array.dtype.itemsize)]
    array = getattr(array, "_base_array", array)  # The integers behind random keys.
    return [] if array.is_deleted() else [_jax_shard(each) for each in array.addressable_shards]


def _rmm_buffer(_rmm: Any, buffer: Any) -> list[Region]:
    size, address = buffer.size, buffer.ptr
    return [Region(*cuda_home(address), size, size, buffer.capacity(), address or None)]


def _cuda_core_buffer(_module: Any, buffer: Any) -> list[Region]:
    address, size = int(buffer.handle or 0), buffer.size
    if address == 0:  # Closed, or empty.
        return []
    home = cuda_home(address)
    if home.device is None and not buffer.is_device_accessible:
        home = HOST
    if buffer.memory_resource is not None:
        return [Region(*home, size, size, size, address)]
    return [_borrowed(Region(*home, size, size, address=address), getattr(buffer, "owner", None))]


_ADAPTERS: tuple[tuple[str, str, Callable[[Any, Any], list[Region]]], ...] = (
    ("torch", "Tensor", _tensor),
    ("cupy", "ndarray", _cupy_array),
    ("cupy.cuda", "MemoryPointer", _cupy_pointer),
    ("jax", "Array", _jax_array),
    ("rmm", "DeviceBuffer", _rmm_buffer),
    ("cuda.core", "Buffer", _cuda_core_buffer),
    ("cuda.core.experimental", "Buffer", _cuda_core_buffer),
    ("numpy", "ndarray", _ndarray),
    ("numpy", "generic", _numpy_scalar),
)


def described(obj: object) -> list[Region] | None:
    """The regions, from the sources that know whole blocks: the protocol, then the adapters."""
    if (regions := by_protocol(obj)) is not None:
        return regions
    for module, name, adapter in _ADAPTERS:
        if _is_a(obj, module, name):
            return adapter(sys.modules[module], obj)
    return None
