"""Scores every setting of a study by cross-validation, and tests the best."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from gpubench.data.dataset import Dataset
from gpubench.errors import InputError
from gpubench.measure.scoring import baseline_scores, predictions_of
from gpubench.measure.stages import Rules
from gpubench.measure.status import Status
from gpubench.runner.job import Job
from gpubench.runner.nodes import Nodes
from gpubench.runner.spread import perform, spread
from gpubench.study.cells import Cell
from gpubench.study.model import Study
from gpubench.study.tasks import TASKS
from gpubench.tuning.folds import make_folds
from gpubench.tuning.jobs import REFIT, Fitted, Search, unseen_score
from gpubench.tuning.result import Tuning
from gpubench.tuning.scoreboard import Scoreboard
from gpubench.tuning.script import script
from gpubench.tuning.space import choose_device, search_plan, searched_axes

MOST_REFITS = 3  # a winner that cannot be fitted on all training rows gives way to the next


def search_on(
    nodes: Nodes,
    study: Study,
    folds: Any = 5,
    say: Callable[[str], None] = lambda line: None,
    advance: Callable[[float], None] = lambda share: None,
) -> Tuning:
    """`tune`, on nodes that are open."""
    device, plan = choose_device(study, [node.machine for node in nodes()]), search_plan(study)
    first = plan.cells[0]
    task, dataset = TASKS[first.task], plan.datasets[first.dataset_key]
    metric = task.metric_for(dataset, study.metric)
    division, rows, positions, notices = make_folds(dataset, first, folds, metric)
    notes = [*plan.accounts(), *plan.notices, *notices]
    for line in notes:
        say(line)
    say(
        f"{len(plan.cells):,} settings in {len(positions)} folds, by {metric.title}, "
        f"on the {device.upper()}."
    )
    search = Search(division, positions, metric.name, device, Rules(max(plan.timeouts.values())))
    board = Scoreboard(search, plan.cells, advance)
    spread(nodes, board, search, device, first.threads)
    best, scores, fitted = _fit_the_best(nodes, search, board)

    split = division.split()
    predictions = predictions_of(split, fitted.output, fitted.decisions)
    setting = {axis: getattr(best, axis) for axis in searched_axes(task)}
    return Tuning(
        data=dataset.name,
        task=task.name,
        metric=metric.name,
        scores=scores,
        best={axis: value for axis, value in setting.items() if value is not None},
        test_scores={each.name: each.score(predictions) for each in task.metrics},
        baseline_score=baseline_scores(split)[metric.baseline_column],
        unseen_score=unseen_score(metric, split, predictions),
        train_rows=_in_users_table(dataset, split.train_rows),
        test_rows=_in_users_table(dataset, split.test_rows),
        pipeline=script(study, division, best, metric, predictions.positive),
        split=split,
        rows=rows,
        folds=positions,
        device=device,
        notes=notes,
        converged=fitted.converged,
        pickled_model=fitted.model,
    )


def _fit_the_best(
    nodes: Nodes, search: Search, board: Scoreboard
) -> tuple[Cell, pd.DataFrame, Fitted]:
    for _ in range(MOST_REFITS):
        (best, *_), scores = board.ranking()
        if math.isnan(scores[search.metric][0]):
            cause = scores[scores["status"] != Status.SKIPPED].iloc[0]
            status, message = cause["status"], cause["message"]
            break
        attempt = perform(nodes, Job(REFIT, best), search, search.device, best.threads)
        if attempt.results:
            return best, scores, attempt.results[0]
        status, message = attempt.status, f"The fit on all training rows {attempt.reason}"
        board.rule_out(best, status, message)
    remedy = " Give a higher --timeout, or a smaller --size." * (status == Status.TIMEOUT)
    raise InputError(f"No setting could be fitted. {message.removesuffix('.')}.{remedy}")


def _in_users_table(dataset: Dataset, positions: np.ndarray) -> np.ndarray | None:
    return None if dataset.examples is None else dataset.examples.rows[positions]
