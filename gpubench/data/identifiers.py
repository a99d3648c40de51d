"""Telling the columns that only name a row from those that measure something.

An ID is of no use on new rows, and in a file sorted by label it gives the label away. But prices
and areas are whole numbers that seldom repeat too, so that alone never makes a column an ID.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpubench.data.facts import Reason

ID_NAME = re.compile(
    r"[a-z]I[dD]$|^I[dD][A-Z][a-z]|(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]"
    r"|^(customer|user|client|patient|subject|sample|record|row|order|account|employee|serial)"
    r"[\W_]?(id|no|nr|num|number|code|code[\W_]number)\.?$|^(index|idx|phone|ticket)$)"
)
# What pandas and R call the column of row names that they write, or find without a name.
INDEX_NAME = re.compile(r"(Unnamed: 0(\.\d+)?)?")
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


def is_named_id(name: str, column: pa.ChunkedArray, is_index: bool) -> bool:
    """Whether the name says ID, and the values agree. `is_index` is for a name of row names."""
    if not is_index and not ID_NAME.search(name):
        return False
    first = pc.utf8_trim_whitespace(column.drop_null()[:FIRST_ROWS].cast(pa.string()))
    is_whole, distinct = _all_match(first, WHOLE), len(pc.unique(first))
    if _all_match(first, NUMERIC) and not is_whole:
        return False  # fractions, such as an inner diameter
    if distinct <= MOST_CATEGORIES:
        distinct = len(pc.unique(column.drop_null()))
    many = distinct > min(MOST_CATEGORIES, NEARLY_ALL * (len(column) - column.null_count))
    return many or (is_index and is_whole and distinct > 1)


def _all_match(text: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(text, pattern)).as_py())


def names_rows(
    name: str, values: np.ndarray, is_text: bool, is_declared: bool, is_nameless_first: bool
) -> Reason | None:
    """Why the values alone show that a column is no feature, if they do.

    `values` are numbers or codes of text, in the file's order. `is_declared` text is said by its
    format to be categories.
    """
    if not is_text and ((values[:FIRST_ROWS] % 1 > 0).any() or COUNTED_NAME.search(name)):
        return None
    values = values[~np.isnan(values)]
    rows = len(values)
    if rows < (FEWEST_TEXTS if is_text else MOST_CATEGORIES):
        return None
    if is_text:
        # A category of one row teaches nothing about any other.
        alone = np.count_nonzero(np.bincount(values.astype(np.intp)) == 1)
        doubtful = is_declared or rows < 2 * MOST_CATEGORIES
        return Reason.TEXT if alone > (NEARLY_ALL if doubtful else 0.5) * rows else None
    span = np.ptp(values) + 1
    if MOST_RESTARTS * span < rows or (values % 1).any():
        return None
    steps = np.diff(values)
    counts_up = np.mean(steps == 1) >= NEARLY_ALL  # also where it starts again in a joined file
    packed = rows >= FILLED_SHARE * span and rows**2 / (2 * span) >= EXPECTED_REPEATS
    serial = is_nameless_first and SERIAL_RANGE[0] <= values.min() <= values.max() < SERIAL_RANGE[1]
    serial = serial and np.mean(steps >= 0) >= NEARLY_ALL
    needed = NEARLY_ALL * rows if serial else rows
    is_id = counts_up or ((packed or serial) and len(np.unique(values)) >= needed)
    return Reason.ID if is_id else None
