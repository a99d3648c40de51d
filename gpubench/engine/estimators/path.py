"""Fits estimators for many values of C, or of nu, and predicts test rows with each fit.

A path's values go in ascending waves. A wave is one batch of problems, and all waves share their
kernel values. Along C, each wave starts from the solution of the one before. On a GPU a path is one
wave if it can be, and the waves of several paths are solved together.
"""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.estimators.inputs import like
from gpubench.engine.estimators.machine import KernelMachine
from gpubench.engine.problems.model import Model
from gpubench.engine.problems.outcome import Fit, Method, Outcome, Start
from gpubench.engine.problems.program import Loss, Problems
from gpubench.engine.problems.repeats import Repeats
from gpubench.engine.problems.tasks import BATCH_VALUES
from gpubench.engine.solvers.stack import BYTES_A_ROW, Job, can_stack, solve_together

WAVE = 3  # values; more would start further from their solutions, fewer would cost more calls
RECOMPUTED_COLUMNS = 24  # a CPU computes kernel values of so few faster than it stores and fetches
NO_LOSS = 1e-12  # of the objective


class Path(NamedTuple):
    """The `values` are finite and ascending. `X_test` is on the device.

    With `singly`, each value is a wave of its own.
    """

    estimator: KernelMachine
    values: Sequence[float]
    X: Array
    y: Array
    X_test: Array
    singly: bool = False


class Stop(NamedTuple):
    """What the fit for one value gave, on the host."""

    predicted: np.ndarray
    decisions: np.ndarray | None  # (test rows, decision functions)
    objective: float
    converged: bool


# For the number of each path at work, the places of those of its values that are.
Waves = dict[int, range]


def follow_paths(
    paths: Iterable[Path],
    with_decisions: bool = False,
    begin: Callable[[Waves], None] = lambda waves: None,
) -> Iterator[list[Stop]]:
    """Yield each path's stops, in order. A fit that did not converge issues no warning.

    `begin` is told before each piece of work what it is for, so that the caller can limit its time.
    """
    waiting: dict[int, _Walk] = {}
    for number, path in enumerate(paths):
        begin({number: range(1)})
        walk = _Walk(path, with_decisions)
        with walk.device.busy():
            stacks = walk.wave_size == len(path.values) and can_stack(walk.solver)
        if not stacks or sum(w.bytes for w in [*waiting.values(), walk]) > walk.device.free_bytes():
            yield from _together(waiting, begin)
            waiting = {}
        if stacks:
            waiting[number] = walk
        else:
            yield walk.alone(number, begin)
    yield from _together(waiting, begin)


def _together(numbered: dict[int, "_Walk"], begin: Callable[[Waves], None]) -> list[list[Stop]]:
    if not (walks := list(numbered.values())):
        return []
    begin({number: range(len(walk.values)) for number, walk in numbered.items()})
    with walks[0].device.busy():
        fits = solve_together([Job(walk.solver, walk.problems(walk.values)) for walk in walks])
        return [walk.stops(fit, len(walk.values)) for walk, fit in zip(walks, fits, strict=True)]


