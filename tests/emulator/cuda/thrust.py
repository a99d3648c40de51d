"""Thrust's sorts. They are compiled into CuPy, so its own wrappers of them are replaced."""

import numpy as np

from tests.emulator.cuda import streams
from tests.emulator.cuda.memory import view


def _sort(dtype, data, keys, shape, descending=False):
    values = view(data, dtype, shape)
    values[:] = np.take_along_axis(values, _order(values, descending), axis=-1)
    streams.enqueue()


def _argsort(dtype, indexes, data, keys, shape, descending=False):
    view(indexes, np.int64, shape)[:] = _order(view(data, dtype, shape), descending)
    _sort(dtype, data, keys, shape, descending)  # which is why CuPy hands over a copy


def _lexsort(dtype, indexes, keys, count, length):
    view(indexes, np.int64, length)[:] = np.lexsort(view(keys, dtype, (count, length)))
    streams.enqueue()


def _order(values, descending):
    if descending:
        raise NotImplementedError("the emulator sorts only in ascending order")
    return values.argsort(kind="stable")


def install(cupy):
    vars(cupy.cuda.thrust).update(sort=_sort, argsort=_argsort, lexsort=_lexsort)
