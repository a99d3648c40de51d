"""Launches routines in the CPU's compiled form, which is quick, and counts them."""

import sys as _sys

import cupy as _cupy
import numpy as _np
from cupy import _array, _ledger


def __getattr__(name):
    """CUDA's own words are named as routines are made for the GPU, but nothing here calls them."""
    if name.startswith("_"):
        raise AttributeError(name)
    return NotImplemented


def _written(function):
    """Return the function as it stands in its module."""
    return getattr(_sys.modules[function.__globals__["__name__"]], function.__name__)


def rawkernel(*, device=False):
    def decorate(function):
        return function if device else lambda grid, block, args: _launch(function, args)

    return decorate


def _launch(function, args):
    from cupyx._fused import QUICKER
    from gpubench.engine.devices.cpu_compiler import compiled

    if not all(isinstance(a, _cupy.ndarray) or _np.isscalar(a) for a in args):
        raise TypeError("A kernel takes only device arrays and numbers.")
    _ledger.ledger.counts[function.__name__] += 1
    scope = function.__globals__

    def compile(routine):
        return compiled(routine, scope["real"], _written(scope["formula"]))

    first, last, *arguments = _array.unwrap(args)
    if function.__name__ in QUICKER:
        QUICKER[function.__name__](compile, *arguments)
    else:
        compile(_written(function))(first, last, *arguments)
