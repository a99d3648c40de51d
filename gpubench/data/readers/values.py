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
from gpubench.data.readers.table import MISSING, Places
from gpubench.errors import InputError

# Among numbers, these are gaps too. SAS and Stata write the first.
NUMBER_GAPS = (*MISSING, ".", "-", "--")
NUMBER = r"^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$"
# A number with digit groups, a currency or a unit: 1,234.5, $5, 12 kg, 40%.
DRESSED_NUMBER = r"^[-+(]?\p{Sc}? ?-?\d[\d.,;'\p{Zs}-]*\d?(%|\p{Sc}|\)|[\pL°/]{1,4})?$"
# Capitals before a whole number make a code, such as a ticket's, unless they are a currency.
CODE = r"^\p{Lu}[\pL\d./ -]*\d{3}$"
CURRENCY = r"^(USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|Rs)"
DATE = r"^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T]|$)"
# How accountants write a negative number: (3) or 3-.
LEDGER_NEGATIVE = r"^(\([\d.,]+\)|[\d.,]+-)$"
TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013", "''\"\"-")
# 1,234 and 1.234 may each be a fraction or a thousand.
MAYBE_THOUSANDS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
# Words that are rarer than this among numbers are mistakes. Commoner, they are levels, as in
# 1, 2, 3, "more". A label has more rare levels than a feature does.
STRAY_SHARE = 0.1
STRAY_LABEL_SHARE = 0.01
# With more distinct numbers than this a column is a measurement, whatever else it holds.
MOST_LEVELS = 20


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

    def with_absence(self) -> "Column":
        """One category among gaps is a tick. Filling the gaps with it would erase the column."""
        if len(self.categories or ()) != 1 or not np.isnan(self.values).any():
            return self
        return Column(self.name, np.nan_to_num(self.values + 1), ("", *(self.categories or ())))


def is_number(text: str) -> bool:
    return re.match(NUMBER, text) is not None


def cleaned(column: pa.ChunkedArray, missing: Sequence[str]) -> pa.ChunkedArray:
    """The column as text without surrounding spaces, and null where a value is missing."""
    text = pc.utf8_trim_whitespace(column.cast(pa.string()))
    return pc.if_else(pc.is_in(text, pa.array(missing, pa.string())), None, text)


def read_column(
    name: str,
    column: pa.ChunkedArray,
    places: Places,
    missing: Sequence[str] = MISSING,
    decimal: str | None = None,
    is_label: bool = False,
) -> Column:
    """Interpret a column. Raises InputError, with the row, for a stray word or an infinity."""
    if pa.types.is_dictionary(column.type):
        return read_categories(name, column, missing=())
    if pa.types.is_primitive(column.type):
        found = Column(name, column.cast(pa.float64(), safe=False).to_numpy())
    elif numbers := _from_digits(name, column.cast(pa.string()), decimal):
        found = numbers
    else:
        return _from_words(name, cleaned(column, missing), places, is_label)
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
    text = pc.replace_substring(cleaned(text, NUMBER_GAPS), "\N{MINUS SIGN}", "-")
    if decimal:
        thousands = "[.' \u00a0\u202f]" if decimal == "," else "[,' \u00a0\u202f]"
        grouped = _matches(text, rf"^[-+]?[1-9]\d{{0,2}}({thousands}\d{{3}})+([{decimal}]\d*)?$")
        text = pc.if_else(grouped, pc.replace_substring_regex(text, thousands, ""), text)
    for mark in decimal or ".,":
        numbers = _floats(pc.replace_substring(text, mark, ".") if mark == "," else text)
        if numbers is not None and text.null_count < len(text):
            return Column(name, numbers, text=text, mark=mark)
    return None


def _from_words(name: str, text: pa.ChunkedArray, places: Places, is_label: bool) -> Column:
    if not is_label and _is_measurement(text, DATE):
        raise InputError(
            f"{places.origins[0]}: column {quoted(name)} holds dates. Replace them by numbers, "
            "such as days since the first, or --drop the column."
        )
    _refuse_stray_words(name, text, places, is_label)
    found = read_categories(name, text, missing=())
    truths = [category.lower() for category in found.categories or ()]
    if set(truths) <= {"true", "false"} and not is_label:
        return Column(name, pc.equal(pc.utf8_lower(text), "true").cast(pa.float64()).to_numpy())
    return found


def _floats(text: pa.ChunkedArray) -> np.ndarray | None:
    try:
        text[:100].cast(pa.float64())  # Arrow takes long to give up on a whole column of words.
        return text.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None


