"""Scores every setting of a study by cross-validation, and tests the best."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv

from gpubench.data.dataset import Dataset
from gpubench.data.prepare import prepare
from gpubench.data.split import Split, split
from gpubench.engine.devices.device import Device
from gpubench.engine.estimators.inputs import like, placed
from gpubench.engine.estimators.path import fit_path
from gpubench.engine.estimators.svc import SVC
from gpubench.errors import InputError
from gpubench.study.cells import Cell
from gpubench.study.model import Study
from gpubench.tuning.processes import results_of
from gpubench.tuning.recipe import pipeline_source, svc_arguments
from gpubench.tuning.space import SEARCHED, choose_device, search_plan

Fold = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Tuning:
    """The result of `tune`.

    Attributes
    ----------
    scores : pandas.DataFrame
        A row for each setting, best first: its axes, ``accuracy`` (the mean over the folds),
        ``accuracy_std``, ``fold_accuracies`` and ``converged``.
    best : dict
        The first row's setting, without the axes that its kernel ignores.
    test_accuracy : float
        Of that setting, fitted on all training rows, on test rows that the search never saw.
    pipeline : str
        Python source of the scikit-learn pipeline for that setting.
    split, folds
        The training and test rows before normalization, and each fold's positions in the former.
    """

    scores: pd.DataFrame = field(repr=False)
    best: dict[str, Any]
    test_accuracy: float
    pipeline: str
    split: Split = field(repr=False)
    folds: list[Fold] = field(repr=False)
    device: str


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
        One dataset, size and seed. Where it gives no ``kernel``, ``C`` or ``gamma``, a wide grid
        is searched.
    folds : int or a scikit-learn splitter
        A number means stratified folds. Each fold fits its own imputer, encoder and scaler.
    say, advance : callable
        Told what was read, and what share of the work each finished piece was.
    """
    if not isinstance(study, Study):
        raise InputError(
            f"tune takes a Study, such as Study(data=...), not {type(study).__name__}."
        )
    device, plan = choose_device(study), search_plan(study)
    (dataset,), first = plan.datasets.values(), plan.cells[0]
    whole = split(dataset, first.size, first.seed)
    positions = _folds(whole, folds)
    for line in (*plan.accounts(), *plan.notices):
        say(line)
    say(f"{len(plan.cells):,} settings in {len(positions)} folds, on the {device.name.upper()}.")
    results = _cross_validate(device, dataset, plan.cells, positions, study.tol, advance)
    scores = _ranked(plan.cells, results)
    best = plan.cells[scores.index[0]]
    return Tuning(
        scores.reset_index(drop=True),
        {axis: value for axis in SEARCHED if (value := getattr(best, axis)) is not None},
        _test_accuracy(device, whole, best, study.tol),
        pipeline_source(best, study.tol),
        whole,
        positions,
        device.name,
    )


def _folds(whole: Split, folds: Any) -> list[Fold]:
    counts = np.bincount(whole.y_train, minlength=len(whole.classes))
    if isinstance(folds, int) and not 2 <= folds <= counts.max():
        raise InputError(f"--folds must be from 2 to {counts.max():,} for this data, not {folds}.")
    if counts.min() < 2:
        raise InputError(
            f"The class {whole.classes[counts.argmin()]!r} has too few training rows to be both "
            "learnt and scored. Use a larger --size, or remove its rows."
        )
    splitter = check_cv(folds, whole.y_train, classifier=True)
    positions = list(splitter.split(whole.X_train, whole.y_train))
    if any(len(np.unique(whole.y_train[train])) < len(counts) for train, _ in positions):
        raise InputError("A fold has no training rows of some class. Use stratified folds.")
    return positions


def _cross_validate(
    device: Device,
    dataset: Dataset,
    cells: list[Cell],
    folds: list[Fold],
    tol: float,
    advance: Callable[[float], None],
) -> dict[Cell, list[tuple[float, bool]]]:
    """Return each cell's accuracy in each fold, and whether that fit converged."""
    paths: dict[tuple[Any, ...], dict[Cell, list[Cell]]] = {}
    for cell in sorted(cells, key=lambda cell: cell.C or 0):
        paths.setdefault(cell.preparation, {}).setdefault(cell._replace(C=None), []).append(cell)
    results: dict[Cell, list[tuple[float, bool]]] = {cell: [] for cell in cells}

    for group in paths.values():
        cell = next(iter(group))
        parts = [_arrays(device, split(dataset, cell.size, cell.seed, f), cell) for f in folds]
        tasks = list(product(parts, group.values()))
        jobs = [
            (SVC(**svc_arguments(path[0], tol), device=device.name), [c.C for c in path], *part)
            for part, path in tasks
        ]
        done = results_of(_score_path, jobs) if device.name == "cpu" else map(_score_path, jobs)
        for (_, path), scores in zip(tasks, done, strict=True):
            for member, score in zip(path, scores, strict=True):
                results[member].append(score)
            advance(len(path) / len(cells) / len(folds))
    return results


def _score_path(job: tuple[Any, ...]) -> list[tuple[float, bool]]:
    """Return the accuracy on the held-out rows for each C, and whether that fit converged."""
    estimator, values, X, labels, held_out, truth = job
    return [
        (float((model.predict(held_out) == truth).mean()), model.converged_)
        for model in fit_path(estimator, values, X, labels)
    ]


def _arrays(device: Device, part: Split, cell: Cell) -> tuple[Any, Any, Any, Any]:
    ready = prepare(part, cell.distortion, cell.normalization, cell.scale, cell.dtype, cell.seed)
    if ready.note:
        raise InputError(ready.note)
    X = placed(device, ready.X_train)
    held_out = like(placed(device, ready.X_test), X)
    return X, device.put(part.y_train), held_out, device.put(part.y_test)


def _ranked(cells: list[Cell], results: dict[Cell, list[tuple[float, bool]]]) -> pd.DataFrame:
    """Best first. Among equals, the smallest C wins; a setting that did not converge is last."""
    accuracies, converged = np.array([results[cell] for cell in cells]).transpose(2, 0, 1)
    scores = pd.DataFrame(cells)[list(SEARCHED)].assign(
        accuracy=accuracies.mean(axis=1).round(12),
        accuracy_std=accuracies.std(axis=1),
        fold_accuracies=accuracies.tolist(),
        converged=converged.all(axis=1),
    )
    return scores.sort_values(["converged", "accuracy", "C"], ascending=[False, False, True])


def _test_accuracy(device: Device, whole: Split, best: Cell, tol: float) -> float:
    X, y, X_test, y_test = _arrays(device, whole, best)
    model = SVC(**svc_arguments(best, tol), device=device.name).fit(X, y)
    return float((model.predict(X_test) == y_test).mean())
