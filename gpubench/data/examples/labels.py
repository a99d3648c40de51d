"""From the label column to classes or a numeric target, and the checks that it is one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpubench.data.columns import listed, quoted
from gpubench.data.dataset import Examples, Matrix
from gpubench.data.examples.values import (
    STRAY_SHARE,
    Column,
    lookalikes,
    read_categories,
    read_column,
)
from gpubench.data.facts import Facts
from gpubench.data.limits import MAX_CLASSES
from gpubench.data.origin import Source, Target, WrongTarget
from gpubench.data.readers.spelling import MISSING, TYPED_MISSING, is_number
from gpubench.data.readers.table import Places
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
    keep: np.ndarray
    places: Places
    column: Column
    classes: tuple[str, ...] = ()
    class_values: np.ndarray | None = None

    def of_labelled(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        return column if self.keep.all() else column.filter(self.keep)

    def examples(self, X: Matrix, **fields: Any) -> Examples:
        rows, facts = np.flatnonzero(self.keep), Facts(unlabelled_rows=int(np.sum(~self.keep)))
        fields |= {"class_values": self.class_values, "given_test_rows": self.places.test_rows}
        return Examples(X, self.y, self.classes, rows=rows, facts=facts, **fields)


def read_labels(
    name: str,
    column: pa.ChunkedArray,
    places: Places,
    source: Source,
    missing: Sequence[str],
    guessed: bool = False,
) -> Labels:
    """Read the labels as the source's target. A typed format has few `missing` words, or none."""
    target, is_text = source.target, missing == MISSING
    declared = pa.types.is_dictionary(column.type)
    if target is Target.VALUES or is_text or pa.types.is_primitive(column.type):
        found = read_column(name, column, places, missing, source.decimal, target != Target.VALUES)
    else:
        found = read_categories(name, column, () if declared else missing)
    if target is not Target.VALUES and found.text is not None and _has_twin_numbers(found):
        found = read_categories(name, found.text, missing)
    keep = ~np.isnan(found.values)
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
        kept = found.text and found.text.filter(keep)
        return Labels(y, keep, places, Column(name, y, None, kept, found.mark))
    y, classes = _number_classes(where, y, found.categories, target, guessed, declared)
    if target is Target.CLASSES:
        _check_several(where, y[places.part == 0], classes)
        _check_test_labels(y, classes, places)
    if not declared and missing != TYPED_MISSING:
        _check_spelling(y, classes, places)
    row_of_class = np.empty(len(classes), np.intp)
    row_of_class[y] = np.flatnonzero(keep)
    if is_text:
        own = _as_pandas_reads(classes, found.values[row_of_class], bool(found.categories))
    else:
        own = np.array([column[row].as_py() for row in row_of_class])
        classes = tuple(map(str, own)) if own.dtype == bool else classes
    return Labels(y, keep, places, found, classes, own)


def _as_pandas_reads(classes: tuple[str, ...], numbers: np.ndarray, are_words: bool) -> np.ndarray:
    """The classes of a text file in the type that its user expects."""
    if not are_words:
        return numbers if (numbers % 1).any() else numbers.astype(int)
    is_truth = [name.lower() for name in classes] == ["false", "true"]
    return np.array([False, True] if is_truth else classes)


def _has_twin_numbers(found: Column) -> bool:
    """Whether codes such as 1.1 and 1.10, or 7 and 007, are one number. +1 and 1.0 are one code."""
    spellings = pc.replace_substring_regex(pc.unique(found.text).drop_null(), r"^\+|[.,]0*$", "")
    return len(pc.unique(spellings)) > len(np.unique(found.values[~np.isnan(found.values)]))


def _number_classes(
    where: str,
    labels: np.ndarray,
    categories: tuple[str, ...] | None,
    target: Target,
    guessed: bool,
    declared: bool,
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each row's class as an index, in scikit-learn's order, and the names of the classes."""
    values = np.unique(labels)
    rows = np.inf if declared else len(labels)  # declared classes may have a single row each
    if objection := _not_classes(values, rows, guessed and categories is None):
        message = f"{where} {objection}"
        if target is Target.OUTLIERS:
            message += " If all rows are normal and have no label, add a column with one value."
        raise InputError(message) if categories else WrongTarget(message, Target.VALUES)
    if categories and all(map(is_number, categories)):  # 2 comes before 10
        order = np.argsort([float(name.replace(",", ".")) for name in categories], kind="stable")
        return np.argsort(order)[labels.astype(int)], tuple(categories[i] for i in order)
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
    """Refuse one class spelt in two ways. Common ones such as a and A, or had and hAd, are real."""
    counts = np.bincount(y)
    for group in lookalikes(classes):
        rare, *_, usual = sorted(group, key=lambda index: counts[index])
        pair = classes[rare], classes[usual]
        is_plain = all(c in (c.lower(), c.upper(), c.title(), c.capitalize()) for c in pair)
        if (is_plain and len(pair[0]) > 2) or counts[rare] < STRAY_SHARE * counts[usual]:
            raise InputError(
                f"{places[np.flatnonzero(y == rare)[0]]}: the label {quoted(classes[rare])} is "
                f"{quoted(classes[usual])} in other rows. Spell them alike if they are one class, "
                "or rename one."
            )


def _not_classes(values: np.ndarray, rows: float, guessed_numbers: bool) -> str:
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
            f"has {count:,} different numbers, so it may be continuous. Name the column of "
            "classes, this or another, with --label."
        )
    return ""
