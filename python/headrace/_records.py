"""Plain records that the core fills in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DeviceDescription:
    """What a device is. Anything that its back end does not know is None."""

    name: str | None
    vendor: str | None
    pci_bus_id: str | None
    numa_node: int | None
    memory_bandwidth: float | None
    """Peak, in bytes a second."""
    gflops: float | None
    """Peak, in single precision."""


@dataclass(frozen=True)
class PluginRecord:
    """A plug-in that was found."""

    name: str
    path: str
    abi_version: tuple[int, int] | None
    loaded: bool
    reason: str | None
    """Why it was refused or, if it is loaded, why it has no device."""


@dataclass(frozen=True)
class MemoryStats:
    """The figures of a memory resource."""

    live_bytes: int
    """As requested, without padding."""
    peak_bytes: int
    """Of live_bytes; for a pool that several streams use, an upper bound."""
    reserved_bytes: int
    """Held from the driver or the upstream resource."""
    live_count: int
    largest_free_block: int
