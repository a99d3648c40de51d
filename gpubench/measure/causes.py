"""Why a fit learnt nothing, as far as its record shows."""

from collections.abc import Mapping
from math import nan
from typing import Any

# Kernel values are those between different rows, scaled so that the diagonal is 1.
IDENTITY_MEAN = 0.01
CONSTANT_MEAN = 0.9
CONSTANT_SPREAD = 0.05
# Above this share, the other columns together hardly count.
OWNING_SHARE = 0.9


def causes(record: Mapping[Any, Any]) -> list[str]:
    """What is wrong with the kernel matrix or the columns. A missing figure shows nothing."""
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
