"""Are the predictions that were scored those of the coefficients that were checked?"""

from typing import NamedTuple

import numpy as np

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


class Allowance(NamedTuple):
    """How far a backend's decision values may be from the check's own."""

    epsilon: float  # of the type in which the backend may have computed
    unit: float  # see `Task.unit`
    spreads: np.ndarray  # of each function's values over its training rows

    def around(self, model: Model, X: Array) -> tuple[np.ndarray, np.ndarray]:
        """Return the lowest and the highest values that pass, each (rows, functions)."""
        values = model.decisions(X)
        size = np.maximum(abs(values), self.unit)
        allowed = ROUNDING_STEPS * self.epsilon * model.term_sizes(X)
        allowed += LEAST_ALLOWANCE * self.unit + APPROXIMATION * np.minimum(self.spreads, size)
        allowed = np.fmin(allowed, MOST_ALLOWANCE * size)
        return values - allowed, values + allowed


def compare(task: Task, model: Model, scored: Scored, allowance: Allowance) -> str:
    """Return how the backend's output differs from the model's, or nothing if it does not."""
    rows, functions = scored.X_test.shape[0], len(model.intercepts)
    if scored.predicted.shape != (rows,) or (
        scored.decisions is not None and scored.decisions.shape != (rows, functions)
    ):
        return "The predictions do not have the shape of the test rows."
    strays, step = 0, max(1, BLOCK_VALUES // functions)
    for start in range(0, rows, step):
        span = slice(start, start + step)
        low, high = allowance.around(model, scored.X_test[span])
        right = task.allows(scored.predicted[span], low, high) & ~np.isnan(low).any(axis=1)
        if scored.decisions is not None:
            values = scored.decisions[span]
            right &= ((low <= values) & (values <= high)).all(axis=1)
        strays += int(np.count_nonzero(~right))
    if not strays:
        return ""
    return (
        f"The coefficients are optimal, but the predictions for {strays:,} of {rows:,} test rows "
        "are not theirs."
    )
