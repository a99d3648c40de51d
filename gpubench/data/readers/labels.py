"""From the label column to classes or a numeric target, and the checks that it is one."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gpubench.data.columns import listed, quoted
from gpubench.data.limits import MAX_CLASSES
from gpubench.data.origin import Target, WrongTarget
from gpubench.data.readers.table import Places
from gpubench.data.readers.values import STRAY_SHARE, lookalikes, read_column
from gpubench.errors import InputError

# Distinct values beyond which numbers are taken for a measurement: fractions always, and whole
# numbers unless the user named the column.
MOST_FRACTIONS = 10
MOST_GUESSED_CLASSES = 30


@dataclass(frozen=True, eq=False)
class Labels:
    """`keep` marks the rows that have a label. `y` and `places` are about those rows.

    `y` holds indexes into `classes`, or a numeric target if there are none.
    """

    y: np.ndarray
    classes: tuple[str, ...]
    keep: np.ndarray
    places: Places
    notes: tuple[str, ...]


def read_labels(
    name: str, column: pa.ChunkedArray, places: Places, target: Target, guessed: bool = False
) -> Labels:
    """Read the labels as the `target`. `guessed` means that --label was not given."""
    found = read_column(name, column, places, is_label=target is not Target.VALUES)
    keep = ~np.isnan(found.values)
    gaps = np.flatnonzero(~keep)
    notes = (
        (f"Dropped rows with no label: {len(gaps):,}, from {places[gaps[0]]}.",)
        if len(gaps)
        else ()
    )
    places = places.kept(keep)
    for part, origin in enumerate(places.origins):
        if part not in places.part:
            raise InputError(
                f"{origin} has no row with a value in the label column {quoted(name)}. Add the "
                "labels, or choose their column with --label."
            )
    where = f"The label column {quoted(name)} of {places.origins[0]}"
    y = found.values[keep]
    if target is Target.VALUES:
        _check_numeric(where, y[places.part == 0], found.categories)
        return Labels(y, (), keep, places, notes)
    y, classes = _number_classes(where, y, found.categories, target, guessed)
    if target is Target.CLASSES:
        _check_several(where, y[places.part == 0], classes)
        _check_test_labels(y, classes, places)
    _check_spelling(y, classes, places)
    return Labels(y, classes, keep, places, notes)


def _number_classes(
    where: str,
    labels: np.ndarray,
    categories: tuple[str, ...] | None,
    target: Target,
    guessed: bool,
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each row's class as an index, in scikit-learn's order, and the names of the classes."""
    values = np.unique(labels)
    if objection := _not_classes(values, len(labels), guessed and categories is None):
        message = f"{where} {objection}"
        if target is Target.OUTLIERS:
            message += " If all rows are normal and have no label, add a column with one value."
        raise InputError(message) if categories else WrongTarget(message, Target.VALUES)
    names = (np.format_float_positional(value + 0.0, trim="-") for value in values)
    return np.searchsorted(values, labels), categories or tuple(names)


def _check_numeric(where: str, trained: np.ndarray, categories: tuple[str, ...] | None) -> None:
    remedy = "Choose a column of numbers with --label."
    if categories:
        raise WrongTarget(
            f"{where} holds classes, not numbers: {listed(map(quoted, categories), 5)}. {remedy}",
            Target.CLASSES if len(categories) > 1 else Target.OUTLIERS,
        )
    if trained.min() == trained.max():
        raise WrongTarget(
            f"{where} has only the value {trained[0]:g}, so there is nothing to predict. {remedy}",
            Target.OUTLIERS,
        )


def _check_several(where: str, trained: np.ndarray, classes: tuple[str, ...]) -> None:
    if trained.min() == trained.max():
        raise WrongTarget(
            f"{where} has only the value {quoted(classes[trained[0]])}, and a classifier needs "
            "two. Choose the column of classes with --label.",
            Target.OUTLIERS,
        )


def _check_test_labels(y: np.ndarray, classes: tuple[str, ...], places: Places) -> None:
    trained = np.unique(y[places.part == 0])
    if len(trained) < len(classes):
        tested = np.unique(y[places.part == 1])
        raise InputError(
            f"{places.origins[1]} has labels that the training data lacks. Training labels: "
            f"{listed((quoted(classes[i]) for i in trained), 30)}. Test labels: "
            f"{listed((quoted(classes[i]) for i in tested), 30)}. Spell them alike in both, or "
            "leave out --test-data."
        )


def _check_spelling(y: np.ndarray, classes: tuple[str, ...], places: Places) -> None:
    """Refuse one class spelt in two ways. Short, common ones such as a and A or Aa are real."""
    counts = np.bincount(y)
    for group in lookalikes(classes):
        rare, *_, usual = sorted(group, key=lambda index: counts[index])
        if len(classes[rare]) > 2 or counts[rare] < STRAY_SHARE * counts[usual]:
            raise InputError(
                f"{places[np.flatnonzero(y == rare)[0]]}: the label {quoted(classes[rare])} is "
                f"{quoted(classes[usual])} in other rows. Spell them alike if they are one class, "
                "or rename one."
            )


def _not_classes(values: np.ndarray, rows: int, guessed_numbers: bool) -> str:
    """Why these distinct values cannot be classes, or "" if they can."""
    count = len(values)
    remedy = "Choose the column of classes with --label, or group the values into classes."
    if count > max(2, rows / 2) or (count > MOST_FRACTIONS and (values % 1).any()):
        return (
            f"has {count:,} different values in {rows:,} rows: it looks continuous or like an ID, "
            f"not like classes. {remedy}"
        )
    if count > MAX_CLASSES:
        return f"has {count:,} classes, and the limit is {MAX_CLASSES:,}. {remedy}"
    if count > MOST_GUESSED_CLASSES and guessed_numbers:
        return (
            f"has {count:,} different numbers, so it may be continuous. It was chosen for being "
            "the last. Name the column of classes, this or another, with --label."
        )
    return ""
