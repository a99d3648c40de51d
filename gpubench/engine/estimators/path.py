"""Fits one estimator for many values of C, or of nu.

The values go in ascending waves. A wave is one batch of problems, and all waves share their kernel
values. Along C, each wave starts from the solution of the one before.
"""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.estimators.machine import KernelMachine
from gpubench.engine.problems.outcome import Fit, Method
from gpubench.engine.problems.program import Loss, Problems
from gpubench.engine.problems.tasks import BATCH_VALUES

WAVE = 3  # values; more would start further from their solutions, fewer would cost more calls

Machine = TypeVar("Machine", bound=KernelMachine)


def fit_path(estimator: Machine, values: Sequence[float], X: Any, y: Any) -> Iterator[Machine]:
    """Yield a fitted copy of the estimator for each of the values, which are finite and ascending.

    A copy that did not converge says so in `converged_`, and issues no warning.
    """
    template = copy.copy(estimator)
    training = template._training(X, y, None)
    device, solver = training.device, template._solver(training, reused=True)
    # A GPU has a thread block for every problem, and would leave most of them idle.
    size = len(values) if device.name == "gpu" else WAVE
    copies_of_a_row = len(getattr(template, "classes_", [0]))
    size = min(size, max(1, BATCH_VALUES // (copies_of_a_row * training.X.shape[0])))
    last: Fit | None = None
    for first in range(0, len(values), size):
        wave, fitted = np.array(values[first : first + size], float), []
        with device.busy():
            batches, starts = template._problems(training, wave), None
            # Working sets gain by a start, and an interior point does not.
            if last and last.method == Method.WORKING_SETS and not batches[0].has_total:
                starts = [_start(device, last, b, wave / values[first - 1]) for b in batches]
            fit = solver.solve(batches, starts)
            functions = len(fit.order) // len(wave)
            for number, value in enumerate(values[first : first + size]):
                last, model = (
                    fit.part(number * functions, (number + 1) * functions),
                    copy.copy(template),
                )
                setattr(model, model._strength, value)
                model._adopt(training, last, solver)
                fitted.append(model)
        yield from fitted


def _start(device: Device, last: Fit, batch: Problems, stretch: np.ndarray) -> Array:
    """Return a start for each problem of a batch, whose C is `stretch` times that of `last`."""
    xp, beta = device.xp, device.xp.zeros(batch.rows.shape)
    number, function = np.divmod(batch.ids, len(last.order))
    for old, outcome in zip(last.batches, last.outcomes, strict=True):
        if len(own := np.flatnonzero(np.isin(function, old.ids))):
            width, places = min(old.width, batch.width), np.searchsorted(old.ids, function[own])
            beta[device.put(own), :width] = outcome.beta[device.put(places), :width]
    if batch.loss != Loss.HINGE:
        return beta
    # Stretching keeps a solution feasible, and its bounded rows at their bound. One with no such
    # row is the solution for every larger C as it is.
    stretched = beta * device.put(stretch[number])[:, None]
    bounded = (abs(stretched) > batch.cost * (1 - 1e-12)) & batch.live
    stretched = xp.where(bounded, xp.where(beta > 0, batch.cost, -batch.cost), stretched)
    return xp.where(bounded.any(axis=1, keepdims=True), stretched, beta)
