"""Problems of every task, and their fits in the form that the check takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from gpubench.backends.adapter import Problem
from gpubench.backends.registry import BACKENDS
from gpubench.check.optimality import Scored, check
from gpubench.engine.devices.choice import get_device
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import Solution

PARAMETERS = {
    "svm": {"C": 2.0, "loss": "hinge"},
    "svr": {"C": 2.0, "epsilon": 0.2},
    "one-class": {"nu": 0.3},
}
TASKS = list(PARAMETERS)


def examples(task, rows=200, classes=2, wide=False):
    """Rows off the origin. Wide ones have one more value each, and stay sparse in the engine."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 3))
    signal = X[:, 0] + np.sin(2 * X[:, 1]) + 0.3 * rng.normal(size=rows)
    X += 1.5
    if wide:
        X = sparse.hstack([X, sparse.eye_array(140, format="csr")[rng.integers(140, size=rows)]])
        X = sparse.csr_matrix(X)
    if task == "svm":
        return X, signal.argsort().argsort() * classes // rows
    return X, signal if task == "svr" else np.zeros(rows)


def posed(task, kernel, classes=2, **parameters):
    kernel = Kernel(kernel, 0.1, 2, 1.0) if kernel != "sigmoid" else Kernel(kernel, 0.03)
    return Problem(task, kernel, 1e-5, PARAMETERS[task] | parameters, classes * (task == "svm"))


@dataclass(frozen=True)
class Fit:
    X: Any
    y: np.ndarray
    problem: Problem
    solution: Solution
    model: Any = None
    scored: Scored | None = None

    @classmethod
    def of(cls, X, y, problem):
        """scikit-learn's fit, scored on some of its own rows."""
        adapter, X_test = BACKENDS["sklearn"].load(), X[:150]
        model = adapter.fit(X, y, problem)
        scored = Scored(X_test, model.predict(X_test), adapter.decisions(model, X_test))
        return cls(X, y, problem, adapter.read(model, y).solution, model, scored)

    def verdict(self, **changes):
        arguments = {"device": get_device("cpu"), "scored": self.scored} | changes
        return check(self.X, self.y, self.problem, self.solution, **arguments)
