"""The compiled runtime, loaded into this process."""

import ctypes
from ctypes import c_char_p, c_int32, c_uint32, c_uint64, c_void_p

from tests.emulator.runtime.compiler import build_runtime

EVERY_CARD, NO_CARD = -1, -2  # as in memory.cpp
SHARED_SLOTS = 32  # as in runtime.h


class Launch(ctypes.Structure):
    """See runtime.h."""

    _fields_ = (
        ("kernel", c_void_p),
        ("arguments", c_void_p),
        ("grid", c_uint32 * 3),
        ("block", c_uint32 * 3),
        ("shared_sizes", c_uint32 * SHARED_SLOTS),
        ("card", c_int32),
        ("cooperates", c_int32),
        ("strict", c_int32),
        ("deleted_barrier", c_int32),
        ("barriers", c_uint64),
        ("bytes_read", c_uint64),
        ("bytes_written", c_uint64),
    )


# A PyDLL keeps the interpreter's lock, so only one of Python's threads is ever in the runtime.
_library = ctypes.PyDLL(str(build_runtime()), ctypes.RTLD_GLOBAL)


def _function(name, result, *arguments):
    return ctypes.PYFUNCTYPE(result, *arguments)((name, _library))


run = _function("run", c_char_p, ctypes.POINTER(Launch))
allocate = _function("allocate", c_uint64, c_uint64, c_int32)
release = _function("release", None, c_uint64)
card_of = _function("card_of", c_int32, c_uint64, c_uint64)