def read_categories(name: str, column: pa.ChunkedArray, missing: Sequence[str]) -> Column:
    text = cleaned(column, missing)
    distinct = pc.unique(text).drop_null()
    spelt = [_plainly_spelt(value) for value in distinct.to_pylist()]
    categories = sorted(set(spelt))
    code = {category: index for index, category in enumerate(categories)}
    codes = pa.array([code[value] for value in spelt], pa.float64())
    return Column(name, pc.take(codes, pc.index_in(text, distinct)).to_numpy(), tuple(categories))


def _plainly_spelt(value: str) -> str:
    """Undo what word processors and operating systems change in text without being asked."""
    return " ".join(unicodedata.normalize("NFKC", value).translate(TYPOGRAPHY).split())


def lookalikes(values: Sequence[str]) -> list[list[int]]:
    """Groups of values, as indexes, that differ only in letter case or a final full stop."""
    groups = defaultdict(list)
    for index, value in enumerate(values):
        groups[value.casefold().rstrip(".")].append(index)
    return [group for group in groups.values() if len(group) > 1]


def _matches(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy()


def _is_measurement(text: pa.ChunkedArray, pattern: str) -> bool:
    """Whether most values match, and those differ too much from each other to be levels."""
    matching, total = text.filter(_matches(text, pattern)), len(text) - text.null_count
    return 2 * len(matching) > total and len(pc.unique(matching)) > min(MOST_LEVELS, total / 2)


def _refuse_stray_words(name: str, text: pa.ChunkedArray, places: Places, is_label: bool) -> None:
    text = cleaned(text, NUMBER_GAPS)
    is_plain = _matches(text, NUMBER)
    numbers, words = is_plain.sum(), np.flatnonzero(text.is_valid().to_numpy() & ~is_plain)
    codes = np.count_nonzero(_matches(text, CODE) & ~_matches(text, CURRENCY))
    if 2 * codes >= len(words) and not _matches(text.filter(is_plain), "[.,]").any():
        return
    share = STRAY_LABEL_SHARE if is_label else STRAY_SHARE
    rare = len(words) < numbers and len(words) <= max(1, share * (numbers + len(words)))
    negatives = numbers and _matches(text, LEDGER_NEGATIVE)[words].all()
    if rare or negatives or (not is_label and _is_measurement(text, f"{NUMBER}|{DRESSED_NUMBER}")):
        raise InputError(
            f"{places[words[0]]}: column {quoted(name)} holds numbers, but "
            f"{quoted(text[words[0]])} is not one ({len(words):,} such in all). Write a plain "
            "number with no unit, leave the value empty to have it imputed, or --drop the column. "
            "For a thousands separator, name the other mark with --decimal."
        )


def check_decimal_marks(columns: list[Column], places: Places) -> tuple[str, ...]:
    """Refuse fractions that may be thousands. Returns a note if commas are decimal marks."""
    commas = [column for column in columns if column.mark == ","]
    # Commas are decimal marks if one of them cannot be anything else and no point contradicts it.
    proven = not all(_may_be_thousands(column, ",") for column in commas)
    doubts = [(column, ",") for column in commas if not proven or _marked(column, ".").any()]
    points = [c for c in columns if c.text is not None and _may_be_thousands(c, ".")]
    doubts += [(column, ".") for column in points if commas or _has_unmarked_hundreds(column)]
    for column, mark in doubts:
        row = np.flatnonzero(_marked(column, mark))[0]
        raise InputError(
            f"{places[row]}: in column {quoted(column.name)}, the {mark!r} may be a decimal mark "
            "or a thousands separator. Name the decimal mark, with --decimal . or --decimal ,"
        )
    return ("Read commas as decimal marks.",) if commas else ()


def _marked(column: Column, mark: str) -> np.ndarray:
    return pc.match_substring(column.text, mark).fill_null(False).to_numpy()


def _may_be_thousands(column: Column, mark: str) -> bool:
    assert column.text is not None
    for text in column.text[:100], column.text:  # the first rows rule out most columns
        marked = text.filter(pc.match_substring(text, mark))
        if not _matches(marked, MAYBE_THOUSANDS).all():
            return False
    return len(marked) > 0


def _has_unmarked_hundreds(column: Column) -> bool:
    """As 812 beside 1.950. Whoever writes 812 for 812.000 would write 1.95."""
    sizes, marked = np.abs(column.values), _marked(column, ".")
    whole = sizes[~marked & (sizes > 0)]
    if not len(whole) or whole.max() >= 1000:
        return False
    return bool(_matches(column.text, r"\.\d\d0$").any() or np.median(whole) > sizes[marked].max())
