"""Excel workbooks. Cells become text, and are then read exactly as those of a CSV file are."""

import warnings
from itertools import zip_longest
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa

from gpubench.data.columns import listed, quoted
from gpubench.data.limits import require_cells
from gpubench.data.origin import Source
from gpubench.data.readers.files import archive
from gpubench.data.readers.layout import HEAD_ROWS, Row, find_layout
from gpubench.data.readers.table import Table, reading

# A sheet with less than this share of the largest one's cells is a cover or notes.
NOTES_SHARE = 0.25


def read_workbook(content: bytes, origin: str, source: Source) -> Table:
    """Read the first visible sheet that is not a cover or notes."""
    with reading(origin, "an xlsx workbook"), warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(archive(content, origin), read_only=True, data_only=True)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        sheets = {sheet.title: _rows(sheet, origin) for sheet in visible}
        cells = {title: sum(map(len, rows)) for title, rows in sheets.items()}
        title = next(title for title in cells if cells[title] >= NOTES_SHARE * max(cells.values()))
    rows = sheets[title]
    layout = find_layout(rows[:HEAD_ROWS], origin, source)
    body = rows[layout.start :]
    padded = list(zip_longest(layout.names or (), *body, fillvalue=""))
    notes = layout.notes
    if others := [quoted(other) for other in cells if other != title and cells[other]]:
        notes = (f"Read the sheet {quoted(title)} of {origin}, not {listed(others)}.", *notes)
    return Table(
        origin,
        None if layout.names is None else [column[0] for column in padded],
        [pa.chunked_array([column[1:]], pa.string()) for column in padded],
        np.arange(len(body)) + layout.start + 1,
        notes,
    )


def _rows(sheet: Any, origin: str) -> list[Row]:
    """The rows as text, each without the empty cells at its end."""
    sheet.reset_dimensions()  # Some programs record a wrong size, which would cut the table short.
    rows: list[Row] = []
    width = 0
    for values in sheet.iter_rows(values_only=True):
        row = ["" if value is None else str(value) for value in values]
        while row and not row[-1]:
            row.pop()
        rows.append(row)
        width = max(width, len(row))
        require_cells((len(rows), width), origin)
    return rows
