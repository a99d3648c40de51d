"""The squared hinge on a solver that has only the hinge.

Its dual is the hard margin's on K + I/(2C), with each row's own C if the classes have weights. The
ridge is no part of prediction.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gpubench.backends.adapter import Problem
from gpubench.engine.kernels.formulas import Kernel

Pairwise = Callable[[Any, Any, Kernel], Any]


@dataclass(frozen=True)
class SquaredHinge:
    """Predicts from the support vectors alone, as a solver with its own kernel would."""

    svc: Any
    support_rows: Any
    kernel: Kernel
    pairwise: Pairwise
    xp: Any

    @property
    def classes_(self) -> Any:
        return self.svc.classes_

    def predict(self, X: Any) -> Any:
        return self.svc.predict(self._kernel(X))

    def decision_function(self, X: Any) -> Any:
        return self.svc.decision_function(self._kernel(X))

    def _kernel(self, X: Any) -> Any:
        K = self.xp.zeros((X.shape[0], self.svc.shape_fit_[0]), dtype=X.dtype)
        K[:, self.svc.support_] = self.pairwise(X, self.support_rows, self.kernel)
        return K


def fit_squared_hinge(
    make_svc: Callable[..., Any],
    pairwise: Pairwise,
    xp: Any,
    X: Any,
    y: Any,
    problem: Problem,
) -> SquaredHinge:
    K = pairwise(X, X, problem.kernel)
    diagonal = xp.arange(K.shape[0])
    C = problem.parameters["C"]
    if "class_weight" in problem.parameters:
        C = C * len(y) / (problem.n_classes * xp.bincount(y)[y])
    K[diagonal, diagonal] += 1 / (2 * C)
    svc = make_svc(kernel="precomputed", C=math.inf, gamma=1.0, tol=problem.tol).fit(K, y)
    return SquaredHinge(svc, X[svc.support_], problem.kernel, pairwise, xp)


def needs_ridge(problem: Problem) -> bool:
    """With no slack allowed, the two losses are one problem."""
    parameters = problem.parameters
    return parameters.get("loss") == "squared-hinge" and math.isfinite(parameters["C"])


def solver_of(model: Any) -> Any:
    return model.svc if isinstance(model, SquaredHinge) else model
