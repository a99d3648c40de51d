"""From the label column to classes or a numeric target, and the checks that it is one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpubench.data.columns import listed, quoted
from gpubench.data.dataset import Examples, RawShape
from gpubench.data.examples.values import STRAY_SHARE, Column, matches, read_categories, read_column
from gpubench.data.facts import Facts
from gpubench.data.limits import MAX_CLASSES
from gpubench.data.origin import Source, Target, WrongTarget
from gpubench.data.readers.spelling import MISSING, TYPED_MISSING, is_number
from gpubench.data.readers.table import Table
from gpubench.errors import InputError

# Distinct values beyond which numbers are taken for a measurement: fractions always, and whole
# numbers unless the user named the column.
MOST_FRACTIONS = 10
MOST_GUESSED_CLASSES = 30
# What does not make another code of a number: +1 and 1.0 are 1, but 1.10 and 01 are not 1.1 and 1.
PADDING = r"^\+|[.,]0*$"


def read_labels(table: Table, source: Source, guessed: bool = False) -> Examples:
    """From a table of labels alone, the rows that have one: examples with no features yet."""
    is_numeric = source.target is Target.VALUES
    found = read_column(table, 0, source.decimal) if is_numeric else _read_classes(table, source)
    rows = np.flatnonzero(~np.isnan(found.values))
    facts = Facts(unlabelled_rows=len(table.rows) - len(rows))
    y, words, table = found.values[rows], found.categories, table.take(rows)
    if not table.train_rows or (table.test_origin and not table.test_rows):
        raise InputError(
            f"{table.test_origin if table.train_rows else table.origin} has no value in the label "
            f"column {quoted(table.name(0))}. Add the labels, or choose their column with --label."
        )
    where = f"The label column {quoted(table.name(0))} of {table.origin}"
    if is_numeric and words:
        raise WrongTarget(
            f"{where} holds classes, not numbers: {listed(map(quoted, words), 5)}. Choose a column "
            "of numbers with --label.",
            Target.CLASSES if len(words) > 1 else Target.OUTLIERS,
        )
    if source.target is not Target.OUTLIERS and np.ptp(y[: table.train_rows]) == 0:
        only = quoted(words[int(y[0])]) if words else f"{y[0]:g}"
        message = f"{where} has only the value {only}. Choose the column to predict with --label."
        raise WrongTarget(message, Target.OUTLIERS)
    classes: tuple[str, ...] = ()
    own = None
    if not is_numeric:
        if objection := _not_classes(y, table, guessed and not words):
            message = f"{where} {objection} Choose the column of classes with --label."
            if source.target is Target.OUTLIERS:
                message += " If all rows are normal and have no label, add a column with one value."
            raise InputError(message) if words else WrongTarget(message, Target.VALUES)
        y, classes, own = _number_classes(y, words, table)
        _check_spelling(y, classes, table, source.target)
    examples = Examples(None, y, classes, (), (), RawShape(0), rows, facts, own)
    return replace(examples, given_test_rows=table.test_rows, notes=table.notes)


def _read_classes(table: Table, source: Source) -> Column:
    """Numbers, unless a format with types has them as text, or two codes would become one."""
    cells = table.columns[0]
    if cells.type == pa.string() and table.missing != MISSING:
        return read_categories(cells, table.missing)
    found = read_column(table, 0, source.decimal, is_label=True)
    if cells.type == pa.string() and not found.categories:
        spellings = pc.utf8_trim_whitespace(cells.unique())
        codes = pc.replace_substring_regex(spellings.filter(matches(spellings, r"\d")), PADDING, "")
        if len(codes.unique()) > pd.Series(found.values).nunique():
            return read_categories(cells, table.missing)
    return found


def _not_classes(y: np.ndarray, table: Table, guessed_numbers: bool) -> str:
    """Why these labels cannot be classes, or "" if they can."""
    count = len(values := pd.unique(y))
    is_sparse = count > max(2, len(y) / 2) and not pa.types.is_dictionary(table.columns[0].type)
    if is_sparse or (count > MOST_FRACTIONS and (values % 1).any()):
        return f"has {count:,} values in {len(y):,} rows: it looks continuous, or like an ID."
    if count > MAX_CLASSES:
        return f"has {count:,} classes, and the limit is {MAX_CLASSES:,}."
    if count > MOST_GUESSED_CLASSES and guessed_numbers:
        return f"has {count:,} different numbers, so it may be continuous."
    return ""


def _number_classes(
    y: np.ndarray, words: tuple[str, ...], table: Table
) -> tuple[np.ndarray, tuple[str, ...], np.ndarray]:
    """Each row's class in scikit-learn's order, and the classes as text and in the user's type."""
    y, values = pd.factorize(y, sort=True)
    classes = words or tuple(np.format_float_positional(v + 0.0, trim="-") for v in values)
    if words and all(map(is_number, words)):  # 2 comes before 10
        order = np.argsort([float(word.replace(",", ".")) for word in words], kind="stable")
        y, classes = np.argsort(order)[y], tuple(words[i] for i in order)
    if table.missing != MISSING:
        own = np.array(table.columns[0].take(np.unique(y, return_index=True)[1]).to_pylist())
        return y, tuple(map(str, own)) if own.dtype == bool else classes, own
    if not words:  # A text file's classes get the type that pandas would give them.
        return y, classes, values if (values % 1).any() else values.astype(int)
    is_truth = [name.lower() for name in classes] == ["false", "true"]
    return y, classes, np.array([False, True] if is_truth else classes)


def _check_spelling(y: np.ndarray, classes: tuple[str, ...], table: Table, target: Target) -> None:
    """Refuse one class spelt in two ways. Common ones such as a and A, or had and hAd, are real."""
    parts = np.split(y, [table.train_rows])
    if target is Target.CLASSES and not np.isin(parts[1], parts[0]).all():
        train, test = (listed((quoted(classes[i]) for i in np.unique(p)), 30) for p in parts)
        raise InputError(
            f"{table.test_origin} has labels that the training data lacks. Training labels: "
            f"{train}. Test labels: {test}. Spell them alike in both, or leave out --test-data."
        )
    if table.missing == TYPED_MISSING or pa.types.is_dictionary(table.columns[0].type):
        return
    counts = np.bincount(y)
    for group in lookalikes(classes):
        rare, *_, usual = sorted(group, key=lambda index: counts[index])
        pair = classes[rare], classes[usual]
        is_plain = all(c in (c.lower(), c.upper(), c.title(), c.capitalize()) for c in pair)
        if (is_plain and len(pair[0]) > 2) or counts[rare] < STRAY_SHARE * counts[usual]:
            raise InputError(
                f"{table.place(np.argmax(y == rare))}: the label {quoted(pair[0])} is "
                f"{quoted(pair[1])} in other rows. Spell them alike, or rename one."
            )


def lookalikes(values: Sequence[str]) -> list[list[int]]:
    """Groups of values, as indexes, that differ only in letter case or a final full stop."""
    groups = defaultdict(list)
    for index, value in enumerate(values):
        groups[value.casefold().rstrip(".")].append(index)
    return [group for group in groups.values() if len(group) > 1]
