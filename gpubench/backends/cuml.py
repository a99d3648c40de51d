"""cuML's SVC.

It trains one binary SVC for each class pair, with the pair's second class positive, and keeps
the coefficients only in those.
"""

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import rmm.statistics
from cuml.metrics import pairwise_kernels
from cuml.svm import SVC

from gpubench.backends.adapter import Adapter, Fitted, Problem, Unsupported, kernel_arguments
from gpubench.backends.precomputed import fit_squared_hinge, needs_ridge, solver_of
from gpubench.engine.devices.choice import get_device
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import Solution

DEFAULT_CACHE_MIB = 1024
CACHE_SHARE = 0.25  # of the free device memory; cuML takes its cache at once, beside its tiles


class Cuml(Adapter):
    def __init__(self) -> None:
        self.device = get_device("gpu")
        # Importing cuML routes CuPy's allocations through RMM as well, so this counts both.
        rmm.statistics.enable_statistics()
        rmm.statistics.push_statistics()
        self._held_bytes = 0

    def fit(self, X: Any, y: Any, problem: Problem) -> Any:
        make_svc = partial(SVC, cache_size=self._cache_mib(X), output_type="cupy")
        if not needs_ridge(problem):
            return make_svc(**problem.arguments()).fit(X, y)
        if problem.n_classes > 2:
            raise Unsupported(
                "cuML needs a precomputed kernel for the squared hinge, and takes one only for "
                "two classes"
            )
        return fit_squared_hinge(make_svc, _pairwise, self.device.xp, X, y, problem)

    def decisions(self, model: Any, X: Any) -> np.ndarray:
        values = [self.device.get(pair.decision_function(X)) for pair in _pairs(model)]
        return -np.column_stack(values)

    def read(self, model: Any, y: np.ndarray) -> Fitted:
        svc, get = solver_of(model), self.device.get
        n_classes = int(y.max()) + 1
        pairs = _pairs(svc)
        alpha = np.zeros((n_classes - 1, len(y)))
        for (first, second), pair in zip(combinations(range(n_classes), 2), pairs, strict=True):
            rows = get(pair.support_)  # cuML has already mapped these to the whole training set
            slots = np.where(y[rows] == first, second - 1, first)
            alpha[slots, rows] = np.abs(get(pair.dual_coef_).ravel())
        support = np.flatnonzero(alpha.any(axis=0))
        support = support[np.argsort(y[support], kind="stable")]
        intercept = -np.concatenate([get(pair.intercept_) for pair in pairs], dtype=np.float64)
        return Fitted(
            Solution(support, alpha[:, support], intercept),
            len(support),
            "smo" if svc is model else "smo-precomputed",
            pairs[0].dual_coef_.dtype.name,
            int(svc.n_iter_.sum()),
        )

    def kernel_matrix(self, X: Any, kernel: Kernel) -> Any:
        return _pairwise(X, X, kernel)

    def reset_peak(self) -> None:
        rmm.statistics.pop_statistics()
        self._held_bytes = rmm.statistics.push_statistics().current_bytes

    def peak_bytes(self) -> int:
        return self._held_bytes + rmm.statistics.get_statistics().peak_bytes

    def _cache_mib(self, X: Any) -> float:
        whole_kernel = X.shape[0] ** 2 * X.dtype.itemsize
        wanted = min(whole_kernel, CACHE_SHARE * self.device.free_bytes())
        return max(DEFAULT_CACHE_MIB, wanted / 2**20)


def _pairs(model: Any) -> list[Any]:
    if hasattr(model, "_multiclass"):
        return list(model._multiclass.multiclass_estimator.estimators_)
    return [model]


def _pairwise(X: Any, Y: Any, kernel: Kernel) -> Any:
    if hasattr(X, "nnz"):
        raise Unsupported("cuML computes kernel matrices only for dense data")
    return pairwise_kernels(X, Y, metric=kernel.name, **kernel_arguments(kernel))
