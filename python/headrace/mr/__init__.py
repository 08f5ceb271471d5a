"""Memory resources, under RMM's names, on any device."""

from headrace.mr._adaptors import (
    AllocationCounts,
    FailureCallbackResourceAdaptor,
    LimitingResourceAdaptor,
    LoggingResourceAdaptor,
    StatisticsResourceAdaptor,
    TrackedBlock,
    TrackingResourceAdaptor,
)
from headrace.mr._base import MemoryResource, UpstreamResourceAdaptor
from headrace.mr._current import (
    available_device_memory,
    get_current_device_resource,
    get_current_device_resource_type,
    get_per_device_resource,
    get_per_device_resource_type,
    set_current_device_resource,
    set_per_device_resource,
    set_resource_for_kind,
)
from headrace.mr._resources import (
    CallbackMemoryResource,
    DirectMemoryResource,
    ManagedMemoryResource,
    NativeMemoryResource,
    PinnedHostMemoryResource,
    PoolMemoryResource,
)

CudaAsyncMemoryResource = NativeMemoryResource
CudaMemoryResource = DirectMemoryResource
DeviceMemoryResource = MemoryResource

__all__ = [
    "AllocationCounts",
    "CallbackMemoryResource",
    "CudaAsyncMemoryResource",
    "CudaMemoryResource",
    "DeviceMemoryResource",
    "DirectMemoryResource",
    "FailureCallbackResourceAdaptor",
    "LimitingResourceAdaptor",
    "LoggingResourceAdaptor",
    "ManagedMemoryResource",
    "MemoryResource",
    "NativeMemoryResource",
    "PinnedHostMemoryResource",
    "PoolMemoryResource",
    "StatisticsResourceAdaptor",
    "TrackedBlock",
    "TrackingResourceAdaptor",
    "UpstreamResourceAdaptor",
    "available_device_memory",
    "get_current_device_resource",
    "get_current_device_resource_type",
    "get_per_device_resource",
    "get_per_device_resource_type",
    "set_current_device_resource",
    "set_per_device_resource",
    "set_resource_for_kind",
]
