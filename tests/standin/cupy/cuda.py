import os as _os
import time as _time
from contextlib import nullcontext as _nothing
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


def using_allocator(allocator=None):
    return _nothing()


class Device:
    pci_bus_id = "0000:00:00.0"

    @property
    def mem_info(self):
        return _counted.capacity - _counted.pooled, _counted.capacity

    def synchronize(self):
        _counted.counts["syncs"] += 1


class Event:
    def record(self):
        self._seconds = _time.perf_counter()

    def synchronize(self):
        _counted.counts["syncs"] += 1


def get_elapsed_time(start_event, end_event):
    return 1000 * (end_event._seconds - start_event._seconds)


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
        return _counted.limit

    def set_limit(self, size=None):
        _counted.limit = size or 0
