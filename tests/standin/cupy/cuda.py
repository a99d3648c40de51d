import os as _os
from types import MappingProxyType as _Frozen
from types import SimpleNamespace as _Module

from cupy import _ledger

_counted = _ledger.ledger


def _count():
    return len(list(filter(None, _os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(","))))


driver = _Module(get_build_version=lambda: 13000)
memory = _Module(OutOfMemoryError=_ledger.OutOfMemoryError)
runtime = _Module(
    driverGetVersion=lambda: 13000,
    getDeviceCount=_count,
    getDeviceProperties=lambda device: {"name": b"Stand-in (not a GPU)"},
)


def is_available():
    return _count() > 0


def set_allocator(allocator=None):
    """There is only the ledger."""


class Device:
    id = 0
    attributes = _Frozen(
        {
            "ComputeMode": 0,
            "MultiProcessorCount": 132,
            "SingleToDoublePrecisionPerfRatio": 2,
            "ClockRate": 1_980_000,
            "MemoryClockRate": 2_619_000,
            "GlobalMemoryBusWidth": 5120,
        }
    )
    compute_capability = "90"
    pci_bus_id = "0000:00:00.0"

    def __init__(self, device=None):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *error):
        pass

    @property
    def mem_info(self):
        return _counted.capacity - _counted.pooled, _counted.capacity

    def synchronize(self):
        _counted.counts["syncs"] += 1


class MemoryPool:
    def malloc(self, size):
        _counted.require(size)

    def used_bytes(self):
        return _counted.used

    def total_bytes(self):
        return _counted.pooled

    def free_bytes(self):
        return _counted.pooled - _counted.used

    def free_all_blocks(self):
        _counted.pooled = _counted.used

    def get_limit(self):
        return 0
