"""The driver's memory pools, one for each card. They only keep accounts.

Each allocation is still one of its own, with exact bounds. A pool's handle is its card's number
plus one.
"""

from collections import defaultdict
from ctypes import c_uint64
from dataclasses import dataclass

from cuda.bindings.runtime import cudaMemPoolAttr as Attribute

from tests.emulator.cuda import memory
from tests.emulator.cuda.faults import require
from tests.emulator.cuda.tables import replaces, write


@dataclass
class Pool:
    used: int = 0
    reserved: int = 0  # what it has taken from the card
    threshold: int = 0  # what it may keep unused

    def trim(self, keep):
        self.reserved = max(self.used, min(self.reserved, keep))


_pools = defaultdict(Pool)  # by handle
_owners = {}  # (pool, size) by address


@replaces("cudaDeviceGetDefaultMemPool", "cudaDeviceGetMemPool")
def _default_pool(handle, card):
    write(handle, card + 1, c_uint64)


@replaces("cudaMemPoolSetAttribute")
def _set_attribute(handle, attribute, value):
    require(attribute == Attribute.cudaMemPoolAttrReleaseThreshold, "an unknown attribute")
    _pools[handle].threshold = c_uint64.from_address(value).value


@replaces("cudaMemPoolGetAttribute")
def _get_attribute(handle, attribute, value):
    known = {
        Attribute.cudaMemPoolAttrUsedMemCurrent: _pools[handle].used,
        Attribute.cudaMemPoolAttrReservedMemCurrent: _pools[handle].reserved,
    }
    write(value, known[attribute], c_uint64)


@replaces("cudaMemPoolTrimTo")
def _trim(handle, keep):
    _pools[handle].trim(keep)


@replaces("cudaMallocFromPoolAsync")
def _allocate(result, size, handle, stream):
    memory.malloc(result, size)
    pool = _pools[handle]
    pool.used += size
    pool.reserved = max(pool.reserved, pool.used)
    _owners[c_uint64.from_address(result).value] = pool, size


@replaces("cudaFreeAsync")
def _free(address, stream):
    memory.free(address)
    pool, size = _owners.pop(address)
    pool.used -= size
    pool.trim(pool.threshold)
