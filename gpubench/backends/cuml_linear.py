"""cuML's LinearSVC and LinearSVR, which minimise the primal by L-BFGS.

With more than two classes LinearSVC sets each against the rest, which is another problem.
"""

import math
from typing import Any

from cuml.svm import LinearSVC, LinearSVR

from gpubench.backends.adapter import Unsupported
from gpubench.backends.estimator import Estimator
from gpubench.backends.liblinear import MOST_ITERATIONS
from gpubench.backends.rmm_pool import RmmPool


def _make(
    task: str, C: float, loss: str, class_weight: str | None, epsilon: float, tol: float
) -> Any:
    if math.isinf(C):
        raise Unsupported("cuML's linear solver has no hard margin")
    shared = {
        "C": C,
        "tol": tol,
        "max_iter": MOST_ITERATIONS,
        "penalty": "l2",  # LinearSVR's default is l1
        "penalized_intercept": False,
    }
    if task == "svm":
        return LinearSVC(loss=loss, class_weight=class_weight, **shared)
    return LinearSVR(epsilon=epsilon, **shared)


class CumlLinear(Estimator):
    tasks = ("svm", "svr")

    def __init__(self) -> None:
        super().__init__(_make, "gpu")
        self._pool = RmmPool()

    def reset_peak(self) -> None:
        self._pool.reset_peak()

    def peak_bytes(self) -> int:
        return self._pool.peak_bytes()
