"""Measure every cell on both sides in turns, and then the suspects again."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import pandas as pd

from gpubench.gate.side import Side
from gpubench.gate.suspects import MOST_ROUNDS, Pair, judge
from gpubench.measure.record import Record
from gpubench.measure.status import Status
from gpubench.results.changes import SEVERITY, Change, Verdict
from gpubench.results.comparison import cell_keys, matching_axes
from gpubench.results.tolerances import Tolerances
from gpubench.results.waiting import TIMES, is_machine_busy, without_waits
from gpubench.runner.progress import Progress
from gpubench.runner.state import ENDS_SERIES

# A gate may take three times one run, of which the first round takes two. The rest leaves a margin.
RUNS_ALLOWED = 2.8
# What is left is spread over so many rounds, so that the worst suspects can be confirmed in it.
PLANNED_ROUNDS = 6
# A fit that times out on one side only is given this much longer, to see how much slower it is.
LONGER_LIMIT = 2


@dataclass(eq=False)
class Trial:
    """One cell, with its `positions` in the old and the new side's plan, and what is known of it.

    A side that lacks the cell has no position. `smaller` is the size before it in its series.
    """

    backend: str
    positions: dict[int, int] = field(default_factory=dict)
    smaller: "Trial | None" = None
    records: tuple[list[Record], list[Record]] = field(default_factory=lambda: ([], []))
    pairs: list[Pair] = field(default_factory=list)
    limit_factor: float = 1
    cost_s: float = 0
    findings: dict[str, tuple[Change, Verdict]] = field(default_factory=dict)

    def sides(self) -> list[int]:
        """Those that have the cell, and do not skip it after a smaller size."""
        return [side for side in self.positions if not self._is_skipped(side)]

    def _is_skipped(self, side: int) -> bool:
        trial = self.smaller
        while trial and not (trial.records[side] and trial.ends_series(side)):
            trial = trial.smaller
        return trial is not None

    def ends_series(self, side: int) -> bool:
        return _typical(self.records[side])["status"] in ENDS_SERIES

    def having(self, verdict: Verdict) -> list[Change]:
        return [change for change, found in self.findings.values() if found is verdict]

    def is_open(self) -> bool:
        if any(not self.records[side] for side in self.sides()):
            return True
        is_suspect = self.having(Verdict.UNCONFIRMED) and not self.having(Verdict.WORSE)
        return bool(is_suspect) and len(self.pairs) < MOST_ROUNDS and len(self.sides()) == 2

    def urgency(self) -> tuple[int, float]:
        """What was begun is finished first. Then comes the largest harm beyond what is allowed."""
        suspects = self.having(Verdict.UNCONFIRMED)
        return len(self.pairs), max((c.harm - c.allowed for c in suspects), default=0)


class Rounds:
    """`trials` has each cell under its values of `axes`. The old side is 0, and the new one 1.

    `is_busy` says for each backend whether other jobs made it wait.
    """

    def __init__(self, old: Side, new: Side, tolerances: Tolerances, progress: Progress) -> None:
        self._sides, self._tolerances, self._progress = (old, new), tolerances, progress
        self._gpu_takes_one = self._is_late = False
        plans = [
            pd.DataFrame([cell for series in side.contents.series for cell in series])
            for side in self._sides
        ]
        self.is_busy: dict[str, bool] = {}
        self.axes = matching_axes(*plans)
        self.trials: dict[tuple[Any, ...], Trial] = {}
        for side in (1, 0):
            self._add(side, iter(enumerate(cell_keys(plans[side], self.axes))))

    def _add(self, side: int, keys: Iterator[tuple[int, tuple[Any, ...]]]) -> None:
        for series in self._sides[side].contents.series:
            smaller = None
            for cell, (position, key) in zip(series, keys, strict=False):
                if key in self.trials and side in self.trials[key].positions:
                    key = (*key, position)  # it differs in an axis that the other side lacks
                smaller = self.trials.setdefault(key, Trial(cell["backend"], smaller=smaller))
                smaller.positions[side] = position

    def run(self, start_up_s: float) -> None:
        """Go on until no suspect is left, or until the time is up and one is confirmed."""
        trials = list(self.trials.values())
        self._progress.begin(len(trials), 0)
        began = time.monotonic()
        for trial in trials:
            self._measure(trial)
            measured = trial.records[1] or trial.records[0] or [{"status": Status.SKIPPED}]
            self._progress.advance(measured[-1])
        one_run_s = start_up_s + (time.monotonic() - began) / 2
        deadline = began - start_up_s + RUNS_ALLOWED * one_run_s
        round_s = (deadline - time.monotonic()) / PLANNED_ROUNDS
        self._judge(trials)
        if suspects := sum(trial.is_open() for trial in trials):
            self._progress.say(f"Measuring {suspects:,} suspect{'s' * (suspects != 1)} again.")
        while chosen := self._choose(round_s):
            for side in self._sides:
                side.end_workers()
            for trial in chosen:
                self._measure(trial)
            self._is_late = time.monotonic() + round_s > deadline
            self._judge([*chosen, *filter(Trial.is_open, trials)] if self._is_late else chosen)

    def _choose(self, seconds: float) -> list[Trial]:
        """The worst suspects that fit into one round, in the order of the plan."""
        trials = list(self.trials.values())
        if self._is_late and any(trial.having(Verdict.WORSE) for trial in trials):
            return []
        chosen = set()
        for trial in sorted(filter(Trial.is_open, trials), key=Trial.urgency, reverse=True):
            chosen.add(trial)
            if (seconds := seconds - trial.cost_s) < 0:
                break
        return [trial for trial in trials if trial in chosen]

    def _measure(self, trial: Trial) -> None:
        start = time.monotonic()
        records = self._take_turns(trial)
        timeouts = [record["status"] == Status.TIMEOUT for record in records.values()]
        if trial.limit_factor == 1 and any(timeouts) and not all(timeouts):
            trial.limit_factor = LONGER_LIMIT
            records = self._take_turns(trial)
        trial.cost_s = time.monotonic() - start
        if len(records) == 2:
            trial.pairs.append((records[0], records[1]))
        for side, record in records.items():
            trial.records[side].append(record)
            self._sides[side].store(trial.positions[side], _pooled(trial.records[side]))

    def _take_turns(self, trial: Trial) -> dict[int, Record]:
        """The side that goes first alternates, among the cells and among the rounds of each."""
        records = {}
        first = trial.positions.get(1, 0) + len(trial.pairs)
        for side in sorted(trial.sides(), reverse=first % 2 == 0):
            records[side], holds_gpu = self._sides[side].measure(
                trial.positions[side], trial.limit_factor
            )
            self._gpu_takes_one |= holds_gpu
            if self._gpu_takes_one and records[side]["device"] == "gpu":
                self._sides[side].end_workers()
        return records

    def _judge(self, trials: list[Trial]) -> None:
        for backend in {trial.backend for trial in trials}:
            own = [trial for trial in self.trials.values() if trial.backend == backend]
            old, new = ([pair[side] for trial in own for pair in trial.pairs] for side in (0, 1))
            self.is_busy[backend] = is_machine_busy(old, new, in_turns=True)
        for trial in trials:
            pairs = trial.pairs
            if self.is_busy[trial.backend]:
                pairs = [(without_waits(old), without_waits(new)) for old, new in pairs]
            trial.findings = judge(pairs, self._tolerances, self._is_late)


def _typical(records: list[Record]) -> Record:
    """The first record that has the median status."""
    statuses = sorted((record["status"] for record in records), key=lambda s: SEVERITY.get(s, 0))
    return next(r for r in records if r["status"] == statuses[(len(statuses) - 1) // 2])


def _pooled(records: list[Record]) -> Record:
    """One record for all rounds, with the samples of those that ended alike."""
    pooled = dict(_typical(records))
    alike = [record for record in records if record["status"] == pooled["status"]]
    for stage in TIMES:
        for column in (f"{stage}_samples", f"{stage}_waits"):
            pooled[column] = [value for record in alike for value in record[column]]
        if f"{stage}_s" in pooled:
            pooled[f"{stage}_s"] = median(pooled[f"{stage}_samples"])
    return pooled
