"""Kernel values from the textbook's formulas, in float64 on the host.

A kernel is a function of t = gamma x.z or, if it is radial, of t = gamma |x - z|^2. Rows are dense
or CSR. Of the engine's `Kernel`, only the name and the parameters are read.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from gpubench.engine.devices.arrays import Array
from gpubench.engine.kernels.formulas import Kernel

EPS = float(np.finfo(np.float64).eps)
BLOCK_VALUES = 2**15  # so that a block stays in the cache from one pass to the next
MIN_BLOCK_ROWS = 32  # a matrix product with fewer spends its time on reading the other side
WIDE_BLOCK_ROWS = 200  # the same, for rows that have at least as many dense columns
UNCOPIED_COLUMNS = 1000
PIECE_VALUES, MAX_PIECES = 2**18, 16  # the work that pays for a thread, and the most threads
# Distances come from |x|^2 + |z|^2 - 2 x.z, which is off by about EPS times the first two terms.
# Where that is more than this many EPS of both t and 1, they come from x - z.
CANCELS_FROM = 1e3
UNDERFLOW = 700  # exp(-t) is under 1e-304 from here on
DENSE_SHARE = 0.05  # of stored values, from which a dense product is the quicker


@dataclass(frozen=True)
class Formula:
    value: Callable[[np.ndarray, Kernel], np.ndarray]  # of t
    radial: bool = False
    polynomial: bool = False  # it equals (t + coef0)^degree, and so has explicit features


def _power(base: np.ndarray, exponent: int) -> np.ndarray:
    """NumPy's own is twenty times as slow for a negative base."""
    result = np.ones_like(base)
    for _ in range(exponent):
        result *= base
    return result


def _decay(t: np.ndarray) -> np.ndarray:
    """Return exp(-t). NumPy takes longest over the values that underflow, so they are left out."""
    if t.max(initial=0) < UNDERFLOW:
        return np.exp(-t)
    values, near = np.zeros(t.size), np.flatnonzero(~(t >= UNDERFLOW))
    values[near] = np.exp(-t.ravel()[near])
    return values.reshape(t.shape)


FORMULAS = {
    "linear": Formula(lambda t, k: t, polynomial=True),
    "poly": Formula(lambda t, k: _power(t + k.coef0, k.degree), polynomial=True),
    "rbf": Formula(lambda t, k: _decay(t), radial=True),
    "sigmoid": Formula(lambda t, k: np.tanh(t + k.coef0)),
}


def has_monomials(kernel: Kernel) -> bool:
    """Whether K(x, z) is the inner product of real multiples of the monomials of x and of z."""
    return FORMULAS[kernel.name].polynomial and kernel.coef0 >= 0


def is_convex(kernel: Kernel) -> bool:
    """Whether K is positive semidefinite on any data, so that the dual bounds the primal."""
    return FORMULAS[kernel.name].radial or has_monomials(kernel)


def lengths(kernel: Kernel, X: Array) -> np.ndarray:
    """Return sqrt |K(x, x)| for each row: its length in feature space."""
    formula = FORMULAS[kernel.name]
    t = np.zeros(X.shape[0]) if formula.radial else _scaled_norms(kernel, X)
    return np.sqrt(abs(formula.value(t, kernel)))


def rounding_sizes(kernel: Kernel, X: Array) -> np.ndarray:
    """Return s such that any library's K(x_i, x_j) may be off by about its epsilon x s_i s_j."""
    if FORMULAS[kernel.name].polynomial:
        terms = _scaled_norms(kernel, X) + abs(kernel.coef0)
        return np.sqrt(max(kernel.degree, 1) * _power(terms, kernel.degree))
    return np.sqrt(1 + 2 * _scaled_norms(kernel, X))


def kernel_values(kernel: Kernel, A: Array, B: Array) -> np.ndarray:
    """Return K(A, B)."""
    K = _Matrix(kernel, A, B)
    return np.concatenate([K.block(span) for span in K.spans])


