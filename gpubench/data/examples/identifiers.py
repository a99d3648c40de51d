"""Telling the columns that only name a row from those that measure something.

An ID is of no use on new rows, and in a file sorted by label it gives the label away. But prices
and areas are whole numbers that seldom repeat too, so that alone never makes a column an ID.
"""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpubench.data.examples.values import read_column
from gpubench.data.readers.table import Table

ID_NAME = re.compile(
    r"[a-z]I[dD]$|^I[dD][A-Z][a-z]|(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]"
    r"|^(customer|user|client|patient|subject|sample|record|row|order|account|employee|serial)"
    r"[\W_]?(id|no|nr|num|number|code|code[\W_]number)\.?$|^(index|idx|phone|ticket)$)"
)
# What pandas calls its own index when it reads a file back. In the file, that has no name.
INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?")
# Measurements that do go up by one from row to row.
COUNTED_NAME = re.compile(
    r"(?i:(^|[\W_])(t|time|timestamp|date|year|month|week|day|hour|minute|second|age|rank)s?"
    r"($|[\W_]))"
)
NUMERIC = r"^[-+]?\d*[.,]?\d*([eE][-+]?\d+)?$"
WHOLE = r"^[-+]?\d*([.,]0*)?$|[eE]\+\d\d$"
# With no more different values than this, a column may be categories whatever its name.
MOST_CATEGORIES = 20
NEARLY_ALL = 0.9
# The rows that show what kind of values a column has.
FIRST_ROWS = 1000
# A text column with more rows than this is first judged by so many.
LONG_ROWS = 10_000
# In fewer rows than this, even a few categories need not repeat.
FEWEST_TEXTS = 10
# Whole numbers were handed out in turn if none repeats where chance would give this many repeats,
# and if they fill this share of their range.
EXPECTED_REPEATS = 10
FILLED_SHARE = 0.1
# A count that starts again more often than this is a cycle, such as the hour of the day.
MOST_RESTARTS = 4
# Serial numbers have at least five digits, and fewer than a Unix time.
SERIAL_RANGE = (1e4, 1e8)


def is_named_id(table: Table, position: int) -> bool:
    """Whether a column's name says that it is an ID or an index, and its values agree."""
    if table.names is None:
        return False
    name = table.names[position]
    is_index = bool(INDEX_NAME.fullmatch(name)) or (position == 0 and not name)
    if not is_index and not ID_NAME.search(name):
        return False
    column = table.columns[position].filter(~table.gaps(table.columns[position]))
    first = pc.utf8_trim_whitespace(column[:FIRST_ROWS].cast(pa.string()))
    is_whole, distinct = _all_match(first, WHOLE), len(pc.unique(first))
    if _all_match(first, NUMERIC) and not is_whole:
        return False  # fractions, such as an inner diameter
    if distinct <= MOST_CATEGORIES:
        distinct = len(pc.unique(column))
    many = distinct > min(MOST_CATEGORIES, NEARLY_ALL * len(column))
    return many or (is_index and is_whole and distinct > 1)


def _all_match(text: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(text, pattern)).as_py())


def is_free_text(codes: np.ndarray, is_declared: bool) -> bool:
    """Whether most rows have a value of their own, which teaches nothing about any other row.

    It takes nearly all if there are few rows, or if the format declares the values as categories.
    """
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp))
    rows = counts.sum()
    share = NEARLY_ALL if is_declared or rows < 2 * MOST_CATEGORIES else 0.5
    return bool(rows >= FEWEST_TEXTS and np.count_nonzero(counts == 1) > share * rows)


def is_long_free_text(table: Table, i: int, decimal: str | None) -> bool:
    """Whether a long column is free text. This is much quicker than to read all of its values."""
    cells = table.columns[i][: table.train_rows]
    if cells.type != pa.string() or len(cells) <= LONG_ROWS:
        return False
    if 2 * len(cells[:LONG_ROWS].unique()) <= LONG_ROWS:
        return False
    start = replace(table, names=[table.name(i)], columns=[cells[:LONG_ROWS]])
    if not read_column(start, 0, decimal).categories:
        return False
    return is_free_text(cells.combine_chunks().dictionary_encode().indices.to_numpy(False), False)


def numbers_rows(name: str | None, position: int, values: np.ndarray) -> bool:
    """Whether numbers, in the file's order, were handed out to the rows and not measured."""
    first = values[:FIRST_ROWS]
    if (np.floor(first) < first).any() or COUNTED_NAME.search(name or ""):
        return False
    rows = np.count_nonzero(~np.isnan(values))
    span = np.fmax.reduce(values) - np.fmin.reduce(values) + 1
    if rows < MOST_CATEGORIES or MOST_RESTARTS * span < rows or (values % 1 > 0).any():
        return False
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    if np.mean(steps == 1) >= NEARLY_ALL:  # a count, which may start again in a joined file
        return True
    if rows >= FILLED_SHARE * span and rows**2 / (2 * span) >= EXPECTED_REPEATS:
        return len(np.unique(values)) == rows
    # Serial numbers open a file that has no header, and nearly always rise.
    is_serial = SERIAL_RANGE[0] <= values.min() and values.max() < SERIAL_RANGE[1]
    is_serial = is_serial and name is None and position == 0 and np.mean(steps >= 0) >= NEARLY_ALL
    return bool(is_serial and len(np.unique(values)) >= NEARLY_ALL * rows)
