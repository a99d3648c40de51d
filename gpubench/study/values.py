"""Parsers for one value of an axis, as typed on the command line or given in TOML or Python.

The command line loads this module whenever it starts, so whatever needs NumPy is imported late.
"""

import math
import os
import re
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Any, Union

from gpubench.errors import InputError
from gpubench.study import choices

if TYPE_CHECKING:
    import pandas

# A name, a path, a pair (X, y) or a table.
Data = Union[str, os.PathLike[str], tuple[Any, Any], "pandas.DataFrame"]

PER_SQUARED_SCALE = "/scale^2"

_MULTIPLES = {"": 1, "k": 1_000, "m": 1_000_000}
_LARGEST_SEED = 2**32 - 1  # scikit-learn's limit


def unknown(what: str, value: object, known: Collection[str]) -> str:
    """Word the refusal of a name, with the nearest known one."""
    from difflib import get_close_matches

    nearest = get_close_matches(str(value), known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"unknown {what} {value!r}.{hint} Choose from: {', '.join(known)}."


def as_list(given: Any) -> list[Any]:
    """One value, several, or text with commas."""
    if isinstance(given, str):
        return [part.strip() for part in given.split(",") if part.strip()]
    return list(given) if isinstance(given, Iterable) else [given]


def as_datasets(given: Any) -> list[Any]:
    """As `as_list`, but a table, a pair (X, y) and a file with a comma in its name stay whole."""
    is_file = isinstance(given, str) and os.path.isfile(given)  # noqa: PTH113 (never raises)
    single = is_file or is_pair(given) or not isinstance(given, str | list | tuple)
    return [given] if single else as_list(given)


def without_repeats(parsed: list[Any]) -> tuple[Any, ...]:
    """Arrays cannot be hashed, so they go by their identity."""
    by_key = {
        value if isinstance(value, str | float | int) else id(value): value for value in parsed
    }
    return tuple(by_key.values())


def one_of(axis: str, choices: Callable[[], Collection[str]]) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if str(value).lower() not in choices():
            raise InputError(unknown(axis, value, choices()))
        return str(value).lower()

    return parse


def metric(value: Any) -> str:
    """The metric's column, from that or from its name on the command line."""
    return one_of("metric", choices.metrics)(str(value).replace("_", "-")).replace("-", "_")


def text(option: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if isinstance(value, Iterable) and not isinstance(value, str):
            raise InputError(f"{option} cannot be {value}. Give one name or number.")
        return str(value)

    return parse


def truth(option: str) -> Callable[[Any], bool]:
    def parse(value: Any) -> bool:
        word = str(value).lower()
        if word not in ("true", "yes", "1", "false", "no", "0"):
            raise InputError(f"{option} cannot be {value}. Give true or false.")
        return word in ("true", "yes", "1")

    return parse


def number(axis: str, wanted: str, accept: Callable[[float], bool]) -> Callable[[Any], float]:
    def parse(value: Any) -> float:
        try:
            parsed = float(str(value))
        except ValueError:
            parsed = math.nan
        if math.isnan(parsed) or not accept(parsed):
            raise InputError(f"{axis} cannot be {value}. Give {wanted}.")
        return parsed

    return parse


def positive(axis: str, wanted: str = "a number above 0") -> Callable[[Any], float]:
    return number(axis, wanted, lambda x: 0 < x < math.inf)


def whole(axis: str, least: int, most: int = _LARGEST_SEED) -> Callable[[Any], int]:
    wanted = f"a whole number from {least} to {most:,}"
    parse = number(axis, wanted, lambda x: least <= x <= most and x.is_integer())
    return lambda value: int(parse(value))


def size(value: Any) -> int | str:
    from decimal import Decimal

    text = str(value).lower().replace("_", "")
    if text == "all":
        return text
    match = re.fullmatch(r"(\d+(?:\.\d+)?(?:e\d\d?)?)([km]?)", text)
    rows = Decimal(match[1]) * _MULTIPLES[match[2]] if match else Decimal(0)
    if rows < 2 or rows != int(rows):
        raise InputError(
            f"size cannot be {value}. Give 2 or more rows, such as 500, 20k or 1M, or all."
        )
    return int(rows)


def test_size(value: Any) -> float | int:
    if str(value).lower().endswith(("k", "m")):
        value = size(value)
    wanted = "a fraction between 0 and 1, or a number of rows"
    rows = number("test_size", wanted, lambda x: 0 < x < 1 or (x > 1 and x.is_integer()))(value)
    return int(rows) if rows > 1 else rows


def gamma(value: Any) -> float | str:
    text = str(value).lower().replace(" ", "")
    if text in ("auto", "scale"):
        return text
    parse = positive("gamma", "a number above 0, auto, scale, or one such as 1/scale^2")
    if text.endswith(PER_SQUARED_SCALE):
        return f"{parse(text.removesuffix(PER_SQUARED_SCALE)):.15g}{PER_SQUARED_SCALE}"
    return parse(value)


def normalization(value: Any) -> str:
    from gpubench.data.normalizations import parse_normalization

    parse_normalization(str(value).lower())
    return str(value).lower()


def distortion(value: Any) -> str:
    from gpubench.data.distortions import parse_distortion

    parse_distortion(str(value))
    return str(value)


def backend(value: Any) -> str:
    """A name, FILE.py:NAME or MODULE:NAME. Only a run finds out whether the last two exist."""
    from gpubench.backends.registry import BACKENDS

    text = str(value)
    if text.lower() in ("auto", *BACKENDS):  # with no search for entry points
        return text.lower()
    place, colon, name = text.rpartition(":")
    if not colon and not text.endswith(".py"):
        if text not in (known := choices.backends()):
            raise InputError(f"{unknown('backend', text, known)} Or give FILE.py:NAME.")
        return text
    dotted = name if place.endswith(".py") else f"{place}.{name}"
    if not all(part.isidentifier() for part in dotted.split(".")):
        raise InputError(
            f"backend cannot be {text}. Give FILE.py:NAME or MODULE:NAME, where NAME is a class "
            "or a function that makes an estimator."
        )
    return text


def data(value: Any) -> Data:
    """A name or path as text, or a DataFrame or an (X, y) pair as it is."""
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if hasattr(value, "columns"):
        return value
    if not is_pair(value):
        raise InputError(
            f"data cannot be a {type(value).__name__}. "
            "Give a name, a file, a DataFrame or a pair (X, y)."
        )
    return tuple(value)


def is_pair(value: Any) -> bool:
    """Tell (X, y) from a list of two datasets."""
    return (
        isinstance(value, tuple | list)
        and len(value) == 2
        and not any(isinstance(part, str | os.PathLike) for part in value)
        and not isinstance(value[0], tuple)
    )
