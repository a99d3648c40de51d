"""Fits estimators for many values of C, or of nu, and predicts test rows with each fit.

A path's values go in ascending waves. A wave is one batch of problems and one model, and all waves
share their kernel values. Along C, each wave starts from the solution of the one before. On a GPU
a path is one wave if it can be, and the waves of several paths are solved together.
"""

import copy
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.estimators.machine import KernelMachine
from gpubench.engine.problems.model import Model
from gpubench.engine.problems.outcome import Fit, Method
from gpubench.engine.problems.program import Loss, Problems
from gpubench.engine.problems.tasks import BATCH_VALUES
from gpubench.engine.solvers.stack import BYTES_A_ROW, Job, can_stack, solve_together

WAVE = 3  # values; more would start further from their solutions, fewer would cost more calls


class Path(NamedTuple):
    """The `values` are finite and ascending. `X_test` is on the device, in the same form as X."""

    estimator: KernelMachine
    values: Sequence[float]
    X: Array
    y: Array
    X_test: Array


class Stop(NamedTuple):
    """What the fit for one value gave, on the host."""

    predicted: np.ndarray
    decisions: np.ndarray | None  # (test rows, decision functions)
    objective: float
    converged: bool


def follow_paths(paths: Iterable[Path], with_decisions: bool = False) -> Iterator[list[Stop]]:
    """Yield each path's stops, in order. A fit that did not converge issues no warning."""
    waiting: list[_Walk] = []
    for path in paths:
        walk = _Walk(path, with_decisions)
        with walk.device.busy():
            stacks = walk.wave_size == len(path.values) and can_stack(walk.solver)
        if not stacks or sum(w.bytes for w in [*waiting, walk]) > walk.device.free_bytes():
            yield from _together(waiting)
            waiting = []
        if stacks:
            waiting.append(walk)
        else:
            yield walk.alone()
    yield from _together(waiting)


def _together(walks: list["_Walk"]) -> list[list[Stop]]:
    if not walks:
        return []
    with walks[0].device.busy():
        fits = solve_together([Job(walk.solver, walk.problems(walk.values)) for walk in walks])
        return [walk.stops(fit, len(walk.values)) for walk, fit in zip(walks, fits, strict=True)]


class _Walk:
    def __init__(self, path: Path, with_decisions: bool) -> None:
        self._estimator = estimator = copy.copy(path.estimator)
        self._training = training = estimator._training(path.X, path.y, None)
        self._X_test, self._with_decisions = path.X_test, with_decisions
        self.device, self.values = training.device, np.array(path.values, float)
        self.solver = estimator._solver(training, reused=True)
        self._classes = getattr(estimator, "classes_", None)
        rows = training.X.shape[0] * (1 if self._classes is None else len(self._classes))
        wanted = len(self.values) if self.device.name == "gpu" else WAVE
        self.wave_size = min(wanted, max(1, BATCH_VALUES // rows))
        self.bytes = BYTES_A_ROW * rows * self.wave_size + 3 * 8 * training.X.size

    def problems(self, wave: np.ndarray) -> list[Problems]:
        return self._estimator._problems(self._training, wave)

    def alone(self) -> list[Stop]:
        stops: list[Stop] = []
        last: Fit | None = None
        with self.device.busy():
            for first in range(0, len(self.values), self.wave_size):
                wave = self.values[first : first + self.wave_size]
                batches, starts = self.problems(wave), None
                # Working sets gain by a start, and an interior point does not.
                if last and last.method == Method.WORKING_SETS and not batches[0].has_total:
                    stretch = wave / self.values[first - 1]
                    starts = [_start(self.device, last, batch, stretch) for batch in batches]
                fit = self.solver.solve(batches, starts)
                stops += self.stops(fit, len(wave))
                last = fit.part(len(fit.order) - len(fit.order) // len(wave), len(fit.order))
        return stops

    def stops(self, fit: Fit, count: int) -> list[Stop]:
        """Predict the test rows with the fit of a wave of `count` values."""
        device, xp, training = self.device, self.device.xp, self._training
        verdict, functions = self._estimator._verdict(device), len(fit.order) // count

        def conclude(values: Array) -> Array:
            """Return (rows, count, the prediction and perhaps the decision values)."""
            values = values.reshape(count, functions, -1)
            columns = xp.stack([verdict(own) for own in values])[:, None].astype(float)
            if self._with_decisions:
                columns = xp.concatenate([columns, values], axis=1)
            return columns.transpose(2, 0, 1)

        signs_only = not (self._with_decisions or fit.batches[0].two_sided)
        model = Model.of(device, training.kernel, training.X, fit)
        results = device.get(model.decide(self._X_test, conclude, signs_only)).transpose(1, 0, 2)
        solved, objectives = (fit.each(name).reshape(count, -1) for name in ("solved", "objective"))
        return [
            Stop(
                predicted=own[:, 0]
                if self._classes is None
                else self._classes[own[:, 0].astype(int)],
                decisions=own[:, 1:] if self._with_decisions else None,
                objective=float(objective.sum()),
                converged=bool(converged.all()),
            )
            for own, objective, converged in zip(results, objectives, solved, strict=True)
        ]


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
