"""scikit-learn's SVC, which is LIBSVM."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from gpubench.backends.adapter import Adapter, Fitted, Problem, favour_first, kernel_arguments
from gpubench.backends.precomputed import fit_squared_hinge, needs_ridge, solver_of
from gpubench.engine.devices.choice import get_device
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import Solution

# Ten times the default, which makes LIBSVM compute kernel rows again from about 7,000 rows on.
SETTINGS = {"cache_size": 2048, "decision_function_shape": "ovo"}


class Sklearn(Adapter):
    def __init__(self) -> None:
        self.device = get_device("cpu")

    def fit(self, X: Any, y: Any, problem: Problem) -> Any:
        if needs_ridge(problem):
            return fit_squared_hinge(partial(SVC, **SETTINGS), pairwise, np, X, y, problem)
        return SVC(**problem.arguments(), **SETTINGS).fit(X, y)

    def decisions(self, model: Any, X: Any) -> np.ndarray:
        values = model.decision_function(X).reshape(X.shape[0], -1)
        return favour_first(values, len(solver_of(model).classes_))

    def read(self, model: Any, y: np.ndarray) -> Fitted:
        svc = solver_of(model)
        method = "smo" if svc is model else "smo-precomputed"
        # LIBSVM works in float64 whatever it is given.
        return Fitted(
            read_solution(svc), len(svc.support_), method, "float64", int(svc.n_iter_.sum())
        )

    def kernel_matrix(self, X: Any, kernel: Kernel) -> Any:
        return pairwise(X, X, kernel)


def read_solution(svc: Any) -> Solution:
    signed = svc.dual_coef_.toarray() if sparse.issparse(svc.dual_coef_) else svc.dual_coef_
    intercept = favour_first(svc.intercept_.astype(np.float64), len(svc.classes_))
    return Solution(svc.support_, np.abs(signed).astype(np.float64), intercept)


def pairwise(X: Any, Y: Any, kernel: Kernel) -> Any:
    return pairwise_kernels(X, Y, metric=kernel.name, **kernel_arguments(kernel))
