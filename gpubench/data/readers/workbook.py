"""Spreadsheets. Cells become text, and are then read exactly as those of a CSV file are."""

from collections.abc import Iterator
from io import BytesIO
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
from python_calamine import SheetVisibleEnum, load_workbook

from gpubench.data.columns import listed, quoted
from gpubench.data.limits import require_cells
from gpubench.data.origin import Source
from gpubench.data.readers.files import archive
from gpubench.data.readers.layout import find_layout
from gpubench.data.readers.table import Table

# A sheet with less than this share of the largest one's cells is a cover or notes.
NOTES_SHARE = 0.25
ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_workbook(content: bytes, suffix: str, origin: str, source: Source) -> Table:
    """Read the first visible sheet that is not a cover or notes."""
    book = load_workbook(BytesIO(content) if suffix == ".xls" else archive(content, origin))
    shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = [book.get_sheet_by_name(name, load_merged_cells=suffix != ".ods") for name in shown]
    largest = max(sheet.height * sheet.width for sheet in sheets)
    sheet = next(s for s in sheets if s.height * s.width >= NOTES_SHARE * largest)
    require_cells((sheet.total_height, sheet.total_width), origin)
    rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    # A cell merged downwards holds for each of its rows. One merged sideways is a heading.
    merged = _merged_in_ods(content, sheet.name) if suffix == ".ods" else sheet.merged_cell_ranges
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    start, names, _, notes = find_layout(iter(rows), origin, source)
    if others := [quoted(other.name) for other in sheets if other is not sheet and other.height]:
        notes = (f"Read the sheet {quoted(sheet.name)} of {origin}, not {listed(others)}.", *notes)
    columns = [pa.chunked_array([column]) for column in zip(*rows[start:], strict=True)]
    return Table(origin, names, columns, np.arange(start, len(rows)) + 1, notes)


def _text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _merged_in_ods(content: bytes, name: str) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """The top and bottom of each merged cell, which calamine reports for all but this format."""
    tree = ElementTree.fromstring(ZipFile(BytesIO(content)).read("content.xml"))
    sheet, top = next(s for s in tree.iter(f"{ODS}table") if s.get(f"{ODS}name") == name), 0
    for row in sheet.iter(f"{ODS}table-row"):
        left = 0
        for cell in row:
            yield (top, left), (top + int(cell.get(f"{ODS}number-rows-spanned", 1)) - 1, left)
            left += int(cell.get(f"{ODS}number-columns-repeated", 1))
        top += int(row.get(f"{ODS}number-rows-repeated", 1))
