"""Launches routines, in one of two ways.

By default it runs the CPU's compiled form of the routine, which is quick. With `ledger.on_threads`
it runs the function that CuPy would compile, a Python thread a lane, with real barriers.
"""

import sys as _sys
import threading as _threading
from concurrent.futures import ThreadPoolExecutor as _Threads
from functools import partial as _builtin  # CuPy's are not Python functions, which get compiled

import cupy as _cupy
import numpy as _np
from cupy import _array, _ledger

_counted = _ledger.ledger
_here = _threading.local()
_MAX_LANES = 1024
_PATIENCE_S = 30


class _Dimension:
    def __init__(self, name):
        self._name = name

    x = property(lambda self: getattr(_here, self._name))


threadIdx, blockIdx, gridDim = map(_Dimension, ("lane", "team", "teams"))


class _Meeting(_threading.Barrier):
    """A barrier that all must reach by the same calls: a GPU would hang, or mix up their values."""

    def __init__(self, lanes):
        super().__init__(lanes, self._close, _PATIENCE_S)
        self._arrived = {}

    def _close(self):
        self._last, self._arrived = self._arrived, {}
        if len({place for place, _ in self._last.values()}) > 1:
            raise RuntimeError("Lanes wait at different barriers.")

    def exchange(self, value=None):
        frame, place = _sys._getframe(1), []
        while frame.f_code is not _run_lane.__code__:
            place.append((frame.f_code, frame.f_lineno))
            frame = frame.f_back
        self._arrived[_here.lane] = tuple(place), value
        self.wait()
        return self._last


@_builtin
def syncthreads():
    _here.meetings[None].exchange()


@_builtin
def shfl_xor_sync(mask, var, val_id, *, width=32):
    warp = _here.meetings.setdefault(_here.lane // width, _Meeting(width))
    return warp.exchange(var)[_here.lane ^ val_id][1]


@_builtin
def shared_memory(dtype, size):
    """As in CUDA there is one array for each declaration, however often it is passed."""
    caller = _sys._getframe(1)
    return _here.shared.setdefault((caller.f_code, caller.f_lineno), _cupy._empty(size, dtype))


def _run_lane(function, arguments, **place):
    vars(_here).update(place)
    try:
        with _np.errstate(all="ignore"):
            function(*arguments)
        syncthreads()  # shows a lane that leaves while others wait
    except _threading.BrokenBarrierError:
        return False
    except BaseException:
        for meeting in list(_here.meetings.values()):
            meeting.abort()
        raise
    return True


def _on_threads(function, teams, lanes, arguments):
    with _Threads(lanes) as threads:
        for team in range(teams):
            block = {
                "team": team,
                "teams": teams,
                "meetings": {None: _Meeting(lanes)},
                "shared": {},
            }
            running = [
                threads.submit(_run_lane, function, arguments, lane=lane, **block)
                for lane in range(lanes)
            ]
            if sum(lane.result() for lane in running) < lanes:
                raise RuntimeError("Some lanes never reached a barrier.")


def _type_of(argument):
    """Return (dtype, dimensions, contiguous) as CuPy's compiler sees an argument."""
    if isinstance(argument, _cupy.ndarray):
        return argument.dtype.name, argument.ndim, argument._values.flags.c_contiguous
    if not _np.isscalar(argument):
        raise TypeError(f"{type(argument)} is not supported for RawKernel")
    narrow = {int: "int32", float: "float32"}
    return narrow.get(type(argument), _np.dtype(type(argument)).name), None, None


def _written(function):
    """Return the function as it stands in its module."""
    return getattr(_sys.modules[function.__globals__["__name__"]], function.__name__)


def rawkernel(*, device=False):
    def decorate(function):
        scope = function.__globals__
        scope |= {k: v._function for k, v in scope.items() if isinstance(v, _cupy.ufunc)}
        scope |= {"max": _np.maximum, "min": _np.minimum}  # which pass a NaN on, as CuPy's do
        return function if device else lambda *call: _launch(function, *call)

    return decorate


def _launch(function, grid, block, args):
    from gpubench.engine.devices.cpu_compiler import compiled

    if grid[0] < 1 or not 1 <= block[0] <= _MAX_LANES:
        raise RuntimeError("CUDA_ERROR_INVALID_VALUE: invalid argument")
    types = tuple(map(_type_of, args))
    arguments = [_np.float32(a) if type(a) is float else _array.unwrap(a) for a in args]
    _counted.counts[function.__name__] += 1
    if _counted.on_threads:
        return _on_threads(function, grid[0], block[0], arguments)
    scope = function.__globals__
    form = _written(function), scope["real"], _written(scope["formula"])
    _counted.signatures.add((*form, types))
    compiled(*form)(*arguments)
