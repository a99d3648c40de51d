"""Deciding whether a column holds numbers or categories, and refusing one that is in between."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpubench.data.columns import quoted
from gpubench.data.readers.spelling import MISSING, MOST_LEVELS, NUMBER, TYPED_MISSING
from gpubench.data.readers.table import NESTED, Places
from gpubench.errors import InputError

# Among numbers, these are gaps too. SAS and Stata write the first.
NUMBER_GAPS = (*MISSING, ".", "-", "--")
# A number with digit groups, a currency or a unit: 1,234.5, $5, 12 kg, 40%.
DRESSED_NUMBER = r"^[-+(]?\p{Sc}? ?-?\d[\d.,;'\p{Zs}-]*\d?(%|\p{Sc}|\)|[\pL°/]{1,4})?$"
# Capitals before a whole number make a code, such as a ticket's, unless they are a currency.
CODE = r"^\p{Lu}[\pL\d./ -]*\d{3}$"
CURRENCY = r"^(USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|Rs)"
DATE = r"^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T]|$)"
# How accountants write a negative number: (3) or 3-.
LEDGER_NEGATIVE = r"^(\([\d.,]+\)|[\d.,]+-)$"
TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013", "''\"\"-")
# Most questions about a column are settled by this many rows, which saves a pass over all.
FIRST_ROWS = 100
# Words that are rarer than this among numbers are mistakes. Commoner, they are levels, as in
# 1, 2, 3, "more". A label has more rare levels than a feature does.
STRAY_SHARE = 0.1
STRAY_LABEL_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, or indexes into `categories`, with NaN for a missing value.

    `text` is what the numbers were read from, if they were, and `mark` their decimal mark.
    """

    name: str
    values: np.ndarray
    categories: tuple[str, ...] | None = None
    text: pa.ChunkedArray | None = None
    mark: str = "."

    def looked_up(self, by_category: Sequence[float] | np.ndarray) -> np.ndarray:
        """For each row the entry of its category, or NaN."""
        return np.append(by_category, np.nan)[np.nan_to_num(self.values, nan=-1).astype(np.intp)]

    def with_absence(self) -> "Column":
        """One category among gaps is a tick. Filling the gaps with it would erase the column."""
        if len(self.categories or ()) != 1 or not np.isnan(self.values).any():
            return self
        return Column(self.name, np.nan_to_num(self.values + 1), ("", *(self.categories or ())))


def read_column(
    name: str,
    column: pa.ChunkedArray,
    places: Places,
    missing: Sequence[str] = MISSING,
    decimal: str | None = None,
    is_label: bool = False,
) -> Column:
    """Interpret a column. Raises InputError, with the row, for a stray word or an infinity."""
    if column.type == NESTED:
        raise InputError(
            f"{places.origins[0]}: column {quoted(name)} holds records, or lists that are not "
            f"numbers of one length, such as {quoted(column[0].as_py().decode())}. Save each of "
            "their values as a column, or --drop it."
        )
    if pa.types.is_dictionary(column.type):
        return read_categories(name, column, missing=())
    if pa.types.is_primitive(column.type):
        chunks = [chunk.to_numpy(zero_copy_only=False) for chunk in column.chunks]
        found = Column(name, np.concatenate([[], *chunks], dtype=float, casting="unsafe"))
    elif numbers := _from_digits(name, column.cast(pa.string()), decimal):
        found = numbers
    else:
        return _from_words(read_categories(name, column, missing), places, missing, is_label)
    infinite = np.flatnonzero(np.isinf(found.values))
    if len(infinite):
        raise InputError(
            f"{places[infinite[0]]}: column {quoted(name)} is infinite. Correct the value, or "
            "leave it empty."
        )
    return found


