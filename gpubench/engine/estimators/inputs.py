"""Checks of what callers hand to the engine, and the forms in which it is kept."""

import math
from numbers import Integral, Real

import numpy as np
from sklearn.utils import check_array

from gpubench.engine.devices.arrays import Array, is_sparse, on_gpu
from gpubench.engine.devices.device import Device
from gpubench.engine.kernels.formulas import Kernel, resolve_gamma

FLOATS = (np.float64, np.float32)
MAX_DEGREE = 127
# Dense products are about twenty times as fast for each value, so sparse rows are made dense when
# they are narrow or this full. Wide sparse data never is.
NARROW = 128
DENSE_SHARE = 0.1


def checked_rows(device: Device, X: Array) -> Array:
    """Return finite float rows on the device, dense or CSR."""
    if not on_gpu(X):
        return placed(device, check_array(X, accept_sparse="csr", dtype=FLOATS))
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind == "c":
        raise ValueError(f"Expected a 2D array of real numbers, got {X.dtype} of shape {X.shape}.")
    X = X.tocsr() if is_sparse(X) else X
    X = X if X.dtype.type in FLOATS else X.astype(np.float64)
    if not bool(device.xp.isfinite(X.data if is_sparse(X) else X).all()):
        raise ValueError("Input contains NaN or infinity.")
    return placed(device, X)


def placed(device: Device, X: Array) -> Array:
    """Return rows that have been checked on the device, in the form that is fastest there."""
    if not is_sparse(X):
        return device.put(X)
    if X.shape[1] <= NARROW or X.nnz >= DENSE_SHARE * X.shape[0] * X.shape[1]:
        return device.put(X).toarray()
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return device.put(X)


def like(X: Array, other: Array) -> Array:
    """Return X dense or sparse, as `other` is."""
    if is_sparse(X) == is_sparse(other):
        return X
    return X.toarray() if is_sparse(X) else type(other)(X)


def checked_kernel(name: str, gamma: float | str, degree: int, coef0: float, X: Array) -> Kernel:
    if gamma not in ("auto", "scale") and not (isinstance(gamma, Real) and 0 <= gamma < math.inf):
        raise ValueError(f'gamma must be "auto", "scale" or a number from 0, not {gamma!r}.')
    if not (isinstance(degree, Integral) and 0 <= degree <= MAX_DEGREE):
        raise ValueError(f"degree must be a whole number from 0 to {MAX_DEGREE}, not {degree!r}.")
    if not math.isfinite(coef0):
        raise ValueError(f"coef0 must be finite, not {coef0!r}.")
    used = "gamma" in Kernel(name).definition.parameters
    return Kernel(name, resolve_gamma(gamma, X) if used else 1.0, degree, coef0)
