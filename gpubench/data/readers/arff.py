"""Weka's ARFF, and KEEL's variant of it.

No maintained library reads all that Weka does: comments after values, weights, dates, text and
sparse rows. But the format is only lines of tokens, which one regular expression finds.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from gpubench.data.columns import listed, quoted
from gpubench.data.limits import require_cells
from gpubench.data.readers.frames import read_frame
from gpubench.data.readers.spelling import TYPED_MISSING
from gpubench.data.readers.table import Table
from gpubench.errors import InputError

# A quoted value, a comment, a brace, or a bare value. Commas and spaces only separate them.
TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}]|[^\s,{}%]+""")
OPENING = re.compile(rb"(\s*%[^\r\n]*[\r\n])*\s*@relation", re.IGNORECASE)
NUMERIC = ("numeric", "real", "integer")  # A range may follow.
MISSING = ("?", "<null>")
# Java's names for the parts of a date, and Python's. The longer of two alike comes first.
DATE_PARTS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "dd": "%d"}
DATE_PARTS |= {"HH": "%H", "mm": "%M", "ss": "%S", "SSS": "%f", "Z": "%z", "'": ""}


def read_arff(text: str, origin: str) -> Table:
    """Attributes with a list of values are categories, even where those values are numbers."""
    lines = (
        (number, tokens[:-1] if tokens[-1][0] == "%" else tokens)
        for number, tokens in enumerate(map(TOKEN.findall, text.split("\n")), 1)
        if tokens and tokens[0][0] != "%"
    )
    attributes, outputs = [], []
    for _, (keyword, *rest) in lines:
        if keyword.lower() == "@data":
            break
        if keyword.lower() == "@attribute":
            attributes.append((_unquoted(rest[0]), rest[1:]))
            if not "".join(rest[1:2]).lower().startswith((*NUMERIC, "{", "date", "string")):
                raise InputError(
                    f"{origin}: the attribute {quoted(' '.join(rest))} is not numeric, nominal, "
                    "string or date. Other types are not read."
                )
        outputs += rest if keyword.lower().startswith("@output") else []
    else:
        raise InputError(f"Cannot read {origin} as ARFF: it has no @data line.")
    require_cells((text.count("\n"), len(attributes)), origin)
    # What a sparse row leaves out is zero, or the first of the listed values.
    zeros = [kind[1] if kind[0] == "{" else "0" for _, kind in attributes]
    rows, weights = {}, set()
    for number, tokens in lines:
        try:
            rows[number], weight = _row(tokens, zeros)
        except (ValueError, IndexError):
            raise InputError(
                f"{origin}, row {number} is not values or {{INDEX VALUE, ...}}, with at most a "
                "{WEIGHT} after them. Correct it."
            ) from None
        weights.add(weight)
        if len(rows[number]) != len(attributes):
            raise InputError(
                f"{origin}, row {number} has {len(rows[number])} values for {len(attributes)} "
                "attributes. Complete it, and put quotes around any value with a space or comma."
            )
    cells = pd.DataFrame(rows.values(), list(rows), range(len(attributes)), dtype=object)
    columns = [_column(cells[i], *attribute, origin) for i, attribute in enumerate(attributes)]
    names = [name for name, _ in attributes]
    table = read_frame(pd.concat(columns, axis=1, keys=names), origin, TYPED_MISSING)
    notes = (f"The row weights of {origin} are not used.",) if len(weights) > 1 else ()
    label = names.index(outputs[0]) if len(outputs) == 1 else None
    return replace(table, rows=np.array(list(rows)), notes=notes, label=label)


def _row(tokens: list[str], zeros: list[str]) -> tuple[list[str], float]:
    """The values of a dense or sparse row, and its weight."""
    weight = 1.0
    if len(tokens) > 3 and tokens[-3] == "{":
        tokens, weight = tokens[:-3], float(tokens[-2])
    if tokens[0] != "{":
        return tokens, weight
    values = zeros.copy()
    for index, value in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
        values[int(index)] = value
    return values, weight


def _unquoted(token: str) -> str:
    return re.sub(r"\\(['\"\\%])", r"\1", token[1:-1]) if token[0] in "'\"" else token


def _number(token: str | None) -> float:
    try:
        return np.nan if token is None else float(token.strip("'\""))
    except ValueError:
        return np.nan


def _column(tokens: pd.Series, name: str, kind: list[str], origin: str) -> pd.Series:
    tokens, word = tokens.where(~tokens.isin(MISSING), None), kind[0].lower()
    if word.startswith(NUMERIC):
        values, wanted = pd.Series(map(_number, tokens), tokens.index, float), "a number"
    elif word == "{":
        levels = dict.fromkeys(_unquoted(token) for token in kind[1:-1])
        values = tokens.map(_unquoted, na_action="ignore")
        values = values.where(values.isin(levels)).astype(pd.CategoricalDtype(list(levels)))
        wanted = f"one of {listed(map(quoted, levels))}"
    elif word == "date":
        wanted = _unquoted(kind[1]) if kind[1:] else "yyyy-MM-dd'T'HH:mm:ss"
        form = re.sub("|".join(DATE_PARTS), lambda part: DATE_PARTS[part[0]], wanted)
        values = pd.to_datetime(
            tokens.map(_unquoted, na_action="ignore"), format=form, errors="coerce", utc=True
        )
    else:
        return tokens.map(_unquoted, na_action="ignore")
    for number in tokens.index[values.isna() & tokens.notna() & (tokens != "NaN")]:
        raise InputError(
            f"{origin}, row {number}: {quoted(tokens[number])} in {quoted(name)} is not {wanted}. "
            "Correct it, or write ? for a missing value."
        )
    return values
