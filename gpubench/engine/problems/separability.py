"""What rules out a hard margin before any solving. The interior point finds the other cases."""

import numpy as np

from gpubench.engine.devices.arrays import Array, is_sparse
from gpubench.engine.devices.device import Device
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import InseparableError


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
