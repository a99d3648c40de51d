"""A pool of device memory for cuML, so that a repeated fit does not wait for `cudaMalloc`.

cuML allocates through RMM, which has no pool unless it is given one. RMM's own pool never shrinks,
and would keep the card's memory from the next backend. The driver's pool can give it back.
"""

import cupy
import rmm.mr
import rmm.statistics
from cuda.bindings.runtime import cudaMemPool_t
from cupy.cuda import runtime
from rmm.allocators.cupy import rmm_cupy_allocator

KEEP_EVERYTHING = 2**64 - 1  # bytes; by default the driver empties the pool at each wait


class RmmPool:
    """Serves all of this process's device memory, CuPy's too, and counts it."""

    def __init__(self) -> None:
        self._handle = runtime.deviceGetDefaultMemPool(runtime.getDevice())
        threshold = runtime.cudaMemPoolAttrReleaseThreshold
        runtime.memPoolSetAttribute(self._handle, threshold, KEEP_EVERYTHING)
        resource = rmm.mr.CudaAsyncViewMemoryResource(cudaMemPool_t(self._handle))
        rmm.mr.set_current_device_resource(resource)
        cupy.cuda.set_allocator(rmm_cupy_allocator)
        rmm.statistics.enable_statistics()
        rmm.statistics.push_statistics()
        self._held_bytes = 0

    def free_bytes(self) -> int:
        """What the pool has taken from the card, and nothing is using."""
        figures = runtime.cudaMemPoolAttrReservedMemCurrent, runtime.cudaMemPoolAttrUsedMemCurrent
        reserved, used = (runtime.memPoolGetAttribute(self._handle, each) for each in figures)
        return reserved - used

    def reset_peak(self) -> None:
        """Give the unused memory back to the card, and start to watch the peak anew."""
        runtime.deviceSynchronize()  # memory is unused only once the host has seen it freed
        runtime.memPoolTrimTo(self._handle, 0)
        rmm.statistics.pop_statistics()
        self._held_bytes = rmm.statistics.push_statistics().current_bytes

    def peak_bytes(self) -> int:
        return self._held_bytes + rmm.statistics.get_statistics().peak_bytes
