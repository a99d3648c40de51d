"""Which rows to verify, when there are too many to verify them all."""

import zlib

import numpy as np

from gpubench.check.textbook import squared_norms
from gpubench.engine.devices.arrays import Array

RANDOM_ROWS_PER_WORST = 8


def generator_for(values: np.ndarray) -> np.random.Generator:
    """Return random numbers that depend on `values`: no fixed pattern, and yet repeatable."""
    return np.random.default_rng(zlib.crc32(values.tobytes()))


def spot_rows(X: Array, count: int, random: np.random.Generator) -> np.ndarray:
    """Return `count` random rows, and besides them those that are most likely to be wrong.

    Rounding is worst far from the origin, or far from the mean for a library that centres the rows.
    Mistakes in tiling show in the first row and the last.
    """
    rows = X.shape[0]
    if rows <= count:
        return np.arange(rows)
    worst = max(1, count // RANDOM_ROWS_PER_WORST)
    from_origin = squared_norms(X)
    from_mean = from_origin - 2 * (X @ np.asarray(X.mean(axis=0)).ravel())  # plus a constant
    farthest = [np.argpartition(-far, worst)[:worst] for far in (from_origin, from_mean)]
    drawn = random.choice(rows, count, replace=False)
    return np.unique(np.concatenate([drawn, *farthest, [0, rows - 1]]))
