"""The objectives and optimality conditions of `program`, for each problem of a batch.

`decision` is f on the problem's rows, with the intercept. `half_norm` is |w|^2 / 2. The gradient is
that of the dual's smooth part: K beta + ridge beta - target.
"""

from typing import Any

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.problems.program import Loss, Problems

GOOD_GAP = 2e-3  # a relative duality gap at which a problem counts as solved
BALANCED = 1e-9  # the share of sum(|beta|) by which a feasible sum(beta) may miss its total


def shortfall(xp: Any, problems: Problems, decision: Array) -> Array:
    """Return how far each row is past its margin, or outside its tube."""
    residual = problems.target - decision
    if not problems.two_sided:
        return problems.sign * residual
    return xp.where(problems.sign == 0, abs(residual), problems.sign * residual) - problems.epsilon


def primal_value(
    xp: Any, problems: Problems, half_norm: Array, decision: Array, intercept: Array
) -> Array:
    short = xp.maximum(shortfall(xp, problems, decision), 0) * problems.live
    if problems.loss == Loss.HARD:
        return xp.where(short.any(axis=1), np.inf, half_norm)
    losses = short if problems.loss == Loss.HINGE else short * short
    return half_norm + problems.total * intercept + (problems.cost * losses).sum(axis=1)


def stretched_primal(
    xp: Any, problems: Problems, half_norm: Array, decision: Array, beta: Array, spare: Any
) -> tuple[Array, Array]:
    """Return the multiple of a classifier that leaves no needless loss, and its objective.

    Rows whose beta is under its cap should be on or outside the margin. A large C magnifies their
    tiny shortfalls, which change no prediction. The multiple takes them `spare` beyond the margin.
    """
    lower, upper = problems.bounds
    under_cap = abs(beta) < upper - lower
    least = xp.where(under_cap, problems.sign * decision, 1.0).min(axis=1)
    stretch = xp.where(least > 0, (1 + spare) / least, 1.0)
    norm, values = half_norm * stretch**2, decision * stretch[:, None]
    return stretch, primal_value(xp, problems, norm, values, problems.total)


def fullness(problems: Problems, beta: Array, lower: Array, upper: Array) -> Array:
    """Return the largest |beta| as a share of its cap. A stretch must leave that under 1."""
    return (abs(beta) / (upper - lower + ~problems.live)).max(axis=1)


def dual_value(problems: Problems, half_norm: Array, beta: Array) -> Array:
    gain = (beta * (problems.target - problems.ridge * beta / 2)).sum(axis=1)
    if problems.epsilon:
        gain -= problems.epsilon * abs(beta).sum(axis=1)
    return gain - half_norm


def relative_gap(xp: Any, primal: Array, dual: Array) -> Array:
    gap = xp.where(primal == dual, primal * 0, abs(1 - dual / primal))
    return xp.where(xp.isfinite(gap), gap, np.inf)


def slopes(
    xp: Any, beta: Array, lower: Array, upper: Array, gradient: Array, epsilon: float
) -> tuple[Array, Array]:
    """Return the dual's slope where each beta rises, and where it falls; infinite at a bound.

    At the optimum no slope of the first kind is below one of the second, and -b lies between them.
    The most by which that fails is the KKT violation.
    """
    rise = fall = gradient
    if epsilon:
        rise = gradient + xp.where(beta < 0, -epsilon, epsilon)
        fall = gradient + xp.where(beta > 0, epsilon, -epsilon)
    return xp.where(beta < upper, rise, np.inf), xp.where(beta > lower, fall, -np.inf)


def best_intercept(
    xp: Any, problems: Problems, beta: Array, gradient: Array
) -> tuple[Array, Array]:
    """Return LIBSVM's intercept, and the KKT violation.

    The intercept is the mean over the free rows, or with none the middle of the optimal interval.
    """
    rise, fall = slopes(xp, beta, *problems.bounds, gradient, problems.epsilon)
    low, high = rise.min(axis=1), fall.max(axis=1)
    free = (rise == fall) & (beta != 0)
    count = free.sum(axis=1)
    middle = xp.where(xp.isfinite(low), (low + high) / 2, high)  # with nu = 1 no beta can rise
    level = xp.where(count > 0, xp.where(free, rise, 0.0).sum(axis=1) / count, middle)
    return 0.0 - level, high - low


def none_free(problems: Problems, beta: Array) -> Array:
    return ((beta == 0) | (abs(beta) == problems.cost)).all(axis=1)


def intercept_shift(xp: Any, problems: Problems, beta: Array, decision: Array) -> Array:
    """With no free row, any intercept in an interval is optimal. LIBSVM takes its middle."""
    shift, violation = best_intercept(xp, problems, beta, decision - problems.target)
    return xp.where(none_free(problems, beta) & (violation <= 0), shift, 0.0)
