"""Checks of what callers hand to the engine, and the forms in which it is kept."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from gpubench.engine.devices.arrays import Array, is_sparse, on_gpu
from gpubench.engine.devices.cpu import the_cpu
from gpubench.engine.devices.device import Device, row_spans
from gpubench.engine.kernels.formulas import Kernel, resolve_gamma
from gpubench.engine.solvers.coordinate_steps.method import SPARSE_SHARE

FLOATS = (np.float64, np.float32)
PLAIN_TYPES = np.ndarray, sparse.csr_array, sparse.csr_matrix
MAX_DEGREE = 127
# Dense products are about twenty times as fast for each value, so sparse rows are made dense when
# they are narrow or this full. Wide sparse data never is.
NARROW = 128
DENSE_SHARE = 0.1
MAX_VALUE = 1e150  # whose square leaves float64 room for a sum


def checked_rows(device: Device, X: Array, finite: bool = True) -> Array:
    """Return float rows on the device, dense or CSR as they came.

    Without `finite`, the caller has its own way to find NaN and infinity.
    """
    plain = type(X) in PLAIN_TYPES and X.ndim == 2 and X.dtype in FLOATS and 0 not in X.shape
    # `check_array` takes longer than a small prediction.
    if plain and (not finite or _sum_is_finite(X)):
        return _canonical(device, X)
    if not on_gpu(X):
        return _canonical(device, check_array(X, accept_sparse="csr", dtype=FLOATS))
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind == "c":
        raise ValueError(f"Expected a 2D array of real numbers, got {X.dtype} of shape {X.shape}.")
    X = X.tocsr() if is_sparse(X) else X
    X = X if X.dtype.type in FLOATS else X.astype(np.float64)
    if not bool(device.xp.isfinite(X.data if is_sparse(X) else X).all()):
        raise ValueError("Input contains NaN or infinity.")
    return _canonical(device, X)


def placed(device: Device, X: Array, linear: bool = False) -> Array:
    """Return rows that have been checked on the device, in the form that is fastest there."""
    if not is_sparse(X):
        return device.put(X)
    share = X.nnz / (X.shape[0] * X.shape[1])
    if linear and device.name == "cpu":  # coordinate steps take no products of matrices
        dense = share >= SPARSE_SHARE
    else:
        dense = X.shape[1] <= NARROW or share >= DENSE_SHARE
    return device.put(X).toarray() if dense else _canonical(device, X)


def _sum_is_finite(X: Array) -> bool:
    cpu, values = the_cpu(), X.data if is_sparse(X) else X
    if len(spans := row_spans(cpu, values)) > 1:
        with cpu.busy():
            return math.isfinite(sum(cpu.each(lambda span: float(values[span].sum()), spans)))
    with np.errstate(all="ignore"):
        return math.isfinite(values.sum())


def _canonical(device: Device, X: Array) -> Array:
    if is_sparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return device.put(X)


def like(X: Array, other: Array) -> Array:
    """Return X dense or sparse, as `other` is."""
    if is_sparse(X) == is_sparse(other):
        return X
    return X.toarray() if is_sparse(X) else type(other)(X)


def sparse_form(X: Array) -> type | None:
    """Return the CSR class that goes with X, or None if X is dense."""
    if not is_sparse(X):
        return None
    if on_gpu(X):
        return type(X.tocsr())
    return sparse.csr_matrix if sparse.isspmatrix(X) else sparse.csr_array


def as_matrix(device: Device, K: Array) -> Array:
    """Return checked kernel values in the form in which the engine looks them up."""
    return device.xp.ascontiguousarray(K.toarray() if is_sparse(K) else K, np.float64)


def called_kernel(
    device: Device, kernel: Callable[[Any, Any], Any], X: Any, training: Any
) -> Array:
    """Return the user's kernel between X and the training rows, which may be any objects."""
    K = as_matrix(device, checked_rows(device, kernel(X, training)))
    expected = tuple(A.shape[0] if hasattr(A, "shape") else len(A) for A in (X, training))
    if K.shape != expected:
        raise ValueError(f"The kernel returned a matrix of shape {K.shape}, not {expected}.")
    return K


def checked_weights(device: Device, sample_weight: Any, rows: int) -> Array | None:
    """Return a weight for each row on the device. A negative one counts as 0, as in LIBSVM."""
    if sample_weight is None:
        return None
    if not (on_gpu(sample_weight) or np.isscalar(sample_weight)):
        checked = check_array(sample_weight, ensure_2d=False, input_name="sample_weight")
        sample_weight = device.put(checked)
    if getattr(sample_weight, "shape", ()) not in ((), (rows,)):
        raise ValueError(f"sample_weight has shape {sample_weight.shape}, not {(rows,)}.")
    weights = device.xp.maximum(device.xp.ones(rows) * sample_weight, 0)
    if not 0 < float(weights.max()) < math.inf:
        raise ValueError("Sample weights must be finite, and at least one weight above zero.")
    return weights


def require_finite_squares(X: Array, kernel: Kernel) -> None:
    """Name the cause, if it is that products of the values overflow."""
    values = X.data if is_sparse(X) else X
    if values.size and not kernel.precomputed and (largest := float(abs(values).max())) > MAX_VALUE:
        raise ValueError(
            f"The values reach {largest:.1g}, so the kernel's are not finite. Normalize the data."
        )


def checked_kernel(name: str, gamma: float | str, degree: int, coef0: float, X: Array) -> Kernel:
    if gamma not in ("auto", "scale") and not (isinstance(gamma, Real) and 0 <= gamma < math.inf):
        raise ValueError(f'gamma must be "auto", "scale" or a number from 0, not {gamma!r}.')
    if not (isinstance(degree, Integral) and 0 <= degree <= MAX_DEGREE):
        raise ValueError(f"degree must be a whole number from 0 to {MAX_DEGREE}, not {degree!r}.")
    if not math.isfinite(coef0):
        raise ValueError(f"coef0 must be finite, not {coef0!r}.")
    used = "gamma" in Kernel(name).definition.parameters
    return Kernel(name, resolve_gamma(gamma, X) if used else 1.0, degree, coef0)
