"""What a fitted scikit-learn-style estimator shows of its solution and of its problem."""

import math
from collections.abc import Callable, Collection
from types import SimpleNamespace
from typing import Any

import numpy as np

from gpubench.backends.adapter import Fitted, Hyperplanes, Problem, kernel_arguments
from gpubench.backends.libsvm_layout import read_solution
from gpubench.engine.problems.solution import Solution

DUAL = ("support_", "dual_coef_", "intercept_")
PRIMAL = ("coef_", "intercept_")
# Values of scikit-learn's parameters that stand for another problem than a cell's.
OTHER_PENALTIES = ("l1", "elasticnet")
OTHER_LOSSES = (
    *("hinge", "squared_hinge", "epsilon_insensitive", "squared_epsilon_insensitive"),
    *("log_loss", "modified_huber", "perceptron", "squared_error", "huber"),
)
JOINT_OR_REST = ("ovr", "crammer_singer")

ToHost = Callable[[Any], np.ndarray]


def read_attributes(
    estimator: Any,
    problem: Problem,
    given: Collection[str],
    n_features: int,
    y: np.ndarray,
    to_host: ToHost,
) -> Fitted:
    """`given` names the parameters that the estimator's maker got."""
    solution: Solution | Hyperplanes | None = None
    n_support = dtype = None
    if departure := _other_problem(estimator, problem):
        pass
    elif shown := _arrays(estimator, DUAL, to_host):
        solution, n_support = _duals(shown, problem, y), len(shown["support_"])
        dtype = shown["dual_coef_"].dtype.name
    elif problem.kernel.name == "linear" and (shown := _arrays(estimator, PRIMAL, to_host)):
        solution, dtype = _hyperplanes(shown, problem, n_features), shown["coef_"].dtype.name
    counts = to_host(getattr(estimator, "n_iter_", None))
    iterations = int(counts.sum()) if counts.dtype.kind in "iu" else None
    departure = departure or _not_given(estimator, problem, given)
    return Fitted(solution, n_support, type(estimator).__name__, dtype, iterations, departure)


def _arrays(estimator: Any, names: tuple[str, ...], to_host: ToHost) -> dict[str, np.ndarray]:
    """All of the attributes, or none."""
    values = {name: getattr(estimator, name, None) for name in names}
    if any(value is None for value in values.values()):
        return {}
    return {name: to_host(value) for name, value in values.items()}


def _duals(shown: dict[str, np.ndarray], problem: Problem, y: np.ndarray) -> Solution:
    support, intercepts = shown["support_"], shown["intercept_"].ravel()
    coefficients = np.atleast_2d(shown["dual_coef_"])
    shape = max(problem.n_classes - 1, 1), len(support)
    if coefficients.shape != shape or len(intercepts) != _functions(problem):
        raise ValueError(
            f"dual_coef_ has the shape {coefficients.shape} and intercept_ {intercepts.shape}, "
            f"where scikit-learn's would have {shape} and {(_functions(problem),)}"
        )
    if support.size and (
        support.dtype.kind not in "iu" or not 0 <= support.min() <= support.max() < len(y)
    ):
        raise ValueError("support_ does not hold the numbers of training rows")
    layout = SimpleNamespace(
        support_=support.astype(np.intp),
        dual_coef_=coefficients,
        intercept_=intercepts,
        classes_=range(problem.n_classes),
    )
    return read_solution(layout, y)


def _hyperplanes(
    shown: dict[str, np.ndarray], problem: Problem, n_features: int
) -> Hyperplanes | None:
    weights, functions = np.atleast_2d(shown["coef_"]).astype(np.float64), _functions(problem)
    intercepts = shown["intercept_"].astype(np.float64).ravel()
    if weights.shape != (functions, n_features) or len(intercepts) not in (1, functions):
        return None  # such as one class against the rest, or weights of other features
    sign = -1 if problem.n_classes == 2 else 1
    return Hyperplanes(sign * weights, sign * np.broadcast_to(intercepts, functions))


def _functions(problem: Problem) -> int:
    return math.comb(problem.n_classes, 2) or 1


def _word(estimator: Any, name: str) -> str:
    value = getattr(estimator, name, None)
    return value if isinstance(value, str) else ""


def _other_problem(estimator: Any, problem: Problem) -> str:
    """What the estimator's own parameters say that it solves in place of the cell's problem."""
    own = {"svm": problem.keywords().get("loss"), "svr": "epsilon_insensitive"}.get(problem.task)
    if (loss := _word(estimator, "loss")) in OTHER_LOSSES and loss != own:
        return f"It solves another problem, with the loss {loss}"
    if (penalty := _word(estimator, "penalty")) in OTHER_PENALTIES:
        return f"It solves another problem, with the penalty {penalty}"
    if problem.n_classes > 2 and (scheme := _word(estimator, "multi_class")) in JOINT_OR_REST:
        return f"It solves another problem: {scheme}, and not one for each pair of classes"
    return ""


def _not_given(estimator: Any, problem: Problem, given: Collection[str]) -> str:
    """The cell's parameters that the estimator did not take, and does not have by chance."""
    keywords = problem.keywords()
    names = [*problem.parameters, *kernel_arguments(problem.kernel)]
    own = {name: getattr(estimator, name, None) for name in names}
    own["loss"] = "squared_hinge" if _word(estimator, "loss") == "squared_hinge" else "hinge"
    lacking = [name for name in names if name not in given and own[name] != keywords[name]]
    return f"It does not take the cell's {' and '.join(lacking)}" if lacking else ""
