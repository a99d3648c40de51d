"""Sums of the RBF kernel on the CPU, where one feature alone sets most rows far apart.

Raw tables often have such a feature. With the sources sorted along it, a target needs only the
window of those within reach. See `routines` for the language, and `formulas` for u and p.
"""

import numpy as np
from numpy import uint64

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.cpu_compiler import EXP_FORMATS
from gpubench.engine.devices.routines import formula, real

# Of the sources in a window. With more, whole tiles are quicker, or stored rows if they are wide.
MOST_SHARE, MOST_WIDE_SHARE = 0.2, 0.05
SAMPLED_ROWS = 256


def reach_of(u: np.ndarray) -> float:
    """Return the distance from which a kernel value of this type is 0, as in whole tiles."""
    return (-2 * EXP_FORMATS[8 * u.itemsize][2]) ** 0.5


def separating_feature(u: np.ndarray, most_share: float) -> int | None:
    """Return the feature whose windows are narrowest, if they are narrow enough."""
    reach, sample = reach_of(u), u[:: max(1, len(u) // SAMPLED_ROWS)]
    if len(sample) < SAMPLED_ROWS or np.ptp(sample) < reach:
        return None
    shuffled = sample[np.random.default_rng(0).permutation(len(sample))]
    shares = (abs(sample - shuffled) < reach).mean(axis=0)
    return int(shares.argmin()) if shares.min() < most_share else None


def _place(keys: Array, key: float) -> int:
    """Return how many of the ascending keys are below this one, by a search without branches."""
    start, count = uint64(0), uint64(len(keys))
    while count > 1:
        half = count >> uint64(1)
        start += half * uint64(keys[start + half] < key)
        count -= half
    return int(start + uint64(keys[start] < key))


def add_sums(
    first: int,
    last: int,
    u: Array,
    targets: Array,
    columns: Array,
    weights: Array,
    feature: int,
    reach: float,
    sums: Array,
    degree: int,
) -> None:
    """Add weights @ K(sources, u[targets]) to the sums. A block is one target.

    `columns` has the sources transposed, in ascending order of that feature.
    """
    keys, line = columns[feature], np.empty(len(weights), real)
    for t in range(first, last):
        row, total = uint64(targets[t]), real(0)
        start = uint64(_place(keys, u[row, feature] - reach))
        count = uint64(_place(keys, u[row, feature] + reach)) - start
        for k in range(len(columns)):
            own = u[row, k]
            for s in range(count):
                apart = own - columns[k, start + s]
                line[s] = (line[s] if k else real(0)) - real(0.5) * apart * apart
        for s in range(count):
            total += weights[start + s] * formula(line[s], degree)
        sums[t] += total
