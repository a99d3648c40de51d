"""The folds of a search: which rows each trains on, and which it is scored on."""

import math
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv

from gpubench.data.dataset import Dataset, Matrix
from gpubench.data.origin import Target
from gpubench.data.split import Fold, labels_for_folds, split
from gpubench.errors import InputError
from gpubench.study.cells import Cell
from gpubench.study.metrics import Metric, Predictions


class Rows(NamedTuple):
    X: Matrix
    y: np.ndarray


def rows_to_divide(dataset: Dataset, cell: Cell) -> Rows:
    """The training rows, with any outliers among them: those are not learnt, but are scored."""
    every = np.arange(len(labels_for_folds(dataset, cell.size, cell.seed)))
    one_fold = split(dataset, cell.size, cell.seed, (every, every))
    return Rows(one_fold.X_test, one_fold.y_test)


def divide(dataset: Dataset, rows: Rows, folds: Any, metric: Metric) -> list[Fold]:
    """A number of folds is stratified, unless the target is numeric."""
    has_classes = dataset.target is not Target.VALUES
    most = np.bincount(rows.y).max() if has_classes else len(rows.y)
    if isinstance(folds, int) and not 2 <= folds <= most:
        raise InputError(f"--folds must be from 2 to {most:,} for this data, not {folds}.")
    if dataset.target is Target.CLASSES:
        _require_two_of_each(rows.y, dataset.classes)
    elif dataset.target is Target.OUTLIERS:
        _require_outliers(rows.y, folds if isinstance(folds, int) else 1)
    positions = list(check_cv(folds, rows.y, classifier=has_classes).split(*rows))
    learnt = {0} if dataset.target is Target.OUTLIERS else set(range(len(dataset.classes)))
    if has_classes and any(not learnt <= set(np.unique(rows.y[train])) for train, _ in positions):
        raise InputError("A fold has no training rows of some class. Use stratified folds.")
    for _, held_out in positions:
        _require_defined(metric, rows.y[held_out])
    return positions


def _require_two_of_each(y: np.ndarray, classes: tuple[str, ...]) -> None:
    counts = np.bincount(y, minlength=len(classes))
    if counts.min() < 2:
        raise InputError(
            f"The class {classes[counts.argmin()]!r} has too few training rows to be both "
            "learnt and scored. Use a larger --size, or remove its rows."
        )


def _require_outliers(y: np.ndarray, folds: int) -> None:
    if (outliers := np.count_nonzero(y)) < folds:
        raise InputError(
            f"Each fold is scored on outliers of its own, and the training rows have {outliers}. "
            "Use fewer --folds or a larger --size, or put labelled outliers in --data."
        )


def _require_defined(metric: Metric, truth: np.ndarray) -> None:
    if math.isnan(metric.score(Predictions(truth, truth, np.zeros((len(truth), 1))))):
        raise InputError(
            f"The rows that a fold holds out all have one label, so {metric.title} is not defined "
            "for them. Use fewer folds, or other ones."
        )
