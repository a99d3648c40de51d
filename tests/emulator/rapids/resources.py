"""In place of RMM's compiled memory resources, and of the buffer that takes memory from them."""

from collections import Counter
from dataclasses import fields

from cuda.bindings.runtime import cudaMemPool_t
from cupy.cuda import runtime

DEFAULT_STREAM = 0


class CudaMemoryResource:
    def allocate(self, size):
        return runtime.malloc(size)

    def deallocate(self, address, size):
        runtime.free(address)


class CudaAsyncViewMemoryResource:
    def __init__(self, pool_handle):
        if not isinstance(pool_handle, cudaMemPool_t):
            raise ValueError(f"RMM does not take a {type(pool_handle)} as a pool")
        self._pool = int(pool_handle)

    def allocate(self, size):
        return runtime.mallocFromPoolAsync(size, self._pool, DEFAULT_STREAM)

    def deallocate(self, address, size):
        runtime.freeAsync(address, DEFAULT_STREAM)


class StatisticsResourceAdaptor:
    """Counts bytes on a stack of counters. One that is popped is added to the one below."""

    def __init__(self, upstream_mr):
        self._upstream, self._stack = upstream_mr, [Counter()]

    def allocate(self, size):
        address = self._upstream.allocate(size)
        self._add(current=size, peak=size)
        return address

    def deallocate(self, address, size):
        self._upstream.deallocate(address, size)
        self._add(current=-size, peak=0)

    def _add(self, current, peak):
        top = self._stack[-1]
        top["peak_bytes"] = max(top["peak_bytes"], top["current_bytes"] + peak)
        top["current_bytes"] += current

    @property
    def allocation_counts(self):
        from rmm.statistics import Statistics

        return Statistics(*(self._stack[-1][field.name] for field in fields(Statistics)))

    def push_counters(self):
        counts = self.allocation_counts
        self._stack.append(Counter())
        return counts

    def pop_counters(self):
        if len(self._stack) == 1:
            raise IndexError("RMM keeps its first counters")
        counts = self.allocation_counts
        self._stack.pop()
        self._add(counts.current_bytes, counts.peak_bytes)
        return counts


_current = [CudaMemoryResource()]


def get_current_device_resource():
    return _current[0]


def set_current_device_resource(mr):
    _current[0] = mr


class Stream:
    def __init__(self, obj=None):
        """There is only the default stream."""


class DeviceBuffer:
    def __init__(self, size, stream=None):
        self._resource, self.size, self.ptr = get_current_device_resource(), size, 0
        if size:
            self.ptr = self._resource.allocate(size)

    def __del__(self):
        if self.ptr:
            self._resource.deallocate(self.ptr, self.size)
