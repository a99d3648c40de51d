"""From a table, and its test table if any, to examples: pick the label and read each column."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpubench.data.columns import find_column, listed, quoted
from gpubench.data.dataset import Examples
from gpubench.data.limits import MAX_ONE_HOT
from gpubench.data.origin import Source, Target
from gpubench.data.readers.labels import read_labels
from gpubench.data.readers.table import Places, Table, join_columns, join_places
from gpubench.data.readers.values import Column, check_decimal_marks, cleaned, read_column
from gpubench.errors import InputError

# How spreadsheets open a row that sums up the others.
SUMMARY_WORDS = ("total", "totals", "grand total", "sum", "mean", "average")
# Rows copied at a time from columns into the matrix, few enough to stay in the cache.
STACKED_ROWS = 2048


def examples_from_tables(tables: list[Table], source: Source) -> Examples:
    """Read training and test rows together, so that a column means the same in both."""
    tables = [_trimmed(table) for table in tables]
    train = tables[0]
    given = train.names or [""] * len(train.columns)
    names = [name or f"column {i + 1}" for i, name in enumerate(given)]
    label, kept, notes = _choose_columns(train, names, source)
    used = [label, *kept]
    parts = [[train.columns[i] for i in used], *(_matched(t, train, used) for t in tables[1:])]
    label_column, *stored = map(join_columns, zip(*parts, strict=True))
    places = join_places([table.origin for table in tables], [table.rows for table in tables])
    guessed = source.label is None and not train.label_is_last
    labels = read_labels(names[label], label_column, places, source.target, guessed)
    if not labels.keep.all():
        stored = [column.filter(labels.keep) for column in stored]
    features = {
        i: read_column(names[i], column, labels.places)
        for i, column in zip(kept, stored, strict=True)
    }
    numbers = list(features.values())
    if source.target is Target.VALUES:
        numbers.append(read_column(names[label], label_column.filter(labels.keep), labels.places))
    notes += [*labels.notes, *check_decimal_marks(numbers, labels.places)]
    notes += _drop_empty(features, labels.places)
    columns = list(features.values())
    _check_features(columns, train.origin)
    return Examples(
        _matrix(columns),
        labels.y,
        labels.classes,
        [column.name for column in columns],
        [index + 1 for index in features],
        names[label],
        labels.places.test_rows,
        {i: column.categories for i, column in enumerate(columns) if column.categories},
        (*(note for table in tables for note in table.notes), *notes),
    )


def _matrix(columns: list[Column]) -> np.ndarray:
    X = np.empty((len(columns[0].values), len(columns)))
    for start in range(0, len(X), STACKED_ROWS):
        block = slice(start, start + STACKED_ROWS)
        np.stack([column.values[block] for column in columns], axis=1, out=X[block])
    return X


def _is_blank(column: pa.ChunkedArray) -> np.ndarray:
    if column.type != pa.string():
        return column.is_null().to_numpy()
    return pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True).to_numpy()


def _trimmed(table: Table) -> Table:
    """The table without empty rows, or empty columns without a name at either side."""
    blank = np.arange(len(table.rows))
    for column in table.columns:
        blank = blank[_is_blank(column.take(blank))] if len(blank) else blank
    if len(blank) == len(table.rows) or not table.columns:
        raise InputError(f"{table.origin} has no rows of data. Give it a row for each example.")
    columns, rows = table.columns, table.rows
    if len(blank):
        filled = np.isin(np.arange(len(rows)), blank, invert=True)
        columns, rows = [column.filter(filled) for column in columns], rows[filled]

    def is_used(i: int) -> bool:
        return bool(table.names and table.names[i]) or not _is_blank(columns[i]).all()

    indexes = range(len(columns))
    used = slice(next(filter(is_used, indexes)), next(filter(is_used, reversed(indexes))) + 1)
    table = replace(
        table, names=table.names and table.names[used], columns=columns[used], rows=rows
    )
    _refuse_summary_row(table)
    return table


def _refuse_summary_row(table: Table) -> None:
    first = table.columns[0]
    word = str(first[-1])
    if word.strip(" :").lower() in SUMMARY_WORDS and first.to_pylist().count(word) == 1:
        raise InputError(
            f"{table.origin}, row {table.rows[-1]} starts with {quoted(word)}, so it seems to sum "
            "up the others. Remove it."
        )


def _choose_columns(
    table: Table, names: list[str], source: Source
) -> tuple[int, list[int], list[str]]:
    """The index of the label, the indexes of the features, and notes on those left out."""
    dropped = sorted({find_column(column, names, "--drop") for column in source.drop})
    notes = [f"Dropped as asked: {listed(quoted(names[i]) for i in dropped)}."] if dropped else []
    kept = [i for i in range(len(names)) if i not in dropped]
    if table.label_is_last and source.label is not None:
        raise InputError("y already holds the labels. Leave out `label`, or give one DataFrame.")
    if source.label is None:
        label = len(names) - 1 if table.label_is_last else max(kept, default=0)
    else:
        label = find_column(source.label, names, "--label")
    if label in dropped:
        raise InputError(f"{quoted(names[label])} is the label column. Leave it out of --drop.")
    kept.remove(label)
    if 0 in kept and _has_row_names(table):
        kept.remove(0)
        notes.append("Dropped the first column: it has no name, and only names the rows.")
    return label, kept, notes


def _has_row_names(table: Table) -> bool:
    """Whether the first column is the index that pandas and R write by default."""
    if not table.names or table.names[0] not in ("", "Unnamed: 0"):
        return False
    first = cleaned(table.columns[0])
    fractions = pc.any(pc.match_substring_regex(first, r"^-?\d*[.,]\d+$")).as_py()
    return not fractions and len(pc.unique(first)) == len(first)


def _matched(test: Table, train: Table, used: list[int]) -> list[pa.ChunkedArray]:
    """The test table's columns for those used in training: by name if both have a header."""
    if train.label_is_last and test.label_is_last and train.names and test.names:
        test = replace(test, names=[*test.names[:-1], train.names[-1]])
    if train.names and test.names and train.names != test.names:
        known = [name.casefold() for name in test.names]
        if lacking := [train.names[i] for i in used if train.names[i].casefold() not in known]:
            raise InputError(
                f"{test.origin} lacks these columns of {train.origin}: "
                f"{listed(map(quoted, lacking))}. Name the columns alike in both, or --drop them."
            )
        return [test.columns[find_column(train.names[i], test.names, "--test-data")] for i in used]
    if len(test.columns) != len(train.columns):
        raise InputError(
            f"{test.origin} has {len(test.columns)} columns and {train.origin} has "
            f"{len(train.columns)}. Give both the same columns, with the label."
        )
    return [test.columns[i] for i in used]


def _drop_empty(features: dict[int, Column], places: Places) -> list[str]:
    """Remove the features of which training has no value, and say so."""
    training = len(places.part) - places.test_rows
    empty = [i for i, column in features.items() if np.isnan(column.values[:training]).all()]
    names = listed([quoted(features.pop(i).name) for i in empty])
    return [f"Dropped for having no values: {names}."] if empty else []


def _check_features(columns: list[Column], origin: str) -> None:
    if not columns:
        raise InputError(f"{origin} has no feature beside the label. Add one, or --drop fewer.")
    width = sum(len(column.categories or ()) for column in columns)
    if width > MAX_ONE_HOT:
        widest = max(columns, key=lambda column: len(column.categories or ()))
        raise InputError(
            f"The text columns of {origin} would become {width:,} one-hot columns, and the limit "
            f"is {MAX_ONE_HOT:,}. Use --drop {quoted(widest.name)}, which has "
            f"{len(widest.categories or ()):,} different values."
        )
