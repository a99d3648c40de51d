"""Deciding whether a column holds numbers or categories, and refusing one that is in between."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpubench.data.columns import quoted
from gpubench.data.readers.spelling import MISSING, NUMBER, TYPED_MISSING
from gpubench.data.readers.table import NESTED, Table
from gpubench.errors import InputError

# Among numbers, these are gaps too. SAS and Stata write the first.
NUMBER_GAPS = pa.array([*MISSING, ".", "-", "--", None])
# A number with digit groups, a currency or a unit: 1,234.5, $5, 12 kg, 40%.
DRESSED_NUMBER = r"^[-+(]?\p{Sc}? ?-?\d[\d.,;'\p{Zs}-]*\d?(%|\p{Sc}|\)|[\pL°/]{1,4})?$"
# Capitals before a whole number make a code, such as a ticket's, unless they are a currency.
CODE = r"^\p{Lu}[\pL\d./ -]*\d{3}$"
CURRENCY = r"^(USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|Rs)"
DATE = r"^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T]|$)"
# How accountants write a negative number: (3) or 3-.
LEDGER_NEGATIVE = r"^(\([\d.,]+\)|[\d.,]+-)$"
TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2212", "''\"\"--")
# Most questions about a column are settled by this many rows, which saves a pass over all.
FIRST_ROWS = 100
# With more distinct numbers than this a column is a measurement, whatever else it holds.
MOST_LEVELS = 20
# Words that are rarer than this among numbers are mistakes. Commoner, they are levels, as in
# 1, 2, 3, "more". A label has more rare levels than a feature does.
STRAY_SHARE = 0.1
STRAY_LABEL_SHARE = 0.01


class Column(NamedTuple):
    """Numbers, or indexes into `categories`, with NaN for a missing value.

    `marks` has the decimal marks that occur in the text that numbers were read from.
    """

    values: np.ndarray
    categories: tuple[str, ...] = ()
    marks: str = ""

    def looked_up(self, by_category: Sequence[float] | np.ndarray) -> np.ndarray:
        """For each row the entry of its category, or NaN."""
        return np.append(by_category, np.nan)[np.nan_to_num(self.values, nan=-1).astype(np.intp)]


def read_column(table: Table, i: int, decimal: str | None, is_label: bool = False) -> Column:
    """Interpret a column. Raises InputError, with the row, for a stray word or an infinity."""
    cells = table.columns[i]
    if cells.type == NESTED:
        raise InputError(
            f"{table.origin}: column {quoted(table.name(i))} holds records, or lists that are not "
            "numbers of one length. Save each of their values as a column, or --drop it."
        )
    if pa.types.is_dictionary(cells.type):
        return read_categories(cells, missing=())
    if pa.types.is_primitive(cells.type):
        found = Column(cells.cast(pa.float64(), safe=False).to_numpy())
    else:
        found = _from_digits(cells, decimal) or _from_words(table, i, decimal, is_label)
    for row in np.flatnonzero(np.isinf(found.values)):
        raise InputError(
            f"{table.place(row)}: column {quoted(table.name(i))} is infinite. Correct the value, "
            "or leave it empty."
        )
    return found


def _from_digits(text: pa.ChunkedArray, decimal: str | None) -> Column | None:
    """The numbers that the text holds, unless it holds anything else."""
    if decimal:
        thousands = "[.' \u00a0\u202f]" if decimal == "," else "[,' \u00a0\u202f]"
        grouped = matches(text, rf"^ *[-+]?[1-9]\d{{0,2}}({thousands}\d{{3}})+([{decimal}]\d*)? *$")
        text = pc.if_else(grouped, pc.replace_substring_regex(text, thousands, ""), text)
    # Most columns of words show in the first rows, and most numbers need no tidying.
    found = _floats(_tidied(text[:FIRST_ROWS])) and (_floats(text) or _floats(_tidied(text)))
    return None if found and np.isnan(found.values).all() else found


def _tidied(text: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.is_in(text, NUMBER_GAPS), None, text)


def _floats(text: pa.ChunkedArray) -> Column | None:
    """Numbers with either decimal mark. Changing the buffer is far quicker than each value."""
    known, ends, letters = pa.concat_arrays([pa.array([], text.type), *text.chunks]).buffers()
    written = letters.to_pybytes()
    pointed = pa.py_buffer(written.replace(b",", b"."))
    text = pa.Array.from_buffers(text.type, len(text), [known, ends, pointed])
    try:
        text[:FIRST_ROWS].cast(pa.float64())  # Arrow is slow to give up on a whole column.
        values = text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return Column(values, marks="".join(mark for mark in ".," if mark.encode() in written))


def _from_words(table: Table, i: int, decimal: str | None, is_label: bool) -> Column:
    """Categories, unless they are True and False, or numbers in another typeface."""
    found = read_categories(table.columns[i], table.missing)
    words = pa.chunked_array([found.categories], pa.string())
    if numbers := _from_digits(words, decimal):
        return numbers._replace(values=found.looked_up(numbers.values))
    if matches(words, "(?i)^(true|false)$").all() and not is_label:
        return Column(found.looked_up(matches(words, "(?i)true")))
    if table.missing != TYPED_MISSING:
        _refuse_spoilt_numbers(found, words, table, table.name(i), is_label)
    return found


def read_categories(cells: pa.ChunkedArray, missing: Sequence[str]) -> Column:
    """The column as categories, whatever it holds."""
    encoded = cells.cast(pa.string()).dictionary_encode().combine_chunks()
    spelt = list(map(_plainly_spelt, encoded.dictionary.to_pylist()))
    code = {category: i for i, category in enumerate(sorted({*spelt} - {*missing}))}
    codes = pa.array(map(code.get, spelt), pa.float64()).take(encoded.indices)
    return Column(codes.to_numpy(zero_copy_only=False), tuple(code))


def _plainly_spelt(value: str) -> str:
    """Undo what word processors and operating systems change in text without being asked."""
    return " ".join(unicodedata.normalize("NFKC", value).translate(TYPOGRAPHY).split())


def matches(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def _refuse_spoilt_numbers(
    column: Column, values: pa.ChunkedArray, table: Table, name: str, is_label: bool
) -> None:
    """Refuse categories that are really dates, or numbers with a unit or a mistake among them."""
    counts = np.bincount(column.values[~np.isnan(column.values)].astype(np.intp))
    counts[np.asarray(pc.is_in(values, NUMBER_GAPS))] = 0

    def is_measurement(pattern: str) -> bool:
        """Whether most rows match, and those differ too much from each other to be levels."""
        matching, total = counts[matches(values, pattern)], counts.sum()
        many = len(matching) > min(MOST_LEVELS, total / 2)
        return many and 2 * matching.sum() > total and not is_label

    if is_measurement(DATE):
        raise InputError(
            f"{table.origin}: column {quoted(name)} holds dates. Replace them by numbers, such as "
            "days since the first, or --drop the column."
        )
    is_plain = matches(values, NUMBER)
    is_word = ~is_plain & (counts > 0)
    numbers, words = counts[is_plain].sum(), counts[is_word].sum()
    codes = counts[matches(values, CODE) & ~matches(values, CURRENCY)].sum()
    if not words or (2 * codes >= words and not matches(values, "[.,]")[is_plain].any()):
        return
    share = STRAY_LABEL_SHARE if is_label else STRAY_SHARE
    rare = words < numbers and words <= max(1, share * (numbers + words))
    negatives = numbers and matches(values, LEDGER_NEGATIVE)[is_word].all()
    if rare or negatives or is_measurement(f"{NUMBER}|{DRESSED_NUMBER}"):
        row = np.nanargmax(column.looked_up(is_word))
        raise InputError(
            f"{table.place(row)}: column {quoted(name)} holds numbers, but "
            f"{quoted(values[int(column.values[row])])} is not one ({words:,} such in all). Write "
            "a plain number with no unit, leave the value empty to have it imputed, or --drop the "
            "column. For a thousands separator, name the decimal mark with --decimal."
        )
