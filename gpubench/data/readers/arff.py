"""Weka's ARFF, and KEEL's variant of it.

SciPy and liac-arff each fail on some of Weka's own examples, and on comments after a row. But the
format is only lines of tokens, which one regular expression finds.
"""

import re
from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from gpubench.data.columns import listed, quoted
from gpubench.data.limits import require_cells
from gpubench.data.readers.spelling import TYPED_MISSING
from gpubench.data.readers.table import CATEGORIES, Table
from gpubench.errors import InputError

# A quoted value, a brace or a bare value, between commas or spaces. A comment matches as "".
TOKEN = re.compile(r"""%.*|('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[{}]|[^\s,{}%]+)""")
OPENING = re.compile(rb"(\s*%[^\r\n]*[\r\n])*\s*@relation", re.IGNORECASE)
MISSING = ("?", "<null>")
# Java's names for the parts of a date, and Python's. The longer of two alike comes first.
DATE_PARTS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "dd": "%d"}
DATE_PARTS |= {"HH": "%H", "mm": "%M", "ss": "%S", "SSS": "%f", "Z": "%z", "'": ""}


def read_arff(text: str, origin: str) -> Table:
    """Attributes with a list of values are categories, even where those values are numbers."""
    split = (list(filter(None, TOKEN.findall(line))) for line in text.split("\n"))
    lines = ((number, tokens) for number, tokens in enumerate(split, 1) if tokens)
    names, kinds, label = [], [], None
    for _, (keyword, *rest) in lines:
        if keyword.lower() == "@attribute":
            names.append(_unquoted(rest[0]))
            kinds.append(rest[1:])
        elif keyword.lower().startswith("@output") and len(rest) == 1:
            label = names.index(_unquoted(rest[0]))
        elif keyword.lower() == "@data":
            break
    readers = [_reader(name, kind, origin) for name, kind in zip(names, kinds, strict=True)]
    require_cells((text.count("\n"), len(names)), origin)
    # What a sparse row leaves out is zero, or the first of the listed values.
    zeros = {str(i): kind[1] if kind[0] == "{" else "0" for i, kind in enumerate(kinds)}
    rows, notes = {}, set()
    for number, tokens in lines:
        if len(tokens) > 3 and tokens[-3] == "{":
            del tokens[-3:]
            notes.add(f"The row weights of {origin} are not used.")
        if tokens[0] == "{" and len(tokens) % 2 == 0:
            tokens = [*(zeros | dict(zip(tokens[1:-1:2], tokens[2::2], strict=True))).values()]
        if len(tokens) != len(names):
            raise InputError(
                f"{origin}, row {number} has {len(tokens)} values for {len(names)} attributes. "
                "Correct it, and put quotes around any value with a space or comma."
            )
        rows[number] = tokens
    if not rows:
        raise InputError(f"Cannot read {origin} as ARFF: it has no rows below a @data line.")
    table = Table(origin, names, [], np.array([*rows]), (*notes,), label, TYPED_MISSING)
    for i, cells in enumerate(zip(*rows.values(), strict=True)):
        (read, stored, wanted), values = readers[i], []
        try:
            for cell in cells:
                values.append(None if cell in MISSING else read(_unquoted(cell)))
        except (ValueError, KeyError):
            raise InputError(
                f"{table.place(len(values))}: {quoted(cell)} in {quoted(names[i])} is not "
                f"{wanted}. Correct it, or write ? for a missing value."
            ) from None
        table.columns.append(pa.chunked_array([values], stored))
    return table


def _reader(name: str, kind: list[str], origin: str) -> tuple[Callable, pa.DataType, str]:
    """What converts an attribute's values, their type, and in words what they have to be."""
    word = "".join(kind[:1]).lower()
    if word.startswith(("numeric", "real", "integer")):  # A range may follow.
        return float, pa.float64(), "a number"
    if word == "{":
        levels = {level: level for level in map(_unquoted, kind[1:-1])}
        return levels.__getitem__, CATEGORIES, f"one of {listed(map(quoted, levels))}"
    if word == "date":
        given = _unquoted(kind[1]) if kind[1:] else "yyyy-MM-dd'T'HH:mm:ss"
        form = re.sub("|".join(DATE_PARTS), lambda part: DATE_PARTS[part[0]], given)
        return lambda text: _milliseconds(datetime.strptime(text, form)), pa.float64(), given
    if word == "string":
        return str, pa.string(), "text"
    raise InputError(f"{origin}: {quoted(name)} is {quoted(word)}, a type that is not read.")


def _milliseconds(time: datetime) -> float:
    return 1000 * time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def _unquoted(token: str) -> str:
    return re.sub(r"\\(['\"\\%])", r"\1", token[1:-1]) if token[0] in "'\"" else token
