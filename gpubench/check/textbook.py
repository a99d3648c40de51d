"""Kernel values from the textbook's formulas, in float64 on the host.

A kernel is a function of t = gamma x.z or, if it is radial, of t = gamma |x - z|^2. Rows are dense
or CSR. Of the engine's `Kernel`, only the name and the parameters are read.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gpubench.engine.devices.arrays import Array
from gpubench.engine.kernels.formulas import Kernel

EPS = float(np.finfo(np.float64).eps)
BLOCK_VALUES = 2**15  # so that a block stays in the cache from one pass to the next
MIN_BLOCK_ROWS = 32  # a matrix product with fewer spends its time on reading the other side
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
    t = np.zeros(X.shape[0]) if formula.radial else squared_norms(_scaled(kernel, X))
    return np.sqrt(abs(formula.value(t, kernel)))


def rounding_sizes(kernel: Kernel, X: Array) -> np.ndarray:
    """Return s such that any library's K(x_i, x_j) may be off by about its epsilon x s_i s_j."""
    if FORMULAS[kernel.name].polynomial:
        terms = squared_norms(_scaled(kernel, X)) + abs(kernel.coef0)
        return np.sqrt(max(kernel.degree, 1) * _power(terms, kernel.degree))
    return np.sqrt(1 + 2 * squared_norms(_scaled(kernel, X)))


def kernel_values(kernel: Kernel, A: Array, B: Array) -> np.ndarray:
    """Return K(A, B)."""
    return np.concatenate(list(_blocks(kernel, A, B)))


def kernel_sums(kernel: Kernel, sources: Array, weights: np.ndarray, targets: Array) -> np.ndarray:
    """Return K(targets, sources) @ weights, without holding K."""
    return np.concatenate([block @ weights for block in _blocks(kernel, targets, sources)])


def squared_norms(X: Array) -> np.ndarray:
    if sparse.issparse(X):
        return X.multiply(X) @ np.ones(X.shape[1])
    return np.einsum("ij,ij->i", X, X)


def spans(count: int, values_each: int) -> list[slice]:
    """Cut `count` rows into runs that each make about one block."""
    step = max(MIN_BLOCK_ROWS, BLOCK_VALUES // max(values_each, 1))
    return [slice(start, start + step) for start in range(0, count, step)]


def _scaled(kernel: Kernel, X: Array) -> Array:
    return X if kernel.gamma == 1 else X * kernel.gamma**0.5


def _blocks(kernel: Kernel, A: Array, B: Array) -> Iterator[np.ndarray]:
    """Yield K(A, B), some rows of A at a time."""
    formula = FORMULAS[kernel.name]
    if sparse.issparse(B) and B.nnz >= DENSE_SHARE * B.shape[0] * B.shape[1]:
        A, B = A.toarray(), B.toarray()
    arguments = _squared_distances if formula.radial else _inner_products
    for t in arguments(kernel, A, B):
        yield formula.value(t, kernel)


def _inner_products(kernel: Kernel, A: Array, B: Array) -> Iterator[np.ndarray]:
    U, V = _scaled(kernel, A), _scaled(kernel, B).T
    V = V.tocsr() if sparse.issparse(V) else V
    for span in spans(A.shape[0], B.shape[0]):
        products = U[span] @ V
        yield products.toarray() if sparse.issparse(products) else products


def _squared_distances(kernel: Kernel, A: Array, B: Array) -> Iterator[np.ndarray]:
    U, V = A, B
    if not sparse.issparse(B):  # an offset that all rows share would only cancel
        centre = B.mean(axis=0)
        U, V = A - centre, B - centre
    left, right = squared_norms(_scaled(kernel, U)), squared_norms(_scaled(kernel, V))
    # If |z|^2 is far above |x|^2, so is the distance. So x alone says how small a t is suspect.
    suspect = np.where(left > CANCELS_FROM, left / CANCELS_FROM, -np.inf)[:, None]
    for span, t in zip(spans(A.shape[0], B.shape[0]), _inner_products(kernel, U, V), strict=True):
        t *= -2
        t += left[span, None]
        t += right
        if suspect[span].max() > 0:
            i, j = np.divmod(np.flatnonzero(~(t >= suspect[span])), t.shape[1])
            t[i, j] = _by_differences(kernel, A[span], i, B, j)
        yield t


def _by_differences(kernel: Kernel, A: Array, i: np.ndarray, B: Array, j: np.ndarray) -> np.ndarray:
    """Return gamma |A[i] - B[j]|^2 for each pair of i and j."""
    t = np.empty(len(i))
    for span in spans(len(i), B.size // B.shape[0]):  # a sparse size counts stored values
        t[span] = squared_norms(_scaled(kernel, A[i[span]] - B[j[span]]))
    return t