def _from_digits(name: str, text: pa.ChunkedArray, decimal: str | None) -> Column | None:
    """The numbers that the text holds, unless it holds anything else."""
    if decimal != "," and (numbers := _floats(text)) is not None:
        return Column(name, numbers, text=text)
    first = {*pc.utf8_trim_whitespace(text[:FIRST_ROWS]).to_pylist()} - {None, *NUMBER_GAPS}
    if not all(re.search(r"(?i)\d|inf|nan", value) for value in first):
        return None
    text = pc.replace_substring(pc.utf8_trim_whitespace(text), "\N{MINUS SIGN}", "-")
    text = pc.if_else(pc.is_in(text, pa.array(NUMBER_GAPS)), None, text)
    if decimal:
        thousands = "[.' \u00a0\u202f]" if decimal == "," else "[,' \u00a0\u202f]"
        grouped = matches(text, rf"^[-+]?[1-9]\d{{0,2}}({thousands}\d{{3}})+([{decimal}]\d*)?$")
        text = pc.if_else(grouped, pc.replace_substring_regex(text, thousands, ""), text)
    for mark in decimal or ".,":
        numbers = _floats(pc.replace_substring(text, mark, ".") if mark == "," else text)
        if numbers is not None and text.null_count < len(text):
            return Column(name, numbers, text=text, mark=mark)
    return None


def _from_words(found: Column, places: Places, missing: Sequence[str], is_label: bool) -> Column:
    """Categories, unless they are True and False, or digits in another typeface."""
    words = pa.chunked_array([found.categories], pa.string())
    if matches(words, NUMBER).all() and (numbers := _floats(words)) is not None:
        return Column(found.name, found.looked_up(numbers))
    if matches(words, "(?i)^(true|false)$").all() and not is_label:
        return Column(found.name, found.looked_up(matches(words, "(?i)true")))
    if missing != TYPED_MISSING:
        _refuse_spoilt_numbers(found, places, is_label)
    return found


def _floats(text: pa.ChunkedArray) -> np.ndarray | None:
    try:
        text[:FIRST_ROWS].cast(pa.float64())  # Arrow is slow to give up on a whole column.
        return text.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None


def read_categories(name: str, column: pa.ChunkedArray, missing: Sequence[str]) -> Column:
    """The column as categories, whatever it holds."""
    encoded = column.cast(pa.string()).dictionary_encode()
    distinct = encoded.chunks[-1].dictionary.to_pylist() if encoded.num_chunks else []
    spelt = list(map(_plainly_spelt, distinct))
    code = {category: i for i, category in enumerate(sorted({*spelt} - {*missing}))}
    indexes = pa.chunked_array([chunk.indices for chunk in encoded.chunks], pa.int32())
    codes = pa.array(map(code.get, spelt), pa.float64()).take(indexes)
    return Column(name, codes.to_numpy(), tuple(code))


def _plainly_spelt(value: str) -> str:
    """Undo what word processors and operating systems change in text without being asked."""
    return " ".join(unicodedata.normalize("NFKC", value).translate(TYPOGRAPHY).split())


def lookalikes(values: Sequence[str]) -> list[list[int]]:
    """Groups of values, as indexes, that differ only in letter case or a final full stop."""
    groups = defaultdict(list)
    for index, value in enumerate(values):
        groups[value.casefold().rstrip(".")].append(index)
    return [group for group in groups.values() if len(group) > 1]


def matches(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy()


def _refuse_spoilt_numbers(column: Column, places: Places, is_label: bool) -> None:
    """Refuse categories that are really dates, or numbers with a unit or a mistake among them."""
    values = pa.chunked_array([column.categories], pa.string())
    counts = np.bincount(column.values[~np.isnan(column.values)].astype(np.intp))
    counts[np.isin(values.to_numpy(), NUMBER_GAPS)] = 0

    def is_measurement(pattern: str) -> bool:
        """Whether most rows match, and those differ too much from each other to be levels."""
        matching, total = counts[matches(values, pattern)], counts.sum()
        many = len(matching) > min(MOST_LEVELS, total / 2)
        return many and 2 * matching.sum() > total and not is_label

    if is_measurement(DATE):
        raise InputError(
            f"{places.origins[0]}: column {quoted(column.name)} holds dates. Replace them by "
            "numbers, such as days since the first, or --drop the column."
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
        row = int(np.nanargmax(column.looked_up(is_word)))
        raise InputError(
            f"{places[row]}: column {quoted(column.name)} holds numbers, but "
            f"{quoted(values[int(column.values[row])])} is not one ({words:,} such in all). Write "
            "a plain number with no unit, leave the value empty to have it imputed, or --drop the "
            "column. For a thousands separator, name the decimal mark with --decimal."
        )
