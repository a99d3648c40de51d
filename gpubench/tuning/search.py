"""Scores every setting of a study by cross-validation, and tests the best."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gpubench.data.dataset import Dataset
from gpubench.data.split import Fold, Split, split
from gpubench.engine.devices.device import Device
from gpubench.errors import InputError
from gpubench.study.cells import Cell
from gpubench.study.model import Study
from gpubench.study.tasks import TASKS, Task
from gpubench.tuning.folds import Rows, divide, rows_to_divide
from gpubench.tuning.processes import results_of
from gpubench.tuning.recipe import pipeline_source
from gpubench.tuning.space import choose_device, search_plan, searched_axes, strength_axis
from gpubench.tuning.trial import Trial, prepared, run_trial, run_trials

# For each cell and fold: the score, and whether the fit converged.
FoldResults = dict[Cell, list[tuple[float, bool]]]


@dataclass(frozen=True)
class Tuning:
    """The result of `tune`.

    Attributes
    ----------
    task, metric : str
        The study's task, and what it is searched by: ``accuracy``, ``r2`` or ``roc_auc``.
    scores : pandas.DataFrame
        A row for each setting, best first. It has the axes, ``converged``, and the metric's mean,
        standard deviation and list over the folds: ``accuracy``, ``accuracy_std`` and
        ``fold_accuracies``, or such as ``r2``, ``r2_std`` and ``fold_r2``.
    best : dict
        The first row's setting, without the axes that its kernel ignores.
    test_scores : dict
        Every metric of the task for that setting, fitted on all training rows, on test rows that
        the search never saw. `test_score` is that of `metric`.
    pipeline : str
        Python source of the scikit-learn pipeline for that setting.
    split : Split
        The training and test rows before normalization.
    rows : (X, y)
        What the folds divide: the training rows, and for outlier detection the outliers too.
    folds : list of (train, held_out)
        Each fold's positions in `rows`. An outlier detector learns the normal rows of `train`.
    device : str
        Where the fits ran.
    """

    task: str
    metric: str
    scores: pd.DataFrame = field(repr=False)
    best: dict[str, Any]
    test_scores: dict[str, float]
    pipeline: str
    split: Split = field(repr=False)
    rows: Rows = field(repr=False)
    folds: list[Fold] = field(repr=False)
    device: str

    @property
    def test_score(self) -> float:
        """The best setting's `metric` on the test rows."""
        return self.test_scores[self.metric]

    @property
    def test_accuracy(self) -> float:
        """The best classifier's accuracy on the test rows."""
        if "accuracy" not in self.test_scores:
            raise AttributeError(f"The task {self.task} has no accuracy. Use test_score.")
        return self.test_scores["accuracy"]


def tune(
    study: Study,
    folds: Any = 5,
    *,
    say: Callable[[str], None] = lambda line: None,
    advance: Callable[[float], None] = lambda share: None,
) -> Tuning:
    """Search a study's normalizations, scales, kernels and their parameters.

    Parameters
    ----------
    study : Study
        One task, dataset, size and seed. Where it gives no ``kernel``, ``gamma``, ``C``,
        ``epsilon`` or ``nu``, a wide grid is searched.
    folds : int or a scikit-learn splitter
        A number means stratified folds, or plain ones for regression. Each fold fits its own
        imputer, encoder and scaler, and standardizes its own target.
    say, advance : callable
        Told what was read, and what share of the work each finished piece was.

    Returns
    -------
    Tuning
    """
    if not isinstance(study, Study):
        raise InputError(
            f"tune takes a Study, such as Study(data=...), not {type(study).__name__}."
        )
    device, plan = choose_device(study), search_plan(study)
    (dataset,), first = plan.datasets.values(), plan.cells[0]
    task, rows = TASKS[first.task], rows_to_divide(dataset, first)
    positions = divide(dataset, rows, folds, task.metrics[0])
    for line in (*plan.accounts(), *plan.notices):
        say(line)
    say(f"{len(plan.cells):,} settings in {len(positions)} folds, on the {device.name.upper()}.")
    with threadpool_limits(first.threads):
        results = _cross_validate(device, dataset, plan.cells, positions, first.tol, advance)
    scores = _ranked(task, results)
    best, whole = plan.cells[scores.index[0]], split(dataset, first.size, first.seed)
    ((test_scores, _),) = run_trial(Trial(device, prepared(device, whole, best), [best], first.tol))
    setting = {axis: getattr(best, axis) for axis in searched_axes(task)}
    return Tuning(
        task=task.name,
        metric=task.metrics[0].name,
        scores=scores.reset_index(drop=True),
        best={axis: value for axis, value in setting.items() if value is not None},
        test_scores=test_scores,
        pipeline=pipeline_source(best, first.tol),
        split=whole,
        rows=rows,
        folds=positions,
        device=device.name,
    )


def _cross_validate(
    device: Device,
    dataset: Dataset,
    cells: list[Cell],
    folds: list[Fold],
    tol: float,
    advance: Callable[[float], None],
) -> FoldResults:
    metric = TASKS[cells[0].task].metrics[0].name
    results: FoldResults = {cell: [] for cell in cells}
    for paths in _paths_by_preparation(cells):
        cell = paths[0][0]
        parts = [prepared(device, split(dataset, cell.size, cell.seed, f), cell) for f in folds]
        trials = [Trial(device, rows, path, tol) for rows, path in product(parts, paths)]
        done = results_of(run_trial, trials) if device.name == "cpu" else run_trials(trials)
        for trial, outcomes in zip(trials, done, strict=True):
            for member, (scores, converged) in zip(trial.path, outcomes, strict=True):
                results[member].append((scores[metric], converged))
            advance(len(trial.path) / len(cells) / len(folds))
    return results


def _paths_by_preparation(cells: list[Cell]) -> list[list[list[Cell]]]:
    """Group the cells that share their arrays, and within those the ones that make a path."""
    axis = strength_axis(TASKS[cells[0].task])
    groups: dict[tuple[Any, ...], dict[Cell, list[Cell]]] = {}
    for cell in sorted(cells, key=attrgetter(axis)):
        paths = groups.setdefault(cell.preparation, {})
        paths.setdefault(cell._replace(**{axis: None}), []).append(cell)
    return [list(paths.values()) for paths in groups.values()]


def _ranked(task: Task, results: FoldResults) -> pd.DataFrame:
    """Best first. Among equals the smallest C or nu wins, and what did not converge is last."""
    metric = task.metrics[0]
    values, converged = np.array(list(results.values())).transpose(2, 0, 1)
    each = "fold_accuracies" if metric.name == "accuracy" else f"fold_{metric.name}"
    columns = {
        metric.name: values.mean(axis=1).round(12),
        f"{metric.name}_std": values.std(axis=1),
        each: values.tolist(),
        "converged": converged.all(axis=1),
    }
    scores = pd.DataFrame(list(results))[searched_axes(task)].assign(**columns)
    return scores.sort_values(
        ["converged", metric.name, strength_axis(task)],
        ascending=[False, not metric.higher_is_better, True],
    )
