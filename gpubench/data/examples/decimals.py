"""Whether a point or a comma in a table's numbers could be a thousands separator."""

import re

import numpy as np
import pyarrow as pa

from gpubench.data.columns import quoted
from gpubench.data.examples.values import FIRST_ROWS, Column, matches
from gpubench.data.readers.spelling import FRACTION
from gpubench.data.readers.table import Table
from gpubench.errors import InputError


def check_decimal_marks(table: Table, columns: dict[int, Column]) -> tuple[str, ...]:
    """Refuse fractions that may be thousands. Returns a note if commas are decimal marks."""
    commas = {i for i, column in columns.items() if "," in column.marks}
    proven = {i for i, column in columns.items() if column.marks and _has_fraction(table, i)}
    has_commas, are_proven = table.has_commas or commas, table.has_commas or commas & proven
    for i, (values, _, marks) in columns.items():
        # A comma that can only be decimal proves them all, and casts doubt on points.
        text = table.columns[i]
        is_mixed = marks == ".," and matches(text, r"\.\d").any()  # a lone point is a gap
        mark = "," if is_mixed or (i in commas and not are_proven) else "."
        if mark not in marks or (i in proven and i not in commas):
            continue
        rows = matches(text, rf"[{mark}]\d")
        if rows.any() and (has_commas or _has_hundreds(text, values, rows)):
            raise InputError(
                f"{table.place(rows.argmax())}: in column {quoted(table.name(i))}, the {mark!r} "
                "may be a decimal mark or a thousands separator. Name the mark with --decimal."
            )
    return ("Read commas as decimal marks.",) if has_commas else ()


def _has_fraction(table: Table, i: int) -> bool:
    is_early = any(re.search(FRACTION, str(cell)) for cell in table.columns[i][:FIRST_ROWS])
    return is_early or bool(matches(table.columns[i], FRACTION).any())


def _has_hundreds(text: pa.ChunkedArray, values: np.ndarray, marked: np.ndarray) -> bool:
    """As 812 beside 1.950. Whoever writes 812 for 812.000 would write 1.95."""
    sizes = np.abs(values)
    whole = sizes[~marked & (sizes > 0)]
    if not len(whole) or whole.max() >= 1000:
        return False
    return bool(matches(text, r"\.\d\d0\s*$").any() or np.median(whole) > sizes[marked].max())
