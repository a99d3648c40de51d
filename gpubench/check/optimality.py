"""Decides whether a fit is optimal, whatever its backend says.

For each decision function, P is the primal value of the model that really predicts, and D the dual
value of its coefficients, put back inside their constraints. The optimum lies between them, so the
duality gap (P - D) / |P| bounds the fit's error. A kernel that is not convex has no such bound, and
is held to the KKT conditions. A fit that passes must also have predicted what this model predicts.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gpubench.backends.adapter import Problem
from gpubench.check.inputs import Malformed, checked_solution, in_float64, spread_over
from gpubench.check.model import Model
from gpubench.check.predictions import Allowance, Scored, compare
from gpubench.check.spaces import choose_space, explicit_weights, terms_length
from gpubench.check.tasks import TASKS, Task
from gpubench.check.textbook import is_convex
from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.problems.solution import Solution

__all__ = ["Scored", "Verdict", "check"]

MAX_VIOLATION = 0.01  # of the KKT conditions: ten times the usual tolerance
HARMLESS_ERROR = 1e-7  # in a decision value, as a share of the task's unit
# A w that has cancelled to this share of its terms, and is no better than w = 0, is only noise.
NOISE = 0.01


@dataclass(frozen=True)
class Verdict:
    """`objective` is the sum of P over the functions, and `duality_gap` their worst."""

    optimal: bool
    objective: float
    duality_gap: float
    message: str = ""


class _Figures(NamedTuple):
    """Of one decision function."""

    primal: float
    spread: float  # the standard deviation of its values over its training rows
    gap: float = np.nan
    gap_rounding: float = 0.0
    violation: float = 0.0
    only_noise: bool = False


def check(
    X: Array,
    y: np.ndarray,
    problem: Problem,
    solution: Solution,
    device: Device,
    scored: Scored | None = None,
) -> Verdict:
    """Judge a solution.

    Parameters
    ----------
    X, y
        The training rows and their targets, on the host, as the backend got them.
    problem, solution
        What the backend was asked, and what it answered.
    device
        Where the kernel sums of a large cell are computed.
    scored
        The backend's output on the test rows, to be compared with the solution's.
    """
    # This holds BLAS to one thread, as suits small blocks. What overflows fails by its value.
    with device.busy(), np.errstate(all="ignore"):
        try:
            return _judge(X, y, problem, solution, device, scored)
        except Malformed as flaw:
            return Verdict(False, np.nan, np.nan, str(flaw))


def _judge(
    X: Array,
    y: np.ndarray,
    problem: Problem,
    solution: Solution,
    device: Device,
    scored: Scored | None,
) -> Verdict:
    task, kernel = TASKS[problem.task](problem), problem.kernel
    solution = checked_solution(solution, kernel, task.n_functions, X.shape[1])
    epsilon = float(np.finfo(np.float32 if X.dtype == np.float32 else np.float64).eps)
    X, X_test, solution = in_float64(X, scored.X_test if scored else X[:0], solution)
    unit = task.unit(y, solution.expansions[0].intercept)
    listed = len(solution.polynomial.variables) if solution.polynomial else 0
    space = choose_space(kernel, X, listed, device, HARMLESS_ERROR * unit)
    model = Model(kernel, solution, space, X, task.groups(y))

    figures = [_figures(task, model, k, *part) for k, part in enumerate(task.functions(y))]
    verdict = _verdict(task, figures)
    if verdict.optimal and scored:
        allowance = Allowance(epsilon, unit, np.array([each.spread for each in figures]))
        message = compare(task, model, scored._replace(X_test=X_test), allowance)
        return replace(verdict, optimal=not message, message=message)
    return verdict


def _figures(task: Task, model: Model, number: int, rows: np.ndarray, y: np.ndarray) -> _Figures:
    X = model.X if len(rows) == model.X.shape[0] else model.X[rows]
    expansion, space, dual = model.solution.expansions[number], model.space, task.dual(y)
    beta = spread_over(rows, expansion)
    if model.explicit:
        features, columns = model.explicit
        w = explicit_weights(features, X, columns[:, [number]])
    else:
        w = space.weights(X, beta)
    decisions = w.values + expansion.intercept
    primal = task.primal(y, decisions, w.norm, expansion.intercept)
    figures = _Figures(primal, spread=float(w.values.std()))
    if not is_convex(model.kernel):
        return figures._replace(violation=dual.violation(beta, decisions))

    feasible = dual.feasible(beta)
    dual_norm = space.dual_norm(X, feasible, None if model.explicit else (beta, w))
    bound = max(dual.value(feasible, dual_norm), task.least_objective)
    gap, rounding = np.divide([abs(primal - bound), w.rounding], abs(primal))
    figures = figures._replace(gap=np.inf if np.isnan(gap) else gap, gap_rounding=rounding)
    if gap + rounding <= task.max_gap:
        return figures
    # No gap is small beside an optimum of 0.
    floor = task.floor(y, space.rounding_floor(X, feasible))
    if np.max(np.abs([primal, bound])) <= floor < np.inf:
        return figures._replace(gap=0.0, gap_rounding=0.0)
    cancelled = abs(dual_norm) ** 0.5 <= NOISE * terms_length(model.kernel, X, feasible)
    return figures._replace(only_noise=cancelled and bound < 0 <= primal)


def _verdict(task: Task, figures: list[_Figures]) -> Verdict:
    objective = float(np.sum([each.primal for each in figures]))
    worst = _Figures(*np.max(figures, axis=0))
    if not np.isfinite(objective):
        message = "The objective is not finite: a value overflows, or a hard margin is broken."
    elif worst.only_noise:
        message = (
            "The fit is no better than w = 0. The rows surround the origin in feature space, or "
            "nearly, so the decision values are the solver's noise."
        )
    elif worst.gap > task.max_gap:
        message = f"The duality gap is {worst.gap:.2g}, above {task.max_gap}."
    elif worst.gap + worst.gap_rounding > task.max_gap:
        message = "The kernel sums cancel so far that float64 cannot show the fit to be optimal."
    elif not worst.violation <= MAX_VIOLATION:
        message = f"The KKT violation is {worst.violation:.2g}, above {MAX_VIOLATION}."
    else:
        message = ""
    return Verdict(not message, objective, float(worst.gap), message)
