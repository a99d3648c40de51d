"""Where the data starts in a text file or sheet: below any title, and below the header if any."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest
from statistics import median
from typing import NamedTuple

import numpy as np

from gpubench.data.columns import listed, quoted
from gpubench.data.origin import Source
from gpubench.data.readers.spelling import MISSING, is_number
from gpubench.errors import InputError

# Rows that the layout is judged from: enough for the values of a text column to repeat. A wide
# table gets fewer, so that it stays quick.
HEAD_ROWS, FEWEST_ROWS, HEAD_CELLS = 200, 25, 50_000
# A column whose values come this often, on average, has shown all of them.
ROWS_PER_CLASS = 10

Row = list[str]


class Layout(NamedTuple):
    """`start` is the index of the first row of data, and `body` has those that were looked at."""

    start: int
    names: list[str] | None
    body: list[Row]
    notes: tuple[str, ...]


def find_layout(records: Iterator[Row], origin: str, source: Source) -> Layout:
    """Judge the layout from the first rows. Raises InputError if the header is in doubt."""
    head = list(islice(records, FEWEST_ROWS))
    head += islice(records, min(HEAD_ROWS - len(head), HEAD_CELLS // max([1, *map(len, head)])))
    indexes = [i for i, row in enumerate(head) if any(map(str.strip, row))]
    rows = [[cell.strip() for cell in head[i]] for i in indexes]
    if len(rows) < 2:
        raise InputError(f"{origin} has no rows of data. Give a file with a row for each example.")
    top = 0
    while len(rows) - top > 2 and _is_title(rows[top], rows[top + 1 :]):
        top += 1
    titles = listed((quoted(" ".join(filter(None, row))) for row in rows[:top]), 3)
    notes = (f"Skipped above the table in {origin}: {titles}.",) if top else ()

    first, *below = rows[top:]
    header = _is_header(first, below, source) if source.header is None else source.header
    if header is None:
        raise InputError(
            f"{origin}, row {indexes[top] + 1} may be column names or data: "
            f"{listed(map(quoted, first), 6)}. Say which with --header or --no-header."
        )
    if header:
        return Layout(indexes[top] + 1, [first[0].removeprefix("# "), *first[1:]], below, notes)
    note = f"{origin} has no header: columns go by position."
    return Layout(indexes[top], None, rows[top:], (*notes, note))


def _is_title(row: Row, below: list[Row]) -> bool:
    """Whether a row starts with words of its own, and has too few or too many cells to belong."""
    opening = next(filter(None, row))
    is_comment = opening.startswith("#")
    repeats = any(a and a == b for other in below for a, b in zip(row, other, strict=False))
    if not is_comment and (is_number(opening) or opening in MISSING or repeats):
        return False
    filled, *others = (len(cells) - cells.count("") for cells in (row, *below))
    usual = median(others)
    if 2 * filled <= usual or filled == 1 < usual or (is_comment and len(row) != len(below[-1])):
        return True
    words_follow = not any(map(is_number, below[0])) and any(map(is_number, below[-1]))
    return words_follow and filled != others[0] and others[0] >= usual


def _is_header(first: Row, below: list[Row], source: Source) -> bool | None:
    """Whether the first row is a header, or None when the rows below do not settle it."""
    kinds: list[Row] = [[], [], [], []]
    numbers, words, known, new = kinds  # its cells over numbers, and over categories
    for cell, *values in zip_longest(first, *below, fillvalue=""):
        counts = Counter(value for value in values if value not in MISSING)
        if cell in MISSING or not counts:
            continue
        if 2 * sum(n for value, n in counts.items() if is_number(value)) > counts.total():
            (numbers if is_number(cell) else words).append(cell)
        elif cell in counts or 2 * len(counts) <= counts.total():
            (known if cell in counts else new).append(cell)
    if str(source.label or "").strip().casefold() in map(str.casefold, words + new):
        return True
    series, all_new = _rises(numbers) and not _rises(below[0]), new and not known
    if words:
        mostly_words = not numbers or len(words) >= max(2, len(numbers))
        return True if mostly_words or series or all_new else None
    if all_new:
        return None if numbers else True
    return None if series or len(new) > len(known) or _may_be_names(first, below) else False


def _may_be_names(first: Row, below: list[Row]) -> bool:
    """Whether all cells differ, and are over an unnamed index or in a class of their own."""
    is_index = not first[0] and len({row[0] for row in below if row[0].isalnum()}) == len(below)
    classes = {row[-1] for row in below}
    is_new = len(below) >= ROWS_PER_CLASS * len(classes) and first[-1] not in {*classes, *MISSING}
    return (is_index or is_new) and len(set(first)) == len(first)


def _rises(cells: Row) -> bool:
    """Whether three or more numbers rise in even steps, as 0, 1, 2 or years do in a header."""
    steps = np.diff([float(cell.replace(",", ".")) for cell in cells if is_number(cell)])
    return len(steps) > 1 and steps[0] > 0 and np.allclose(steps, steps[0])
