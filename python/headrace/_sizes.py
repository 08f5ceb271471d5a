"""How much memory an object of any library holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar, overload

from headrace import _core
from headrace._sizes_adapters import described
from headrace._sizes_exchange import by_cuda_interface, by_dlpack
from headrace._sizes_protocol import type_name
from headrace._sizes_regions import DeviceKey, Region

_T = TypeVar("_T")
_NO_DEFAULT = object()


@dataclass(frozen=True)
class Footprint:
    """The memory of one object or several, in bytes."""

    logical: int
    """What dense copies would take."""
    span: int
    """From the lowest to the highest byte reached, summed over the regions."""
    allocated: int
    """The blocks that are kept alive, each once."""
    by_kind: dict[str, int]
    """`allocated`, by "device", "managed", "pinned" or "host"."""
    by_device: dict[DeviceKey, int]
    """`allocated`, by DLPack's (type, id)."""
    exact: bool
    """False if the size of some block is unknown, so that only a part of it was counted."""


Footprint.__module__ = "headrace"


class _Unmeasurable(Exception):
    """Its argument says why."""


def _regions(obj: object, keep: list[object]) -> list[Region]:
    if isinstance(obj, type):
        raise _Unmeasurable("it is a class, and only instances hold memory")
    if (regions := described(obj)) is not None or (regions := by_cuda_interface(obj)) is not None:
        return regions
    try:
        regions = by_dlpack(obj, keep)
    except BufferError as error:
        raise _Unmeasurable(f"its __dlpack__ gives no view of its memory ({error})") from error
    if regions is None:
        raise _Unmeasurable("it has no __cuda_sizeof__, __cuda_array_interface__ or __dlpack__")
    return regions


@overload
def getsizeof(obj: object) -> Footprint: ...
@overload
def getsizeof(obj: object, default: _T) -> Footprint | _T: ...
def getsizeof(obj: object, default: object = _NO_DEFAULT) -> object:
    """The memory that an array, buffer or table of any library holds. It never waits for a device.

    An object that cannot be measured gives `default` or, without one, a TypeError.
    """
    keep: list[object] = []
    try:
        return Footprint(*_core._add_up(_regions(obj, keep)))
    except _Unmeasurable as reason:
        if default is not _NO_DEFAULT:
            return default
        advice = "pass getsizeof_all its items" if isinstance(obj, Iterable) else "pass an array"
        raise TypeError(
            f"Cannot measure a {type_name(obj)}: {reason}. Give a default=, or {advice}."
        ) from reason.__cause__


def getsizeof_all(objects: Iterable[object]) -> Footprint:
    """As getsizeof, across an iterable: a block that several objects share counts once."""
    # Iterating an array makes its rows, which some libraries allocate.
    if any(hasattr(type(objects), name) for name in ("__cuda_sizeof__", "__dlpack__")):
        raise TypeError(
            f"getsizeof_all takes an iterable of objects, not one {type_name(objects)}. "
            "Use getsizeof, or put it in a list."
        )
    # All stay alive to the end, since a dead block's identity may pass to a new one.
    keep: list[object] = []
    seen: dict[int, list[Region]] = {}
    regions: list[Region] = []
    for position, obj in enumerate(objects):
        if id(obj) not in seen:
            keep.append(obj)
            try:
                seen[id(obj)] = _regions(obj, keep)
            except _Unmeasurable as reason:
                raise TypeError(
                    f"Cannot measure item {position}, a {type_name(obj)}: {reason}. Containers are "
                    "not walked, so pass only arrays, buffers and tables."
                ) from reason.__cause__
        regions += seen[id(obj)]
    return Footprint(*_core._add_up(regions))
