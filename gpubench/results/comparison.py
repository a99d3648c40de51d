"""Compare two runs cell by cell: status, scores, time and memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gpubench.errors import InputError
from gpubench.measure.status import Status
from gpubench.results.changes import (
    MEASURES,
    MEMORY,
    SEVERITY,
    Change,
    Verdict,
    changes_of,
    samples,
)
from gpubench.results.settings import complete, disjoint_axes, grouped, without
from gpubench.results.slowdown import Shift, noise_limits, variance_of_median
from gpubench.results.tolerances import Tolerances
from gpubench.results.waiting import TIMES, Row, is_machine_busy, waiting_share, without_waits
from gpubench.study.axes import AXES, SOLVER_AXES
from gpubench.study.metrics import METRICS
from gpubench.study.tasks import TASKS

# Of the many columns of a record, those that a comparison reads.
READ = [
    *("task", "status", "threads", "fit_cores", *MEMORY.values()),
    *(column for metric in METRICS.values() for column in (metric.name, metric.baseline_column)),
    *(f"{stage}_{ending}" for stage in TIMES for ending in ("s", "samples", "waits")),
]


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`.

    Attributes
    ----------
    changes : DataFrame
        A row for each measure of each common cell, worst first. Beside the axes it has `cell` (a
        number), `measure`, `old`, `new`, `verdict`, and `change`: a difference for a score, and
        otherwise a ratio. A time's `unseen` is the largest ratio that would have passed.
        `approximate` marks a cell with that status in either run.
    groups : dict
        For "fit" and "predict", the change of each backend and of each of its kernels.
    common : DataFrame
        The cells of both runs, by number, with `old` and `new` for the status and the new
        `message`. One is `measured` if both runs have a result for it.
    only_old, only_new : DataFrame
        The cells that the other run lacks.
    waiting : (float, float)
        The share of each run's fit time that went to waiting for a core.
    busy : list of str
        The backends whose times leave that out, since it was the machine's doing.
    tolerances : Tolerances
        Those by which the cells were judged.
    """

    changes: pd.DataFrame
    groups: dict[str, list[Shift]]
    common: pd.DataFrame
    only_old: pd.DataFrame
    only_new: pd.DataFrame
    waiting: tuple[float, float]
    busy: list[str]
    tolerances: Tolerances

    def cells(self, *verdicts: str) -> int:
        """How many cells have a figure with one of these verdicts."""
        return self.changes.loc[self.changes["verdict"].isin(verdicts), "cell"].nunique()

    @property
    def shifts(self) -> dict[str, list[Shift]]:
        """The groups that are slower, less those that only retell a larger one."""
        found: dict[str, list[Shift]] = {stage: [] for stage in TIMES}
        for stage, groups in self.groups.items():
            for group in groups:
                told = any(group.rows.isin(shift.rows).all() for shift in found[stage])
                if group.ratio > group.unseen and not told:
                    found[stage].append(group)
        return found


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

    Raises
    ------
    gpubench.errors.InputError
        If the runs have no cell in common, or none with the metric that `tolerances` names.
    """
    tolerances = tolerances or Tolerances()
    old, new = _numbered(complete(old), complete(new))
    keys = [TASKS[task].dataset_key(data) for task, data in old[["task", "data"]].to_numpy()]
    shared = old.index[old.index.isin(new.index) & ~pd.Index(keys).isin(other_data)]
    if shared.empty:
        raise InputError(_nothing_in_common(old, new, other_data))
    only_old, only_new = old.drop(shared), new.drop(shared)
    old, new = old.loc[shared], new.loc[shared]

    before, after = ([*map(_row, run.reindex(columns=READ).to_numpy(object))] for run in (old, new))
    waiting, busy = (waiting_share(before), waiting_share(after)), []
    for backend, rows in old.groupby("backend").indices.items():
        if is_machine_busy([before[r] for r in rows], [after[r] for r in rows], in_turns=False):
            busy.append(str(backend))
            for row in rows:
                before[row], after[row] = without_waits(before[row]), without_waits(after[row])
    changes = _figures(shared, before, after, tolerances)
    scores = METRICS.keys() & set(changes["measure"].unique())
    if tolerances.metric and scores and tolerances.metric not in scores:
        raise InputError(
            f"no cell has its {METRICS[tolerances.metric].title} in both runs. Leave out --metric."
        )
    statuses = pd.DataFrame({"old": old["status"], "new": new["status"]})
    approximate = statuses.eq(Status.APPROXIMATE).any(axis=1)
    changes = changes.join(old[list(AXES)].assign(approximate=approximate), on="cell")
    groups = {stage: _allow_for_noise(changes, stage) for stage in TIMES}
    busier = max(1, (1 - waiting[0]) / (1 - waiting[1])) if busy else 1
    near = changes["cell"].isin(shared[_near_limit(old, new, busier * tolerances.threshold)])
    changes.loc[near & (changes["measure"] == "status"), "verdict"] = Verdict.WITHIN_NOISE

    has_result = shared.isin(changes.loc[changes["measure"] == "fit", "cell"])
    has_result |= statuses.eq(Status.INSEPARABLE).all(axis=1)
    measured = has_result & statuses.isin(list(SEVERITY)).all(axis=1)
    common = old[list(AXES)].join(statuses).assign(message=new["message"], measured=measured)
    return Comparison(
        worst_first(changes), groups, common, only_old, only_new, waiting, busy, tolerances
    )


def matching_axes(*runs: pd.DataFrame) -> list[str]:
    """The axes that make a cell the same in all runs.

    Where each run has one tolerance, or one count of threads, that is a fact about the run.
    """
    shared = [axis for axis in AXES if all(axis in run for run in runs)]
    solver = [axis for axis in SOLVER_AXES if axis in shared]
    return without(shared, *(a for a in solver if all(run[a].nunique() <= 1 for run in runs)))


def cell_keys(run: pd.DataFrame, axes: list[str]) -> list[tuple[Any, ...]]:
    """Each row's values of the axes, whatever types their columns got."""
    values = run[axes].astype(object)
    return list(map(tuple, values.where(values.notna(), None).to_numpy()))


