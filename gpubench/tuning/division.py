"""Which rows a search learns from and which it tests on, and their arrays."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from gpubench.data.dataset import Dataset, Matrix
from gpubench.data.distortions import distort
from gpubench.data.origin import Target
from gpubench.data.source import raw_rows
from gpubench.data.split import Fold, Split, labels_for_folds, split, split_at, stored_rows
from gpubench.errors import InputError
from gpubench.study.cells import Cell
from gpubench.study.model import Study
from gpubench.tuning.space import first_cell


class Rows(NamedTuple):
    X: Matrix
    y: np.ndarray


@dataclass(frozen=True, eq=False)
class Division:
    """`train` and `test` are positions among the stored examples, and None for a generator.

    `train` has the outliers too, which are not learnt, but on which folds are scored. A fold has
    positions in `train`. `last` is the number of test rows if they are the data's last, or else 0.
    """

    dataset: Dataset
    size: int | str
    seed: int
    train: np.ndarray | None = None
    test: np.ndarray | None = None
    last: int = 0

    @classmethod
    def at_random(cls, dataset: Dataset, cell: Cell) -> Self:
        """As a study divides them, with the training rows shuffled."""
        if dataset.examples is None:
            return cls(dataset, cell.size, cell.seed)
        train, test = stored_rows(dataset, cell.size, cell.seed)
        return cls(dataset, cell.size, cell.seed, train, test)

    @classmethod
    def by_order(cls, dataset: Dataset, cell: Cell, last: int) -> Self:
        """Test on the last rows, and train on those just before them."""
        assert dataset.examples is not None
        y = dataset.examples.y
        train, test = np.split(np.arange(len(y)), [len(y) - last])
        if cell.size != "all":
            learnt = train if dataset.normal is None else train[y[train] == dataset.normal]
            train = train[learnt[-cell.size :][0] :]
        return cls(dataset, cell.size, cell.seed, train, test, last)

    @classmethod
    def of(cls, dataset: Dataset, cell: Cell, last: int) -> Self:
        return cls.by_order(dataset, cell, last) if last else cls.at_random(dataset, cell)

    def in_order(self) -> Self:
        """With the training rows in the user's order."""
        return self if self.train is None else replace(self, train=np.sort(self.train))

    def split(self, fold: Fold | None = None) -> Split:
        """The training and the test rows, or the two sides of a fold."""
        if self.train is None or self.test is None:
            return split(self.dataset, self.size, self.seed, fold)
        sides = (self.train[fold[0]], self.train[fold[1]]) if fold else (self.train, self.test)
        return split_at(self.dataset, *sides)

    def rows(self) -> Rows:
        """What the folds divide."""
        if self.train is None:
            every = np.arange(len(labels_for_folds(self.dataset, self.size, self.seed)))
        else:
            every = np.arange(len(self.train))
        one_fold = self.split((every, every))
        return Rows(one_fold.X_test, one_fold.y_test)


def takes_raw_rows(dataset: Dataset, cell: Cell) -> bool:
    """Whether a model starts from the user's table. Distorted rows are in no table."""
    return dataset.examples is not None and cell.distortion == "none"


def read_split(study: Study, last: int = 0) -> tuple[Any, Any, np.ndarray, np.ndarray]:
    """Read a study's data, and divide it as `tune` does for its winner.

    Parameters
    ----------
    study : Study
        One task, dataset, size and seed.
    last : int, optional
        Test on so many rows at the end of the data, and not on rows that the seed draws.

    Returns
    -------
    X_train, X_test : DataFrame, array or sparse matrix
        The features, with text and gaps as they are. Generated or distorted rows are numbers.
    y_train, y_test : array
        The labels in the user's own terms, or 1 for an outlier and 0 for a normal row.
    """
    dataset, cell = first_cell(study)
    if last and not (dataset.examples and 0 < last < len(dataset.examples.y)):
        raise InputError(f"last={last} does not leave rows of {dataset.name} on both sides.")
    rows = distort(Division.of(dataset, cell, last).in_order().split(), cell.distortion, cell.seed)
    X_train, X_test = rows.X_train, rows.X_test
    if dataset.examples and takes_raw_rows(dataset, cell):
        X_train, X_test = (
            raw_rows(dataset.examples, at) for at in (rows.train_rows, rows.test_rows)
        )
    labels = own_labels(dataset)
    y_train, y_test = (y if labels is None else labels[y] for y in (rows.y_train, rows.y_test))
    return X_train, X_test, y_train, y_test


def own_labels(dataset: Dataset) -> np.ndarray | None:
    """What the user calls each class that a classifier learns, if not by its index."""
    if dataset.examples is None or dataset.target is not Target.CLASSES:
        return None
    return dataset.examples.class_values


def has_fractional_labels(dataset: Dataset) -> bool:
    """Whether some class is called such as 0.5, which scikit-learn takes for no class."""
    labels = own_labels(dataset)
    return labels is not None and labels.dtype.kind == "f" and bool((labels % 1).any())
