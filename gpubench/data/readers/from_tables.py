"""From a table, and its test table if any, to examples: pick the label and read each column."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpubench.data.columns import find_column, listed, quoted
from gpubench.data.dataset import Examples, RawShape
from gpubench.data.facts import Reason
from gpubench.data.identifiers import INDEX_NAME, is_named_id, names_rows
from gpubench.data.limits import MAX_ONE_HOT
from gpubench.data.origin import Source, Target
from gpubench.data.readers.labels import read_labels
from gpubench.data.readers.table import Table, join_columns, join_places
from gpubench.data.readers.values import Column, check_decimal_marks, read_categories, read_column
from gpubench.data.roles import asked_roles, guess_label, read_groups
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
    label = train.label if source.label is None else find_column(source.label, names, "--label")
    roles, guessed = asked_roles(source, names, None, label), False
    if label is None:
        label, guessed = guess_label(names, train.columns, roles)

    def joined(i: int) -> pa.ChunkedArray:
        return join_columns([train.columns[i], *(_matched(t, train, i) for t in tables[1:])])

    places = join_places([table.origin for table in tables], [table.rows for table in tables])
    unnamed = source.label is None and train.label is None
    labels = read_labels(names[label], joined(label), places, source, train.missing, unnamed)
    places, left_out = labels.places, {names[i]: Reason.ASKED for i in roles.dropped}
    features: dict[int, Column] = {}
    for i in (i for i in roles.features(len(names)) if i != label):
        is_index = bool(train.names and INDEX_NAME.fullmatch(given[i])) and (i == 0 or given[i])
        if i not in roles.kept and is_named_id(given[i], train.columns[i], bool(is_index)):
            left_out[names[i]] = Reason.ID
            continue
        stored = labels.of_labelled(joined(i))
        column = read_column(names[i], stored, places, train.missing, source.decimal)
        trained = column.values[: len(column.values) - places.test_rows]
        kinds = bool(column.categories), pa.types.is_dictionary(stored.type), not (i or given[i])
        if np.isnan(trained).all():
            left_out[names[i]] = Reason.EMPTY
        elif i not in roles.kept and (reason := names_rows(names[i], trained, *kinds)):
            left_out[names[i]] = reason
        else:
            features[i] = column.with_absence()
    columns = list(features.values())
    _check_features(columns, left_out, train.origin)
    numbers = [*columns, labels.column] if source.target is Target.VALUES else columns
    marks = () if source.decimal else check_decimal_marks(numbers, places)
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
    stored = labels.of_labelled(joined(roles.groups))
    codes = read_categories("", stored, train.missing).values
    return read_groups(examples, names[roles.groups], codes, places.__getitem__)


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
        unusable = listed(quoted(n) for n, why in left_out.items() if why in ("id", "text"))
        cause = f"only IDs or free text: {unusable}. Add numbers or categories, or use --keep."
        remedy = f" It has {cause}" if unusable else " Add one, or --drop fewer."
        raise InputError(f"{origin} has no feature beside the label.{remedy}")
    width = sum(len(column.categories or ()) for column in columns)
    if width > MAX_ONE_HOT:
        widest = max(columns, key=lambda column: len(column.categories or ()))
        raise InputError(
            f"The text columns of {origin} would become {width:,} one-hot columns, and the limit "
            f"is {MAX_ONE_HOT:,}. Use --drop {quoted(widest.name)}, which has "
            f"{len(widest.categories or ()):,} different values."
        )
