"""Which times of two stored runs differ by more than noise.

A cell's change is d = log(new time / old time). The samples of one cell lie moments apart and
agree better than two runs do, so the noise in d is taken from the cells themselves: it is the
spread of d among cells of one backend and kernel. A cell is tested alone and in groups, since a
slowdown that is lost in the noise of one cell is plain in twenty.
"""

import math
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from gpubench.results.changes import LEAST_RISE_S
from gpubench.results.settings import grouped, varying

# The chance of any false alarm in one kind of time, if noise follows Student's t.
ALARM_RATE = 0.01
# Few, for heavy tails: now and then a neighbour slows all that is measured for a moment.
DEGREES_OF_FREEDOM = 4
# No machine repeats better than the first. More than the second is taken for real, uneven change.
SPREAD_RANGE = (0.03, 0.12)
FEWEST_IN_GROUP = 3
# A median has this many times the variance of a mean.
MEDIAN_VARIANCE = math.pi / 2


class Shift(NamedTuple):
    """Cells that share the values in `where`, and the median of their new time over their old.

    `rows` are their labels in the table of changes. Noise explains a ratio up to `unseen`.
    """

    where: dict[str, Any]
    rows: pd.Index
    ratio: float
    unseen: float


def variance_of_median(samples: Sequence[float]) -> float:
    """Of the logarithm of a time."""
    if not samples:
        return 0
    return MEDIAN_VARIANCE * _spread(list(map(math.log, samples))) ** 2 / len(samples)


def noise_limits(times: pd.DataFrame) -> tuple[pd.Series, list[Shift]]:
    """The largest harm that passes in each cell alone, and each group, the largest first.

    `times` has the changes of "fit" or "predict", with the axes and the `variance` of the samples.
    """
    usual = grouped(times, ["task", "backend", "kernel"])["harm"].transform("median")
    residuals = (times["harm"] - usual).groupby([times["task"], times["backend"]])
    spread = residuals.transform(lambda values: _spread(list(values))).clip(*SPREAD_RANGE)
    jitter = LEAST_RISE_S / 2 / times["old"].astype(float)
    error = np.sqrt(spread**2 + times["variance"] + jitter**2)
    groups = [(where, part) for where, part in _groups(times) if len(part) >= FEWEST_IN_GROUP]
    # Bonferroni's correction: the standard errors that one of so many tests must exceed.
    critical = stdtrit(DEGREES_OF_FREEDOM, 1 - ALARM_RATE / (len(times) + len(groups)))
    shifts = []
    for where, part in groups:
        noise = critical * error[part.index].median() * math.sqrt(MEDIAN_VARIANCE / len(part))
        unseen = math.exp(max(noise, part["allowed"].median()))
        shifts.append(Shift(where, part.index, math.exp(part["harm"].median()), unseen))
    limits = times["allowed"].clip(lower=critical * error)
    return limits, sorted(shifts, key=lambda shift: -len(shift.rows))


def _groups(times: pd.DataFrame) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Each backend's cells of one task, and those of each kernel: the lines that code follows."""
    whole = [*varying(times, ["task"]), "backend"]
    for axes in [whole, [*whole, "kernel"]] if varying(times, ["kernel"]) else [whole]:
        for key, part in times.groupby(axes, sort=False):
            yield dict(zip(axes, key, strict=True)), part


def _spread(values: Sequence[float]) -> float:
    """A standard deviation that outliers leave alone."""
    centre = median(values)
    return 1.4826 * median(abs(value - centre) for value in values)
