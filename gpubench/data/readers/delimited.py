"""CSV, TSV and space-separated text."""

import csv
from collections import Counter
from itertools import compress, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow

from gpubench.data.columns import quoted
from gpubench.data.limits import MAX_CELLS, require_cells
from gpubench.data.origin import Source
from gpubench.data.readers.files import Text
from gpubench.data.readers.layout import HEAD_ROWS, Layout, Row, find_layout
from gpubench.data.readers.table import Table
from gpubench.data.readers.values import MISSING, is_number
from gpubench.errors import InputError

SEPARATORS = [",", ";", "\t", "|", " "]
# The separator is judged from this many lines, cut to this length so that wide files stay quick.
SAMPLE_LINES = 40
SAMPLE_LENGTH = 500
NULLS = [padding + marker for marker in MISSING for padding in ("", " ")]
# Arrow needs every line to fit in one block: this is enough for 200,000 columns.
BLOCK_BYTES = 2**22


def read_delimited(text: Text, origin: str, source: Source) -> Table:
    """Split text into columns, with the title and header taken off."""
    import clevercsv  # slow to import, and needed by no other format

    sample = "\n".join(
        line[:SAMPLE_LENGTH].strip("\n") for line in islice(text.open(), SAMPLE_LINES)
    )
    dialect = clevercsv.Detector().detect(sample, delimiters=SEPARATORS)
    if dialect is None or not dialect.delimiter:
        raise InputError(
            f"{origin} has no columns that can be told apart. It needs features and a label, "
            "separated by commas, semicolons, tabs or spaces."
        )
    separator = dialect.delimiter
    if separator == " " or f"{separator} " in sample:
        text = _without_padding(text, separator)
    head = list(islice(csv.reader(text.open(), delimiter=separator), HEAD_ROWS))
    layout = find_layout(head, origin, source)
    body = [row for row in head[layout.start :] if any(map(str.strip, row))]
    width = Counter(map(len, body)).most_common(1)[0][0]
    if len(text.content) > MAX_CELLS:  # A smaller file cannot hold too many.
        require_cells((text.content.count(b"\n"), width), origin)
    names = _names(layout, body, width, origin)
    numeric = _plain_numbers([row for row in body if len(row) == width])
    try:
        columns, rows = _parse(text, separator, numeric, layout.start, origin)
    except pa.ArrowInvalid:  # A word further down. Read as text, its row can be named.
        columns, rows = _parse(text, separator, [False] * width, layout.start, origin)
    _refuse_swallowed_rows(columns, rows, separator, origin)
    return Table(origin, names, columns, rows, layout.notes)


def _without_padding(text: Text, separator: str) -> Text:
    """Remove the spaces that would make extra fields, or keep a quote from opening one."""
    padded = text.open().read()
    if separator != " ":
        return Text(padded.replace(f'{separator} "', f'{separator}"').encode())
    while "  " in padded:
        padded = padded.replace("  ", " ")
    return Text(padded.replace("\n ", "\n").replace(" \n", "\n").strip(" ").encode())


def _names(layout: Layout, body: list[Row], width: int, origin: str) -> list[str] | None:
    """A name for each column. Header and rows may differ only in empty fields at the end."""
    names = layout.names
    if names is None:
        return None
    unnamed = any(cell.strip() for row in body for cell in row[len(names) : width])
    if unnamed or any(names[width:]):
        raise InputError(
            f"{origin}, row {layout.start}: the header has {len(names)} names, but the rows below "
            f"it have {width} fields. Give each column one name."
        )
    return (names + [""] * width)[:width]


def _plain_numbers(body: list[Row]) -> list[bool]:
    """Which columns Arrow may convert as it parses, which is much faster than by way of text.

    None may in a file with decimal commas, where the way each number is written has to be checked.
    """
    columns = [
        {cell.strip() for cell in column} - set(MISSING) for column in zip(*body, strict=True)
    ]
    numeric = [all(map(is_number, cells)) for cells in columns]
    commas = any("," in cell for cells in compress(columns, numeric) for cell in cells)
    return [plain and not commas for plain in numeric]


def _refuse_swallowed_rows(
    columns: list[pa.ChunkedArray], rows: np.ndarray, separator: str, origin: str
) -> None:
    """A quote that is never closed makes one value of the rows below it, and no parser minds."""
    for column in columns:
        if column.type != pa.string():
            continue
        for index in np.flatnonzero(pc.match_substring_regex(column, "[\r\n]")):
            value = column[index].as_py()
            breaks = sum(map(bool, value.splitlines()[1:]))
            if breaks and value.count(separator) == breaks * (len(columns) - 1):
                raise InputError(
                    f"{origin}, row {rows[index]} opens a quote that takes in the rows below it. "
                    "Close or remove the quote."
                )


def _parse(
    text: Text, separator: str, numeric: list[bool], start: int, origin: str
) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """The columns from row `start` on, and their row numbers."""
    skipped: list[int] = []
    ragged: list[arrow.InvalidRow] = []

    def on_other_width(row: arrow.InvalidRow) -> str:
        skipped.append(row.number - start - 1)
        if not ragged and row.text.replace(separator, "").strip():
            ragged.append(row)
        return "skip"

    types = {str(i): pa.float64() if plain else pa.string() for i, plain in enumerate(numeric)}
    # Only a single thread knows the number of a row.
    read = arrow.ReadOptions(
        use_threads=False,
        encoding=text.encoding,
        block_size=BLOCK_BYTES,
        column_names=list(types),
        skip_rows_after_names=start,
    )
    parse = arrow.ParseOptions(
        delimiter=separator,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=on_other_width,
    )
    convert = arrow.ConvertOptions(column_types=types, null_values=NULLS)
    table = arrow.read_csv(pa.BufferReader(text.content), read, parse, convert)
    if ragged:
        raise InputError(
            f"{origin}, row {ragged[0].number} has {ragged[0].actual_columns} fields where the "
            f"others have {len(types)}: {quoted(ragged[0].text)}. Complete or remove the row, and "
            f"put quotes around any value that contains {separator!r}."
        )
    return table.columns, np.delete(np.arange(len(table) + len(skipped)), skipped) + start + 1
