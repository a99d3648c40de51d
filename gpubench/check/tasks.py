"""Each task's problem as the textbook states it, in scikit-learn's scaling.

A model is f(x) = w.z(x) + b, with w = sum_i beta_i z(x_i) at the optimum. The primals are

    svm        |w|^2 / 2 + C sum max(0, 1 - y f)           y = +1 or -1, for each pair of classes
    svr        |w|^2 / 2 + C sum max(0, |y - f| - epsilon)
    one-class  |w|^2 / 2 - nu n rho + sum max(0, -f)       b = -rho

The squared hinge squares the first sum's terms. `duals` has the form of the duals.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Protocol

import numpy as np

from gpubench.backends.adapter import Problem
from gpubench.check.duals import Dual
from gpubench.check.spaces import ROUNDING
from gpubench.check.textbook import spans

CLASS_GAP = 0.01  # good LIBSVM fits stay under 4e-3, and those above this are really off
VALUE_GAP = 0.0049  # so that the objectives of two fits that pass agree within 0.5%
# C magnifies tiny shortfalls of the margin that change no label, so a classifier's primal is the
# least over these multiples of (w, b).
STRETCHES = np.append(1, 1 + np.geomspace(1e-5, 0.3, 14))


class Task(Protocol):
    """y holds the targets of one function's rows, and f its decision values there."""

    max_gap: float
    least_objective: float = 0.0  # a bound that holds whatever the coefficients are

    @property
    def n_functions(self) -> int:
        return 1

    def functions(self, y: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """From the targets of all rows, yield each function's rows, ascending, and its own y."""
        yield np.arange(len(y)), y.astype(np.float64)

    def groups(self, y: np.ndarray) -> np.ndarray:
        """Number the rows so that those of one number take part in the same functions."""
        return np.zeros(len(y), int)

    def primal(self, y: np.ndarray, f: np.ndarray, norm: float, intercept: float) -> float:
        """`norm` is |w|^2."""

    def dual(self, y: np.ndarray) -> Dual: ...

    def unit(self, y: np.ndarray, intercept: float) -> float:
        """Return the size of decision value beside which an error is large or small."""

    def floor(self, y: np.ndarray, least_norm: float) -> float:
        """Return the objective that is 0 but for rounding, if the optimum can be 0.

        `least_norm` is the smallest |w|^2 that can be told from 0.
        """
        return 0.0

    def allows(self, predicted: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Return whether each prediction follows from some decision values between these.

        `low` and `high` are (rows, functions).
        """


@dataclass(frozen=True)
class Classification(Task):
    problem: Problem
    max_gap = CLASS_GAP

    @property
    def n_functions(self) -> int:
        return math.comb(self.problem.n_classes, 2)

    def functions(self, y: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        members = [np.flatnonzero(y == c) for c in range(self.problem.n_classes)]
        for first, second in combinations(range(self.problem.n_classes), 2):
            rows = np.sort(np.concatenate([members[first], members[second]]), kind="stable")
            yield rows, np.where(y[rows] == first, 1.0, -1.0)

    def groups(self, y: np.ndarray) -> np.ndarray:
        return y

    def primal(self, y: np.ndarray, f: np.ndarray, norm: float, intercept: float) -> float:
        C, loss, margins = self.problem.parameters["C"], self.problem.parameters["loss"], y * f
        if math.isinf(C):
            least = float(margins.min())
            return norm / 2 / least / least if least > 0 else math.inf
        short, losses = margins[~(margins >= 1)], np.zeros(len(STRETCHES))
        for span in spans(len(short), len(STRETCHES)):
            slacks = np.maximum(1 - STRETCHES[:, None] * short[span], 0)
            losses += (slacks if loss == "hinge" else slacks**2).sum(axis=1)
        return float(np.min(norm / 2 * STRETCHES**2 + C * losses))

    def dual(self, y: np.ndarray) -> Dual:
        C, loss = self.problem.parameters["C"], self.problem.parameters["loss"]
        cap, ridge = (C, 0.0) if loss == "hinge" else (math.inf, 0.5 / C)
        return Dual(y, np.where(y > 0, 0, -cap), np.where(y > 0, cap, 0), ridge=ridge)

    def unit(self, y: np.ndarray, intercept: float) -> float:
        return 1.0  # the margin

    def allows(self, predicted: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """A class can win if its votes at best match every other's at worst. Ties go either way."""
        classes = self.problem.n_classes
        first, second = np.triu_indices(classes, 1)
        worst, best = np.zeros((2, classes, len(predicted)), np.int32)
        wins, losses = np.ascontiguousarray(low.T > 0), np.ascontiguousarray(high.T < 0)
        for c in range(classes):
            worst[c] = wins[first == c].sum(axis=0) + losses[second == c].sum(axis=0)
            defeats = losses[first == c].sum(axis=0) + wins[second == c].sum(axis=0)
            best[c] = classes - 1 - defeats
        named = predicted == np.arange(classes)[:, None]
        return (named & (best >= worst.max(axis=0))).any(axis=0)


@dataclass(frozen=True)
class Regression(Task):
    problem: Problem
    max_gap = VALUE_GAP

    def primal(self, y: np.ndarray, f: np.ndarray, norm: float, intercept: float) -> float:
        loss = float(np.maximum(abs(y - f) - self.problem.parameters["epsilon"], 0).sum())
        return norm / 2 + (self.problem.parameters["C"] * loss if loss else 0)

    def dual(self, y: np.ndarray) -> Dual:
        C = self.problem.parameters["C"]
        return Dual(y, -C, C, epsilon=self.problem.parameters["epsilon"])

    def unit(self, y: np.ndarray, intercept: float) -> float:
        return float(y.std() or abs(y).max())

    def floor(self, y: np.ndarray, least_norm: float) -> float:
        """The optimum is 0 if the tube around a constant holds every target."""
        C, epsilon = self.problem.parameters["C"], self.problem.parameters["epsilon"]
        if np.ptp(y) > 2 * epsilon or math.isinf(C):
            return 0.0
        return ROUNDING * C * float(abs(y).sum())

    def allows(self, predicted: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return (low[:, 0] <= predicted) & (predicted <= high[:, 0])


@dataclass(frozen=True)
class OutlierDetection(Task):
    problem: Problem
    max_gap = VALUE_GAP
    least_objective = -math.inf

    def primal(self, y: np.ndarray, f: np.ndarray, norm: float, intercept: float) -> float:
        rho, loss = -intercept, float(np.maximum(-f, 0).sum())
        return norm / 2 - self.problem.parameters["nu"] * len(y) * rho + loss

    def dual(self, y: np.ndarray) -> Dual:
        return Dual(np.zeros(len(y)), 0.0, 1.0, total=self.problem.parameters["nu"] * len(y))

    def unit(self, y: np.ndarray, intercept: float) -> float:
        return abs(intercept)

    def floor(self, y: np.ndarray, least_norm: float) -> float:
        """The optimum is w = 0 if the rows surround the origin in feature space."""
        return least_norm / 2

    def allows(self, predicted: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return ((predicted == 1) & (high[:, 0] >= 0)) | ((predicted == -1) & (low[:, 0] <= 0))


TASKS: dict[str, Callable[[Problem], Task]] = {
    "svm": Classification,
    "svr": Regression,
    "one-class": OutlierDetection,
}
