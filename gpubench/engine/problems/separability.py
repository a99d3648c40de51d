"""Whether a hard margin exists: what shows before any solving, and what it does not depend on."""

from dataclasses import replace

import numpy as np

from gpubench.engine.devices.arrays import Array, is_sparse
from gpubench.engine.devices.device import Device
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import InseparableError

NOISE = 1e-13  # a singular value under this share of the largest may be rounding alone


def require_separable(
    device: Device, kernel: Kernel, X: Array, labels: Array, weights: Array | None
) -> None:
    """Raise if the kernel has no hard margin, or if equal rows have different classes."""
    if not kernel.convex:
        raise ValueError(
            f"A hard margin (C=inf) is undefined for this {kernel.name} kernel, "
            "which is not positive semidefinite. Use a finite C."
        )
    xp = device.xp
    # Equal rows have equal projections, and so become neighbours.
    direction = device.put(np.random.default_rng(0).normal(size=X.shape[1]))
    order = xp.argsort(X @ direction if is_sparse(X) else (X * direction).sum(axis=1))
    if weights is not None:
        order = order[weights[order] > 0]
    differ = labels[order[1:]] != labels[order[:-1]]
    one, other = order[:-1][differ], order[1:][differ]
    equal = xp.flatnonzero(abs(X[one] - X[other]) @ xp.ones(X.shape[1]) == 0)
    if len(equal):
        rows = sorted(int(side[equal[0]]) + 1 for side in (one, other))
        raise InseparableError(
            f"Training rows {rows[0]} and {rows[1]} are equal but of different classes, "
            "so no margin separates them. Use a finite C."
        )


def in_even_units(device: Device, kernel: Kernel, X: Array) -> tuple[Kernel, Array]:
    """Return a well-scaled linear or polynomial kernel and rows that separate just as these do.

    The same polynomials of the rows are within reach after any invertible linear map of the
    columns, and with a constant term after a shift too. So dense rows are whitened, and sparse ones
    scaled.
    """
    X = device.get(X).astype(np.float64)
    if not is_sparse(X) and (kernel.coef0 > 0 or kernel.degree == 1):
        X -= X.mean(axis=0)
    sizes = abs(X).T @ np.ones(X.shape[0]) / X.shape[0]
    sizes[sizes == 0] = 1
    if is_sparse(X):
        X.data /= sizes[X.indices]
    else:
        directions, lengths, _ = np.linalg.svd(X / sizes, full_matrices=False)
        rank = max(1, int((lengths > NOISE * lengths[0]).sum()))
        X = directions[:, :rank] * len(X) ** 0.5
    if kernel.name == "poly":
        kernel = replace(kernel, gamma=1 / X.shape[1], coef0=float(kernel.coef0 > 0))
    return kernel, device.put(X)
