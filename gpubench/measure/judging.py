"""From what a solver shows of its fit to a status."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gpubench.backends.adapter import Fitted, Hyperplanes, Problem
from gpubench.backends.engine import Engine
from gpubench.check.hyperplanes import MAX_GAP, as_pairs, check_hyperplanes
from gpubench.check.matrix import kernel_error
from gpubench.check.optimality import Scored, Verdict, check
from gpubench.engine.devices.choice import get_device
from gpubench.engine.devices.device import Device
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import Solution
from gpubench.measure.status import Status

BOUND_TOL = 1e-5  # so that the bound adds next to nothing to a fit's own distance
LARGEST_KERNEL_ERROR = 0.01  # as much as the optimality check allows a fit
WROTE_TO_ARRAYS = "the backend wrote to the arrays that it was given. It must copy them"
NOTHING_SHOWN = "It shows no coefficients of this problem, so only its scores count"


class Nonsense(Exception):
    """What a backend returned is no answer to its problem. The message says why."""


def as_predictions(output: np.ndarray, problem: Problem, rows: int) -> np.ndarray:
    """What `predict` returned, as one number a row. Raise `Nonsense` if it is something else."""
    if output.shape not in ((rows,), (rows, 1)) or output.dtype.kind not in "biuf":
        raise Nonsense(
            f"predict returned {output.dtype} of shape {output.shape}, and not {rows:,} numbers"
        )
    if problem.task == "svr":
        return output.ravel()
    labels = range(problem.n_classes) if problem.n_classes else (-1, 1)
    if (strays := output[~np.isin(output, labels)]).size:
        wanted = f"the classes 0 to {labels[-1]}" if problem.n_classes else "+1 and -1"
        raise Nonsense(f"predict returned {strays[0]}, and the labels are {wanted}")
    return output.ravel().astype(np.intp, copy=False)


def require_sound(fitted: Fitted, scored: Scored) -> None:
    """Raise `Nonsense` for faults that the check would not get to see."""
    if not isinstance(fitted, Fitted):
        raise Nonsense(f"read returned {type(fitted).__name__}, and not a Fitted")
    outputs = scored.predicted, 0 if scored.decisions is None else scored.decisions
    unjudged = fitted.solution is None or fitted.departure
    if unjudged and not all(np.isfinite(output).all() for output in outputs):
        raise Nonsense("its predictions are not all finite")


def judge(
    X: Any,
    y: np.ndarray,
    problem: Problem,
    fitted: Fitted,
    device: Device,
    scored: Scored,
    other: Callable[[], Solution],
) -> tuple[Status, Verdict]:
    """`other` gives a second solver's solution, which a fit without alphas needs for its bound."""
    shown = fitted.solution
    if isinstance(shown, Solution):
        verdict = check(X, y, problem, shown, device, scored)
    elif isinstance(shown, Hyperplanes) and (planes := as_pairs(shown, problem, scored)):
        verdict = check_hyperplanes(X, y, problem, planes, other(), device, scored)
        if verdict.duality_gap > MAX_GAP and not _is_beaten(verdict, X, y, problem, other()):
            message = "No solver came close enough to the optimum to judge this fit."
            return Status.UNCHECKED, Verdict(False, verdict.objective, math.nan, message)
    else:
        return _approximate(fitted.departure or NOTHING_SHOWN)
    if verdict.optimal:
        return Status.OK, verdict
    if fitted.departure:
        return _approximate(fitted.departure)
    return Status.UNCONVERGED, verdict


def judge_matrix(
    X: Any, rows: np.ndarray, kernel: Kernel, values: np.ndarray
) -> tuple[Status, str, float]:
    """The status of these rows of a kernel matrix, the reason, and their error."""
    error = kernel_error(X, rows, kernel, values)
    if error <= LARGEST_KERNEL_ERROR:
        return Status.OK, "", error
    return Status.UNCONVERGED, f"Kernel values are off by {error:.2g} of the largest", error


def _is_beaten(verdict: Verdict, X: Any, y: np.ndarray, problem: Problem, other: Solution) -> bool:
    """Whether a wide gap is the fit's doing, and not that of a loose bound."""
    own = check(X, y, problem, other, get_device("cpu"))
    return own.optimal or not verdict.objective - own.objective <= MAX_GAP * abs(own.objective)


def _approximate(reason: str) -> tuple[Status, Verdict]:
    return Status.APPROXIMATE, Verdict(False, math.nan, math.nan, reason)


def solve_for_bound(X: Any, y: np.ndarray, problem: Problem) -> Solution:
    exact = Problem(problem.task, problem.kernel, BOUND_TOL, problem.parameters, problem.n_classes)
    return Engine().fit(X.astype(np.float64, copy=False), y, exact).solution_
