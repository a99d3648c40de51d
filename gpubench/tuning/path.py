"""Fits one kernel for many values of C.

The values go in ascending waves. A wave is one batch of problems and starts from the solution of
the wave before, and all waves share their kernel values.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gpubench.engine.device import Device
from gpubench.engine.kernels import Array, Kernel
from gpubench.engine.model import Model
from gpubench.engine.predictor import votes
from gpubench.engine.problems import BATCH_VALUES, Outcome, Problems, pair_problems
from gpubench.engine.strategy import Fit, Solver
from gpubench.engine.svc import CACHE_MB

WAVE = 3  # values of C; more would start further from their solutions, fewer would cost more calls


def predictions_along_C(
    device: Device,
    kernel: Kernel,
    loss: str,
    tol: float,
    values: Sequence[float],
    training: tuple[Array, Array],
    held_out: Array,
) -> Iterator[tuple[Array, bool]]:
    """For each C, finite and ascending, yield the predicted classes and whether it converged."""
    X, labels = training
    classes = int(labels.max()) + 1
    pairs = classes * (classes - 1) // 2
    solver = Solver(device, kernel, X, tol, CACHE_MB * 2**20, reused=True)
    # A GPU has a team for every problem, and would leave most of them idle.
    size = len(values) if device.name == "gpu" else WAVE
    size = min(size, max(1, BATCH_VALUES // (classes * X.shape[0])))
    last: Model | None = None
    warm = False
    for first in range(0, len(values), size):
        wave = np.array(values[first : first + size], float)
        batches = pair_problems(device, labels, wave, loss)
        # Stretching a solution keeps it feasible, and keeps its bounded rows at their bound.
        stretch = wave / values[first - 1] if loss == "hinge" else np.ones(len(wave))
        starts = None
        if last and warm:
            starts = [_start(last, batch, stretch) for batch in batches]
        fit = solver.solve(batches, starts)
        # An interior point leaves no alpha exactly at a bound, which makes a poor start.
        warm = fit.method == "working-sets"
        for number in range(len(wave)):
            part = _part(fit, number * pairs, (number + 1) * pairs)
            last = Model.of(device, part, classes, X.shape[0])
            decisions = last.predictor(kernel, X, labels).signs(held_out)
            yield votes(device, decisions, classes).argmax(axis=1), bool(part.each("solved").all())


def _start(model: Model, batch: Problems, stretch: np.ndarray) -> Array:
    """Return the model's beta for each problem of a batch, times the stretch for its C."""
    xp, put = model.device.xp, model.device.put
    first, second = np.triu_indices(len(model.coefficients) + 1, 1)
    number, pair = np.divmod(batch.ids, len(first))
    sides = xp.where(batch.y > 0, put(second[pair] - 1)[:, None], put(first[pair])[:, None])
    beta = model.coefficients[sides, batch.rows] * put(stretch[number])[:, None] * abs(batch.y)
    if batch.loss != "hinge":
        return beta
    return xp.where(abs(beta) > batch.cost * (1 - 1e-12), batch.y * batch.cost, beta)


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
