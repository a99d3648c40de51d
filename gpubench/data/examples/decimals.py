"""Whether a point or a comma in a table's numbers could be a thousands separator."""

import numpy as np
import pyarrow.compute as pc

from gpubench.data.columns import quoted
from gpubench.data.examples.values import FIRST_ROWS, Column, matches
from gpubench.data.readers.spelling import MAYBE_THOUSANDS
from gpubench.data.readers.table import Places
from gpubench.errors import InputError


def check_decimal_marks(columns: list[Column], places: Places) -> tuple[str, ...]:
    """Refuse fractions that may be thousands. Returns a note if commas are decimal marks."""
    commas = [column for column in columns if column.mark == ","]
    # Commas are decimal marks if one of them cannot be anything else and no point contradicts it.
    proven = not all(_may_be_thousands(column, ",") for column in commas)
    doubts = [(column, ",") for column in commas if not proven or _marked(column, ".").any()]
    points = [c for c in columns if c.text is not None and _may_be_thousands(c, ".")]
    doubts += [(column, ".") for column in points if commas or _has_unmarked_hundreds(column)]
    for column, mark in doubts:
        row = np.flatnonzero(_marked(column, mark))[0]
        raise InputError(
            f"{places[row]}: in column {quoted(column.name)}, the {mark!r} may be a decimal mark "
            "or a thousands separator. Name the decimal mark, with --decimal . or --decimal ,"
        )
    return ("Read commas as decimal marks.",) if commas else ()


def _marked(column: Column, mark: str) -> np.ndarray:
    return pc.match_substring(column.text, mark).fill_null(False).to_numpy()


def _may_be_thousands(column: Column, mark: str) -> bool:
    assert column.text is not None
    for text in column.text[:FIRST_ROWS], column.text:
        marked = text.filter(pc.match_substring(text, mark))
        if not matches(marked, MAYBE_THOUSANDS).all():
            return False
    return len(marked) > 0


def _has_unmarked_hundreds(column: Column) -> bool:
    """As 812 beside 1.950. Whoever writes 812 for 812.000 would write 1.95."""
    sizes, marked = np.abs(column.values), _marked(column, ".")
    whole = sizes[~marked & (sizes > 0)]
    if not len(whole) or whole.max() >= 1000:
        return False
    return bool(matches(column.text, r"\.\d\d0$").any() or np.median(whole) > sizes[marked].max())
