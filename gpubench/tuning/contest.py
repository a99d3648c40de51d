"""A whole search: its folds, its rounds, and the fit and the test of the winner."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gpubench.data.dataset import Dataset
from gpubench.data.origin import Target
from gpubench.data.split import Fold
from gpubench.errors import InputError
from gpubench.measure.scoring import baseline_scores, predictions_of
from gpubench.measure.stages import Rules
from gpubench.measure.status import Status
from gpubench.runner.job import Job
from gpubench.runner.nodes import Nodes
from gpubench.runner.spread import perform
from gpubench.study.cells import Cell
from gpubench.study.model import Study
from gpubench.study.tasks import TASKS
from gpubench.tuning.division import Division
from gpubench.tuning.folds import Folds, make_folds
from gpubench.tuning.halving import folds_by_round
from gpubench.tuning.jobs import REFIT, Fitted, Search, unseen_score
from gpubench.tuning.result import Round, Tuning
from gpubench.tuning.rounds import cause, play, ranking
from gpubench.tuning.scoreboard import Scoreboard
from gpubench.tuning.script import script
from gpubench.tuning.space import choose_device, halves, search_plan, searched_axes

MOST_REFITS = 3  # a winner that cannot be fitted on all training rows gives way to the next


def search_on(
    nodes: Nodes,
    study: Study,
    folds: Any = 5,
    search: str = "auto",
    say: Callable[[str], None] = lambda line: None,
    advance: Callable[[float], None] = lambda share: None,
) -> Tuning:
    """`tune`, on nodes that are open."""
    device, plan = choose_device(study, [node.machine for node in nodes()]), search_plan(study)
    first = plan.cells[0]
    task, dataset = TASKS[first.task], plan.datasets[first.dataset_key]
    metric = task.metric_for(dataset, study.metric)
    division, rows, positions, notices = made = make_folds(dataset, first, folds, metric)
    notes = [*plan.accounts(), *plan.notices, *notices]
    in_rounds = halves(search, study, plan.cells, folds, len(rows.y))
    for line in notes:
        say(line)
    say(
        f"{len(plan.cells):,} settings in {len(positions)} folds, by {metric.title}, "
        f"on the {device.upper()}."
    )
    rounds = folds_by_round(made, metric, first.seed) if in_rounds else [positions]
    rules = Rules(max(plan.timeouts.values()))
    searches = [
        Search(division, each, metric.name, device, rules, *_mean_rows(made, each))
        for each in rounds
    ]
    boards, shortfalls = play(nodes, searches, plan.cells, say, advance)
    last = searches[len(boards) - 1]
    best, fitted, obstacle = _fit_the_best(nodes, last, boards, sampled=last.folds is not positions)
    if obstacle:
        shortfalls.append(f"The model was fitted on only {best.size:,} rows. {obstacle}.")
        division = Division.of(dataset, best, division.last)

    split = division.split()
    predictions = predictions_of(split, fitted.output, fitted.decisions)
    setting = {axis: getattr(best, axis) for axis in searched_axes(task)}
    return Tuning(
        data=dataset.name,
        task=task.name,
        metric=metric.name,
        scores=ranking(boards).drop(columns="cell"),
        rounds=[
            Round(board.ranking().drop(columns="cell"), each)
            for board, each in zip(boards, rounds, strict=False)
        ],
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
        shortfalls=shortfalls,
        converged=fitted.converged,
        pickled_model=fitted.model,
    )


def _mean_rows(made: Folds, folds: list[Fold]) -> tuple[int, int]:
    """Those that a fold learns, which no outliers are, and those that it is scored on."""
    y, only_normal = made.rows.y, made.division.dataset.target is Target.OUTLIERS
    learnt = [len(side[y[side] == 0] if only_normal else side) for side, _ in folds]
    return round(np.mean(learnt)), round(np.mean([len(side) for _, side in folds]))


def _fit_the_best(
    nodes: Nodes, search: Search, boards: list[Scoreboard], sampled: bool
) -> tuple[Cell, Fitted, str]:
    """Return the winner, its fit, and what kept that from having all rows, if anything did.

    A winner that was scored on `sampled` folds may do with a sample of their size.
    """
    for _ in range(MOST_REFITS):
        scores = ranking(boards)
        if math.isnan(scores[search.metric][0]):
            status, message = cause(scores)
            break
        best = scores["cell"][0]
        attempt = perform(nodes, Job(REFIT, best), search, search.device, best.threads)
        status, message = attempt.status, f"The fit on all training rows {attempt.reason}"
        if status in (Status.TIMEOUT, Status.OUT_OF_MEMORY) and sampled:
            smaller = best._replace(size=search.n_train)
            attempt = perform(nodes, Job(REFIT, smaller), search, search.device, best.threads)
            if attempt.results:
                return smaller, attempt.results[0], message
        if attempt.results:
            return best, attempt.results[0], ""
        last = next(board for board in reversed(boards) if best in board)
        last.rule_out(best, attempt.status, message)
    remedy = " Give a higher --timeout, or a smaller --size." * (status == Status.TIMEOUT)
    raise InputError(f"No setting could be fitted. {message.removesuffix('.')}.{remedy}")


def _in_users_table(dataset: Dataset, positions: np.ndarray) -> np.ndarray | None:
    return None if dataset.examples is None else dataset.examples.rows[positions]
