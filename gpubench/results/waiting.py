"""Whose fault it is that a fit waited for a core: the machine's, or the library's own.

On Linux each sample is stored with the time that its thread was ready to run but had no core. Other
jobs cause that, and then make the clock too restless to compare. So does a library that starts too
many threads, and that is a regression.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, median, stdev
from typing import Any

Row = Mapping[Any, Any]

TIMES = ("fit", "predict")
# Below this share of the time, waiting is no sign of other jobs.
BUSY_SHARE = 0.05
# Waiting that stretches the new fits so much more, and by so many standard errors, is their own.
OWN_STRETCH, OWN_ERRORS = 1.5, 3
SPARE_THREADS = 0.5  # the CPU time of other threads is counted in ticks


def waiting_share(records: Sequence[Row]) -> float:
    """The share of their fit time in which the calling thread waited."""
    timed = [sample for record in records for sample in _with_waits(record, "fit")]
    return sum(wait for _, wait in timed) / sum(s for s, _ in timed) if timed else 0.0


def is_machine_busy(old: Sequence[Row], new: Sequence[Row], in_turns: bool) -> bool:
    """Whether the waits in one backend's pairs of records are due to other jobs.

    Both sides must have waited. Measured `in_turns` they had the same load, and must also have
    waited alike. Otherwise the new side may wait more, unless it shows too many threads.
    """
    if min(waiting_share(old), waiting_share(new)) <= BUSY_SHARE:
        return False
    more = [
        math.log((1 - waiting_share([before])) / (1 - waiting_share([after])))
        for before, after in zip(old, new, strict=True)
    ]
    error = stdev(more) / math.sqrt(len(more)) if len(more) > 1 else math.inf
    if fmean(more) <= max(math.log(OWN_STRETCH), OWN_ERRORS * error):
        return True
    return not in_turns and not _has_too_many_threads(new)


def _has_too_many_threads(records: Sequence[Row]) -> bool:
    """Whether most fits took more CPU time than their threads have in the time without waits."""
    excess = [
        record["fit_cores"] * seconds / (seconds - wait) - record["threads"]
        for record in records
        if record["fit_cores"] > 0
        for seconds, wait in _with_waits(record, "fit")[:1]
    ]
    return bool(excess) and median(excess) > SPARE_THREADS


def without_waits(record: Row) -> Row:
    """The record with each sample less its wait."""
    net = {stage: [s - wait for s, wait in _with_waits(record, stage)] for stage in TIMES}
    return {**record, **{f"{stage}_samples": own for stage, own in net.items() if own}}


def _with_waits(record: Row, stage: str) -> list[tuple[float, float]]:
    """A wait is read just outside the clock, and one that exceeds its sample says nothing."""
    samples, waits = record.get(f"{stage}_samples"), record.get(f"{stage}_waits")
    if not isinstance(samples, list) or not isinstance(waits, list):
        return []
    return [(s, wait) for s, wait in zip(samples, waits, strict=False) if 0 <= wait < s]
