"""Spreadsheets. Cells become text, and are then read exactly as those of a CSV file are."""

from io import BytesIO

import numpy as np
import pyarrow as pa
from python_calamine import CalamineSheet, SheetVisibleEnum, load_workbook

from gpubench.data.columns import listed, quoted
from gpubench.data.limits import require_cells
from gpubench.data.origin import Source
from gpubench.data.readers.files import archive
from gpubench.data.readers.layout import HEAD_ROWS, find_layout
from gpubench.data.readers.table import Table, reading

# A sheet with less than this share of the largest one's cells is a cover or notes.
NOTES_SHARE = 0.25


def read_workbook(content: bytes, suffix: str, origin: str, source: Source) -> Table:
    """Read the first visible sheet that is not a cover or notes."""
    with reading(origin, f"an {suffix[1:]} workbook"):
        book = load_workbook(BytesIO(content) if suffix == ".xls" else archive(content, origin))
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(n, load_merged_cells=suffix != ".ods") for n in shown]
        largest = max(sheet.height * sheet.width for sheet in sheets)
        sheet = next(s for s in sheets if s.height * s.width >= NOTES_SHARE * largest)
        require_cells((sheet.total_height, sheet.total_width), origin)
        rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
        if suffix != ".ods":
            _fill_merged(rows, sheet)
    layout = find_layout(rows[:HEAD_ROWS], origin, source)
    body, notes = rows[layout.start :], layout.notes
    if others := [quoted(other.name) for other in sheets if other is not sheet and other.height]:
        notes = (f"Read the sheet {quoted(sheet.name)} of {origin}, not {listed(others)}.", *notes)
    columns = [pa.chunked_array([column], pa.string()) for column in zip(*body, strict=True)]
    return Table(origin, layout.names, columns, np.arange(len(body)) + layout.start + 1, notes)


def _text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _fill_merged(rows: list[list[str]], sheet: CalamineSheet) -> None:
    """A cell merged downwards holds for each of its rows. One merged sideways is a heading."""
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
