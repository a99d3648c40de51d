"""Why a fit learnt nothing, as far as its record shows."""

from collections.abc import Mapping
from math import nan
from typing import Any

import numpy as np

from gpubench.engine.kernels.formulas import KERNELS

# Kernel values are those between different rows, scaled so that the diagonal is 1.
IDENTITY_MEAN = 0.01
CONSTANT_MEAN = 0.9
CONSTANT_SPREAD = 0.05
# Above this share, the other columns together hardly count.
OWNING_SHARE = 0.9
# Rows around the origin point in all directions, so their kernel values average less than this.
SURROUNDING_MEAN = 0.5


def origin_is_inside(fits: Any) -> Any:
    """Whether a one-class optimum is w = 0, for one record or for each row of a DataFrame.

    The one-class SVM separates the rows from the origin of the kernel's feature space. It cannot
    if that lies among them, as it does for centred data and a linear or odd polynomial kernel. A
    solver that stops at its tolerance then leaves an objective of at most that for each alpha.
    """
    nu, n_train, tol, objective, kernel_mean = (
        np.asarray(fits.get(name, nan), dtype=float)
        for name in ("nu", "n_train", "tol", "objective", "kernel_mean")
    )
    polynomial = np.isin(fits["kernel"], [name for name in KERNELS if KERNELS[name].polynomial])
    nearly_zero = (abs(objective) <= nu * n_train * tol) & (kernel_mean < SURROUNDING_MEAN)
    return polynomial & (nu > 0) & ((objective == 0) | nearly_zero)


def causes(record: Mapping[Any, Any]) -> list[str]:
    """What is wrong with the kernel matrix or the columns. A missing figure shows nothing."""
    if isinstance(erased := record.get("erased_features"), str):
        return [f"the cast to {record['dtype']} erased {erased}"]
    if origin_is_inside(record):
        return ["the origin lies inside the data, so the optimum is w = 0; try rbf, or minmax"]
    mean, spread = record.get("kernel_mean", nan), record.get("kernel_spread", nan)
    found = []
    if record["kernel"] == "rbf" and mean < IDENTITY_MEAN:
        found.append("the kernel matrix is nearly the identity: no rows look alike")
    # A few outliers widen the spread of RBF values, and leave the rest as alike as before.
    elif abs(mean) > CONSTANT_MEAN and (spread < CONSTANT_SPREAD or record["kernel"] == "rbf"):
        found.append("the kernel matrix is nearly constant: all rows look alike")
        # An offset changes no distance, so it reaches RBF only through the gamma "scale".
        felt = record["kernel"] != "rbf" or record["gamma"] == "scale"
        if felt and record.get("offset_share", nan) > OWNING_SHARE:
            found.append(f"column '{record['offset_feature']}' lies far from the others")
    if record["n_features"] > 1 and record.get("dominant_share", nan) > OWNING_SHARE:
        found.append(f"column '{record['dominant_feature']}' owns the distance")
    return found