class _Walk:
    def __init__(self, path: Path, with_decisions: bool) -> None:
        self._estimator = estimator = copy.copy(path.estimator)
        self._training = training = estimator._training(path.X, path.y, None)
        self._X_test, self._with_decisions = like(path.X_test, training.X), with_decisions
        self.device, self.values = training.device, np.array(path.values, float)
        reused = self.device.name == "gpu" or training.X.shape[1] > RECOMPUTED_COLUMNS
        self.solver = estimator._solver(training, reused)
        self._classes = getattr(estimator, "classes_", None)
        rows = training.X.shape[0] * (1 if self._classes is None else len(self._classes))
        # Pivots need few calls, and gain most by the nearest start.
        on_gpu, radial = self.device.name == "gpu", training.kernel.definition.radial
        self._pivots = radial and estimator._strength == "C" and not on_gpu
        wanted = len(self.values) if on_gpu else 1 if self._pivots else WAVE
        self._most_at_once = max(1, BATCH_VALUES // rows)
        self.wave_size = 1 if path.singly else min(wanted, self._most_at_once)
        self.bytes = BYTES_A_ROW * rows * self.wave_size + 3 * 8 * training.X.size

    def problems(self, wave: np.ndarray) -> list[Problems]:
        """Repeated rows become one where that pays. The model is the same, and only predicts."""
        batches = self._estimator._problems(self._training, wave)
        if self._pivots and len(batches) == 1:
            repeats = Repeats.of(self._training.X, batches[0])
            return [repeats.merged] if repeats else batches
        return batches

    def alone(self, number: int, begin: Callable[[Waves], None]) -> list[Stop]:
        """Fits that predict by kernel sums do so together, which computes each value once."""
        stops: list[Stop] = []
        at_once = self._most_at_once // self.wave_size

        def group(numbered: tuple[int, tuple[Fit, int]]) -> tuple[bool, int]:
            place, (fit, _) = numbered
            return (True, place) if fit.factor else (False, place // at_once)

        with self.device.busy():
            for _, waves in groupby(enumerate(self._waves(number, begin)), group):
                fits, counts = zip(*(wave for _, wave in waves), strict=True)
                stops += self.stops(Fit.chained(list(fits)), sum(counts))
        return stops + stops[-1:] * (len(self.values) - len(stops))

    def _waves(self, number: int, begin: Callable[[Waves], None]) -> Iterator[tuple[Fit, int]]:
        """Yield each wave's fit, and its number of values, until the rest would be the last."""
        last: Fit | None = None
        for first in range(0, len(self.values), self.wave_size):
            wave = self.values[first : first + self.wave_size]
            begin({number: (places := range(first, first + len(wave)))})
            batches, starts = self.problems(wave), None
            # Working sets gain by a start, and an interior point does not.
            useful = last and (last.method == Method.WORKING_SETS or (self._pivots and last.solved))
            if last and useful and not batches[0].has_total:
                stretch = wave / self.values[first - 1]
                starts = [_start(self.device, last, batch, stretch) for batch in batches]
            fit = self.solver.solve(batches, starts)
            begin({number: places})  # for predicting
            yield fit, len(wave)
            last = fit.part(len(fit.order) - len(fit.order) // len(wave), len(fit.order))
            if self._pivots and all(map(_holds_for_larger_c, last.batches, last.outcomes)):
                return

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


def _holds_for_larger_c(batch: Problems, outcome: Outcome) -> bool:
    """With no loss the primal value does not depend on C, and beta stays feasible for the dual."""
    if outcome.sums is None or batch.loss != Loss.HINGE or outcome.drift.any():
        return False
    half_norm = (outcome.beta * outcome.sums).sum(axis=1) / 2
    return bool(outcome.solved.all() and half_norm.sum() >= (1 - NO_LOSS) * outcome.objective.sum())


def _start(device: Device, last: Fit, batch: Problems, stretch: np.ndarray) -> Start:
    """Return a start for each problem of a batch, whose C is `stretch` times that of `last`."""
    xp = device.xp
    beta, sums = xp.zeros((2, *batch.rows.shape))
    known = all(outcome.sums is not None for outcome in last.outcomes)
    number, function = np.divmod(batch.ids, len(last.order))
    for old, outcome in zip(last.batches, last.outcomes, strict=True):
        if len(own := np.flatnonzero(np.isin(function, old.ids))):
            width, places = min(old.width, batch.width), np.searchsorted(old.ids, function[own])
            own, places = device.put(own), device.put(places)
            beta[own, :width] = outcome.beta[places, :width]
            if outcome.sums is not None:
                sums[own, :width] = outcome.sums[places, :width]
    if batch.loss == Loss.HINGE:
        # Stretching keeps a solution feasible, and its bounded rows at their bound. One with no
        # such row is the solution for every larger C as it is.
        factor = device.put(stretch[number])[:, None]
        bounded = (abs(beta * factor) > batch.cost * (1 - 1e-12)) & batch.live
        factor = xp.where(bounded.any(axis=1, keepdims=True), factor, 1.0)
        beta, sums = xp.where(bounded, xp.sign(beta) * batch.cost, beta * factor), sums * factor
    return Start(beta, sums if known else None)