def kernel_sums(
    kernel: Kernel,
    sources: Array,
    weights: Array,
    targets: Array,
    each: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]] = map,
) -> np.ndarray:
    """Return K(targets, sources) @ weights, without holding K. `each` may share out the work."""
    K = _Matrix(kernel, targets, sources)

    def add_up(spans: list[slice]) -> np.ndarray:
        sums = np.zeros((targets.shape[0], weights.shape[1]))
        for span in spans:
            if targets is sources:  # a block right of the diagonal is also the one below it
                block = K.block(span, slice(span.start, None))
                sums[span] += block @ weights[span.start :]
                sums[span.stop :] += block[:, len(block) :].T @ weights[span]
            else:
                sums[span] = K.block(span) @ weights
        return sums

    pieces = min(len(K.spans), 1 + targets.shape[0] * sources.shape[0] // PIECE_VALUES, MAX_PIECES)
    return reduce(np.add, each(add_up, [K.spans[first::pieces] for first in range(pieces)]))


def squared_norms(X: Array) -> np.ndarray:
    if sparse.issparse(X):
        X = X.tocsr()  # with no value stored twice; see `as_rows`
        return sparse.csr_array((X.data**2, X.indices, X.indptr), X.shape) @ np.ones(X.shape[1])
    return np.einsum("ij,ij->i", X, X)


def dense(X: Array) -> np.ndarray:
    return X.toarray() if sparse.issparse(X) else X


def as_rows(X: Array) -> Array:
    """Return X in float64: dense, or as CSR that stores no place twice."""
    if not sparse.issparse(X):
        return np.asarray(X, np.float64)
    X = sparse.csr_array(X, dtype=np.float64)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def spans(count: int, values_each: int, fewest: int = MIN_BLOCK_ROWS) -> list[slice]:
    """Cut `count` rows into runs that each make about one block."""
    step = max(fewest, BLOCK_VALUES // max(values_each, 1))
    return [slice(start, start + step) for start in range(0, count, step)]


def scaled(kernel: Kernel, X: Array) -> Array:
    return X if kernel.gamma == 1 else X * kernel.gamma**0.5


def _scaled_norms(kernel: Kernel, X: Array) -> np.ndarray:
    """Return gamma |x|^2. The rows are scaled first, lest their squares overflow."""
    if kernel.gamma == 1 or sparse.issparse(X) or X.size <= BLOCK_VALUES:
        return squared_norms(scaled(kernel, X))
    return np.concatenate(
        [squared_norms(scaled(kernel, X[s])) for s in spans(len(X), X.shape[1], 1)]
    )


class _Matrix:
    """K(A, B), of which a block is computed at a time. `spans` cuts A into blocks' rows."""

    def __init__(self, kernel: Kernel, A: Array, B: Array) -> None:
        self._kernel, self._formula, same = kernel, FORMULAS[kernel.name], A is B
        if sparse.issparse(B) and B.nnz >= DENSE_SHARE * B.shape[0] * B.shape[1]:
            A, B = A.toarray(), B.toarray()
        self._A, self._B, is_dense = A, B, not sparse.issparse(B)
        # An offset that all rows share would only cancel in a distance.
        centre = B.mean(axis=0) if is_dense and self._formula.radial else None
        # A copy of very wide rows costs as much as many products, so those may be scaled instead.
        late = is_dense and A.shape[1] >= UNCOPIED_COLUMNS and 1e-50 < kernel.gamma < 1e50
        late = late and (centre is None or kernel.gamma * (centre @ centre) <= 1)
        self._factor = kernel.gamma if late else 1.0

        def moved(X: Array) -> Array:
            if late:
                return X
            if centre is None:
                return scaled(kernel, X)
            X = X - centre
            X *= kernel.gamma**0.5
            return X

        self._U = moved(A)
        V = self._U if same else moved(B)
        self._columns = V.T if is_dense else V.T.tocsr()
        if self._formula.radial:
            self._left = self._factor * squared_norms(self._U)
            self._right = self._left if same else self._factor * squared_norms(V)
        wide = is_dense and A.shape[1] >= WIDE_BLOCK_ROWS
        self.spans = spans(A.shape[0], B.shape[0], WIDE_BLOCK_ROWS if wide else MIN_BLOCK_ROWS)

    def block(self, rows: slice, columns: slice = slice(0, None)) -> np.ndarray:
        V = self._columns[:, columns] if columns.start else self._columns
        t = dense(self._U[rows] @ V)
        if self._factor != 1:
            t *= self._factor
        if self._formula.radial:
            left = self._left[rows, None]
            t *= -2
            t += left
            t += self._right[columns]
            if not left.max() <= CANCELS_FROM:
                # If |z|^2 is far above |x|^2, so is the distance. So x alone says what is suspect.
                suspect = np.where(left > CANCELS_FROM, left / CANCELS_FROM, -np.inf)
                i, j = np.divmod(np.flatnonzero(~(t >= suspect)), t.shape[1])
                t[i, j] = self._by_differences(rows.start + i, columns.start + j)
        return self._formula.value(t, self._kernel)

    def _by_differences(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """Return gamma |A[i] - B[j]|^2 for each pair of i and j."""
        A, B, t = self._A, self._B, np.empty(len(i))
        for span in spans(len(i), B.size // B.shape[0]):  # a sparse size counts stored values
            t[span] = squared_norms(scaled(self._kernel, A[i[span]] - B[j[span]]))
        return t
