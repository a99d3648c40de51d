"""From a table, and its test table if any, to examples: pick the label and read each column."""

from collections.abc import Container
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count

import numpy as np
import pyarrow as pa

from gpubench import host
from gpubench.data.columns import find_column, listed, quoted
from gpubench.data.dataset import Examples, RawShape
from gpubench.data.examples import identifiers
from gpubench.data.examples.decimals import check_decimal_marks
from gpubench.data.examples.joining import joined
from gpubench.data.examples.labels import read_labels
from gpubench.data.examples.roles import asked_roles, guess_label, read_groups
from gpubench.data.examples.values import Column, read_categories, read_column
from gpubench.data.facts import Reason
from gpubench.data.limits import MAX_ONE_HOT
from gpubench.data.origin import Source
from gpubench.data.readers.table import Table
from gpubench.errors import InputError

# How spreadsheets open a row that sums up the others.
SUMMARY_WORDS = ("total", "totals", "grand total", "sum", "mean", "average")
THREADED_ROWS = 100_000  # from which a column is enough work for a thread


def examples_from_tables(tables: list[Table], source: Source) -> Examples:
    """The examples of a training table, then those of any test table."""
    train, *test = map(_trimmed, tables)
    names = [train.name(i) for i in range(len(train.columns))]
    label = train.label if source.label is None else find_column(source.label, names, "--label")
    roles, is_unnamed = asked_roles(source, names, None, label), label is None
    label, guessed = guess_label(train, roles) if label is None else (label, False)
    candidates = [i for i in roles.features(len(names)) if i != label]
    unused = dict.fromkeys(roles.dropped, Reason.ASKED)
    judged = [i for i in candidates if i not in roles.kept]
    unused |= {i: Reason.ID for i in judged if identifiers.is_named_id(train, i)}
    table = joined(train, *test, unused=unused)
    labels = replace(table, names=[names[label]], columns=[table.columns[label]])
    examples = read_labels(labels, source, is_unnamed)
    table = table.take(examples.rows)
    for i in judged:
        if i not in unused and identifiers.is_long_free_text(table, i, source.decimal):
            unused[i] = Reason.TEXT
    candidates = [i for i in candidates if i not in unused]
    X, features, reasons = _read_features(table, candidates, roles.kept, source.decimal)
    unused |= reasons
    left_out = {names[i]: reason for i, reason in unused.items()}
    _check_features(table, features, left_out)
    target = {} if examples.classes else {label: read_column(table, label, source.decimal)}
    marks = () if source.decimal else check_decimal_marks(table, features | target)
    others = tuple(i for i in range(len(names)) if i not in features)
    examples = replace(
        examples,
        X=X,
        names=[names[i] for i in features],
        positions=[i + 1 for i in features],
        raw=RawShape(len(names), others, label, source.decimal),
        categories={i: c.categories for i, c in enumerate(features.values()) if c.categories},
        notes=table.notes + marks,
    ).with_facts(label=names[label], label_guessed=guessed, left_out=left_out)
    if roles.groups is None:
        return examples
    groups = read_categories(table.columns[roles.groups], table.missing)
    return read_groups(examples, names[roles.groups], groups.values, table)


def _read_features(
    table: Table, candidates: list[int], kept: Container[int], decimal: str | None
) -> tuple[np.ndarray, dict[int, Column], dict[int, Reason]]:
    """The matrix of the columns that are features, those columns, and why the others are none."""
    X = np.empty((len(table.rows), len(candidates)))  # filled in place, to touch less memory

    def fill(place: int, i: int) -> Column | Reason:
        column = read_column(table, i, decimal)
        if reason := _why_unused(table, i, column, i in kept):
            return reason
        column = _with_absence(column)
        X[:, place] = column.values
        return column._replace(values=X[:, place])

    with ThreadPoolExecutor(host.cores()) as pool:
        each = pool.map if len(X) >= THREADED_ROWS else map
        found = dict(zip(candidates, each(fill, count(), candidates), strict=True))
    features = {i: column for i, column in found.items() if isinstance(column, Column)}
    reasons = {i: reason for i, reason in found.items() if isinstance(reason, Reason)}
    return X.compress([i in features for i in found], axis=1) if reasons else X, features, reasons


def _why_unused(table: Table, i: int, column: Column, is_kept: bool) -> Reason | None:
    """Why a column's training rows make it no feature, if they do."""
    trained = column.values[: table.train_rows]
    if np.isnan(trained).all():
        return Reason.EMPTY
    if is_kept:
        return None
    if column.categories:
        is_declared = pa.types.is_dictionary(table.columns[i].type)
        return Reason.TEXT if identifiers.is_free_text(trained, is_declared) else None
    heading = table.names[i] if table.names else None
    return Reason.ID if identifiers.numbers_rows(heading, i, trained) else None


def _with_absence(column: Column) -> Column:
    """One category among gaps is a tick. Filling the gaps with it would erase the column."""
    if len(column.categories) != 1 or not np.isnan(column.values).any():
        return column
    return Column(np.nan_to_num(column.values + 1), ("", *column.categories))


def _trimmed(table: Table) -> Table:
    """The table without empty rows, or empty columns without a name at either side."""
    if table.label is not None:  # every row and column is there on purpose
        return table
    blank = np.flatnonzero(table.gaps(table.columns[0])) if table.columns else table.rows
    for column in table.columns:
        blank = blank[table.gaps(column.take(blank))] if len(blank) else blank
    if len(blank) == len(table.rows):
        raise InputError(f"{table.origin} has no rows of data. Give it a row for each example.")
    table = table.take(np.delete(np.arange(len(table.rows)), blank))
    word = str(table.columns[0][-1])
    if word.strip(" :").lower() in SUMMARY_WORDS and table.columns[0].to_pylist().count(word) == 1:
        place = table.place(len(table.rows) - 1)
        raise InputError(f"{place}, {quoted(word)}, seems to sum up the others. Remove it.")

    def is_used(i: int) -> bool:
        return bool(table.names and table.names[i]) or not table.gaps(table.columns[i]).all()

    indexes = range(len(table.columns))
    used = slice(next(filter(is_used, indexes)), next(filter(is_used, reversed(indexes))) + 1)
    return replace(table, names=table.names and table.names[used], columns=table.columns[used])


def _check_features(table: Table, features: dict[int, Column], left_out: dict[str, Reason]) -> None:
    if not features:
        ids = [quoted(name) for name, why in left_out.items() if why in (Reason.ID, Reason.TEXT)]
        only = f", only IDs or free text: {listed(ids)}" if ids else ""
        remedy = "Add numbers or categories, or use --keep" if ids else "Add one, or --drop fewer"
        raise InputError(f"{table.origin} has no feature beside the label{only}. {remedy}.")
    widths = {table.name(i): len(column.categories) for i, column in features.items()}
    if (width := sum(widths.values())) > MAX_ONE_HOT:
        widest = max(widths, key=widths.__getitem__)
        raise InputError(
            f"The text of {table.origin} would become {width:,} one-hot columns, and the limit is "
            f"{MAX_ONE_HOT:,}. Use --drop {quoted(widest)}, which has {widths[widest]:,} values."
        )
