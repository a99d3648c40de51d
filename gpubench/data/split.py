"""Training and test rows for one size and seed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpubench.data.dataset import Dataset, Examples, Matrix
from gpubench.data.generators import generate, parse_generator
from gpubench.data.order import stratified_order
from gpubench.errors import InputError


@dataclass(frozen=True, eq=False)
class Split:
    """Float64 features with nothing missing, and labels as indexes into `classes`.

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


def training_rows(dataset: Dataset, size: int | str) -> int:
    """The number of rows that a size stands for."""
    if size != "all":
        return int(size) if dataset.rows is None else min(int(size), dataset.rows)
    if dataset.rows is None:
        raise InputError(
            f"--size all has no meaning for {dataset.name}, which generates any number of rows. "
            "Give a number, such as --size 2k."
        )
    return dataset.rows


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


def split(
    dataset: Dataset, size: int | str, seed: int, fold: tuple[np.ndarray, np.ndarray] | None = None
) -> Split:
    """The first `size` training rows for a seed, and the test rows that all sizes share.

    A `fold` divides those training rows instead: it has the positions to train on and to score.
    """
    rows = training_rows(dataset, size)
    names, positions = numeric_columns(dataset)
    examples = dataset.examples
    if examples is None:
        X_train, y_train = generate(dataset.name, rows, seed)
        if fold:
            (X_train, y_train), (X_test, y_test) = ((X_train[at], y_train[at]) for at in fold)
        else:
            X_test, y_test = generate(dataset.name, dataset.test_rows, seed, test=True)
        return Split(X_train, y_train, X_test, y_test, ("0", "1"), names, positions)

    total = len(examples.y)
    shuffled = total - examples.given_test_rows
    order = stratified_order(examples.y[:shuffled], np.random.default_rng(seed))
    order = np.concatenate([order, np.arange(shuffled, total)])
    train, test = order[:rows], order[total - dataset.test_rows :]
    if fold:
        train, test = train[fold[0]], train[fold[1]]
    X_train, X_test = examples.X[train], examples.X[test]
    if isinstance(X_train, np.ndarray):
        _impute(X_train, X_test, examples)
    if examples.categories:
        X_train, X_test, encoded = _one_hot(X_train, X_test, examples)
        names = [*names, *encoded]
    y = examples.y
    return Split(X_train, y[train], X_test, y[test], examples.classes, names, positions)


def _impute(X_train: np.ndarray, X_test: np.ndarray, examples: Examples) -> None:
    """Fill gaps, in place, with the training rows' median or most frequent category."""
    from sklearn.impute import SimpleImputer

    gaps = np.flatnonzero(np.isnan(X_train).any(axis=0) | np.isnan(X_test).any(axis=0))
    is_text = np.isin(gaps, list(examples.categories))
    for strategy, columns in ("median", gaps[~is_text]), ("most_frequent", gaps[is_text]):
        if len(columns):
            imputer = SimpleImputer(strategy=strategy, keep_empty_features=True)
            X_train[:, columns] = imputer.fit_transform(X_train[:, columns])
            X_test[:, columns] = imputer.transform(X_test[:, columns])


def _one_hot(
    X_train: np.ndarray, X_test: np.ndarray, examples: Examples
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Replace each text column by one column for each category of the training rows."""
    seen = {column: np.unique(X_train[:, column]) for column in examples.categories}

    def encode(X: np.ndarray) -> np.ndarray:
        indicators = [X[:, [column]] == codes for column, codes in seen.items()]
        return np.hstack([np.delete(X, list(seen), axis=1), *indicators])

    names = [
        f"{examples.names[column]}={examples.categories[column][int(code)]}"
        for column, codes in seen.items()
        for code in codes
    ]
    return encode(X_train), encode(X_test), names
