"""From a table, and its test table if any, to examples: pick the label and read each column."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpubench.data.columns import find_column, listed, quoted
from gpubench.data.dataset import Examples, RawShape
from gpubench.data.examples.decimals import check_decimal_marks
from gpubench.data.examples.identifiers import is_free_text, is_named_id, numbers_rows
from gpubench.data.examples.labels import Labels, read_labels
from gpubench.data.examples.roles import asked_roles, guess_label, read_groups
from gpubench.data.examples.values import Column, read_categories, read_column
from gpubench.data.facts import Reason
from gpubench.data.limits import MAX_ONE_HOT
from gpubench.data.origin import Source, Target
from gpubench.data.readers.table import Table, join_columns, join_places
from gpubench.errors import InputError

# How spreadsheets open a row that sums up the others.
SUMMARY_WORDS = ("total", "totals", "grand total", "sum", "mean", "average")
# Rows copied at a time from columns into the matrix, few enough to stay in the cache.
STACKED_ROWS = 2048


def examples_from_tables(tables: list[Table], source: Source) -> Examples:
    """Read training and test rows together, so that a column means the same in both."""
    tables = [_trimmed(table) for table in tables]
    train, names = tables[0], _names(tables[0])
    label = train.label if source.label is None else find_column(source.label, names, "--label")
    roles, is_unnamed = asked_roles(source, names, None, label), label is None
    label, guessed = guess_label(names, train.columns, roles) if label is None else (label, False)
    places = join_places([table.origin for table in tables], [table.rows for table in tables])
    column = _joined(tables, label)
    labels = read_labels(names[label], column, places, source, train.missing, is_unnamed)

    found: dict[int, Column | Reason] = dict.fromkeys(roles.dropped, Reason.ASKED)
    for i in roles.features(len(names)):
        if i != label:
            found[i] = _read_feature(tables, i, names[i], labels, source, i in roles.kept)
    features = {i: column for i, column in found.items() if isinstance(column, Column)}
    left_out = {names[i]: reason for i, reason in found.items() if isinstance(reason, Reason)}
    columns = list(features.values())
    _check_features(columns, left_out, train.origin)
    numbers = [*columns, labels.column] if source.target is Target.VALUES else columns
    marks = () if source.decimal else check_decimal_marks(numbers, labels.places)

    unused = tuple(i for i in range(len(names)) if i not in features)
    examples = labels.examples(
        _matrix(columns),
        names=[column.name for column in columns],
        positions=[index + 1 for index in features],
        raw=RawShape(len(names), unused, label, source.decimal),
        categories={i: column.categories for i, column in enumerate(columns) if column.categories},
        notes=(*(note for table in tables for note in table.notes), *marks),
    ).with_facts(label=names[label], label_guessed=guessed, left_out=left_out)
    if roles.groups is None:
        return examples
    groups = read_categories("", labels.of_labelled(_joined(tables, roles.groups)), train.missing)
    return read_groups(examples, names[roles.groups], groups.values, labels.places)


def _names(table: Table) -> list[str]:
    given = table.names or [""] * len(table.columns)
    return [name or f"column {i + 1}" for i, name in enumerate(given)]


def _joined(tables: list[Table], i: int) -> pa.ChunkedArray:
    """A column of the training table, with the test table's values below it."""
    train, *tests = tables
    return join_columns([train.columns[i], *(_matched(test, train, i) for test in tests)])


def _read_feature(
    tables: list[Table], i: int, name: str, labels: Labels, source: Source, is_kept: bool
) -> Column | Reason:
    """A column's values in the labelled rows, or why its training rows make it no feature."""
    train = tables[0]
    heading = train.names[i] if train.names else None
    if not is_kept and heading is not None and is_named_id(heading, i, train.columns[i]):
        return Reason.ID
    stored = labels.of_labelled(_joined(tables, i))
    column = read_column(name, stored, labels.places, train.missing, source.decimal)
    trained = column.values[: len(column.values) - labels.places.test_rows]
    if np.isnan(trained).all():
        return Reason.EMPTY
    if not is_kept and column.categories:
        if is_free_text(trained, is_declared=pa.types.is_dictionary(stored.type)):
            return Reason.TEXT
    elif not is_kept and numbers_rows(heading, i, trained):
        return Reason.ID
    return column.with_absence()


def _matrix(columns: list[Column]) -> np.ndarray:
    X = np.empty((len(columns[0].values), len(columns)))
    for start in range(0, len(X), STACKED_ROWS):
        block = slice(start, start + STACKED_ROWS)
        X[block] = np.array([column.values[block] for column in columns]).T
    return X


def _is_blank(column: pa.ChunkedArray) -> np.ndarray:
    if column.type != pa.string():
        return column.is_null().to_numpy()
    return pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True).to_numpy()


def _trimmed(table: Table) -> Table:
    """The table without empty rows, or empty columns without a name at either side."""
    if table.label is not None and len(table.rows):  # every row and column is there on purpose
        return table
    blank = np.ones(len(table.rows), bool)
    for column in table.columns:
        blank = blank & _is_blank(column) if blank.any() else blank
    if blank.all():
        raise InputError(f"{table.origin} has no rows of data. Give it a row for each example.")
    columns = [column.filter(~blank) for column in table.columns] if blank.any() else table.columns
    rows, word = table.rows[~blank], str(columns[0][-1])
    if word.strip(" :").lower() in SUMMARY_WORDS and columns[0].to_pylist().count(word) == 1:
        raise InputError(
            f"{table.origin}, row {rows[-1]} starts with {quoted(word)}, so it seems to sum up "
            "the others. Remove it."
        )

    def is_used(i: int) -> bool:
        return bool(table.names and table.names[i]) or not _is_blank(columns[i]).all()

    indexes = range(len(columns))
    used = slice(next(filter(is_used, indexes)), next(filter(is_used, reversed(indexes))) + 1)
    return replace(table, names=table.names and table.names[used], columns=columns[used], rows=rows)


def _matched(test: Table, train: Table, i: int) -> pa.ChunkedArray:
    """The test table's column for one of training: by name if both have a header."""
    if i == train.label and test.label is not None:
        return test.columns[test.label]
    if train.names and test.names and train.names != test.names:
        if train.names[i].casefold() not in map(str.casefold, test.names):
            raise InputError(
                f"{test.origin} lacks the column {quoted(train.names[i])} of {train.origin}. Name "
                "the columns alike in both, or --drop it."
            )
        return test.columns[find_column(train.names[i], test.names, "--test-data")]
    if len(test.columns) != len(train.columns):
        raise InputError(
            f"{test.origin} has {len(test.columns)} columns and {train.origin} has "
            f"{len(train.columns)}. Give both the same columns, with the label."
        )
    return test.columns[i]


def _check_features(columns: list[Column], left_out: dict[str, Reason], origin: str) -> None:
    if not columns:
        ids = [quoted(name) for name, why in left_out.items() if why in (Reason.ID, Reason.TEXT)]
        only = f", only IDs or free text: {listed(ids)}" if ids else ""
        remedy = "Add numbers or categories, or use --keep" if ids else "Add one, or --drop fewer"
        raise InputError(f"{origin} has no feature beside the label{only}. {remedy}.")
    width = sum(len(column.categories or ()) for column in columns)
    if width > MAX_ONE_HOT:
        widest = max(columns, key=lambda column: len(column.categories or ()))
        raise InputError(
            f"The text columns of {origin} would become {width:,} one-hot columns, and the limit "
            f"is {MAX_ONE_HOT:,}. Use --drop {quoted(widest.name)}, which has "
            f"{len(widest.categories or ()):,} different values."
        )
