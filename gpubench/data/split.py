"""Training and test rows for one size and seed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpubench.data.columns import quoted
from gpubench.data.dataset import Dataset, Matrix
from gpubench.data.generators import generate, parse_generator
from gpubench.data.order import held_out_groups, stratified_order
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
    columns follow. `train_rows` and `test_rows` are positions among the dataset's examples, and
    `hashes` are those of all examples.
    """

    X_train: Matrix
    y_train: np.ndarray
    X_test: Matrix
    y_test: np.ndarray
    classes: tuple[str, ...]
    feature_names: Sequence[str]
    positions: Sequence[int] = ()
    target: Target = Target.CLASSES
    train_rows: np.ndarray = field(default_factory=lambda: np.arange(0))
    test_rows: np.ndarray = field(default_factory=lambda: np.arange(0))
    hashes: np.ndarray | None = None

    @cached_property
    def repeated(self) -> np.ndarray:
        """Which test rows have the same features as a training row, whatever their labels."""
        if self.hashes is None:
            return np.zeros(len(self.y_test), bool)
        return np.isin(self.hashes[self.test_rows], self.hashes[self.train_rows])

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
    return _encoded(dataset, train, test)


def split_at(dataset: Dataset, train: np.ndarray, test: np.ndarray) -> Split:
    """The split of stored data at any positions among its examples."""
    assert dataset.examples is not None
    X, y = dataset.examples.X, dataset.examples.y
    return _encoded(dataset, _Part(X, y, train), _Part(X, y, test))


def _encoded(dataset: Dataset, train: "_Part", test: "_Part") -> Split:
    if dataset.normal is not None:
        train = train.at(train.labels() == dataset.normal)
    names, positions = numeric_columns(dataset)
    X_train, X_test = train.features(), test.features()
    examples = dataset.examples
    if examples is not None and (examples.categories or _has_gaps(X_train) or _has_gaps(X_test)):
        from gpubench.data.encoding import Encoder  # slow to import, and often not needed

        encoder = Encoder.of(examples).fit(X_train)
        X_train, X_test = encoder.transform(X_train), encoder.transform(X_test)
        names = [*names, *encoder.one_hot_names(examples)]
    return Split(
        X_train=X_train,
        y_train=_for_target(dataset, train.labels()),
        X_test=X_test,
        y_test=_for_target(dataset, test.labels()),
        classes=dataset.classes if dataset.normal is None else ("normal", "outlier"),
        feature_names=names,
        positions=positions,
        target=dataset.target,
        train_rows=train.positions,
        test_rows=test.positions,
        hashes=None if examples is None else examples.hashes,
    )


def _has_gaps(X: Matrix) -> bool:
    return isinstance(X, np.ndarray) and bool(np.isnan(X).any())


def stored_rows(dataset: Dataset, size: int | str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions, among the examples, of the rows of `labels_for_folds` and of the test rows."""
    train, test = _parts(dataset, size, seed)
    return train.positions, test.positions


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
        rows = int(np.flatnonzero(train.labels() == dataset.normal)[:rows][-1]) + 1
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

    def shuffle(labels: np.ndarray) -> np.ndarray:
        return rng.permutation(len(labels)) if is_numeric else stratified_order(labels, rng)

    if shuffled < len(y):
        return shuffle(y[:shuffled]), np.arange(shuffled, len(y))
    if dataset.examples.groups is not None:
        held_out = grouped_test_rows(dataset, rng)
        return np.flatnonzero(~held_out)[shuffle(y[~held_out])], np.flatnonzero(held_out)
    order = shuffle(y)
    if dataset.normal is None:
        return order[: -dataset.test_rows], order[-dataset.test_rows :]
    is_outlier, outliers = y[order] != dataset.normal, dataset.test_outliers
    held_out = _last(is_outlier, outliers) | _last(~is_outlier, dataset.test_rows - outliers)
    return order[~held_out], order[held_out]


def grouped_test_rows(dataset: Dataset, rng: np.random.Generator) -> np.ndarray:
    """A mask of the whole groups that are held out. Raises InputError if none can be."""
    examples = dataset.examples
    assert examples is not None and examples.groups is not None
    is_numeric = dataset.target is Target.VALUES
    strata = np.zeros(len(examples.y), np.intp) if is_numeric else _for_target(dataset, examples.y)
    learnt = np.unique(strata) if dataset.normal is None else np.array([0])
    held_out = held_out_groups(examples.groups, strata, learnt, dataset.test_rows, rng)
    if not held_out.any():
        raise InputError(
            f"--groups: {quoted(examples.facts.groups)} has {examples.facts.n_groups} of them, and "
            "training needs every one to see each class. Choose a column with more groups."
        )
    return held_out


def _last(mask: np.ndarray, count: int) -> np.ndarray:
    """The mask with only its last `count` true values."""
    return mask & (np.cumsum(mask) > mask.sum() - count)
