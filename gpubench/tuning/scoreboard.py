"""The trials that are still to do, and the scores of those that are done."""

from collections import deque
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from gpubench.measure.stages import Stage
from gpubench.measure.status import Status
from gpubench.runner.job import Attempt, Job
from gpubench.study.cells import Cell
from gpubench.study.metrics import METRICS
from gpubench.study.tasks import TASKS
from gpubench.tuning.jobs import SCORE_TRIALS, Score, Search, Trial
from gpubench.tuning.space import paths_of, searched_axes, strength_axis

Piece = tuple[int, int]  # a path and a fold


class Scoreboard:
    """A `Queue` of jobs that score trials. `advance` is told each finished share of the work.

    When a worker ends among several settings, they are tried again apart. When it ends on one, that
    setting is out, in the other folds too. So are the larger values of its path, which take longer.
    """

    def __init__(self, search: Search, cells: list[Cell], advance: Callable[[float], None]) -> None:
        self._task, self._metric = TASKS[cells[0].task], METRICS[search.metric]
        self._axis, self._advance = strength_axis(self._task), advance
        self._folds = len(search.folds)
        self._rows = {"n_train": search.n_train, "n_validation": search.n_validation}
        self._paths: list[list[Cell]] = []
        self._waiting: deque[list[Piece]] = deque()
        for paths in _paths_by_preparation(cells, self._axis):
            numbers = range(len(self._paths), len(self._paths) + len(paths))
            # A large gamma takes longest, and as the last job would leave the other workers idle.
            pieces = [(path, fold) for fold, path in product(range(self._folds), numbers[::-1])]
            self._paths += paths
            self._waiting += [pieces] if search.device == "gpu" else [[p] for p in pieces]
        self._singly: set[int] = set()
        self._scores: dict[Cell, dict[int, Score]] = {cell: {} for cell in cells}
        self._faults: dict[Cell, tuple[Status, str]] = {}

    def __len__(self) -> int:
        return len(self._waiting)

    def __contains__(self, cell: Cell) -> bool:
        return cell in self._scores

    def take(self) -> Job:
        pieces = self._waiting.popleft()
        trials = [
            Trial(path, fold, self._paths[path], path in self._singly) for path, fold in pieces
        ]
        return Job(SCORE_TRIALS, trials)

    def settle(self, job: Job, attempt: Attempt | None) -> None:
        trials: list[Trial] = job.subject
        results = attempt.results if attempt else []
        for trial, scores in zip(trials, results, strict=False):
            for cell, score in zip(trial.cells, scores, strict=True):
                self._scores[cell][trial.fold] = score
            self._advance(1 / len(self._paths) / self._folds)
        rest = [(trial.path, trial.fold) for trial in trials[len(results) :]]
        if not rest:
            return
        if attempt and len(attempt.stage or ()) > 1:  # a GPU's batch of many paths
            self._waiting.extendleft([piece] for piece in rest)
            return
        if attempt:
            ((place, wave),) = (attempt.stage or {len(results): range(1)}).items()
            self._blame(trials[place], wave, attempt)
        self._waiting.appendleft(rest)
        self._drop_empty_paths()

    def _blame(self, trial: Trial, wave: range, attempt: Attempt) -> None:
        if len(wave) > 1:
            self._singly.add(trial.path)
            return
        culprit, cells = trial.cells[wave.start], self._paths[trial.path]
        stage = Stage.FIT if attempt.stage else Stage.PREPARE
        self.rule_out(culprit, attempt.status, f"{stage} {attempt.reason}")
        if culprit in cells:  # unless another fold has ended the path earlier
            place, value = cells.index(culprit), getattr(culprit, self._axis)
            cause = f"{self._axis} {value:g} already ended in {attempt.status}."
            for cell in cells[place + 1 :]:
                self.rule_out(cell, Status.SKIPPED, cause)
            self._paths[trial.path] = cells[:place]

    def rule_out(self, cell: Cell, status: Status, message: str) -> None:
        self._faults[cell] = status, message

    def _drop_empty_paths(self) -> None:
        before = sum(map(len, self._waiting))
        kept = ([piece for piece in job if self._paths[piece[0]]] for job in self._waiting)
        self._waiting = deque(filter(None, kept))
        self._advance((before - sum(map(len, self._waiting))) / len(self._paths) / self._folds)

    def ranking(self) -> pd.DataFrame:
        """A row for each setting, best first, and among equals the smallest C or nu.

        What did not converge comes after that, and what has no score last. `cell` is the setting.
        """
        cells, name = list(self._scores), self._metric.name
        lacking = [Score(np.nan, np.nan, np.nan, False)] * self._folds
        by_fold = [
            lacking if cell in self._faults else [scores[fold] for fold in range(self._folds)]
            for cell, scores in self._scores.items()
        ]
        values, unseen, usual, converged = np.array(by_fold).transpose(2, 0, 1)
        solved = converged.all(axis=1)
        statuses = [
            self._faults.get(cell, (Status.OK if ok else Status.UNCONVERGED, ""))
            for cell, ok in zip(cells, solved, strict=True)
        ]
        columns: dict[str, Any] = {
            **_over_folds(name, values),
            **_over_folds(self._task.metrics[0].name, usual),
            "converged": solved,
            "status": [str(status) for status, _ in statuses],
            "message": [message for _, message in statuses],
            **self._rows,
            "cell": pd.Series(cells),
        }
        if not np.array_equal(values, unseen, equal_nan=True):
            columns[self._metric.unseen_column] = pd.DataFrame(unseen).mean(axis=1).round(12)
        scores = pd.DataFrame(cells)[searched_axes(self._task)].assign(**columns)
        return scores.sort_values(
            ["converged", name, self._axis],
            ascending=[False, not self._metric.higher_is_better, True],
            ignore_index=True,
        )


def fold_column(metric: str) -> str:
    return "fold_accuracies" if metric == "accuracy" else f"fold_{metric}"


def _over_folds(metric: str, values: np.ndarray) -> dict[str, Any]:
    mean = values.mean(axis=1).round(12)  # so that equal scores tie, in whatever order they came
    return {metric: mean, f"{metric}_std": values.std(axis=1), fold_column(metric): values.tolist()}


def _paths_by_preparation(cells: list[Cell], axis: str) -> list[list[list[Cell]]]:
    """Group the cells that share their arrays, and within those the ones that make a path."""
    groups: dict[tuple[Any, ...], list[list[Cell]]] = {}
    for path in paths_of(cells, axis).values():
        groups.setdefault(path[0].preparation, []).append(path)
    return list(groups.values())
