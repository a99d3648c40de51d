"""Finding rows that are equal, by a 64-bit hash of each.

Two different rows share a hash by chance in one of 40 million datasets of a million rows.
"""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:  # a command loads this module before it starts its workers
    from scipy import sparse

# Values hashed at a time, few enough to stay in the cache.
BLOCK_VALUES = 2**16


def row_hashes(X: "np.ndarray | sparse.csr_matrix") -> np.ndarray:
    """Equal for equal rows, where NaN equals NaN."""
    weights = np.random.default_rng(0).integers(2**64, size=X.shape[1], dtype=np.uint64) | 1
    if not isinstance(X, np.ndarray):
        sums = np.cumsum(np.append(np.uint64(0), _scrambled(X.data) * np.take(weights, X.indices)))
        return np.diff(sums[X.indptr])
    step = max(1, BLOCK_VALUES // X.shape[1])
    return np.concatenate([_scrambled(X[i : i + step]) @ weights for i in range(0, len(X), step)])


def _scrambled(values: np.ndarray) -> np.ndarray:
    """Zero stays zero, so that it makes no difference whether sparse data stores one."""
    from pandas.util import hash_array

    canonical = np.where(np.isnan(values), np.nan, values + 0.0)  # one NaN, and no -0.0
    return hash_array(canonical.ravel()).reshape(values.shape)


def first_occurrences(hashes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The positions, in order, of the rows whose hash and label no earlier row has."""
    from pandas import DataFrame

    return np.flatnonzero(~DataFrame({"features": hashes, "label": y}).duplicated())
