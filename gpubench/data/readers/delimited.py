"""CSV, TSV and space-separated text."""

import csv
from collections import Counter
from itertools import islice

import clevercsv
import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow

from gpubench.data.columns import quoted
from gpubench.data.limits import require_cells
from gpubench.data.readers.files import lines
from gpubench.data.readers.layout import HEAD_ROWS, find_layout
from gpubench.data.readers.table import Table, reading
from gpubench.data.source import Source
from gpubench.errors import InputError

SEPARATORS = [",", ";", "\t", "|", " "]
# The separator is judged from this many lines, cut to this length so that wide files stay quick.
SAMPLE_LINES = 40
SAMPLE_LENGTH = 500
# Arrow needs every line to fit in one block, and is faster with few blocks.
BLOCK_BYTES = 2**24


def read_delimited(text: str, origin: str, source: Source) -> Table:
    """Split text into columns of text, with the title and header taken off."""
    sample = "\n".join(
        line[:SAMPLE_LENGTH].rstrip("\n") for line in islice(lines(text), SAMPLE_LINES)
    )
    with reading(origin, "a table"):
        dialect = clevercsv.Detector().detect(sample, delimiters=SEPARATORS)
        if dialect is None or not dialect.delimiter:
            raise InputError(
                f"{origin} has no columns that can be told apart. It needs features and a label, "
                "separated by commas, semicolons, tabs or spaces."
            )
        separator = dialect.delimiter
        text = _without_padding(text, separator)
        head = list(islice(csv.reader(lines(text), delimiter=separator), HEAD_ROWS))
    layout = find_layout(head, origin, source)
    widths = Counter(len(row) for row in head[layout.start :] if any(map(str.strip, row)))
    width = widths.most_common(1)[0][0]
    require_cells(text.count("\n"), width, origin)
    columns, rows = _parse(text, separator, width, layout.start, origin)

    names = layout.names
    if names is not None:
        unnamed = any(cell.strip() for row in head[layout.start :] for cell in row[len(names) :])
        if unnamed or any(names[width:]):
            raise InputError(
                f"{origin}, row {layout.start}: the header has {len(names)} names, but the rows "
                f"below it have {width} fields. Give every column a name."
            )
        names = (names + [""] * width)[:width]
    return Table(origin, names, columns, rows, layout.notes)


def _without_padding(text: str, separator: str) -> str:
    """Remove the spaces that would make extra fields, or keep a quote from opening one."""
    if separator != " ":
        return text.replace(f'{separator} "', f'{separator}"') if '"' in text else text
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace("\n ", "\n").replace(" \n", "\n").strip(" ")


def _parse(
    text: str, separator: str, width: int, start: int, origin: str
) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """The columns from row `start` on, and their row numbers."""
    skipped: list[int] = []
    ragged: list[arrow.InvalidRow] = []

    def on_other_width(row: arrow.InvalidRow) -> str:
        skipped.append(row.number)
        if not ragged and row.number > start and row.text.replace(separator, "").strip():
            ragged.append(row)
        return "skip"

    names = [str(i) for i in range(width)]
    # Only a single thread knows the number of a row.
    read = arrow.ReadOptions(use_threads=False, column_names=names, block_size=BLOCK_BYTES)
    parse = arrow.ParseOptions(
        delimiter=separator,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=on_other_width,
    )
    convert = arrow.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string()))
    with reading(origin, "a table"):
        table = arrow.read_csv(pa.BufferReader(text.encode()), read, parse, convert)
    if ragged:
        raise InputError(
            f"{origin}, row {ragged[0].number} has {ragged[0].actual_columns} fields where the "
            f"others have {width}: {quoted(ragged[0].text)}. Complete or remove the row, and put "
            f"quotes around any value that contains {separator!r}."
        )
    rows = np.delete(np.arange(1, len(table) + len(skipped) + 1), np.array(skipped, int) - 1)
    above = np.count_nonzero(rows <= start)
    return table.slice(above).columns, rows[above:]
