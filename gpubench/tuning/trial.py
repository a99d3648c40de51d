"""One piece of a search: settings that differ only in C or nu, fitted and scored on one split."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

from gpubench.data.prepare import prepare
from gpubench.data.split import Split
from gpubench.engine.devices.device import Device
from gpubench.engine.estimators.inputs import like, placed
from gpubench.engine.estimators.path import Path, Stop, follow_paths
from gpubench.errors import InputError
from gpubench.measure.scoring import as_labels
from gpubench.study.cells import Cell
from gpubench.study.metrics import Predictions, metrics_of
from gpubench.study.tasks import TASKS
from gpubench.tuning.recipe import make_estimator
from gpubench.tuning.space import strength_axis

# For each cell of a path: its scores on the held-out rows, and whether its fit converged.
Results = list[tuple[dict[str, float], bool]]


@dataclass(frozen=True)
class Trial:
    """`rows` come from `prepared`, and `path` has its cells in ascending order of C or nu."""

    device: Device
    rows: Split
    path: list[Cell]
    tol: float


def prepared(device: Device, rows: Split, cell: Cell) -> Split:
    """Return the split with its features normalized as the cell says, and on the device."""
    ready = prepare(rows, cell.distortion, cell.normalization, cell.scale, cell.dtype, cell.seed)
    if ready.note:
        raise InputError(ready.note)
    X = placed(device, ready.X_train, cell.kernel == "linear")
    return replace(rows, X_train=X, X_test=like(placed(device, ready.X_test), X))


def run_trials(trials: list[Trial]) -> Iterator[Results]:
    """Yield the results of trials of one task. A GPU works on many of them at once."""
    metrics = metrics_of(trials[0].rows.target)
    with_decisions = any(metric.needs_decisions for metric in metrics)

    def scores(rows: Split, stop: Stop) -> dict[str, float]:
        predictions = Predictions(rows.y_test, as_labels(rows, stop.predicted), stop.decisions)
        return {metric.name: metric.score(predictions) for metric in metrics}

    for trial, stops in zip(trials, follow_paths(map(_path, trials), with_decisions), strict=True):
        yield [(scores(trial.rows, stop), stop.converged) for stop in stops]


def run_trial(trial: Trial) -> Results:
    return next(run_trials([trial]))


def _path(trial: Trial) -> Path:
    rows, first = trial.rows, trial.path[0]
    estimator = make_estimator(first, trial.tol, trial.device.name)
    if trial.device.name == "gpu":  # which stores K if that takes at most half the free memory
        estimator.set_params(cache_size=sys.maxsize)
    values = [getattr(cell, strength_axis(TASKS[first.task])) for cell in trial.path]
    return Path(estimator, values, rows.X_train, rows.y_fit, rows.X_test)
