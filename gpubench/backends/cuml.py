"""cuML's SVC and SVR.

SVC trains one binary SVC for each class pair, with the pair's second class positive, and keeps
the coefficients only in those.
"""

from functools import partial
from typing import Any

import numpy as np
from cuml.metrics import pairwise_kernels
from cuml.svm import SVC, SVR

from gpubench.backends.adapter import (
    Adapter,
    Fitted,
    Problem,
    Unsupported,
    kernel_arguments,
    require_task,
)
from gpubench.backends.precomputed import fit_squared_hinge, needs_ridge, solver_of
from gpubench.backends.rmm_pool import RmmPool
from gpubench.engine.devices.choice import get_device
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import Expansion, Solution

DEFAULT_CACHE_MIB = 1024
CACHE_SHARE = 0.25  # of the free device memory; cuML takes its cache at once, beside its tiles
MOST_CACHED_VALUES = 2e9  # it counts them in an int, and beyond 2^31 writes out of bounds
ESTIMATORS = {"svm": SVC, "svr": SVR}


class Cuml(Adapter):
    tasks = tuple(ESTIMATORS)
    compiles_on_demand = True  # its Python uses CuPy, above all for class pairs and sparse rows

    def __init__(self) -> None:
        self.device = get_device("gpu")
        self._pool = RmmPool()

    def fit(self, X: Any, y: Any, problem: Problem) -> Any:
        require_task(self, problem, "cuML")
        # Results are CuPy's because the input is. Saying so in `output_type` breaks multiclass.
        make = partial(ESTIMATORS[problem.task], cache_size=self._cache_mib(X, y, problem))
        if not needs_ridge(problem):
            return make(**problem.arguments()).fit(X, y)
        if problem.n_classes > 2:
            raise Unsupported(
                "cuML needs a precomputed kernel for the squared hinge, and takes one only for "
                "two classes"
            )
        return fit_squared_hinge(make, _pairwise, self.device.xp, X, y, problem)

    def decisions(self, model: Any, X: Any) -> np.ndarray:
        if isinstance(model, SVR):
            return self.device.get(model.predict(X)).reshape(-1, 1)
        values = [self.device.get(pair.decision_function(X)) for pair in _machines(model)]
        return -np.column_stack(values)

    def read(self, model: Any, y: np.ndarray) -> Fitted:
        solver = solver_of(model)
        machines = _machines(solver)
        expansions = [self._expansion(machine) for machine in machines]
        return Fitted(
            Solution(expansions),
            n_support=len(np.unique(np.concatenate([each.rows for each in expansions]))),
            method="smo" if solver is model else "smo-precomputed",
            compute_dtype=machines[0].dual_coef_.dtype.name,
            iterations=int(np.sum(solver.n_iter_)),
        )

    def _expansion(self, machine: Any) -> Expansion:
        get, sign = self.device.get, 1 if isinstance(machine, SVR) else -1
        return Expansion(
            get(machine.support_),  # cuML has already mapped a pair's to the whole training set
            sign * get(machine.dual_coef_).ravel().astype(np.float64),
            sign * get(machine.intercept_).item(),
        )

    def kernel_matrix(self, X: Any, kernel: Kernel) -> Any:
        return _pairwise(X, X, kernel)

    def reset_peak(self) -> None:
        self._pool.reset_peak()

    def peak_bytes(self) -> int:
        return self._pool.peak_bytes()

    def _cache_mib(self, X: Any, y: Any, problem: Problem) -> float:
        """Room for the kernel of the largest class pair, as far as there is room."""
        rows, itemsize = X.shape[0], X.dtype.itemsize
        if problem.n_classes > 2:
            rows = int(np.sort(self.device.get(self.device.xp.bincount(y)))[-2:].sum())
        free_bytes = self.device.free_bytes() + self._pool.free_bytes()
        wanted = min(min(rows**2, MOST_CACHED_VALUES) * itemsize, CACHE_SHARE * free_bytes)
        return max(DEFAULT_CACHE_MIB, wanted / 2**20)


def _machines(model: Any) -> list[Any]:
    """Return the models that hold one decision function each."""
    if hasattr(model, "_multiclass"):
        return list(model._multiclass.multiclass_estimator.estimators_)
    return [model]


def _pairwise(X: Any, Y: Any, kernel: Kernel) -> Any:
    if hasattr(X, "nnz"):
        raise Unsupported("cuML computes kernel matrices only for dense data")
    return pairwise_kernels(X, Y, metric=kernel.name, **kernel_arguments(kernel))
