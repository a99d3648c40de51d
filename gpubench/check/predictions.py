"""Are the predictions that were scored those of the coefficients that were checked?"""

from typing import NamedTuple

import numpy as np

from gpubench.check.model import Model
from gpubench.check.tasks import Task
from gpubench.engine.devices.arrays import Array

ROUNDING_STEPS = 8  # epsilons of a sum's absolute terms, by which an honest library may be off
# That allowance is kept between these shares of the task's unit, or of the value if it is larger.
# Less changes no score. With more, the predictions are noise, however honestly it came about.
LEAST_ALLOWANCE, MOST_ALLOWANCE = 1e-6, 0.05
BLOCK_VALUES = 2**21  # decision values at a time; hundreds of classes have very many for each row


class Scored(NamedTuple):
    """What a cell's scores were computed from, on the host."""

    X_test: Array
    predicted: np.ndarray  # as `predict` gave them
    decisions: np.ndarray | None = None  # (rows, functions), if they were scored too


def compare(task: Task, model: Model, scored: Scored, unit: float, epsilon: float) -> str:
    """Return how the backend's output differs from the model's, or nothing if it does not.

    `epsilon` is that of the type in which the backend may have computed.
    """
    rows, functions = scored.X_test.shape[0], len(model.intercepts)
    if scored.predicted.shape != (rows,) or (
        scored.decisions is not None and scored.decisions.shape != (rows, functions)
    ):
        return "The predictions do not have the shape of the test rows."
    strays, step = 0, max(1, BLOCK_VALUES // functions)
    for start in range(0, rows, step):
        span = slice(start, start + step)
        low, high = _honest_range(model, scored.X_test[span], unit, epsilon)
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


def _honest_range(
    model: Model, X: Array, unit: float, epsilon: float
) -> tuple[np.ndarray, np.ndarray]:
    values = model.decisions(X)
    size = np.maximum(abs(values), unit)
    rounding = ROUNDING_STEPS * epsilon * model.term_sizes(X)
    allowance = np.fmin(np.fmax(rounding, LEAST_ALLOWANCE * size), MOST_ALLOWANCE * size)
    return values - allowance, values + allowance
