"""From a split to the arrays that a backend is given: distort, normalize, scale, cast."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gpubench.data.columns import listed, quoted
from gpubench.data.dataset import Dataset, Matrix
from gpubench.data.distortions import distort, parse_distortion
from gpubench.data.limits import fits_in_memory, require_memory
from gpubench.data.normalizations import parse_normalization
from gpubench.data.origin import Target
from gpubench.data.scalers import (
    column_range,
    is_constant,
    make_scaler,
    require_dense_memory,
    sparse_equivalent,
)
from gpubench.data.split import Split, grouped_test_rows, numeric_columns, training_rows
from gpubench.errors import InputError

# A column has lost its content when the cast leaves fewer distinct values than this in its range.
FEWEST_STEPS = 100


@dataclass(frozen=True, eq=False)
class Prepared:
    """C-contiguous arrays or CSR with 32-bit indices. `erased` names columns that the cast lost."""

    X_train: Matrix
    X_test: Matrix
    normalize_s: float
    erased: str = ""

    @property
    def note(self) -> str:
        """What to tell the user about the cast, if anything."""
        return self.erased and (
            f"The cast to {self.X_train.dtype} lost the data in {self.erased}: it cannot tell such "
            "values apart. Normalize them, or use float64."
        )


def prepare(
    split: Split, distortion: str, normalization: str, scale: float, dtype: str, seed: int
) -> Prepared:
    """Apply a cell's data axes. `normalize_s` covers fitting the scaler and both transforms."""
    split = distort(split, distortion, seed)
    scaler = make_scaler(normalization)
    start = time.perf_counter()
    X_train, X_test = scaler.fit_transform(split.X_train), scaler.transform(split.X_test)
    normalize_s = time.perf_counter() - start
    with np.errstate(over="ignore"):
        if scale != 1:
            X_train, X_test = X_train * scale, X_test * scale
        cast_train, cast_test = _cast(X_train, dtype), _cast(X_test, dtype)
        erased = "" if dtype == "float64" else _erased(X_train, cast_train, split.feature_names)
    return Prepared(cast_train, cast_test, normalize_s, erased)


def _cast(X: Matrix, dtype: str) -> Matrix:
    if not sparse.issparse(X):
        return np.ascontiguousarray(X, dtype)
    parts = X.data.astype(dtype), X.indices.astype(np.int32), X.indptr.astype(np.int32)
    X = sparse.csr_matrix(parts, shape=X.shape)
    X.sort_indices()
    return X


def _erased(X: Matrix, cast: Matrix, names: Sequence[str]) -> str:
    """Name the columns whose variation the cast overflowed or rounded away."""
    low, high = column_range(X)
    error = column_range(abs(cast - X))[1]
    lost = np.isinf(error) | ((2 * FEWEST_STEPS * error > high - low) & ~is_constant(low, high))
    return listed((quoted(names[i]) for i in np.flatnonzero(lost).tolist()), 5)


def validate(
    dataset: Dataset,
    sizes: Sequence[int | str],
    distortions: Iterable[str],
    normalizations: Iterable[str],
) -> None:
    """Raise InputError for any value of these axes that cannot be applied to the dataset."""
    examples = dataset.examples
    rows = [training_rows(dataset, size) for size in sizes]
    classes = len(dataset.classes)
    if dataset.target is Target.CLASSES and min(rows) < classes:
        raise InputError(
            f"--size {min(rows)} cannot hold a row of each of the {classes} classes of "
            f"{dataset.name}. Use a size of at least {classes}."
        )
    if examples is not None and examples.groups is not None and not examples.given_test_rows:
        grouped_test_rows(dataset, np.random.default_rng(0))
    names, positions = numeric_columns(dataset)
    for distortion in map(parse_distortion, distortions):
        if distortion.column:
            distortion.find_column(names, positions)

    one_hot = 0 if examples is None else sum(map(len, examples.categories.values()))
    shape = max(rows) + dataset.test_rows, len(names) + one_hot
    if examples is None or not sparse.issparse(examples.X):
        require_memory(*shape, dataset.name, "Use a smaller --size, or fewer columns.")
    for normalization in normalizations:
        _check_bounds(normalization, dataset.name, len(names), one_hot)
        if too_dense(dataset, sizes, normalization):
            require_dense_memory(normalization, *shape)


def too_dense(dataset: Dataset, sizes: Iterable[int | str], normalization: str) -> bool:
    """Whether the normalization fills in more zeros of sparse data than memory can hold."""
    X = None if dataset.examples is None else dataset.examples.X
    if X is None or not sparse.issparse(X) or sparse_equivalent(normalization, X):
        return False
    rows = max(training_rows(dataset, size) for size in sizes) + dataset.test_rows
    return not fits_in_memory(rows, X.shape[1])


def _check_bounds(normalization: str, name: str, numeric: int, one_hot: int) -> None:
    bounds = len(parse_normalization(normalization).arguments.get("bounds", ()))
    if bounds > 1 and one_hot:
        raise InputError(
            f"{normalization} has a bound for each column, but {name} has text columns. "
            "Give a single bound, or --drop the text columns."
        )
    if bounds > 1 and bounds != numeric:
        raise InputError(
            f"{normalization} has {bounds} bounds, but {name} has {numeric:,} features. "
            "Give one bound for all, or one for each."
        )
