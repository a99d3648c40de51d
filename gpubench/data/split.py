"""Training and test rows for one size and seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpubench.data.dataset import Dataset, Matrix
from gpubench.data.encoding import encode
from gpubench.data.generators import generate, parse_generator
from gpubench.data.order import stratified_order
from gpubench.data.origin import Target
from gpubench.errors import InputError

# Positions to train on and positions to score, among the rows of `labels_for_folds`.
Fold = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Split:
    """Float64 features with nothing missing, and their labels.

    Labels are indexes into `classes`, or a numeric target in its own units. For outlier detection
    they are 0 for the normal class, which is all of `y_train`, and 1 for any other.

    The numeric features come first, and `positions` are their column numbers in the file. One-hot
    columns follow.
    """

    X_train: Matrix
    y_train: np.ndarray
    X_test: Matrix
    y_test: np.ndarray
    classes: tuple[str, ...]
    feature_names: Sequence[str]
    positions: Sequence[int] = ()
    target: Target = Target.CLASSES

    @cached_property
    def standardization(self) -> tuple[float, float]:
        """The mean and the standard deviation of a numeric target's training values."""
        size = float(np.abs(self.y_train).max()) or 1.0  # so that no square overflows
        values = self.y_train / size
        return size * float(values.mean()), size * (float(values.std()) or 1.0)

    @cached_property
    def y_fit(self) -> np.ndarray:
        """What a solver is given. A numeric target is standardized, so that C has no unit."""
        if self.target is not Target.VALUES:
            return self.y_train
        mean, deviation = self.standardization
        return (self.y_train - mean) / deviation


def training_rows(dataset: Dataset, size: int | str) -> int:
    """The number of rows that a size stands for."""
    available = dataset.rows
    if size != "all":
        return int(size) if available is None else min(int(size), available)
    if available is None:
        raise InputError(
            f"--size all has no meaning for {dataset.name}, which generates any number of rows. "
            "Give a number, such as --size 2k."
        )
    return available


def numeric_columns(dataset: Dataset) -> tuple[Sequence[str], Sequence[int]]:
    """The names and file positions of the features that are not one-hot encoded."""
    examples = dataset.examples
    if examples is None:
        positions = range(1, parse_generator(dataset.name)[1] + 1)
        return [f"x{position}" for position in positions], positions
    if not examples.categories:
        return examples.names, examples.positions
    numeric = [i for i in range(len(examples.names)) if i not in examples.categories]
    return [examples.names[i] for i in numeric], [examples.positions[i] for i in numeric]


def split(dataset: Dataset, size: int | str, seed: int, fold: Fold | None = None) -> Split:
    """The first `size` training rows for a seed, and the test rows that all sizes share.

    With a `fold`, both come from the rows of `labels_for_folds`. An outlier detector gets only the
    normal rows to train on, and gaps are filled and categories encoded from those alone.
    """
    train, test = _parts(dataset, size, seed)
    if fold:
        train, test = train.at(fold[0]), train.at(fold[1])
    if dataset.normal is not None:
        train = train.at(train.labels() == dataset.normal)
    names, positions = numeric_columns(dataset)
    X_train, X_test = train.features(), test.features()
    if dataset.examples is not None:
        X_train, X_test, encoded = encode(X_train, X_test, dataset.examples)
        names = [*names, *encoded] if encoded else names
    return Split(
        X_train=X_train,
        y_train=_for_target(dataset, train.labels()),
        X_test=X_test,
        y_test=_for_target(dataset, test.labels()),
        classes=dataset.classes if dataset.normal is None else ("normal", "outlier"),
        feature_names=names,
        positions=positions,
        target=dataset.target,
    )


def labels_for_folds(dataset: Dataset, size: int | str, seed: int) -> np.ndarray:
    """The labels of the rows that cross-validation divides.

    They are the split's `y_train`, except in outlier detection. There the outliers that lie among
    the training rows are kept, since a fold is scored on them.
    """
    return _for_target(dataset, _parts(dataset, size, seed)[0].labels())


def _for_target(dataset: Dataset, y: np.ndarray) -> np.ndarray:
    return y if dataset.normal is None else (y != dataset.normal).astype(np.intp)


class _Part(NamedTuple):
    """Some rows of X and y, by their positions, so that they are copied only once."""

    X: Matrix
    y: np.ndarray
    positions: np.ndarray

    def at(self, chosen: np.ndarray | slice) -> "_Part":
        return self._replace(positions=self.positions[chosen])

    def features(self) -> Matrix:
        return self.X[self.positions]

    def labels(self) -> np.ndarray:
        return self.y[self.positions]


def _parts(dataset: Dataset, size: int | str, seed: int) -> tuple[_Part, _Part]:
    """The shuffled rows up to the last one that is trained on, and the test rows."""
    rows = training_rows(dataset, size)
    if dataset.examples is None:
        train, test = _generated_parts(dataset, rows, seed)
    else:
        X, y = dataset.examples.X, dataset.examples.y
        train, test = (_Part(X, y, positions) for positions in _stored_order(dataset, seed))
    if rows == dataset.rows:
        return train, test
    if dataset.normal is not None:
        rows = int(np.flatnonzero(train.labels() == dataset.normal)[rows - 1]) + 1
    return train.at(slice(rows)), test


def _generated_parts(dataset: Dataset, rows: int, seed: int) -> tuple[_Part, _Part]:
    X, y = generate(dataset.name, rows, seed)
    while dataset.normal is not None and np.count_nonzero(y == dataset.normal) < rows:
        X, y = generate(dataset.name, 2 * len(y), seed)
    X_test, y_test = generate(dataset.name, dataset.test_rows, seed, test=True)
    return _Part(X, y, np.arange(len(y))), _Part(X_test, y_test, np.arange(len(y_test)))


def _stored_order(dataset: Dataset, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the rows that are not for testing, shuffled, and of those that are."""
    assert dataset.examples is not None
    y, rng = dataset.examples.y, np.random.default_rng(seed)
    shuffled = len(y) - dataset.examples.given_test_rows
    is_numeric = dataset.target is Target.VALUES
    order = rng.permutation(shuffled) if is_numeric else stratified_order(y[:shuffled], rng)
    if shuffled < len(y):
        return order, np.arange(shuffled, len(y))
    if dataset.normal is None:
        return order[: -dataset.test_rows], order[-dataset.test_rows :]
    is_outlier, outliers = y[order] != dataset.normal, dataset.test_outliers
    held_out = _last(is_outlier, outliers) | _last(~is_outlier, dataset.test_rows - outliers)
    return order[~held_out], order[held_out]


def _last(mask: np.ndarray, count: int) -> np.ndarray:
    """The mask with only its last `count` true values."""
    return mask & (np.cumsum(mask) > mask.sum() - count)
