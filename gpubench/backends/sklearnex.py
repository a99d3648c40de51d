"""Intel's extension for scikit-learn, which is oneDAL."""

from functools import partial
from typing import Any

import daal4py
import numpy as np
from onedal import primitives
from sklearnex.svm import SVC, SVR
from threadpoolctl import threadpool_info

from gpubench.backends.adapter import (
    Adapter,
    Fitted,
    Problem,
    Unsupported,
    kernel_arguments,
    require_task,
)
from gpubench.backends.libsvm_layout import read_solution
from gpubench.backends.precomputed import needs_ridge
from gpubench.backends.sklearn import CACHE_MIB, Sklearn
from gpubench.engine.kernels.formulas import Kernel

ESTIMATORS = {"svm": partial(SVC, decision_function_shape="ovo"), "svr": SVR}


class Sklearnex(Sklearn):
    tasks = tuple(ESTIMATORS)
    recall = Adapter.recall  # oneDAL has threads of its own

    def __init__(self) -> None:
        super().__init__()
        # Its estimators follow the limit on BLAS, but its kernel functions do not.
        daal4py.daalinit(min(pool["num_threads"] for pool in threadpool_info()))

    def fit(self, X: Any, y: Any, problem: Problem) -> Any:
        require_task(self, problem, "oneDAL")
        if needs_ridge(problem):
            raise Unsupported("oneDAL has neither the squared hinge nor precomputed kernels")
        model = ESTIMATORS[problem.task](**problem.arguments(), cache_size=CACHE_MIB).fit(X, y)
        if not hasattr(model, "_onedal_estimator"):
            raise Unsupported("sklearnex handed this fit to scikit-learn, so it is not oneDAL's")
        return model

    def read(self, model: Any, y: np.ndarray) -> Fitted:
        # Where oneDAL gives no count, sklearnex fills `n_iter_` with the limit.
        counts = model._onedal_estimator.n_iter_
        iterations = int(counts.sum()) if isinstance(counts, np.ndarray) else None
        dtype = model.dual_coef_.dtype.name
        return Fitted(read_solution(model, y), len(model.support_), "thunder", dtype, iterations)

    def kernel_matrix(self, X: Any, kernel: Kernel) -> Any:
        # sklearnex leaves `pairwise_kernels` to scikit-learn; these are oneDAL's own.
        return getattr(primitives, f"{kernel.name}_kernel")(X, **kernel_arguments(kernel))
