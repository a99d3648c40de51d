"""A worker's side of a search: fits along a path of C or nu, and the fit of the winner."""

import pickle
import sys
from dataclasses import replace
from functools import lru_cache

import numpy as np
from sklearn.pipeline import make_pipeline

from gpubench.backends.libsvm_layout import read_decisions
from gpubench.data.distortions import distort
from gpubench.data.origin import Target
from gpubench.data.prepare import prepare
from gpubench.data.split import Split
from gpubench.engine.devices.choice import get_device
from gpubench.engine.estimators.inputs import placed
from gpubench.engine.estimators.path import Path, Stop, Waves, follow_paths
from gpubench.errors import InputError
from gpubench.measure.scoring import has_ranking, predictions_of
from gpubench.measure.stages import Stage
from gpubench.runner.job import Reporter
from gpubench.study.cells import Cell
from gpubench.study.metrics import METRICS, Metric, metrics_of
from gpubench.study.tasks import TASKS
from gpubench.tuning.division import Division, own_labels, takes_raw_rows
from gpubench.tuning.jobs import Fitted, Score, Search, Trial, unseen_score
from gpubench.tuning.recipe import estimator_step, pipeline_steps
from gpubench.tuning.space import strength_axis


def score_trials(search: Search, trials: list[Trial], reporter: Reporter) -> None:
    """Deliver a list of `Score` for each trial, in order. They all have one preparation.

    A stage is the `Waves` at work, and each has the limit of one fit. A GPU works on many at once.
    """
    metric, cell = METRICS[search.metric], trials[0].cells[0]
    limit = search.rules.limit(Stage.FIT if search.device == "cpu" else Stage.REHEARSE)
    reporter.begin(None, search.rules.limit(Stage.PREPARE))
    axes = cell.distortion, cell.normalization, cell.scale, cell.dtype, cell.seed
    parts = {fold: _prepared(search, fold, axes) for fold in {trial.fold for trial in trials}}

    def begin(waves: Waves) -> None:
        reporter.begin(waves, limit * len(waves))

    paths = (_path(search, trial, parts[trial.fold]) for trial in trials)
    for trial, stops in zip(
        trials, follow_paths(paths, metric.needs_decisions, begin), strict=True
    ):
        reporter.deliver([_score(parts[trial.fold], stop, metric) for stop in stops])


@lru_cache(maxsize=1)  # a worker's next job is mostly on the same fold
def _prepared(search: Search, fold: int, axes: tuple[str, str, float, str, int]) -> Split:
    """Return the fold with its features normalized, and on the device."""
    rows, device = search.division.split(search.folds[fold]), get_device(search.device)
    ready = prepare(rows, *axes)
    if ready.note:
        raise InputError(ready.note)
    arrays = ready.X_train, ready.X_test
    # On a CPU the best form depends on the kernel, so each estimator chooses it.
    X_train, X_test = arrays if device.name == "cpu" else (placed(device, X) for X in arrays)
    return replace(rows, X_train=X_train, X_test=X_test)


def _path(search: Search, trial: Trial, rows: Split) -> Path:
    first = trial.cells[0]
    estimator = estimator_step(first, search.device).build()
    if search.device == "gpu":  # which stores K if that takes at most half the free memory
        estimator.set_params(cache_size=sys.maxsize)
    values = [getattr(cell, strength_axis(TASKS[first.task])) for cell in trial.cells]
    return Path(estimator, values, rows.X_train, rows.y_fit, rows.X_test, trial.singly)


def _score(rows: Split, stop: Stop, metric: Metric) -> Score:
    predictions = predictions_of(rows, stop.predicted, stop.decisions)
    value = metric.score(predictions)
    unseen = unseen_score(metric, rows, predictions) if rows.repeated.any() else value
    usual = metrics_of(rows.target)[0].score(predictions)
    return Score(value, unseen, usual, stop.converged)


def refit(search: Search, cell: Cell, reporter: Reporter) -> None:
    """Deliver the setting as `Fitted`. It has more rows than a fold and no start, so more time."""
    reporter.begin(None, search.rules.limit(Stage.PREPARE) + search.rules.limit(Stage.REHEARSE))
    dataset, device = search.division.dataset, get_device(search.device)
    division = Division.of(dataset, cell, search.division.last)
    rows = distort(division.in_order().split(), cell.distortion, cell.seed)
    model = numeric = make_pipeline(
        *(s.build() for s in pipeline_steps(dataset, cell, device.name))
    )
    X_train, X_test = rows.X_train, rows.X_test
    if dataset.examples and takes_raw_rows(dataset, cell):  # the first step gives the examples' X
        X_train, X_test = dataset.examples.X[rows.train_rows], dataset.examples.X[rows.test_rows]
        numeric = model[1:]
    labels = own_labels(dataset)
    numeric.fit(X_train, rows.y_train if labels is None else labels[rows.y_train])
    X_test = numeric[:-1].transform(X_test) if len(numeric) > 1 else X_test
    last = model[-1]
    output = last.predict(X_test)
    decisions = read_decisions(last, X_test, get_device("cpu")) if has_ranking(rows) else None
    if labels is not None:
        order = np.argsort(labels)
        output = order[np.searchsorted(labels, output, sorter=order)]
        decisions = decisions if decisions is None or order[0] == 0 else -decisions
    elif dataset.target is Target.VALUES:
        last, output = last.regressor_, (output - rows.standardization[0]) / rows.standardization[1]
    reporter.deliver(Fitted(pickle.dumps(model), output, decisions, last.converged_))
