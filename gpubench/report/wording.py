"""Numbers and settings as people read them."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pandas as pd

from gpubench.measure.status import Status
from gpubench.study.axes import AXES, axes_of
from gpubench.study.metrics import METRICS, Metric
from gpubench.study.options import Role
from gpubench.study.tasks import TASKS
from gpubench.terminal import printable

TIMES = "\N{MULTIPLICATION SIGN}"
DASH = "\N{EN DASH}"
# A setting is read out in the order in which it acts, from the data to the solver. Rows stand for
# the size, since "all" names no number.
_FIRST = ["data", "distortion", "normalization", "scale", "kernel", *axes_of(Role.KERNEL)]
_LAST = ["n_train", "seed", "task", "run"]
_BETWEEN = [axis for axis in AXES if axis not in (*_FIRST, *_LAST, "size", "backend")]
NAMED = [*_FIRST, *_BETWEEN, *_LAST]
_IN_ORDER = [*NAMED[:-1], "backend", "run"]
# From this size on, the decimals of a score such as R² are noise, and its digits would not fit.
LARGE_SCORE = 100
UNNORMALIZED = "no normalization"


@dataclass(frozen=True)
class Finding:
    """A verdict on a subject, such as a kernel or a backend, and the evidence for it.

    `cells` are the positions of the rows that it counts or rests on. A `mark`, such as "learnt
    nothing", flags those rows in the page's table, with the verdict as the reason.
    """

    subject: str
    verdict: str
    evidence: str = ""
    cells: tuple[int, ...] = ()
    mark: str = ""


def positions(*cells: Iterable[Any]) -> tuple[int, ...]:
    """For `Finding.cells`: each once, in order."""
    return tuple(sorted({int(cell) for some in cells for cell in some}))


def spelt_out(frame: pd.DataFrame) -> pd.DataFrame:
    """For sentences, in which the normalization "none" would read as "not any"."""
    return frame.assign(normalization=frame["normalization"].replace("none", UNNORMALIZED))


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
    phrase = "run {}" if axis == "run" else AXES["size" if axis == "n_train" else axis].phrase
    return "" if pd.isna(value) else phrase.format(value_text(value))


def shared(part: pd.DataFrame, axes: Iterable[str]) -> str:
    """Describe those of the axes that have one value throughout a part of the results."""
    values = {axis: part[axis].dropna().unique() for axis in axes}
    row = {axis: found[0] for axis, found in values.items() if len(found) == 1}
    return describe(row, row)


def marked_backends(fits: pd.DataFrame) -> pd.Series:
    """The backends' names, marked where a fit is approximate, for a figure that has no status."""
    is_approximate = fits["status"] == Status.APPROXIMATE
    return fits["backend"].mask(is_approximate, fits["backend"] + " (approximate)")


def score_text(value: float, metric: Metric) -> str:
    if metric.format.endswith("f") and abs(value) >= LARGE_SCORE:
        return rounded(value, 3) if abs(value) < LARGE_SCORE**3 else f"{value:.1e}"
    return format(value, "z" + metric.format)


def titled_score(value: float, metric: Metric) -> str:
    """Such as "R² 0.712". A percentage is taken to need no name."""
    return ("" if metric.in_percent else f"{metric.title} ") + score_text(value, metric)


def against_baseline(fit: Mapping[Any, Any]) -> str:
    """Such as "accuracy 91.2%, against a baseline of 50.0% for guessing the most common class"."""
    metric = METRICS[fit["metric"]]
    score, baseline = (score_text(fit[name], metric) for name in ("score", "baseline"))
    return f"{metric.title} {score}, against a baseline of {baseline} for {guessing(fit)}"


def guessing(fit: Mapping[Any, Any]) -> str:
    """What the baseline of a fit's task and metric does."""
    return "always guessing one class" if fit["metric"] == "f1" else TASKS[fit["task"]].guessing


def score_gap(value: float, metric: Metric) -> str:
    """A difference between scores. Of percentages it is in points."""
    return f"{100 * value:z.1f}" if metric.in_percent else score_text(value, metric)


def precise_score(value: float, metric: Metric) -> str:
    """With enough digits to tell one test row's worth."""
    if pd.isna(value):
        return ""
    return f"{100 * value:.6g}%" if metric.in_percent else f"{value:z,.6g}"


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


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
    unit = _unit(high)
    return (low.removesuffix(unit) if _unit(low) == unit else low) + to + high


def _unit(text: str) -> str:
    """What follows the number. An exponent is part of the number."""
    return re.sub(r"^[-\d,.]*(e[-+]\d+)?", "", text)


def typical(values: pd.Series, text: Callable[[float], str], to: str = " to ") -> str:
    """The median, never without the range that it stands for."""
    median, extent = text(values.median()), span(values, text, to)
    return median if median == extent else f"{median} ({extent.removesuffix(TIMES)})"


def at_least(factor: float) -> str:
    """A lower bound, rounded down so that it stays one."""
    mantissa, exponent = f"{factor:.8e}".split("e")
    return "≥ " + ratio(float(f"{mantissa[:3]}e{exponent}"))
