"""Deciding whether a column holds numbers or categories, and refusing one that is in between."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpubench.data.columns import quoted
from gpubench.data.readers.table import Places
from gpubench.errors import InputError

MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")
NUMBER = r"^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$"
# A number with digit groups, a currency or a unit: 1,234.5, $5, 12 kg, 40%.
DRESSED_NUMBER = r"^[-+(]?\p{Sc}? ?-?\d[\d.,;'\p{Zs}-]*\d?(%|\p{Sc}|\)|[\pL°/]{1,4})?$"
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


def is_number(text: str) -> bool:
    return re.match(NUMBER, text) is not None


def is_numeric(column: pa.ChunkedArray) -> bool:
    kind = column.type
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_null(kind)


def cleaned(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column as text without surrounding spaces, and null where a value is missing."""
    text = pc.utf8_trim_whitespace(column.cast(pa.string()))
    return pc.if_else(pc.is_in(text, pa.array(MISSING)), None, text)


def read_column(
    name: str, column: pa.ChunkedArray, places: Places, is_label: bool = False
) -> Column:
    """Interpret a column. Raises InputError, with the row, for a stray word or an infinity."""
    if pa.types.is_dictionary(column.type) and not is_label:
        return _categories(name, cleaned(column))
    if is_numeric(column):
        found = Column(name, column.cast(pa.float64(), safe=False).to_numpy())
    else:
        found = _from_text(name, column.cast(pa.string()), places, is_label)
    infinite = np.flatnonzero(np.isinf(found.values))
    if len(infinite):
        raise InputError(
            f"{places[infinite[0]]}: column {quoted(name)} is infinite. Correct the value, or "
            "leave it empty."
        )
    return found


def _from_text(name: str, text: pa.ChunkedArray, places: Places, is_label: bool) -> Column:
    if (numbers := _floats(text)) is not None:
        return Column(name, numbers, text=text)
    text = cleaned(text)
    if (numbers := _floats(text)) is not None:
        return Column(name, numbers, text=text)
    if (numbers := _floats(pc.replace_substring(text, ",", "."))) is not None:
        return Column(name, numbers, text=text, mark=",")
    _refuse_stray_words(name, text, places, STRAY_LABEL_SHARE if is_label else STRAY_SHARE)
    found = _categories(name, text)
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


def _categories(name: str, text: pa.ChunkedArray) -> Column:
    distinct = pc.unique(text).drop_null()
    spelt = [unicodedata.normalize("NFC", value) for value in distinct.to_pylist()]
    categories = sorted(set(spelt))
    code = {category: index for index, category in enumerate(categories)}
    codes = pa.array([code[value] for value in spelt], pa.float64())
    return Column(name, pc.take(codes, pc.index_in(text, distinct)).to_numpy(), tuple(categories))


def _matches(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy()


def _refuse_stray_words(name: str, text: pa.ChunkedArray, places: Places, share: float) -> None:
    present = text.is_valid().to_numpy()
    numbers = _matches(text, NUMBER)
    words, total = np.flatnonzero(present & ~numbers), present.sum()
    stray = len(words) <= max(1, share * total) and len(words) < numbers.sum()
    numberlike = text.filter(numbers | _matches(text, DRESSED_NUMBER))
    measured = 2 * len(numberlike) > total and len(pc.unique(numberlike)) > min(
        MOST_LEVELS, total / 2
    )
    if stray or measured:
        raise InputError(
            f"{places[words[0]]}: column {quoted(name)} holds numbers, but "
            f"{quoted(text[words[0]])} is not one ({len(words):,} such in all). Write a plain "
            "number with no unit or thousands separator, leave the value empty to have it "
            "imputed, or --drop the column."
        )


def check_decimal_marks(columns: list[Column], places: Places) -> tuple[str, ...]:
    """Refuse fractions that may be thousands. Returns a note if commas are decimal marks."""
    commas = [column for column in columns if column.mark == ","]
    if not commas:
        return ()
    proven = any(
        (_matches(column.text, ",") & ~_matches(column.text, MAYBE_THOUSANDS)).any()
        for column in commas
    )
    # Once some commas are surely decimal marks, it is the points that are in doubt.
    for column in columns if proven else commas:
        if column.text is None:
            continue
        marked = np.flatnonzero(
            pc.match_substring(column.text, "." if proven else ",").fill_null(False)
        )
        if len(marked) and (
            column.mark == "," or _matches(column.text, MAYBE_THOUSANDS)[marked].all()
        ):
            raise InputError(
                f"{places[marked[0]]}: in column {quoted(column.name)}, "
                f"{quoted(column.text[marked[0]])} may have a decimal mark or a thousands "
                "separator. Save the numbers with decimal points and no thousands separators."
            )
    return ("Commas in numbers were read as decimal marks.",)
