"""Which times differ between two runs by more than noise.

A cell's change is d = log(new time / old time). The samples of one cell lie moments apart and
agree better than two runs do, so the noise in d is taken from the cells themselves: it is the
spread of d among cells of one backend and kernel. A cell is tested alone and in groups, since a
slowdown that is lost in the noise of one cell is plain in twenty. A shift that all cells share
is excused only as far as a busier machine explains it, since a library can slow everything.
"""

import math
from collections.abc import Iterator, Sequence
from statistics import NormalDist, median
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpubench.results.settings import grouped, varying, without
from gpubench.study.axes import AXES

# The chance of any false alarm among the cells, and again among the groups, for each kind of time.
ALARM_RATE = 0.01
# No machine repeats better than the first. More than the second is taken for real, uneven change.
SPREAD_RANGE = (0.03, 0.12)
# What interrupts and cold caches add to any call: to one cell, and at least to a group.
JITTER_S, GROUP_JITTER_S = 3e-4, 8e-5
# The part of the noise that the cells of a group share, and that averaging leaves.
SHARED_NOISE = 0.4
# Now and then a neighbour slows all that is measured for a moment. The more stretches of that
# length a run has, the worse its worst burst: each adds to the rise that is allowed, up to a most.
BURST_PER_STRETCH, WORST_BURST = 0.03, 0.9
# All samples of a short call fit into a moment in which a hypervisor takes the core away.
SHORT_S, WORST_SHORT_BURST = 0.1, 3.0
# A group within this share of the run can fall into one burst, and is allowed at least this rise.
BRIEF_SHARE, GROUP_BURST = 0.4, 0.4
# A busy machine also costs cache and bandwidth: at most this much for a whole share of waiting.
BUSY_COST = 0.25
FEWEST_IN_GROUP = 3
# A median has this many times the variance of a mean.
MEDIAN_VARIANCE = np.pi / 2
# A wait is read just outside the clock, and so can exceed its sample.
LEAST_NET_SHARE = 0.01


class Shift(NamedTuple):
    """Cells that share the values in `where`, and the median of their new time over their old."""

    where: dict[str, Any]
    cells: pd.Index
    ratio: float


def net_samples(samples: list[float], waits: Any) -> list[float]:
    """Each sample less the time that it waited for a core, which other programs decide."""
    if not isinstance(waits, list) or len(waits) != len(samples):
        return samples
    return [max(s - wait, LEAST_NET_SHARE * s) for s, wait in zip(samples, waits, strict=True)]


def net_times(frame: pd.DataFrame, stage: str) -> pd.DataFrame:
    """For "fit" or "predict": median net `seconds`, the `variance` of its log, and `gross` ones."""
    rows = {}
    for cell, samples, waits in frame[[f"{stage}_samples", f"{stage}_waits"]].itertuples():
        if isinstance(samples, list) and samples and min(samples) > 0:
            net = net_samples(samples, waits)
            variance = MEDIAN_VARIANCE * _spread(list(map(math.log, net))) ** 2 / len(net)
            rows[cell] = median(net), variance, median(samples)
    times = pd.DataFrame(rows.values(), list(rows), ["seconds", "variance", "gross"], float)
    return times.reindex(frame.index)


def waiting_share(times: pd.DataFrame) -> float:
    gross = times["gross"].sum()
    return 1 - times["seconds"].sum() / gross if gross else 0.0


def find_slowdowns(
    cells: pd.DataFrame, old: pd.DataFrame, new: pd.DataFrame, threshold: float
) -> tuple[pd.Series, list[Shift]]:
    """Whether each cell is slower, and the groups that are.

    `cells` is in the order of measuring, and `old` and `new` are their `net_times`.
    """
    slower = pd.Series(False, cells.index)
    timed = cells.assign(
        change=np.log(new["seconds"] / old["seconds"]),
        seconds=old["seconds"],
        variance=old["variance"] + new["variance"],
        position=np.arange(len(cells)) / len(cells),
    ).dropna(subset="change")
    if timed.empty:
        return slower, []
    usual = grouped(timed, ["task", "backend", "kernel"])["change"].transform("median")
    residuals = (timed["change"] - usual).groupby([timed["task"], timed["backend"]])
    timed["spread"] = residuals.transform(_spread).clip(*SPREAD_RANGE)
    waiting = waiting_share(new)
    common = grouped(timed, ["task", "backend"])["change"].transform("median")
    busier = max(0, waiting - waiting_share(old))
    timed["least"] = math.log(threshold) + common.clip(0, BUSY_COST * busier)
    beyond = timed.index[timed["change"] > timed["least"]]
    slower[beyond] = _slower_alone(timed, waiting)[beyond]

    shifts: list[Shift] = []
    explained = pd.Series(False, cells.index)
    for shift in _slower_groups(timed, waiting):
        members = shift.cells.intersection(beyond)
        if explained[members].mean() < 0.5:  # else it retells a larger group
            shifts.append(shift)
            explained[members] = True
        slower[members] = True
    return slower, shifts


def _critical(tests: int) -> float:
    """Bonferroni's correction: the standard errors that one of so many tests must exceed."""
    return -NormalDist().inv_cdf(ALARM_RATE / tests)


def _burst(stretches: float, waiting: float, least: float, most: Any) -> Any:
    return np.log1p(np.clip(BURST_PER_STRETCH * stretches, least, most) / (1 - waiting))


def _slower_alone(timed: pd.DataFrame, waiting: float) -> pd.Series:
    jitter = JITTER_S / timed["seconds"]
    error = np.sqrt(timed["spread"] ** 2 + timed["variance"] + jitter**2)
    most = np.where(timed["seconds"] < SHORT_S, WORST_SHORT_BURST, WORST_BURST)
    burst = _burst(len(timed), waiting, 0, most)
    return timed["change"] > np.maximum(_critical(len(timed)) * error, burst)


def _slower_groups(timed: pd.DataFrame, waiting: float) -> list[Shift]:
    """The groups whose change exceeds both the threshold and their noise, largest first."""
    groups = [(where, part) for where, part in _groups(timed) if len(part) >= FEWEST_IN_GROUP]
    shifts = []
    for where, part in groups:
        change, least, spread, seconds = part[["change", "least", "spread", "seconds"]].median()
        jitter = max(GROUP_JITTER_S, JITTER_S / math.sqrt(len(part))) / seconds
        error = math.sqrt((MEDIAN_VARIANCE / len(part) + SHARED_NOISE**2) * spread**2 + jitter**2)
        # Code changes follow the lines between kernels, and a burst hardly ever does.
        brief = np.ptp(part["position"]) < BRIEF_SHARE and "kernel" not in where
        burst = _burst(len(timed) / len(part), waiting, GROUP_BURST, WORST_BURST) if brief else 0
        if change > max(least, burst, _critical(len(groups)) * error):
            shifts.append(Shift(where, part.index, math.exp(change)))
    return sorted(shifts, key=lambda shift: (-len(shift.cells), -shift.ratio))


def _groups(timed: pd.DataFrame) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Each backend's cells of one task: all of them, and those with one value of another axis."""
    whole = [*varying(timed, ["task"]), "backend"]
    for extra in [[], *([axis] for axis in varying(timed, without(AXES, *whole)))]:
        for key, part in timed.groupby([*whole, *extra], sort=False):
            yield dict(zip([*whole, *extra], key, strict=True)), part


def _spread(values: Sequence[float]) -> float:
    """A standard deviation that outliers leave alone."""
    centre = median(values)
    return 1.4826 * median(abs(value - centre) for value in values)
