"""scikit-learn's SVC, SVR and OneClassSVM, which are LIBSVM."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC, SVR, OneClassSVM

from gpubench.backends.adapter import Adapter, Fitted, Problem, kernel_arguments, require_task
from gpubench.backends.libsvm_layout import read_decisions, read_solution
from gpubench.backends.precomputed import fit_squared_hinge, needs_ridge, solver_of
from gpubench.engine.devices.choice import get_device
from gpubench.engine.devices.device import even_spans
from gpubench.engine.kernels.formulas import Kernel

# Ten times the default, which makes LIBSVM compute kernel rows again from about 7,000 rows on.
CACHE_MIB = 2048
MOST_PIECES = 32  # of rows to predict, each of which costs a copy of the model
ESTIMATORS = {
    "svm": partial(SVC, decision_function_shape="ovo"),
    "svr": SVR,
    "one-class": OneClassSVM,
}


class Sklearn(Adapter):
    tasks = tuple(ESTIMATORS)

    def __init__(self) -> None:
        self.device = get_device("cpu")

    def fit(self, X: Any, y: Any, problem: Problem) -> Any:
        require_task(self, problem, "scikit-learn")
        make = partial(ESTIMATORS[problem.task], cache_size=CACHE_MIB)
        if needs_ridge(problem):
            return fit_squared_hinge(make, pairwise, np, X, y, problem)
        return make(**problem.arguments()).fit(X, y)

    def decisions(self, model: Any, X: Any) -> np.ndarray:
        return read_decisions(model, X, self.device)

    def recall(self, model: Any, X: Any) -> np.ndarray:
        """LIBSVM predicts on one thread, so the rows are shared out."""
        device, count = self.device, X.shape[0]
        with device.busy():
            tiles = len(device.spans(count, len(solver_of(model).support_)))
            spans = even_spans(count, min(tiles, MOST_PIECES))
            return np.concatenate(device.each(lambda span: model.predict(X[span]), spans))

    def read(self, model: Any, y: np.ndarray) -> Fitted:
        solver = solver_of(model)
        return Fitted(
            read_solution(solver, y),
            n_support=len(solver.support_),
            method="smo" if solver is model else "smo-precomputed",
            compute_dtype="float64",  # whatever LIBSVM is given
            iterations=int(np.sum(solver.n_iter_)),
        )

    def kernel_matrix(self, X: Any, kernel: Kernel) -> Any:
        return pairwise(X, X, kernel)


def pairwise(X: Any, Y: Any, kernel: Kernel) -> Any:
    return pairwise_kernels(X, Y, metric=kernel.name, **kernel_arguments(kernel))