def _numbered(*runs: pd.DataFrame) -> list[pd.DataFrame]:
    """Index the runs so that a cell has one number in all."""
    axes, numbers = matching_axes(*runs), dict[tuple[Any, ...], int]()
    return [
        run.set_axis([numbers.setdefault(key, len(numbers)) for key in cell_keys(run, axes)])
        for run in runs
    ]


def _nothing_in_common(old: pd.DataFrame, new: pd.DataFrame, other_data: Sequence[str]) -> str:
    apart = disjoint_axes(old, new)
    if old.empty or new.empty:
        cause = f": the {'old' if old.empty else 'new'} one has no cells"
    elif other_data:
        cause = f": the content or the test rows of {', '.join(other_data)} differ"
    else:
        cause = f": they differ in {', '.join(apart)}" if apart else ""
    return f"the runs have no cell in common{cause}. Run the same study on the same data for both."


def _row(values: np.ndarray) -> Row:
    return dict(zip(READ, values, strict=True))


def _figures(
    cells: pd.Index, before: list[Row], after: list[Row], tolerances: Tolerances
) -> pd.DataFrame:
    """Every change, judged by the tolerances alone. A time has the variance of its samples."""
    rows = []
    for cell, old, new in zip(cells, before, after, strict=True):
        for change in changes_of(old, new, tolerances):
            sides = (old, new) if change.measure in TIMES else ()
            variance = sum(variance_of_median(samples(side, change.measure)) for side in sides)
            rows.append((cell, *change, change.verdict, variance))
    table = pd.DataFrame(rows, columns=["cell", *Change._fields, "verdict", "variance"])
    return table.astype({"old": object, "new": object}).assign(unseen=np.nan)


def _allow_for_noise(changes: pd.DataFrame, stage: str) -> list[Shift]:
    """Change the verdict of each time that noise explains, and return the groups."""
    times = changes[changes["measure"] == stage]
    if times.empty:
        return []
    limits, groups = noise_limits(times)
    is_clear = times["harm"].abs() > limits
    for group in groups:
        if max(group.ratio, 1 / group.ratio) > group.unseen:
            is_clear[group.rows] |= (times["harm"][group.rows] > 0) == (group.ratio > 1)
    milder = {Verdict.WORSE: Verdict.WITHIN_NOISE, Verdict.BETTER: Verdict.SAME}
    verdicts = times["verdict"].where(is_clear, times["verdict"].replace(milder))
    changes.loc[times.index, "verdict"] = verdicts
    changes.loc[times.index, "unseen"] = np.exp(limits)
    return groups


def _near_limit(old: pd.DataFrame, new: pd.DataFrame, threshold: float) -> pd.Series:
    """New timeouts that a rise within the threshold explains, and the sizes skipped after them."""
    limit = new["time_limit_s"]
    near = (
        (new["status"] == Status.TIMEOUT)
        & (old["time_limit_s"] <= limit)
        & (threshold * old["fit_s"] > limit)
    )
    series = grouped(new.assign(near=near), without(AXES, "size"))["near"].transform("any")
    return near | (series & (new["status"] == Status.SKIPPED) & old["fit_s"].notna())


def worst_first(changes: pd.DataFrame) -> pd.DataFrame:
    """Sort changes by verdict, by kind, and by size. They keep their labels."""
    keys = [
        changes["harm"].where(changes["verdict"] == Verdict.BETTER, -changes["harm"]),
        changes["measure"].map(MEASURES.index),
        changes["verdict"].map(list(Verdict).index),
    ]
    return changes.iloc[np.lexsort(keys)]
