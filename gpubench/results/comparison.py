"""Compare two runs cell by cell: status, score, time and memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gpubench.errors import InputError
from gpubench.measure.status import Status
from gpubench.results.scores import signs, with_scores
from gpubench.results.settings import complete, grouped, without
from gpubench.results.slowdown import Shift, find_slowdowns, net_times, waiting_share
from gpubench.results.tolerances import Tolerances
from gpubench.study.axes import AXES, SOLVER_AXES
from gpubench.study.metrics import METRICS
from gpubench.study.tasks import TASKS

# How far a status is from a result that can be trusted. Each step doubles, for asv's ratios.
SEVERITY = {
    Status.OK: 0,
    **dict.fromkeys([Status.UNCHECKED, Status.INSEPARABLE, Status.APPROXIMATE], 1),
    Status.UNCONVERGED: 2,
    **dict.fromkeys([Status.TIMEOUT, Status.OUT_OF_MEMORY, Status.SKIPPED], 4),
    **dict.fromkeys([Status.UNSUPPORTED, Status.FAILED], 8),
}
MEMORY = {"memory": "peak_memory_bytes", "GPU memory": "peak_device_memory_bytes"}
# From the gravest kind of change to the mildest.
MEASURES = ("status", *METRICS, "fit", "predict", *MEMORY)
VERDICTS = ("worse", "near the limit", "better", "same")
# Allocators take and keep memory in pieces of several MiB.
MEMORY_NOISE_BYTES = 16 * 2**20
# A fit that is stopped gives one sample and no wait, so it is allowed this on top of the threshold.
LIMIT_NOISE = 1.25


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`.

    Attributes
    ----------
    changes : DataFrame
        A row for each measure of each common cell, worst first. Beside the axes it has `cell` (a
        number), `measure`, `old`, `new`, `verdict`, and `change`: a difference for a score and for
        severity, and otherwise a ratio. `approximate` marks a cell with that status in either run.
    shifts : dict
        For "fit" and "predict", the groups of cells that are slower.
    only_old, only_new : DataFrame
        The cells that the other run lacks.
    waiting : (float, float)
        The share of each run's fit time that went to waiting for a core.
    tolerances : Tolerances
        Those by which the cells were judged.
    """

    changes: pd.DataFrame
    shifts: dict[str, list[Shift]]
    only_old: pd.DataFrame
    only_new: pd.DataFrame
    waiting: tuple[float, float]
    tolerances: Tolerances

    def cells(self, *verdicts: str) -> int:
        return self.changes.loc[self.changes["verdict"].isin(verdicts), "cell"].nunique()


