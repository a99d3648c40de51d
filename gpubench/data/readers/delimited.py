"""CSV, TSV and space-separated text. CleverCSV finds the separator, and Arrow parses."""

import csv
import re
from io import BytesIO
from itertools import islice
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow

from gpubench.data.columns import quoted
from gpubench.data.limits import MAX_CELLS, require_cells
from gpubench.data.origin import Source
from gpubench.data.readers.layout import Row, find_layout
from gpubench.data.readers.spelling import FRACTION, MISSING, is_number
from gpubench.data.readers.table import Table
from gpubench.errors import InputError

SEPARATORS = [",", ";", "\t", "|", " "]
# The separator is judged from this many records, cut to this length so that wide files stay quick.
SAMPLE_RECORDS = 40
SAMPLE_LENGTH = 500
SAMPLE_VALUES = 5_000
QUOTED = re.compile(r'"(?<![^\s,;|]")[^"]*"(?:"[^"]*")*')  # where a field starts
WHOLE = re.compile(r"0|-?[1-9]\d*")
# With this many different fractions, a column is no list of codes such as 1.1 and 1.10.
FEWEST_FRACTIONS = 21
NULLS = [padding + gap for gap in MISSING for padding in ("", " ")]
# Arrow parses blocks. Each has to hold the longest record, and a worthwhile piece of each column.
BLOCK_BYTES = 2**22
PIECE_BYTES = 2**13


def read_delimited(text: bytes, origin: str, source: Source) -> Table:
    """Split UTF-8 into columns, with the title and header taken off."""
    text, separator = _separated(text, origin)
    csv.field_size_limit(BLOCK_BYTES)
    records = csv.reader(map(bytes.decode, BytesIO(text)), delimiter=separator)
    start, names, body, notes = find_layout(records, origin, source)
    width = mode(map(len, body))
    if len(text) > MAX_CELLS:  # A smaller file cannot hold too many.
        require_cells((text.count(b"\n"), width), origin)
    whole_rows = (row for row in body if len(row) == width)
    samples = [{*cells} - {*MISSING} for cells in zip(*whole_rows, strict=True)]
    # A test file's text could not be joined to numbers that had commas.
    has_commas = source.test_data is None and any(_type(s, ",") == "double" for s in samples)
    mark = "," if has_commas else "."
    kinds = [_type(sample, mark) for sample in samples]
    try:
        columns, rows, ragged = _parse(text, separator, start, kinds, mark)
    except pa.ArrowInvalid:  # Something else further down. Read as text, its row can be named.
        columns, rows, ragged = _parse(text, separator, start, ["string"] * width, mark)
    if separator == "\t" and any("\t\t" in row.text for row in ragged):
        return read_delimited(re.sub(b"\t+", b"\t", text), origin, source)  # tabs that align
    if ragged:
        raise InputError(
            f"{origin}, row {ragged[0].number} has {ragged[0].actual_columns} fields where the "
            f"others have {width}: {quoted(ragged[0].text)}. Complete or remove the row, "
            f"and put quotes around any value that contains {separator!r}."
        )
    names = names and _aligned(names, body, width, f"{origin}, row {start}")
    table = Table(origin, names, columns, rows, notes, has_commas=has_commas)
    if b'"' in text:
        _refuse_swallowed_rows(table, separator)
    return table


def _separated(text: bytes, origin: str) -> tuple[bytes, str]:
    """The text without the spaces that would upset a parser, and its separator."""
    import clevercsv  # slow to import, and needed by no other format

    # Quoted values separate nothing, so a letter stands for each.
    opening = QUOTED.sub('"x"', text[:BLOCK_BYTES].decode(errors="ignore"), count=SAMPLE_VALUES)
    lines = opening.split("\n", SAMPLE_RECORDS)[:SAMPLE_RECORDS]
    sample = "\n".join(line[:SAMPLE_LENGTH] for line in lines)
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
    return text, separator


def _type(cells: set[str], mark: str) -> str:
    """A type of numbers if their spelling cannot matter. Arrow converts those fastest itself."""
    if all(map(WHOLE.fullmatch, cells)):
        return "int64"
    fractions = (cell for cell in cells if mark in cell and re.search(FRACTION, cell))
    is_plain = len([*islice(fractions, FEWEST_FRACTIONS)]) == FEWEST_FRACTIONS
    return "double" if is_plain and all(map(is_number, cells)) else "string"


def _parse(
    text: bytes, separator: str, start: int, kinds: list[str], mark: str
) -> tuple[list[pa.ChunkedArray], np.ndarray, list[arrow.InvalidRow]]:
    """The columns from row `start` on, their row numbers, and the rows of another width."""
    skipped: list[arrow.InvalidRow] = []

    def skip(row: arrow.InvalidRow) -> str:
        skipped.append(row)
        return "skip"

    block = min(max(BLOCK_BYTES, PIECE_BYTES * len(kinds)), 2**30)
    types = {str(i): kind for i, kind in enumerate(kinds)}
    read = arrow.ReadOptions(column_names=[*types], block_size=block)
    read.skip_rows_after_names = start
    parse = arrow.ParseOptions(delimiter=separator, newlines_in_values=b'"' in text)
    parse.ignore_empty_lines, parse.invalid_row_handler = False, skip
    convert = arrow.ConvertOptions(column_types=types, null_values=NULLS, decimal_point=mark)
    table = arrow.read_csv(pa.BufferReader(text), read, parse, convert)
    if skipped:  # Only a single thread knows the number of a row.
        skipped.clear()
        read.use_threads = False
        table = arrow.read_csv(pa.BufferReader(text), read, parse, convert)
    numbers = np.arange(len(table) + len(skipped)) + start + 1
    rows = np.delete(numbers, [row.number - start - 1 for row in skipped])
    return table.columns, rows, [row for row in skipped if row.text.replace(separator, "").strip()]


def _aligned(names: Row, body: list[Row], width: int, place: str) -> list[str]:
    """A name for each column. R writes none over its row names, which all differ."""
    unnamed = any(cell for row in body for cell in row[len(names) : width])
    row_names = {row[0] for row in body if row[0].isdecimal() or not is_number(row[0])}
    if unnamed and len(names) == width - 1 and len(row_names) == len(body):
        return ["", *names]
    if unnamed or any(names[width:]):
        raise InputError(
            f"{place}: the header has {len(names)} names, but the rows below it have {width} "
            "fields. Give each column one name."
        )
    return (names + [""] * width)[:width]


def _refuse_swallowed_rows(table: Table, separator: str) -> None:
    """A quote that is never closed makes one value of the rows below it, and no parser minds."""
    for column in (column for column in table.columns if column.type == pa.string()):
        for index in np.flatnonzero(pc.match_substring(column, "\n")):
            value = column[index].as_py()
            breaks = sum(1 for line in value.split("\n") if line.strip()) - 1
            if breaks > 0 and value.count(separator) == breaks * (len(table.columns) - 1):
                raise InputError(
                    f"{table.place(index)} opens a quote that takes in the rows below it. Close "
                    "or remove the quote."
                )
