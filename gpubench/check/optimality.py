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
from gpubench.check.inputs import Malformed, checked_solution, coefficients_of, in_float64
from gpubench.check.model import Model
from gpubench.check.predictions import Allowance, Scored, compare
from gpubench.check.spaces import choose_space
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
    """An array has a value for each decision function."""

    primal: np.ndarray
    gap: np.ndarray | float = np.nan
    gap_rounding: np.ndarray | float = 0.0
    violation: float = 0.0
    only_noise: bool = False


def check(
    X: Array,
    y: np.ndarray,
    problem: Problem,
    solution: Solution,
    device: Device,
    scored: Scored | None = None,
    max_gap: float | None = None,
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
    max_gap
        The widest gap that passes, if not the task's own.
    """
    # This holds BLAS to one thread, as suits small blocks. What overflows fails by its value.
    with device.busy(), np.errstate(all="ignore"):
        try:
            return _judge(X, y, problem, solution, device, scored, max_gap)
        except Malformed as flaw:
            return Verdict(False, np.nan, np.nan, str(flaw))


def _judge(
    X: Array,
    y: np.ndarray,
    problem: Problem,
    solution: Solution,
    device: Device,
    scored: Scored | None,
    max_gap: float | None,
) -> Verdict:
    task, kernel = TASKS[problem.task](problem), problem.kernel
    solution = checked_solution(solution, kernel, task.n_functions, X.shape[1])
    epsilon = float(np.finfo(np.float32 if X.dtype == np.float32 else np.float64).eps)
    X, X_test, solution = in_float64(X, scored.X_test if scored else X[:0], solution)
    unit = task.unit(y, solution.expansions[0].intercept)
    listed = len(solution.polynomial.variables) if solution.polynomial else 0
    entries, targets = task.entries(y)
    space = choose_space(kernel, X, entries, listed, device, HARMLESS_ERROR * unit)
    beta = coefficients_of(entries, solution.expansions)
    model = Model(kernel, solution, space, X, entries, beta)

    verdict = _verdict(max_gap or task.max_gap, _figures(task, model, targets))
    if verdict.optimal and scored:
        message = compare(task, model, scored._replace(X_test=X_test), Allowance(epsilon, unit))
        return replace(verdict, optimal=not message, message=message)
    return verdict


def _figures(task: Task, model: Model, y: np.ndarray) -> _Figures:
    """`y` has a target for each entry."""
    entries, space, beta, w = model.entries, model.space, model.beta, model.weights
    dual, decisions = task.dual(entries, y), w.values + entries.repeat(model.intercepts)
    primal = task.primal(entries, y, decisions, w.norms, model.intercepts)
    if not is_convex(model.kernel):
        return _Figures(primal, violation=dual.violation(beta, decisions))

    feasible = dual.feasible(beta)
    dual_norms = space.dual_norms(feasible, None if model.solution.polynomial else (beta, w))
    bound = np.maximum(dual.values(feasible, dual_norms), task.least_objective)
    gap, rounding = abs(primal - bound) / abs(primal), w.rounding / abs(primal)
    figures = _Figures(primal, np.where(np.isnan(gap), np.inf, gap), rounding)
    if entries.n_functions > 1 or (gap + rounding <= task.max_gap).all():
        return figures
    # No gap is small beside an optimum of 0, which a pair of classes never has.
    floor = task.floor(y, space.rounding_floor(feasible))
    if np.max(np.abs([primal, bound])) <= floor < np.inf:
        return _Figures(primal, gap=0.0)
    cancelled = abs(dual_norms) ** 0.5 <= NOISE * space.terms_lengths(feasible)
    return figures._replace(only_noise=cancelled[0] and bound[0] < 0 <= primal[0])


def _verdict(max_gap: float, figures: _Figures) -> Verdict:
    objective, gap = float(figures.primal.sum()), float(np.max(figures.gap))
    if not np.isfinite(objective):
        message = "The objective is not finite: a value overflows, or a hard margin is broken."
    elif figures.only_noise:
        message = (
            "The fit is no better than w = 0. The rows surround the origin in feature space, or "
            "nearly, so the decision values are the solver's noise."
        )
    elif gap > max_gap:
        message = f"The duality gap is {gap:.2g}, above {max_gap}."
    elif gap + np.max(figures.gap_rounding) > max_gap:
        message = "The kernel sums cancel so far that float64 cannot show the fit to be optimal."
    elif not figures.violation <= MAX_VIOLATION:
        message = f"The KKT violation is {figures.violation:.2g}, above {MAX_VIOLATION}."
    else:
        message = ""
    return Verdict(not message, objective, gap, message)
