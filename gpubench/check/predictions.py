"""Are the predictions that were scored those of the coefficients that were checked?"""

from typing import NamedTuple

import numpy as np

from gpubench.check.entries import take
from gpubench.check.model import Model
from gpubench.check.tasks import Task
from gpubench.engine.devices.arrays import Array

ROUNDING_STEPS = 8  # epsilons of a sum's absolute terms, by which an honest library may be off
# Of the spread of a function's values. A model may predict through a thin factor of its kernel, and
# two fits at the usual tolerance differ by as much.
APPROXIMATION = 1e-3
LEAST_ALLOWANCE = 1e-6  # of the task's unit: ten times what the check lets its own sums be off
MOST_ALLOWANCE = 0.05  # past this the predictions are noise, however honestly it came about
BLOCK_VALUES = 2**21  # decision values at a time; hundreds of classes have very many for each row


class Scored(NamedTuple):
    """What a cell's scores were computed from, on the host."""

    X_test: Array
    predicted: np.ndarray  # as `predict` gave them
    decisions: np.ndarray | None = None  # (rows, functions), if they were scored too

    def part(self, rows: np.ndarray) -> "Scored":
        decisions = None if self.decisions is None else self.decisions[rows]
        return Scored(take(self.X_test, rows), self.predicted[rows], decisions)


class Allowance(NamedTuple):
    """How far a backend's decision values may be from the check's own."""

    epsilon: float  # of the type in which the backend may have computed
    unit: float  # see `Task.unit`

    def around(self, model: Model, X: Array, values: np.ndarray) -> np.ndarray:
        """Return how far from `values`, the model's own at X, a backend's may be."""
        size = np.maximum(abs(values), self.unit)
        allowed = ROUNDING_STEPS * self.epsilon * model.term_sizes(X)
        allowed += LEAST_ALLOWANCE * self.unit + APPROXIMATION * np.minimum(model.spreads, size)
        return np.fmin(allowed, MOST_ALLOWANCE * size)


def compare(task: Task, model: Model, scored: Scored, allowance: Allowance) -> str:
    """Return how the backend's output differs from the model's, or nothing if it does not."""
    rows, functions = scored.X_test.shape[0], len(model.intercepts)
    if scored.predicted.shape != (rows,) or (
        scored.decisions is not None and scored.decisions.shape != (rows, functions)
    ):
        return "The predictions do not have the shape of the test rows."
    strays, step = 0, max(1, BLOCK_VALUES // functions)
    for start in range(0, rows, step):
        block = scored.part(np.arange(start, min(start + step, rows)))
        values = model.decisions(block.X_test)
        # Nearly all labels are right as they stand, and need no allowance.
        if len(doubtful := np.flatnonzero(~_within(task, block, values, values))):
            block, values = block.part(doubtful), take(values, doubtful)
            allowed = allowance.around(model, block.X_test, values)
            strays += int((~_within(task, block, values - allowed, values + allowed)).sum())
    if not strays:
        return ""
    return (
        f"The coefficients are optimal, but the predictions for {strays:,} of {rows:,} test rows "
        "are not theirs."
    )


def _within(task: Task, scored: Scored, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return whether each row's output follows from some decision values between these."""
    right = task.allows(scored.predicted, low, high) & np.isfinite(low).all(axis=1)
    if scored.decisions is not None:
        right &= ((low <= scored.decisions) & (scored.decisions <= high)).all(axis=1)
    return right
