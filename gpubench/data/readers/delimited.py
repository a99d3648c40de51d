"""CSV, TSV and space-separated text. CleverCSV finds the separator, and Arrow parses."""

import csv
import re
from collections import Counter
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow

from gpubench.data.columns import quoted
from gpubench.data.limits import MAX_CELLS, require_cells
from gpubench.data.origin import Source
from gpubench.data.readers.files import lines
from gpubench.data.readers.layout import HEAD_ROWS, Layout, Row, find_layout
from gpubench.data.readers.spelling import MAYBE_THOUSANDS, MISSING, MOST_LEVELS, is_number
from gpubench.data.readers.table import Table
from gpubench.errors import InputError

SEPARATORS = [",", ";", "\t", "|", " "]
# The separator is judged from this many records, cut to this length so that wide files stay quick.
SAMPLE_RECORDS = 40
SAMPLE_LENGTH = 500
SAMPLE_VALUES = 5_000
QUOTED = re.compile(r'"(?<![^\s,;|]")[^"]*"(?:"[^"]*")*')  # where a field starts
NULLS = [padding + marker for marker in MISSING for padding in ("", " ")]
# Arrow needs every line to fit in one block: this is enough for 200,000 columns.
BLOCK_BYTES = 2**22


def read_delimited(text: bytes, origin: str, source: Source) -> Table:
    """Split UTF-8 into columns of text, with the title and header taken off."""
    import clevercsv  # slow to import, and needed by no other format

    csv.field_size_limit(BLOCK_BYTES)
    sample = _sample(text)
    dialect = clevercsv.Detector().detect(sample, delimiters=SEPARATORS)
    if dialect is None or not (separator := dialect.delimiter):
        raise InputError(
            f"{origin} has no columns that can be told apart. It needs features and a label, "
            "separated by commas, semicolons, tabs or spaces."
        )
    if separator == " " or (separator == "\t" and re.search(r"\d  +-?\d.*\t", sample)):
        separator = " "  # for any run of spaces and tabs
        text = b"\n".join(b" ".join(line.split()) for line in text.splitlines())
    elif f'{separator} "' in sample:  # the space would keep the quote from opening a field
        text = text.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
    head = list(islice(csv.reader(lines(text), delimiter=separator), HEAD_ROWS))
    layout = find_layout(head, origin, source)
    body = [row for row in head[layout.start :] if any(map(str.strip, row))]
    width = Counter(map(len, body)).most_common(1)[0][0]
    if len(text) > MAX_CELLS:  # A smaller file cannot hold too many.
        require_cells((text.count(b"\n"), width), origin)
    whole_rows = (row for row in body if len(row) == width)
    types = [_plain_type({*map(str.strip, cells)}) for cells in zip(*whole_rows, strict=True)]
    try:
        columns, rows, ragged = _parse(text, separator, types, layout.start)
    except pa.ArrowInvalid:  # Something else further down. Read as text, its row can be named.
        columns, rows, ragged = _parse(text, separator, [pa.string()] * width, layout.start)
    if ragged and separator == "\t" and any("\t\t" in row.text for row in ragged):
        return read_delimited(re.sub(b"\t+", b"\t", text), origin, source)  # tabs that align
    if ragged:
        raise InputError(
            f"{origin}, row {ragged[0].number} has {ragged[0].actual_columns} fields where the "
            f"others have {width}: {quoted(ragged[0].text)}. Complete or remove the row, and put "
            f"quotes around any value that contains {separator!r}."
        )
    _refuse_swallowed_rows(columns, rows, separator, origin)
    return Table(origin, _names(layout, body, width, origin), columns, rows, layout.notes)


def _sample(text: bytes) -> str:
    """The first records. Quoted values are shortened to a letter, since they separate nothing."""
    start = QUOTED.sub('"x"', text[:BLOCK_BYTES].decode(errors="ignore"), count=SAMPLE_VALUES)
    return "\n".join(line[:SAMPLE_LENGTH] for line in start.split("\n")[:SAMPLE_RECORDS])


def _plain_type(cells: set[str]) -> pa.DataType:
    """A type of numbers if their spelling cannot matter. Arrow converts those fastest itself."""
    cells -= {*MISSING}
    if all(re.fullmatch(r"0|-?[1-9]\d*", cell) for cell in cells):
        return pa.int64()
    fractions = [cell for cell in cells if "." in cell and not re.match(MAYBE_THOUSANDS, cell)]
    return (
        pa.float64() if len(fractions) > MOST_LEVELS and all(map(is_number, cells)) else pa.string()
    )


def _names(layout: Layout, body: list[Row], width: int, origin: str) -> list[str] | None:
    """A name for each column. R writes none over its row names, which all differ."""
    if (names := layout.names) is None:
        return None
    unnamed = any(cell.strip() for row in body for cell in row[len(names) : width])
    row_names = {row[0] for row in body if not re.fullmatch(r"\s*-?\d*[.,]\d+", row[0])}
    if unnamed and len(names) == width - 1 and len(row_names) == len(body):
        return ["", *names]
    if unnamed or any(names[width:]):
        raise InputError(
            f"{origin}, row {layout.start}: the header has {len(names)} names, but the rows below "
            f"it have {width} fields. Give each column one name."
        )
    return (names + [""] * width)[:width]


def _refuse_swallowed_rows(
    columns: list[pa.ChunkedArray], rows: np.ndarray, separator: str, origin: str
) -> None:
    """A quote that is never closed makes one value of the rows below it, and no parser minds."""
    for column in (column for column in columns if column.type == pa.string()):
        for index in np.flatnonzero(pc.match_substring(column, "\n").fill_null(False)):
            value = column[index].as_py()
            counts = [line.count(separator) for line in value.split("\n") if line.strip()]
            if counts[1:] and sum(counts) == (len(counts) - 1) * (len(columns) - 1):
                raise InputError(
                    f"{origin}, row {rows[index]} opens a quote that takes in the rows below it. "
                    "Close or remove the quote."
                )


def _parse(
    text: bytes, separator: str, types: list[pa.DataType], start: int
) -> tuple[list[pa.ChunkedArray], np.ndarray, list[arrow.InvalidRow]]:
    """The columns from row `start` on, their row numbers, and the rows of another width."""
    skipped: list[arrow.InvalidRow] = []

    def skip(row: arrow.InvalidRow) -> str:
        skipped.append(row)
        return "skip"

    typed = {str(i): kind for i, kind in enumerate(types)}
    # Only a single thread knows the number of a row.
    read = arrow.ReadOptions(
        use_threads=False,
        block_size=BLOCK_BYTES,
        column_names=[*typed],
        skip_rows_after_names=start,
    )
    parse = arrow.ParseOptions(
        delimiter=separator,
        newlines_in_values=b'"' in text,
        ignore_empty_lines=False,
        invalid_row_handler=skip,
    )
    convert = arrow.ConvertOptions(
        check_utf8=False, column_types=typed, null_values=NULLS, strings_can_be_null=True
    )
    table = arrow.read_csv(pa.BufferReader(text), read, parse, convert)
    numbers = np.arange(len(table) + len(skipped)) + start + 1
    rows = np.delete(numbers, [row.number - start - 1 for row in skipped])
    return table.columns, rows, [row for row in skipped if row.text.replace(separator, "").strip()]