def header_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, tuple[str, str]]:
    """The old and new value of each fact about the machine, libraries and data that differs."""

    def facts(header: Mapping[str, Any]) -> dict[str, str]:
        data = {f"data {name}": digest[:8] for name, digest in header["data"].items()}
        solver = {
            axis: ",".join(map("{:g}".format, np.ravel(header[axis])))
            for axis in SOLVER_AXES
            if axis in header
        }
        return {**header["machine"], **header.get("backends", {}), **solver, **data}

    before, after = facts(old), facts(new)
    pairs = {name: (before.get(name, "-"), after.get(name, "-")) for name in before | after}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def changed_data(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """The names that stand for different rows in the two headers."""
    return [name for name, digest in old["data"].items() if new["data"].get(name, digest) != digest]


def compare(
    old: pd.DataFrame,
    new: pd.DataFrame,
    tolerances: Tolerances | None = None,
    other_data: Sequence[str] = (),
) -> Comparison:
    """Judge each cell that two runs have in common.

    Parameters
    ----------
    old, new : DataFrame
        Results, as from `gpubench.load`.
    tolerances : Tolerances, optional
        How much worse a cell may be.
    other_data : sequence of str
        Datasets that are not the same in both runs, as `changed_data` names them.

    Returns
    -------
    Comparison
    """
    tolerances = tolerances or Tolerances()
    old, new = _numbered(complete(old), complete(new))
    keys = [TASKS[task].dataset_key(data) for task, data in old[["task", "data"]].to_numpy()]
    common = old.index[old.index.isin(new.index) & ~pd.Index(keys).isin(other_data)]
    if common.empty:
        raise InputError(_nothing_in_common(old, new, other_data))
    only_old, only_new = old.drop(common), new.drop(common)
    old, new = old.loc[common], new.loc[common]

    fits = net_times(old, "fit"), net_times(new, "fit")
    waiting = waiting_share(fits[0]), waiting_share(fits[1])
    parts = {
        "status": _status(old, new, fits, waiting, tolerances.threshold),
        **_scores(old, new, tolerances.accuracy_points),
    }
    shifts = {}
    predictions = net_times(old, "predict"), net_times(new, "predict")
    for stage, times in {"fit": fits, "predict": predictions}.items():
        parts[stage], shifts[stage] = _time(old[list(AXES)], *times, tolerances.threshold)
    for measure, column in MEMORY.items():
        parts[measure] = _memory(old[column], new[column], tolerances.threshold)
    changes = pd.concat(parts, names=["measure", "cell"]).dropna(subset="change").reset_index()
    approximate = (old["status"] == Status.APPROXIMATE) | (new["status"] == Status.APPROXIMATE)
    changes = _worst_first(changes.join(old[list(AXES)].assign(approximate=approximate), on="cell"))
    return Comparison(changes, shifts, only_old, only_new, waiting, tolerances)


def _numbered(*runs: pd.DataFrame) -> list[pd.DataFrame]:
    """Index the runs so that a cell has one number in all, whatever types its columns got.

    Where each run has one tolerance, or one count of threads, that is a fact about the run.
    """
    of_runs = [axis for axis in SOLVER_AXES if all(run[axis].nunique() <= 1 for run in runs)]
    numbers: dict[tuple[Any, ...], int] = {}
    indexed = []
    for run in runs:
        axes = run[without(AXES, *of_runs)].astype(object)
        keys = map(tuple, axes.where(axes.notna(), None).to_numpy())
        indexed.append(run.set_axis([numbers.setdefault(key, len(numbers)) for key in keys]))
    return indexed


def _nothing_in_common(old: pd.DataFrame, new: pd.DataFrame, other_data: Sequence[str]) -> str:
    apart = [axis for axis in AXES if set(old[axis].dropna()).isdisjoint(new[axis].dropna())]
    apart = [axis for axis in apart if old[axis].notna().any()]
    if old.empty or new.empty:
        cause = f": the {'old' if old.empty else 'new'} one has no cells"
    elif other_data:
        cause = f": the content or the test rows of {', '.join(other_data)} differ"
    else:
        cause = f": they differ in {', '.join(apart)}" if apart else ""
    return f"the runs have no cell in common{cause}. Run the same study on the same data for both."


def _judged(old: Any, new: Any, change: Any, worse: Any, better: Any) -> pd.DataFrame:
    verdict = np.select([worse, better], ["worse", "better"], "same")
    return pd.DataFrame({"old": old, "new": new, "change": change, "verdict": verdict})


def _status(
    old: pd.DataFrame,
    new: pd.DataFrame,
    fits: tuple[pd.DataFrame, pd.DataFrame],
    waiting: tuple[float, float],
    threshold: float,
) -> pd.DataFrame:
    rise = new["status"].map(SEVERITY) - old["status"].map(SEVERITY)
    slack = [threshold * LIMIT_NOISE / (1 - share) for share in waiting]
    near = _near_limit(old, new, fits[0]["seconds"] * slack[1])
    near |= _near_limit(new, old, fits[1]["seconds"] * slack[0])
    judged = _judged(old["status"], new["status"], rise, rise > 0, rise < 0)
    return judged.assign(verdict=judged["verdict"].mask(near, "near the limit"))


def _near_limit(ended: pd.DataFrame, stopped: pd.DataFrame, slowest_s: pd.Series) -> pd.Series:
    """Cells that noise alone can have pushed over the limit, and those skipped after them."""
    limit = stopped["time_limit_s"]
    near = (
        (stopped["status"] == Status.TIMEOUT)
        & (ended["time_limit_s"] <= limit)
        & (slowest_s > limit)
    )
    series = grouped(stopped.assign(near=near), without(AXES, "size"))["near"].transform("any")
    return near | (
        series & (stopped["status"] == Status.SKIPPED) & (ended["status"] != Status.SKIPPED)
    )


def _scores(old: pd.DataFrame, new: pd.DataFrame, points: float) -> dict[str, pd.DataFrame]:
    """Each cell's score, under its metric's name.

    A seed fixes the data and the split, so there is no noise to allow for. An R² far below 0 may
    move in proportion to its size.
    """
    old = with_scores(old)
    before, after = old["score"], with_scores(new.assign(metric=old["metric"]))["score"]
    change = (after - before).round(12)
    gain, allowed = signs(old) * change, points / 100 * before.abs().clip(lower=1)
    judged = _judged(before, after, change, gain < -allowed, gain > allowed)
    return dict(iter(judged.groupby(old["metric"])))


def _time(
    cells: pd.DataFrame, old: pd.DataFrame, new: pd.DataFrame, threshold: float
) -> tuple[pd.DataFrame, list[Shift]]:
    slower, shifts = find_slowdowns(cells, old, new, threshold)
    faster, _ = find_slowdowns(cells, new, old, threshold)
    before, after = old["seconds"], new["seconds"]
    return _judged(before, after, after / before, slower, faster), shifts


def _memory(old: pd.Series, new: pd.Series, threshold: float) -> pd.DataFrame:
    old, new = old.astype(float), new.astype(float)

    def rose(before: pd.Series, after: pd.Series) -> pd.Series:
        return (after > threshold * before) & (after - before > MEMORY_NOISE_BYTES)

    return _judged(old, new, new.clip(lower=1) / old.clip(lower=1), rose(old, new), rose(new, old))


def _worst_first(changes: pd.DataFrame) -> pd.DataFrame:
    is_gain = changes["measure"].isin([name for name in METRICS if METRICS[name].higher_is_better])
    harm = changes["change"].mask(is_gain, -changes["change"])
    keys = [
        harm.where(changes["verdict"] == "better", -harm),  # the largest gain first, too
        changes["measure"].map(MEASURES.index),
        changes["verdict"].map(VERDICTS.index),
    ]
    return changes.iloc[np.lexsort(keys)].reset_index(drop=True)
