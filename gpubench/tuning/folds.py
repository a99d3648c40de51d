"""The folds of a search, and the test rows that go with them.

A number of folds divides shuffled rows. A splitter sees the rows in the user's order, and decides
how the test rows are held out too. If each of its folds is scored on rows after those that it
learns, or on one block of rows, the test rows are the last. Otherwise they are drawn at random.
"""

import math
import warnings
from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    PredefinedSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
)

from gpubench.data.columns import quoted
from gpubench.data.dataset import Dataset, Examples
from gpubench.data.origin import Target
from gpubench.data.split import Fold
from gpubench.errors import InputError
from gpubench.study.cells import Cell
from gpubench.study.metrics import Metric, Predictions
from gpubench.tuning.division import Division, Rows

# By whether there are classes, and whether there are groups.
SPLITTERS = {
    (False, False): KFold,
    (False, True): GroupKFold,
    (True, False): StratifiedKFold,
    (True, True): StratifiedGroupKFold,
}


class Folds(NamedTuple):
    """Each of the `positions` is a fold of the `rows`, which are the division's training rows."""

    division: Division
    rows: Rows
    positions: list[Fold]
    notices: list[str]


def make_folds(dataset: Dataset, cell: Cell, folds: Any, metric: Metric) -> Folds:
    """`folds` is a number, a scikit-learn splitter, or pairs of positions."""
    if isinstance(folds, Integral):
        made = _by_number(Division.at_random(dataset, cell), int(folds), metric)
    elif isinstance(folds, PredefinedSplit):
        made = _by_positions(dataset, cell, list(folds.split()), len(folds.test_fold))
    elif hasattr(folds, "split") and not isinstance(folds, str):
        made = _by_splitter(dataset, cell, folds)
    else:
        made = _by_positions(dataset, cell, _as_pairs(folds))
    if not made.positions:
        raise InputError("No fold has rows on both sides once the test rows are set aside.")
    for fold in made.positions:
        _require_sound(made, fold, metric)
    return made


def _by_number(division: Division, count: int, metric: Metric) -> Folds:
    dataset, rows, groups, notices = division.dataset, division.rows(), _groups(division), []
    has_classes = dataset.target is not Target.VALUES
    most = np.bincount(rows.y).max() if has_classes else len(rows.y)
    most = most if groups is None else min(most, len(np.unique(groups)))
    if not 2 <= count <= most:
        raise InputError(f"--folds must be from 2 to {most:,} for this data, not {count}.")
    if dataset.target is Target.OUTLIERS and (outliers := np.count_nonzero(rows.y)) < count:
        raise InputError(
            f"Each fold is scored on outliers of its own, and the training rows have {outliers}. "
            "Use fewer --folds or a larger --size, or put labelled outliers in --data."
        )
    if dataset.target is Target.CLASSES:
        counts = np.bincount(rows.y, minlength=len(dataset.classes))
        rarest = quoted(dataset.classes[counts.argmin()])
        if len(counts) == 2 and counts.min() < 2:
            raise InputError(
                f"The class {rarest} has too few training rows to be both learnt and scored. "
                "Use a larger --size, or more rows of it."
            )
        # In a fold without the rare class, a constant model would score full marks.
        if len(counts) == 2 and counts.min() < count and metric.name != "accuracy":
            count = int(counts.min())
            notices.append(f"The class {rarest} has {count} training rows, so as many folds.")
    splitter = SPLITTERS[has_classes, groups is not None](count)
    return Folds(division, rows, _split(splitter, *rows, groups), notices)


def _by_splitter(dataset: Dataset, cell: Cell, splitter: Any) -> Folds:
    last = 0
    if examples := dataset.examples:
        own = slice(len(examples.y) - examples.given_test_rows)
        groups = None if examples.groups is None else examples.groups[own]
        last = _last_rows(dataset, _split(splitter, examples.X[own], examples.y[own], groups))
    division, notices = _in_users_order(dataset, cell, last)
    rows = division.rows()
    return Folds(division, rows, _split(splitter, *rows, _groups(division)), notices)


