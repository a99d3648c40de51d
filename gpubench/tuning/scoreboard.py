"""The trials that are still to do, and the scores of those that are done."""

from collections import deque
from collections.abc import Callable
from itertools import product
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from gpubench.measure.status import Status
from gpubench.runner.job import Attempt
from gpubench.study.cells import Cell
from gpubench.study.metrics import METRICS
from gpubench.study.tasks import TASKS
from gpubench.tuning.jobs import Score, Search, Trial, Trials
from gpubench.tuning.space import searched_axes, strength_axis

Piece = tuple[int, int]  # a path and a fold


class Scoreboard:
    """A `Queue` of `Trials`. `advance` is told each finished share of the work.

    When a worker ends among several settings, they are tried again apart. When it ends on one, that
    setting is out, in the other folds too. So are the larger values of its path, which take longer.
    """

    def __init__(self, search: Search, cells: list[Cell], advance: Callable[[float], None]) -> None:
        self._task, self._metric = TASKS[cells[0].task], METRICS[search.metric]
        self._axis, self._advance = strength_axis(self._task), advance
        self._folds = len(search.folds)
        self._paths: list[list[Cell]] = []
        self._waiting: deque[list[Piece]] = deque()
        for paths in _paths_by_preparation(cells, self._axis):
            numbers = range(len(self._paths), len(self._paths) + len(paths))
            pieces = [(path, fold) for fold, path in product(range(self._folds), numbers)]
            self._paths += paths
            self._waiting += [pieces] if search.device == "gpu" else [[p] for p in pieces]
        self._singly: set[int] = set()
        self._scores: dict[Cell, dict[int, Score]] = {cell: {} for cell in cells}
        self._faults: dict[Cell, tuple[Status, str]] = {}

    def __len__(self) -> int:
        return len(self._waiting)

    def take(self) -> Trials:
        pieces = self._waiting.popleft()
        return Trials([Trial(p, fold, self._paths[p], p in self._singly) for p, fold in pieces])

    def settle(self, job: Trials, attempt: Attempt | None) -> None:
        done = 0 if attempt is None else len(attempt.results)
        for trial, scores in zip(job.trials, attempt.results if attempt else [], strict=False):
            for cell, score in zip(trial.cells, scores, strict=True):
                self._scores[cell][trial.fold] = score
            self._advance(1 / len(self._paths) / self._folds)
        rest = [(trial.path, trial.fold) for trial in job.trials[done:]]
        if not rest:
            return
        waves = attempt and (attempt.stage or {done: range(1)})
        if waves and len(waves) > 1:
            self._waiting.extendleft([piece] for piece in rest)
            return
        if attempt and waves:
            ((place, wave),) = waves.items()
            if len(wave) > 1:
                self._singly.add(job.trials[place].path)
            else:
                stage = "The fit" if attempt.stage else "Preparing the data"
                cell = job.trials[place].cells[wave.start]
                self._end_path(
                    job.trials[place].path, cell, attempt.status, f"{stage} {attempt.reason}"
                )
        self._waiting.appendleft(rest)
        self._drop_empty_paths()

    def rule_out(self, cell: Cell, status: Status, message: str) -> None:
        self._faults[cell] = status, message

    def _end_path(self, path: int, at: Cell, status: Status, message: str) -> None:
        self.rule_out(at, status, message)
        if at in (cells := self._paths[path]):  # unless another fold has ended it earlier
            cause = f"{self._axis} {getattr(at, self._axis):g} already ended in {status}."
            for cell in cells[cells.index(at) + 1 :]:
                self.rule_out(cell, Status.SKIPPED, cause)
            self._paths[path] = cells[: cells.index(at)]

    def _drop_empty_paths(self) -> None:
        before = sum(map(len, self._waiting))
        kept = ([piece for piece in job if self._paths[piece[0]]] for job in self._waiting)
        self._waiting = deque(filter(None, kept))
        self._advance((before - sum(map(len, self._waiting))) / len(self._paths) / self._folds)

    def ranking(self) -> tuple[list[Cell], pd.DataFrame]:
        """The settings and their table, best first, and among equals the smallest C or nu.

        What did not converge comes after that, and what has no score last.
        """
        cells, name = list(self._scores), self._metric.name
        lacking = [Score(np.nan, np.nan, False)] * self._folds
        by_fold = [
            lacking if cell in self._faults else [scores[fold] for fold in range(self._folds)]
            for cell, scores in self._scores.items()
        ]
        values, unseen, converged = np.array(by_fold).transpose(2, 0, 1)
        solved = converged.all(axis=1)
        statuses = [
            self._faults.get(cell, (Status.OK if ok else Status.UNCONVERGED, ""))
            for cell, ok in zip(cells, solved, strict=True)
        ]
        columns: dict[str, Any] = {
            name: values.mean(axis=1).round(12),
            f"{name}_std": values.std(axis=1),
            fold_column(name): values.tolist(),
            "converged": solved,
            "status": [str(status) for status, _ in statuses],
            "message": [message for _, message in statuses],
        }
        if not np.array_equal(values, unseen, equal_nan=True):
            columns[f"unseen_{name}"] = pd.DataFrame(unseen).mean(axis=1).round(12)
        scores = pd.DataFrame(cells)[searched_axes(self._task)].assign(**columns)
        scores = scores.sort_values(
            ["converged", name, self._axis],
            ascending=[False, not self._metric.higher_is_better, True],
        )
        return [cells[index] for index in scores.index], scores.reset_index(drop=True)


def fold_column(metric: str) -> str:
    return "fold_accuracies" if metric == "accuracy" else f"fold_{metric}"


def _paths_by_preparation(cells: list[Cell], axis: str) -> list[list[list[Cell]]]:
    """Group the cells that share their arrays, and within those the ones that make a path."""
    groups: dict[tuple[Any, ...], dict[Cell, list[Cell]]] = {}
    for cell in sorted(cells, key=attrgetter(axis)):
        paths = groups.setdefault(cell.preparation, {})
        paths.setdefault(cell._replace(**{axis: None}), []).append(cell)
    return [list(paths.values()) for paths in groups.values()]
