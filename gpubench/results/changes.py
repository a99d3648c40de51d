"""The figures of one cell in an old and a new record, and by how much each may get worse."""

import math
from collections.abc import Iterator
from enum import StrEnum
from statistics import median
from typing import Any, NamedTuple

from gpubench.measure.status import Status
from gpubench.results.tolerances import Tolerances
from gpubench.results.waiting import TIMES, Row
from gpubench.study.metrics import METRICS
from gpubench.study.tasks import TASKS

# How far a status is from a result that can be trusted. Each step doubles, for asv's ratios.
SEVERITY = {
    Status.OK: 1,
    **dict.fromkeys([Status.UNCHECKED, Status.INSEPARABLE, Status.APPROXIMATE], 2),
    Status.UNCONVERGED: 4,
    **dict.fromkeys([Status.TIMEOUT, Status.OUT_OF_MEMORY, Status.SKIPPED], 8),
    **dict.fromkeys([Status.UNSUPPORTED, Status.FAILED], 16),
}
MEMORY = {"memory": "peak_memory_bytes", "GPU memory": "peak_device_memory_bytes"}
# From the gravest kind of change to the mildest.
MEASURES = ("status", *METRICS, *TIMES, *MEMORY)
# Where a process happens to lie in memory moves a short call by less than this.
LEAST_RISE_S = 1e-4
# Allocators take and keep memory in pieces of several MiB.
LEAST_RISE_BYTES = 16 * 2**20


class Verdict(StrEnum):
    """What became of a figure, from the gravest on."""

    WORSE = "worse"
    UNCONFIRMED = "unconfirmed"  # a gate could neither confirm nor clear it
    WITHIN_NOISE = "within noise"  # over the threshold, but two runs can differ that much
    BETTER = "better"
    SAME = "same"


class Change(NamedTuple):
    """One figure of a cell.

    `change` is a difference for a score, and otherwise a ratio. `harm` is positive for the worse,
    and of a ratio it is the logarithm. `allowed` is the most harm that is no regression.
    """

    measure: str
    old: Any
    new: Any
    change: float
    harm: float
    allowed: float

    @property
    def verdict(self) -> Verdict:
        if abs(self.harm) <= self.allowed:
            return Verdict.SAME
        return Verdict.WORSE if self.harm > 0 else Verdict.BETTER


def changes_of(old: Row, new: Row, tolerances: Tolerances) -> Iterator[Change]:
    """Every figure that both records have."""
    if old["status"] in SEVERITY and new["status"] in SEVERITY:
        rise = SEVERITY[new["status"]] / SEVERITY[old["status"]]
        yield Change("status", old["status"], new["status"], rise, math.log(rise), 0)
    yield from _scores(old, new, tolerances)
    for stage in TIMES:
        if (before := _seconds(old, stage)) and (after := _seconds(new, stage)):
            yield _ratio(stage, before, after, LEAST_RISE_S, tolerances)
    for measure, column in MEMORY.items():
        if _is_known(old.get(column)) and _is_known(new.get(column)):
            yield _ratio(measure, old[column], new[column], LEAST_RISE_BYTES, tolerances)


def samples(record: Row, stage: str) -> list[float]:
    """The wall-clock times of "fit" or "predict"."""
    found = record.get(f"{stage}_samples")
    return [value for value in found if value > 0] if isinstance(found, list) else []


def _seconds(record: Row, stage: str) -> float | None:
    if found := samples(record, stage):
        return median(found)
    return record[f"{stage}_s"] if _is_known(record.get(f"{stage}_s")) else None


def _is_known(value: Any) -> bool:
    return value is not None and value == value


def _scores(old: Row, new: Row, tolerances: Tolerances) -> Iterator[Change]:
    """A score of 1 is perfect, and one far below 0 may move in proportion to its size.

    An error in the target's own units is held against that of the baseline.
    """
    metrics = TASKS[old["task"]].metrics
    for metric in [metric for metric in metrics if metric.name == tolerances.metric] or metrics:
        before, after = old.get(metric.name), new.get(metric.name)
        if before is None or after is None or math.isnan(before) or math.isnan(after):
            continue
        unit = max(1, abs(before))
        if not (metric.higher_is_better or metric.in_percent):
            baseline = old.get(metric.baseline_column)
            unit = max(before, old[metric.baseline_column]) if _is_known(baseline) else before
        change = 0 if after == before else float(f"{after - before:.10g}")
        allowed = tolerances.accuracy_points / 100 * unit if math.isfinite(unit) else 0
        yield Change(metric.name, before, after, change, -metric.sign * change, allowed)


def _ratio(measure: str, old: float, new: float, least: float, tolerances: Tolerances) -> Change:
    before, after = old or 1, new or 1  # no byte at all counts as one
    allowed = max(math.log(tolerances.threshold), math.log1p(least / min(before, after)))
    return Change(measure, old, new, after / before, math.log(after / before), allowed)
