"""Where the data starts in a text file or sheet: below any title, and below the header if any."""

from collections import Counter
from dataclasses import dataclass
from itertools import compress, pairwise, zip_longest
from statistics import median

from gpubench.data.columns import listed, quoted
from gpubench.data.origin import Source
from gpubench.data.readers.spelling import MISSING, is_number
from gpubench.errors import InputError

# Rows that the layout is judged from: enough for the values of a text column to repeat.
HEAD_ROWS = 200
# Numbers in even steps, such as 1, 2, 3 or years, suggest column names from this many on.
SHORTEST_SERIES = 3
# A column whose values come this often, on average, has shown all of them.
ROWS_PER_CLASS = 10

Row = list[str]


@dataclass(frozen=True)
class Layout:
    """`start` is the index of the first row of data."""

    start: int
    names: list[str] | None
    notes: tuple[str, ...]


def find_layout(head: list[Row], origin: str, source: Source) -> Layout:
    """Judge the layout from the first rows. Raises InputError if the header is in doubt."""
    numbered = [(i, [cell.strip() for cell in row]) for i, row in enumerate(head)]
    indexes = [i for i, row in numbered if any(row)]
    rows = [row for _, row in numbered if any(row)]
    if len(rows) < 2:
        raise InputError(f"{origin} has no rows of data. Give a file with a row for each example.")
    top = 0
    while len(rows) - top > 2 and _is_title(rows[top], rows[top + 1 :]):
        top += 1
    titles = listed((quoted(" ".join(filter(None, row))) for row in rows[:top]), 3)
    notes = (f"Skipped above the table in {origin}: {titles}.",) if top else ()

    first, header = rows[top], source.header
    if header is None:
        header = _is_header(first, rows[top + 1 :], source)
    if header is None:
        raise InputError(
            f"{origin}, row {indexes[top] + 1} may be column names or data: "
            f"{listed(map(quoted, first), 6)}. Say which with --header or --no-header."
        )
    if header:
        return Layout(indexes[top] + 1, [first[0].removeprefix("# "), *first[1:]], notes)
    return Layout(indexes[top], None, (*notes, f"{origin} has no header: columns go by position."))


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _is_title(row: Row, below: list[Row]) -> bool:
    """Whether a row starts with words of its own, and has too few or too many cells to belong."""
    opening = next(filter(None, row))
    repeats = any(
        cell and cell == value for other in below for cell, value in zip(row, other, strict=False)
    )
    if not opening.startswith("#") and (is_number(opening) or opening in MISSING or repeats):
        return False
    filled, usual = _filled(row), median(map(_filled, below))
    if 2 * filled <= usual or filled == 1 < usual:
        return True
    words_follow = not any(map(is_number, below[0])) and any(map(is_number, below[-1]))
    if words_follow and filled != _filled(below[0]) and _filled(below[0]) >= usual:
        return True
    return opening.startswith("#") and len(row) != len(below[-1])


def _is_header(first: Row, below: list[Row], source: Source) -> bool | None:
    """Whether the first row is a header, or None when the rows below do not settle it."""
    over_numbers, over_text, is_new = [], [], []
    for cell, *values in zip_longest(first, *below, fillvalue=""):
        counts = Counter(value for value in values if value not in MISSING)
        if cell in MISSING or not counts:
            continue
        if 2 * sum(n for value, n in counts.items() if is_number(value)) > counts.total():
            over_numbers.append(cell)
        elif cell in counts or 2 * len(counts) <= counts.total():
            over_text.append(cell)
            is_new.append(cell not in counts)
    words = [cell for cell in over_numbers if not is_number(cell)]
    strangers = words + list(compress(over_text, is_new))
    if source.label and str(source.label).strip().casefold() in map(str.casefold, strangers):
        return True
    all_new = bool(is_new) and all(is_new)
    series = _is_series([cell for cell in over_numbers if is_number(cell)], below)
    if words:
        most = len(words) > 1 and 2 * len(words) >= len(over_numbers)
        return True if most or len(words) == len(over_numbers) or series or all_new else None
    if all_new:
        return None if over_numbers else True
    doubt = series or 2 * sum(is_new) > len(is_new) or _has_own_class(first, below)
    return None if doubt else False


def _has_own_class(first: Row, below: list[Row]) -> bool:
    """Whether the last column holds a few classes, and the first row's is not among them."""
    classes = {row[-1] for row in below}
    few = len(below) >= ROWS_PER_CLASS * len(classes)
    # A header has no name twice, and in a file sorted by label the first class may be of one row.
    return few and len(set(first)) == len(first) and first[-1] not in {*classes, *MISSING}


def _is_series(cells: list[str], below: list[Row]) -> bool:
    """Whether numbers rise in even steps, as 0, 1, 2 or years do, unlike those of the next row."""

    def rises(numbers: list[str]) -> bool:
        values = [float(number.replace(",", ".")) for number in numbers]
        steps = {round(after - before, 9) for before, after in pairwise(values)}
        return len(values) >= SHORTEST_SERIES and len(steps) == 1 and steps.pop() > 0

    return rises(cells) and not rises([cell for cell in below[0] if is_number(cell)])
