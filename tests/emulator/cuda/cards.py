"""Which cards there are, what they say of themselves, and which one a thread has selected."""

import ctypes
import fcntl
import threading
from functools import cache

from cuda.bindings import runtime
from cuda.bindings.runtime import cudaDeviceAttr as Attribute

from tests.emulator import settings
from tests.emulator.cuda.faults import Status
from tests.emulator.cuda.tables import give_handle, ignore, replaces, write

CUDA_VERSION = 13000
MAX_THREADS = 1024
MAX_GRID = 2**31 - 1, 2**16 - 1, 2**16 - 1
SHARED_BYTES = 48 * 1024  # that a block gets without asking
MOST_SHARED_BYTES = 227 * 1024
DEFAULT_MODE, EXCLUSIVE_PROCESS = 0, 3
# The limits are those of compute capability 9.0, and the multiprocessors and rates an H100's.
ATTRIBUTES = {
    Attribute.cudaDevAttrComputeCapabilityMajor: 9,
    Attribute.cudaDevAttrMultiProcessorCount: 132,
    Attribute.cudaDevAttrClockRate: 1_980_000,
    Attribute.cudaDevAttrMemoryClockRate: 2_619_000,
    Attribute.cudaDevAttrGlobalMemoryBusWidth: 5120,
    Attribute.cudaDevAttrMaxThreadsPerMultiProcessor: 2048,
    Attribute.cudaDevAttrMaxThreadsPerBlock: MAX_THREADS,
    Attribute.cudaDevAttrMaxBlockDimX: MAX_THREADS,
    Attribute.cudaDevAttrMaxGridDimX: MAX_GRID[0],
    Attribute.cudaDevAttrMaxGridDimY: MAX_GRID[1],
    Attribute.cudaDevAttrMaxGridDimZ: MAX_GRID[2],
    Attribute.cudaDevAttrMaxSharedMemoryPerBlock: SHARED_BYTES,
    Attribute.cudaDevAttrMaxSharedMemoryPerBlockOptin: MOST_SHARED_BYTES,
    Attribute.cudaDevAttrWarpSize: 32,
}
PROPERTIES_BYTES = 1000  # of a cudaDeviceProp, at least; the rest is reserved
NAME_BYTES = 256

_selected = threading.local()


def current_card():
    return getattr(_selected, "card", 0)


@cache
def enter(card):
    """Make this process's context on the card, which an exclusive card allows only one to have."""
    if not (folder := settings.exclusive_folder()):
        return None
    lock = (folder / f"card-{settings.visible_cards()[card]}").open("w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise Status(46, "cudaErrorDevicesUnavailable") from None
    return lock  # the cache keeps it open until the process ends


@replaces("cudaGetDeviceCount")
def _count(count):
    if not settings.visible_cards():
        raise Status(100, "cudaErrorNoDevice")
    write(count, len(settings.visible_cards()))


@replaces("cudaGetDevice")
def _get_device(card):
    write(card, current_card())


@replaces("cudaSetDevice")
def _set_device(card):
    if not 0 <= card < len(settings.visible_cards()):
        raise Status(101, "cudaErrorInvalidDevice")
    _selected.card = card


@replaces("cudaDriverGetVersion", "cudaRuntimeGetVersion")
def _version(version):
    write(version, CUDA_VERSION)


def _attributes():
    return ATTRIBUTES | {
        Attribute.cudaDevAttrSingleToDoublePrecisionPerfRatio: settings.float64_slowdown(),
        Attribute.cudaDevAttrComputeMode: (
            EXCLUSIVE_PROCESS if settings.exclusive_folder() else DEFAULT_MODE
        ),
    }


@replaces("cudaDeviceGetAttribute")
def _attribute(value, attribute, card):
    write(value, _attributes().get(attribute, 0))


@replaces("cudaGetDeviceProperties")
def _properties(address, card):
    ctypes.memset(address, 0, PROPERTIES_BYTES)
    properties = runtime.cudaDeviceProp(address)
    properties.name = settings.CARD_NAME.encode().ljust(NAME_BYTES, b"\0")
    properties.totalGlobalMem = settings.card_bytes()
    properties.major = ATTRIBUTES[Attribute.cudaDevAttrComputeCapabilityMajor]
    properties.multiProcessorCount = ATTRIBUTES[Attribute.cudaDevAttrMultiProcessorCount]
    properties.warpSize = ATTRIBUTES[Attribute.cudaDevAttrWarpSize]


@replaces("cudaDeviceGetPCIBusId")
def _bus(text, length, card):
    bus = f"0000:{settings.visible_cards()[card]:02X}:00.0\0".encode()
    ctypes.memmove(text, bus, len(bus))


@replaces("cudaDeviceCanAccessPeer")
def _can_access_peer(answer, card, peer):
    write(answer, False)  # as between most consumer cards


give_handle("cuCtxGetCurrent")
ignore("cudaGetLastError")
