"""Loads modules of PTX and launches their kernels. Tests can watch and disturb the launches."""

import ctypes
import math
from contextlib import contextmanager
from ctypes import c_uint64, c_void_p
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tests.emulator.cuda import cards, streams
from tests.emulator.cuda.faults import Fault, require
from tests.emulator.cuda.tables import ignore, replaces, write
from tests.emulator.ptx.instruction import identifier
from tests.emulator.ptx.module import Translation, translate
from tests.emulator.runtime import compiler, library

# CuPy's own kernels race on purpose in places, as when an index is repeated. All others may not.
CUPYS_OWN = "cupy_", "cupyx_"
MAX_THREADS_ATTRIBUTE, DYNAMIC_SHARED_ATTRIBUTE = 0, 8  # of CUfunction_attribute


@dataclass
class Module:
    translation: Translation
    code: ctypes.CDLL
    ptx_file: Path


@dataclass
class Kernel:
    name: str
    module: Module
    card: int
    address: int
    shared_limit: int = cards.SHARED_BYTES


_handles = [None]  # modules and kernels; a handle is a place here, and 0 is the null pointer
_watchers = []


@contextmanager
def watching(watcher):
    """Call `watcher(kernel, launch)` before each launch, which it may change or keep.

    A kept launch has its counts of barriers and bytes once it has run.
    """
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


def _give(result, thing):
    _handles.append(thing)
    write(result, len(_handles) - 1, c_uint64)


@cache
def _module(ptx):
    ptx_file = compiler.cached_path(ptx, ".ptx")
    ptx_file.write_text(ptx)  # for whoever looks up the line of a fault
    try:
        translation = translate(ptx)
        code = ctypes.CDLL(str(compiler.build_kernels(translation.source)))
    except Exception as error:
        raise Fault(f"{ptx_file}: {error}") from error
    code.declare_variables()
    return Module(translation, code, ptx_file)


@replaces("cuModuleLoadData")
def _load(result, image):
    _give(result, _module(ctypes.string_at(image).decode()))


@replaces("cuModuleGetFunction")
def _get_function(result, module_handle, name_address):
    module, name = _handles[module_handle], ctypes.string_at(name_address).decode()
    address = ctypes.cast(module.code[f"kernel_{identifier(name)}"], c_void_p).value
    _give(result, Kernel(name, module, cards.current_card(), address))


@replaces("cuFuncGetAttribute")
def _get_attribute(value, attribute, handle):
    write(value, cards.MAX_THREADS if attribute == MAX_THREADS_ATTRIBUTE else 0)


@replaces("cuFuncSetAttribute")
def _set_attribute(handle, attribute, value):
    if attribute == DYNAMIC_SHARED_ATTRIBUTE:
        kernel = _handles[handle]
        kernel.shared_limit = sum(kernel.module.translation.shared_sizes) + value
        require(kernel.shared_limit <= cards.MOST_SHARED_BYTES, "too much shared memory")


@replaces("cuLaunchKernel")
def _launch(handle, *call):
    grid, block, (dynamic_shared_bytes, _stream, arguments, _extra) = call[:3], call[3:6], call[6:]
    kernel = _handles[handle]
    launch = library.Launch(
        kernel=kernel.address,
        arguments=arguments,
        grid=grid,
        block=block,
        shared_sizes=(dynamic_shared_bytes, *kernel.module.translation.shared_sizes),
        card=cards.current_card(),
        cooperates=kernel.module.translation.cooperates,
        strict=not kernel.name.startswith(CUPYS_OWN),
    )
    _require_launchable(kernel, launch)
    for watcher in _watchers:
        watcher(kernel, launch)
    streams.enqueue()
    if fault := library.run(launch):
        raise Fault(f"{kernel.name}: {fault.decode()} of {kernel.module.ptx_file}")


def _require_launchable(kernel, launch):
    grid_fits = all(0 < n <= most for n, most in zip(launch.grid, cards.MAX_GRID, strict=True))
    require(grid_fits and 0 < math.prod(launch.block) <= cards.MAX_THREADS, "invalid configuration")
    require(sum(launch.shared_sizes) <= kernel.shared_limit, "too much shared memory")
    require(kernel.card == launch.card, "a kernel of another card")


ignore("cuModuleUnload")
