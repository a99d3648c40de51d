"""A stand-in for CuPy that counts launches, waits and transfers, and computes with NumPy.

It is for counts at sizes that would take the emulator hours. Whether GPU code is right is for the
emulator to show, and nothing here runs on a GPU. It has only names and parameters that CuPy has,
and only those that gpubench needs. The numbers of synchronisations follow CuPy's source.
"""

import numpy as _np
from numpy import float32, float64  # noqa: F401

from cupy import _core, cuda, linalg  # noqa: F401
from cupy._array import _argsort, asarray, ndarray, ufunc  # noqa: F401
from cupy._array import lifted as _lifted
from cupy._ledger import ledger as _counted

__version__ = "0+standin"


def _empty(shape, dtype=float):
    """Memory from a pool holds old values, so this holds values that show when they are used."""
    _counted.require(_np.prod(shape, dtype=float) * _np.dtype(dtype).itemsize)
    return _np.full(shape, _np.nan if _np.dtype(dtype).kind == "f" else -(2**30), dtype)


abs, exp, isfinite, matmul = map(ufunc, (_np.abs, _np.exp, _np.isfinite, _np.matmul))
maximum, minimum, multiply = map(ufunc, (_np.maximum, _np.minimum, _np.multiply))
power, subtract, tanh = map(ufunc, (_np.power, _np.subtract, _np.tanh))

arange = _lifted(_np.arange, "start stop step dtype")
argsort = _lifted(_argsort, "a axis kind")
ascontiguousarray = _lifted(_np.ascontiguousarray, "a dtype")
bincount = _lifted(_np.bincount, "x weights minlength", syncs=2)
concatenate = _lifted(_np.concatenate, "tup axis")
copyto = _lifted(_np.copyto, "dst src where")
cumsum = _lifted(_np.cumsum, "a axis")
diag = _lifted(_np.diag, "v")
diff = _lifted(_np.diff, "a")
empty = _lifted(_empty, "shape dtype")
eye = _lifted(_np.eye, "N")
fill_diagonal = _lifted(_np.fill_diagonal, "a val")
flatnonzero = _lifted(_np.flatnonzero, "a", syncs=1)
full = _lifted(_np.full, "shape fill_value dtype")
ones = _lifted(_np.ones, "shape dtype")
ones_like = _lifted(_np.ones_like, "a")
searchsorted = _lifted(_np.searchsorted, "a v")
sort = _lifted(_np.sort, "a")
stack = _lifted(_np.stack, "tup axis")
take = _lifted(_np.take, "a indices axis")
tile = _lifted(_np.tile, "A reps")
unique = _lifted(_np.unique, "ar", syncs=2)
where = _lifted(_np.where, "condition x y")
zeros = _lifted(_np.zeros, "shape dtype")
zeros_like = _lifted(_np.zeros_like, "a")


def get_default_memory_pool():
    return cuda.MemoryPool()
