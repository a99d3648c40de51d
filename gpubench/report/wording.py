"""Numbers and settings as people read them."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any

import pandas as pd

from gpubench.terminal import printable

TIMES = "\N{MULTIPLICATION SIGN}"
# The order in which a setting is read out. Rows stand for size, since "all" names no number.
NAMED = [
    "data",
    "distortion",
    "normalization",
    "scale",
    "kernel",
    "gamma",
    "degree",
    "coef0",
    "C",
    "loss",
    "dtype",
    "n_train",
    "seed",
]
_IN_ORDER = [*NAMED, "task", "backend"]
_PHRASES = {
    "scale": TIMES + "{}",
    "n_train": "{} rows",
    **{axis: axis + " {}" for axis in ("gamma", "degree", "coef0", "C", "seed")},
}


def value_text(value: Any) -> str:
    if isinstance(value, str):
        return printable(value)
    if pd.isna(value):
        return ""
    return f"{value:,.0f}" if 1000 <= value < 1e9 and value % 1 == 0 else f"{value:g}"


def describe(row: Mapping[str, Any], axes: Collection[str], separator: str = ", ") -> str:
    """The values of the axes in a row, such as "minmax, rbf, gamma 1", less those it ignores."""
    named = [_phrase(axis, row[axis]) for axis in _IN_ORDER if axis in axes]
    return separator.join(filter(None, named))


@lru_cache(maxsize=4096)
def _phrase(axis: str, value: Any) -> str:
    if (axis, value) == ("distortion", "none"):
        return "undistorted"
    return "" if pd.isna(value) else _PHRASES.get(axis, "{}").format(value_text(value))


def shared(part: pd.DataFrame, axes: Iterable[str]) -> str:
    """Describe those of the axes that have one value throughout a part of the results."""
    values = {axis: part[axis].dropna().unique() for axis in axes}
    row = {axis: found[0] for axis, found in values.items() if len(found) == 1}
    return describe(row, row)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def rounded(number: float, digits: int = 2) -> str:
    """To so many significant digits, with no exponent."""
    return f"{float(f'{number:.{digits}g}'):,.10g}"


def duration(seconds: float, digits: int = 3) -> str:
    if float(f"{seconds:.{digits}g}") < 1:
        return f"{rounded(seconds * 1000, digits)} ms"
    return f"{rounded(seconds, digits)} s"


def ratio(factor: float) -> str:
    return rounded(factor) + TIMES


def span(values: pd.Series, text: Callable[[float], str], to: str = " to ") -> str:
    """From the least to the greatest value, with a unit that both have said once."""
    low, high = text(values.min()), text(values.max())
    if low == high:
        return low
    unit = high.lstrip("-0123456789,.")
    return (low.removesuffix(unit) if low.lstrip("-0123456789,.") == unit else low) + to + high


def typical(values: pd.Series, text: Callable[[float], str], to: str = " to ") -> str:
    """The median, never without the range that it stands for."""
    median, extent = text(values.median()), span(values, text, to)
    return median if median == extent else f"{median} ({extent.removesuffix(TIMES)})"


def at_least(factor: float) -> str:
    """A lower bound, rounded down so that it stays one."""
    mantissa, exponent = f"{factor:.8e}".split("e")
    return "≥ " + ratio(float(f"{mantissa[:3]}e{exponent}"))
