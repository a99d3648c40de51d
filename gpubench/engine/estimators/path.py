"""Fits one kernel for many values of C.

The values go in ascending waves. A wave is one batch of problems and starts from the solution of
the wave before, and all waves share their kernel values.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.estimators.model import Model
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.predictor import votes
from gpubench.engine.problems.program import BATCH_VALUES, Outcome, Problems, pair_problems
from gpubench.engine.solvers.strategy import Fit, Solver

CACHE_BYTES = 2**29  # for each core
WAVE = 3  # values of C; more would start further from their solutions, fewer would cost more calls


@dataclass(frozen=True)
class Path:
    """One kernel on one fold, whose arrays are on the device."""

    device: Device
    kernel: Kernel
    loss: str
    tol: float
    values: list[float]  # of C: finite and ascending
    X: Array
    labels: Array
    held_out: Array
    truth: Array


def score_path(path: Path) -> list[tuple[float, bool]]:
    """Return the accuracy on the held-out rows for each C, and whether that fit converged."""
    device, classes = path.device, int(path.labels.max()) + 1
    scores = []
    with device.busy():
        for model, converged in _models(path, classes):
            decisions = model.predictor(path.kernel, path.X, path.labels).signs(path.held_out)
            predicted = votes(device, decisions, classes).argmax(axis=1)
            scores.append((float((predicted == path.truth).mean()), converged))
    return scores


def _models(path: Path, classes: int) -> Iterator[tuple[Model, bool]]:
    device, X, values, loss = path.device, path.X, path.values, path.loss
    pairs = classes * (classes - 1) // 2
    solver = Solver(device, path.kernel, X, path.tol, CACHE_BYTES, reused=True)
    # A GPU has a thread block for every problem, and would leave most of them idle.
    size = len(values) if device.name == "gpu" else WAVE
    size = min(size, max(1, BATCH_VALUES // (classes * X.shape[0])))
    last: Model | None = None
    warm = False
    for first in range(0, len(values), size):
        wave = np.array(values[first : first + size], float)
        batches = pair_problems(device, path.labels, wave, loss)
        starts = None
        if last and warm:
            starts = [_start(last, batch, wave / values[first - 1]) for batch in batches]
        fit = solver.solve(batches, starts)
        # An interior point leaves no alpha exactly at a bound, which makes a poor start.
        warm = fit.method == "working-sets"
        for number in range(len(wave)):
            part = _part(fit, number * pairs, (number + 1) * pairs)
            last = Model.of(device, part, classes, X.shape[0])
            yield last, bool(part.each("solved").all())


def _start(model: Model, batch: Problems, stretch: np.ndarray) -> Array:
    """Return a start for each problem of a batch, whose C is `stretch` times the model's."""
    xp, put = model.device.xp, model.device.put
    first, second = np.triu_indices(len(model.coefficients) + 1, 1)
    number, pair = np.divmod(batch.ids, len(first))
    sides = xp.where(batch.y > 0, put(second[pair] - 1)[:, None], put(first[pair])[:, None])
    beta, factor = (
        model.coefficients[sides, batch.rows] * abs(batch.y),
        put(stretch[number])[:, None],
    )
    if batch.loss != "hinge":
        return beta
    # Stretching keeps a solution feasible, and its bounded rows at their bound. One with no such
    # row is the solution for every larger C as it is.
    bounded = (abs(beta) * factor > batch.cost * (1 - 1e-12)) & (batch.y != 0)
    stretched = xp.where(bounded, batch.y * batch.cost, beta * factor)
    return xp.where(bounded.any(axis=1, keepdims=True), stretched, beta)


def _part(fit: Fit, start: int, stop: int) -> Fit:
    """Return the fit of the problems with ids from `start` to `stop`, numbered from 0."""
    batches: list[Problems] = []
    outcomes: list[Outcome] = []
    for batch, outcome in zip(fit.batches, fit.outcomes, strict=True):
        span = slice(*map(int, np.searchsorted(batch.ids, [start, stop])))
        if span.start < span.stop:
            batches.append(replace(batch[span], ids=batch.ids[span] - start))
            outcomes.append(outcome[span])
    return replace(fit, batches=batches, outcomes=outcomes)