def _by_positions(dataset: Dataset, cell: Cell, pairs: list[Fold], length: int = 0) -> Folds:
    """The positions are those of the user's table, which has `length` rows if that is known.

    They may also be those of the training rows alone.
    """
    spanned = length or 1 + max(int(np.concatenate(pair).max()) for pair in pairs)
    examples = dataset.examples
    last = _last_rows(dataset, pairs) if examples else 0
    division, notices = _in_users_order(dataset, cell, last)
    rows = division.rows()
    if examples is None or spanned == len(rows.y) < _table_rows(examples):
        places, expected = np.arange(len(rows.y)), len(rows.y)
    else:
        places, expected = examples.rows[division.train], _table_rows(examples)
        # A single block at the end, to validate on, must not all go to the test.
        if last and (half := (spanned - min(int(b.min()) for _, b in pairs)) // 2) < last:
            division, notices = _in_users_order(dataset, cell, _whole_groups(examples, half or 1))
            rows, places = division.rows(), examples.rows[division.train]
    dropped = examples.facts.unlabelled_rows + examples.facts.dropped_duplicates if examples else 0
    if spanned > expected + dropped or 0 < length < expected:
        raise InputError(
            f"The folds are for {spanned:,} rows, and {dataset.name} has {expected:,}. Give them "
            "a place for each row of the data, without those of `test_data`."
        )
    folds = [tuple(np.flatnonzero(np.isin(places, side)) for side in pair) for pair in pairs]
    return Folds(division, rows, [(a, b) for a, b in folds if len(a) and len(b)], notices)


def _as_pairs(folds: Iterable[Any]) -> list[Fold]:
    try:
        pairs = [(np.asarray(a), np.asarray(b)) for a, b in folds]
    except (TypeError, ValueError):
        pairs = []
    sides = [side for pair in pairs for side in pair]
    if not sides or any(s.dtype.kind not in "iu" or s.ndim != 1 or s.min() < 0 for s in sides):
        raise InputError(
            "folds takes a number, a scikit-learn splitter, or pairs of arrays with the positions "
            "of the rows to learn and to score."
        )
    return pairs


def _table_rows(examples: Examples) -> int:
    """Up to the last one that is used, without those of a test file."""
    return int(examples.rows[len(examples.y) - examples.given_test_rows - 1]) + 1


def _split(splitter: Any, X: Any, y: np.ndarray, groups: np.ndarray | None) -> list[Fold]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of small classes, and of unused groups
            return list(splitter.split(X, y, groups))
    except ValueError as error:
        remedy = " Name their column in Study(groups=...)." * (
            groups is None and "groups" in str(error)
        )
        raise InputError(
            f"{type(splitter).__name__} cannot divide the rows: {error}{remedy}"
        ) from error


def _last_rows(dataset: Dataset, folds: list[Fold]) -> int:
    """How many rows at the end to test on, or 0 to draw them at random."""
    examples = dataset.examples
    assert examples is not None
    if not folds or not all(len(learnt) and len(scored) for learnt, scored in folds):
        raise InputError("Each fold needs rows to learn and rows to be scored on.")
    if all(learnt.max() < scored.min() for learnt, scored in folds):
        return examples.given_test_rows or _whole_groups(examples, dataset.test_rows)
    in_blocks = all(np.ptp(scored) < len(scored) for _, scored in folds)
    if not in_blocks or examples.given_test_rows or examples.groups is not None:
        return 0
    sides = np.split(examples.y, [-dataset.test_rows])
    sorted_by_class = dataset.classes and any(
        len(np.unique(side)) < len(dataset.classes) for side in sides
    )
    return 0 if sorted_by_class else dataset.test_rows


def _whole_groups(examples: Examples, last: int) -> int:
    """So many of the last rows, and those before them back to the start of their groups."""
    if examples.given_test_rows or examples.groups is None:
        return examples.given_test_rows or last
    groups = examples.groups
    while (start := int(np.isin(groups, groups[-last:]).argmax())) < len(groups) - last:
        last = len(groups) - start
    if last == len(groups):
        raise InputError(
            f"The groups in {quoted(examples.facts.groups)} overlap in the order of the rows, so "
            "the last rows cannot be tested on without dividing one. Leave out `groups`, or use "
            "a splitter for groups."
        )
    return last


def _in_users_order(dataset: Dataset, cell: Cell, last: int) -> tuple[Division, list[str]]:
    if not last:
        return Division.at_random(dataset, cell).in_order(), []
    notice = f"The folds go by the order of the rows, so the test rows are the last {last:,}."
    is_given = dataset.examples and dataset.examples.given_test_rows
    return Division.by_order(dataset, cell, last), [] if is_given else [notice]


def _groups(division: Division) -> np.ndarray | None:
    examples = division.dataset.examples
    return None if examples is None or examples.groups is None else examples.groups[division.train]


def _require_sound(made: Folds, fold: Fold, metric: Metric) -> None:
    dataset, groups = made.division.dataset, _groups(made.division)
    learnt, truth = (made.rows.y[side] for side in fold)
    if groups is not None and np.isin(groups[fold[1]], groups[fold[0]]).any():
        raise InputError(
            "A fold has rows of one group on both of its sides. Use a number of folds, or a "
            "splitter for groups such as GroupKFold."
        )
    if dataset.target is Target.CLASSES and len(np.unique(learnt)) < 2:
        raise InputError("A fold has training rows of only one class. Use stratified folds.")
    if dataset.target is Target.OUTLIERS and learnt.all():
        raise InputError("A fold has no normal rows to learn from. Use stratified folds.")
    perfect = Predictions(truth, truth, np.zeros((len(truth), 1)))
    undefined = not len(truth) or math.isnan(metric.score(perfect))
    if undefined or (metric.name == "f1" and len(dataset.classes) == 2 and not np.ptp(truth)):
        raise InputError(
            f"The rows that a fold holds out all have one label, so {metric.title} is not defined "
            "for them. Use fewer folds, or other ones."
        )
