"""Judges a linear model that shows its weights and no alphas.

Any feasible alphas give a lower bound on the optimum, whichever solver found them. So the model's
primal value is set against the dual value of another solver's alphas. The check computes both
itself: a poor second solver can only make the gap look wider.
"""

from dataclasses import replace

import numpy as np

from gpubench.backends.adapter import Hyperplanes, Problem
from gpubench.check.optimality import Scored, Verdict, check
from gpubench.check.tasks import TASKS
from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.problems.solution import Polynomial, Solution

MAX_GAP = 0.01
AGREEING = 0.99  # of the test rows; the check itself then allows only for rounding


def as_pairs(planes: Hyperplanes, problem: Problem, scored: Scored) -> Hyperplanes | None:
    """The planes with the signs of a `Solution`, or None if their votes are not the predictions.

    Three classes have three pairs, so the shape does not tell pairs from one class against the
    rest. Libraries also differ in the class for which a pair's value is positive.
    """
    if problem.n_classes <= 2:
        return planes
    task, values = (
        TASKS[problem.task](problem),
        scored.X_test @ planes.weights.T + planes.intercepts,
    )
    shares = {
        sign: task.allows(scored.predicted, sign * values, sign * values).mean() for sign in (1, -1)
    }
    sign = max(shares, key=shares.__getitem__)
    if shares[sign] < AGREEING:
        return None
    return Hyperplanes(sign * planes.weights, sign * planes.intercepts)


def check_hyperplanes(
    X: Array,
    y: np.ndarray,
    problem: Problem,
    planes: Hyperplanes,
    other: Solution,
    device: Device,
    scored: Scored | None = None,
) -> Verdict:
    """As `check`, with the alphas of the `other` solution of the same problem."""
    joined = Solution(
        [
            expansion._replace(intercept=float(intercept))
            for expansion, intercept in zip(other.expansions, planes.intercepts, strict=True)
        ],
        Polynomial(np.arange(X.shape[1])[:, None], planes.weights),
    )
    verdict = check(X, y, problem, joined, device, scored, MAX_GAP)
    if not verdict.duality_gap > MAX_GAP:
        return verdict
    message = f"Its distance from the optimum is {verdict.duality_gap:.2g}, above {MAX_GAP}."
    return replace(verdict, message=message)
