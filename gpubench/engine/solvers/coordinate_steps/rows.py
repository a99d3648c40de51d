"""One problem's own copy of its rows, in the form that is quickest to sweep.

The copy is in float32. Dense rows are measured from the first of them. Sparse rows number their
columns afresh, so that a class pair pays only for the columns that it uses. These functions are
parts of a routine: see `routines`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint32, uint64

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.routines import prefetch, unordered_sums

LINE = 16  # values in a cache line


class Matrix(NamedTuple):
    """Row i has the `values` from starts[i] to starts[i + 1]. Dense rows list no `columns`."""

    starts: Array
    columns: Array
    values: Array
    sparse: bool


def _span(matrix: Matrix, i: int) -> tuple[Any, Any]:
    """Unsigned indexes spare Numba's test for negative ones."""
    return uint64(matrix.starts[uint64(i)]), uint64(matrix.starts[uint64(i + 1)])


def dot(matrix: Matrix, i: int, w: Array) -> float:
    (start, stop), total = _span(matrix, i), 0.0
    if not matrix.sparse:
        return inner(w, matrix.values, start, stop)
    for k in range(start, stop):
        total += w[uint32(matrix.columns[k])] * matrix.values[k]
    return total


def add(matrix: Matrix, i: int, multiple: float, w: Array) -> None:
    """Add a multiple of a row to w."""
    start, stop = _span(matrix, i)
    if matrix.sparse:
        for k in range(start, stop):
            w[uint32(matrix.columns[k])] += multiple * matrix.values[k]
    else:
        for k in range(stop - start):
            w[k] += multiple * matrix.values[start + k]


@unordered_sums
def squared_norm(matrix: Matrix, i: int) -> float:
    (start, stop), total = _span(matrix, i), 0.0
    for k in range(start, stop):
        total += np.float64(matrix.values[k]) * matrix.values[k]
    return total


@unordered_sums
def inner(u: Array, v: Array, start: Any, stop: Any) -> float:
    """Return the product of v[start:stop] with as much of u."""
    total = 0.0
    for k in range(stop - start):
        total += u[k] * v[start + k]
    return total


def product(u: Array, v: Array) -> float:
    return inner(u, v, uint64(0), uint64(len(v)))


def plain_sums(X: Matrix, rows: Array, beta: Array, w: Array, sums: Array) -> None:
    """Add beta times these rows to w, and then write their products with w."""
    for i in range(len(rows)):
        if beta[i] != 0:
            add(X, rows[i], beta[i], w)
    for i in range(len(rows)):
        sums[i] = dot(X, rows[i], w)


def fetch(matrix: Matrix, i: int) -> None:
    """Start to load a row that will soon be needed. The processor finds the rest of a long one."""
    start, stop = _span(matrix, i)
    second = min(start + uint64(LINE), stop)
    for k in start, second, stop:
        prefetch(matrix.values, k)
        if matrix.sparse:
            prefetch(matrix.columns, k)


def equal(matrix: Matrix, i: int, j: int) -> bool:
    one, other = matrix.starts[i], matrix.starts[j]
    length = matrix.starts[i + 1] - one
    if length != matrix.starts[j + 1] - other:
        return False
    for k in range(length):
        if matrix.values[one + k] != matrix.values[other + k]:
            return False
        if matrix.sparse and matrix.columns[one + k] != matrix.columns[other + k]:
            return False
    return True


def copy_rows(X: Matrix, rows: Array, copy: Matrix, numbers: Array, originals: Array) -> int:
    """Fill `copy` with these rows of X, and return its number of columns.

    `numbers` is -1 for each column of X. A sparse copy leaves its own number there for each column
    that it uses, and lists those columns in `originals`.
    """
    used, end, origin = 0, uint64(0), uint64(X.starts[rows[0]])
    for i in range(len(rows)):
        start, stop = _span(X, rows[i])
        copy.starts[i] = end
        if copy.sparse:
            for k in range(stop - start):
                column = uint64(X.columns[start + k]) if X.sparse else k
                if X.values[start + k] != 0:
                    if numbers[column] < 0:
                        numbers[column], originals[used] = used, column
                        used += 1
                    copy.columns[end], copy.values[end] = numbers[column], X.values[start + k]
                    end += uint64(1)
        else:
            for k in range(stop - start):
                copy.values[end + k] = X.values[start + k] - X.values[origin + k]
            end += stop - start
    copy.starts[len(rows)] = end
    return used if copy.sparse else len(numbers)
