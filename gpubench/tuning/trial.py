"""One piece of a search: settings that differ only in C or nu, fitted and scored on one split."""

from dataclasses import dataclass, replace
from typing import Any

from gpubench.backends.libsvm_layout import read_decisions
from gpubench.data.prepare import prepare
from gpubench.data.split import Split
from gpubench.engine.devices.device import Device
from gpubench.engine.estimators.inputs import like, placed
from gpubench.engine.estimators.path import fit_path
from gpubench.errors import InputError
from gpubench.measure.scoring import as_labels
from gpubench.study.cells import Cell
from gpubench.study.metrics import Predictions, metrics_of
from gpubench.study.tasks import TASKS
from gpubench.tuning.recipe import make_estimator
from gpubench.tuning.space import strength_axis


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
    X = placed(device, ready.X_train)
    return replace(rows, X_train=X, X_test=like(placed(device, ready.X_test), X))


def run_trial(trial: Trial) -> list[tuple[dict[str, float], bool]]:
    """Return each cell's scores on the held-out rows, and whether its fit converged."""
    device, rows, first = trial.device, trial.rows, trial.path[0]
    values = [getattr(cell, strength_axis(TASKS[first.task])) for cell in trial.path]
    estimator = make_estimator(first, trial.tol, device.name)
    models = fit_path(estimator, values, rows.X_train, device.put(rows.y_fit))
    return [(_scores(device, model, rows), model.converged_) for model in models]


def _scores(device: Device, model: Any, rows: Split) -> dict[str, float]:
    metrics, decisions = metrics_of(rows.target), None
    if any(metric.needs_decisions for metric in metrics):
        decisions = read_decisions(model, rows.X_test, device)
    predicted = as_labels(rows, device.get(model.predict(rows.X_test)))
    predictions = Predictions(rows.y_test, predicted, decisions)
    return {metric.name: metric.score(predictions) for metric in metrics}
