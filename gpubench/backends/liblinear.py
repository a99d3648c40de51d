"""scikit-learn's LinearSVC and LinearSVR, which are LIBLINEAR.

It penalises the intercept as the weight of one more feature. The check holds it to the cell's own
problem all the same. With more than two classes it sets each against the rest, which is another.
"""

import math
from typing import Any

from sklearn.svm import LinearSVC, LinearSVR

from gpubench.backends.adapter import Unsupported
from gpubench.backends.estimator import Estimator

MOST_ITERATIONS = 10**9  # so that the tolerance or the time limit ends a fit, as for the others


def _make(
    task: str, C: float, loss: str, epsilon: float, tol: float, random_state: int
) -> LinearSVC | LinearSVR:
    if math.isinf(C):
        raise Unsupported("LIBLINEAR has no hard margin")
    shared: dict[str, Any] = {
        "C": C,
        "tol": tol,
        "max_iter": MOST_ITERATIONS,
        "random_state": random_state,
    }
    return LinearSVC(loss=loss, **shared) if task == "svm" else LinearSVR(epsilon=epsilon, **shared)


class Liblinear(Estimator):
    tasks = ("svm", "svr")

    def __init__(self) -> None:
        super().__init__(_make)
