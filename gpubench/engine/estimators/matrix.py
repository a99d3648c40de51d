"""Whole kernel matrices."""

import numpy as np

from gpubench.engine.devices.arrays import Array, on_gpu
from gpubench.engine.devices.choice import get_device, selected
from gpubench.engine.devices.device import require_memory
from gpubench.engine.estimators.inputs import checked_kernel, checked_rows, like, placed
from gpubench.engine.kernels.formulas import require_named
from gpubench.engine.kernels.points import DIRECT_FROM, Points, centre_for
from gpubench.engine.kernels.products import kernel_values


def kernel_matrix(
    X: Array,
    Y: Array | None = None,
    kernel: str = "rbf",
    *,
    gamma: float | str = "auto",
    degree: int = 3,
    coef0: float = 0.0,
    device: str = "auto",
) -> Array:
    """Return the kernel value of every row of X with every row of Y.

    Parameters
    ----------
    X, Y : arrays, DataFrames or sparse matrices with the same columns, of NumPy or CuPy
        Without Y, X is compared with itself.
    kernel : {"linear", "poly", "rbf", "sigmoid"}
    gamma, degree, coef0
        As in `SVC`. "scale" is taken from X.
    device : {"auto", "cpu", "gpu"}

    Returns
    -------
    array of shape (rows of X, rows of Y)
        Dense, in float32 if the input is, and on the GPU if the input is.

    Raises
    ------
    MemoryError
        At once, with the size needed, if the result would not fit.
    """
    require_named(kernel)
    engine = get_device(device, X, Y)
    keep_on_device = on_gpu(X) or on_gpu(Y)
    with selected(engine):
        X = placed(engine, checked_rows(engine, X))
        Y = X if Y is None else like(checked_rows(engine, Y), X)
        chosen = checked_kernel(kernel, gamma, degree, coef0, X)
    if X.shape[1] != Y.shape[1]:
        raise ValueError(f"X has {X.shape[1]} columns and Y has {Y.shape[1]}. They must match.")
    real, shape = np.result_type(X.dtype, Y.dtype), (X.shape[0], Y.shape[0])
    what = f"A {shape[0]:,} x {shape[1]:,} kernel matrix in {real}"
    for holder in [engine] if keep_on_device else [engine, get_device("cpu")]:
        require_memory(holder, shape[0] * shape[1] * real.itemsize, what)

    with engine.busy():
        centre = centre_for(chosen, X)
        left = Points.of(engine, chosen, X, centre)
        right = left if Y is X else Points.of(engine, chosen, Y, centre)
        values = _values_as(left, right, real.type)
        if Y is X and chosen.definition.radial:
            engine.xp.fill_diagonal(values, 1)
    return values if keep_on_device else engine.get(values)


def _values_as(left: Points, right: Points, real: type) -> Array:
    device = left.device
    far = left.kernel.definition.radial and float(left.offsets.min()) < -DIRECT_FROM[np.float32] / 2
    if real is np.float64 or not far:
        return kernel_values(left.astype(real), right.astype(real))
    values = device.xp.empty((len(left), len(right)), real)

    def fill(span: slice) -> None:
        values[span] = kernel_values(left[span], right)

    device.each(fill, device.spans(len(left), len(right)))
    return values
