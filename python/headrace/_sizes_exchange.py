"""Regions from the exchange protocols, which say what an array reaches but not what it holds."""

import re
from typing import Any

from headrace import _core
from headrace import _sizes_regions as places
from headrace._sizes_protocol import type_name
from headrace._sizes_regions import Region, cuda_home

_KINDS = {
    places.CPU: "host",
    places.CUDA_HOST: "pinned",
    places.ROCM_HOST: "pinned",
    places.CUDA_MANAGED: "managed",
}
_WITH_STREAMS = {places.CUDA, places.ROCM, places.EXTENSION, places.CUDA_MANAGED}
# On other devices a tensor's data may be a handle.
_WITH_ADDRESSES = {*_KINDS, *_WITH_STREAMS, places.ONEAPI}


def _item_size(typestr: str) -> int:
    found = re.fullmatch(r"[<>|=]?([a-zA-Z])(\d+)(\[\w+\])?", typestr)
    if found is None:
        raise ValueError(f"The 'typestr' {typestr!r} names no size.")
    return int(found[2]) * (4 if found[1] == "U" else 1)


def _interface_region(interface: Any) -> Region:
    item_size = _item_size(interface["typestr"])
    logical, low, span = _core._reach(interface["shape"], interface.get("strides"), item_size)
    if span == 0:
        return Region("device", None, 0, 0)
    first = interface["data"][0]
    if not isinstance(first, int) or not 0 < first + low < (1 << 64) - span:
        raise ValueError(f"An array with elements cannot have its 'data' at {first!r}.")
    return Region(*cuda_home(first), logical, span, address=first + low)


def by_cuda_interface(obj: object) -> list[Region] | None:
    try:
        interface = getattr(obj, "__cuda_array_interface__", None)
    except Exception:
        # Some libraries refuse it for dtypes or devices that their DLPack serves.
        if hasattr(obj, "__dlpack__"):
            return None
        raise
    if interface is None:
        return None
    try:
        regions = [_interface_region(interface)]
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        reason = f"It lacks the key {error}." if isinstance(error, KeyError) else error
        raise (TypeError if isinstance(error, LookupError) else type(error))(
            f"Cannot measure a {type_name(obj)}: its __cuda_array_interface__ is malformed. "
            f"{reason}"
        ) from None
    return regions + (by_cuda_interface(interface.get("mask")) or [])


def by_dlpack(obj: Any, keep: list[object]) -> list[Region] | None:
    """The capsule joins `keep`, since it may be all that keeps the address in use."""
    if not (hasattr(obj, "__dlpack__") and hasattr(obj, "__dlpack_device__")):
        return None
    code, index = map(int, obj.__dlpack_device__())
    unordered = {"stream": -1} if code in _WITH_STREAMS else {}
    try:
        capsule = obj.__dlpack__(max_version=(1, 2), copy=False, **unordered)
    except TypeError:
        capsule = obj.__dlpack__(**unordered)  # A producer from before version 1.0.
    keep.append(capsule)
    data, offset, bits, count, low, high = _core._peek(capsule)

    # Elements below a byte are packed, so each end is rounded outwards.
    logical, low, high = -(-count * bits // 8), low * bits // 8, -(-high * bits // 8)
    region = Region(_KINDS.get(code, "device"), (code, index), logical, high - low)
    if count == 0 or data == 0:
        return [region]
    if code not in _WITH_ADDRESSES:
        return [region._replace(token=("dlpack", data))]
    if code == places.CUDA:
        region = Region(*cuda_home(data + offset, index), logical, high - low)
    return [region._replace(address=data + offset + low)]
