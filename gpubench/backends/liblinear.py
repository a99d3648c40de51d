"""scikit-learn's LinearSVC and LinearSVR, which are LIBLINEAR.

It penalises the intercept as the weight of one more feature. The check holds it to the cell's own
problem all the same. With more than two classes it sets each against the rest, which is another.
"""

from typing import Any

from sklearn.svm import LinearSVC, LinearSVR

from gpubench.backends.estimator import Estimator

MOST_ITERATIONS = 10**9  # so that the tolerance or the time limit ends a fit, as for the others
# The intercept b costs (b / scaling)^2 / 2, in an objective that grows with C times the rows. Where
# that product is small, a scaling of 1 can miss the optimum by several percent. Elsewhere a larger
# one only takes longer.
SMALL_OBJECTIVE, SCALING = 5_000, 3.0


def _make(
    task: str,
    C: float,
    loss: str,
    class_weight: str | None,
    epsilon: float,
    tol: float,
    random_state: int,
) -> LinearSVC | LinearSVR:
    shared: dict[str, Any] = {
        "C": C,
        "tol": tol,
        "max_iter": MOST_ITERATIONS,
        "random_state": random_state,
    }
    if task == "svm":
        return LinearSVC(loss=loss, class_weight=class_weight, **shared)
    return LinearSVR(epsilon=epsilon, **shared)


class Liblinear(Estimator):
    tasks = ("svm", "svr")

    def __init__(self) -> None:
        super().__init__(_make)

    def _adjust(self, estimator: Any, X: Any) -> None:
        if estimator.C * X.shape[0] < SMALL_OBJECTIVE:
            estimator.intercept_scaling = SCALING
