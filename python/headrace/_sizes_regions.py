"""The record in which every source of sizes describes memory to the core."""

from collections.abc import Hashable
from typing import NamedTuple

from headrace import _core

DeviceKey = tuple[int, int] | None

# DLPack's device types.
CPU, CUDA, CUDA_HOST, ROCM, ROCM_HOST, EXTENSION, CUDA_MANAGED, ONEAPI = 1, 2, 3, 10, 11, 12, 13, 14


class Home(NamedTuple):
    kind: str
    device: DeviceKey


HOST = Home("host", (CPU, 0))


class Region(NamedTuple):
    """headrace::MemoryRegion, with its identity as either an address or a token."""

    kind: str
    device: DeviceKey
    logical: int
    span: int
    allocated: int | None = None
    address: int | None = None
    """Of the lowest byte known to be in the block."""
    token: Hashable = None
    at_least: int = 0


def without_memory(logical: int) -> Region:
    """For a placeholder, which has a shape but no data."""
    return Region("meta", None, logical, 0, 0)


def cuda_home(address: int, ordinal: int | None = None) -> Home:
    """Libraries say "CUDA" of managed and pinned memory too, so the driver is asked."""
    if address and (found := _core._locate(address)):
        return Home(*found)
    return Home("device", None if ordinal is None else (CUDA, ordinal))
