"""Each task's problem as the textbook states it, in scikit-learn's scaling.

A model is f(x) = w.z(x) + b, with w = sum_i beta_i z(x_i) at the optimum. The primals are

    svm        |w|^2 / 2 + C sum max(0, 1 - y f)           y = +1 or -1, for each pair of classes
    svr        |w|^2 / 2 + C sum max(0, |y - f| - epsilon)
    one-class  |w|^2 / 2 - nu n rho + sum max(0, -f)       b = -rho

The squared hinge squares the first sum's terms. Balanced class weights multiply the C of a row by
n / (k n_c), where its class has n_c of all n rows of k classes. `duals` has the form of the duals.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from gpubench.backends.adapter import Problem
from gpubench.check.duals import Dual
from gpubench.check.entries import Entries
from gpubench.check.gaps import CLASS_GAP, VALUE_GAP
from gpubench.check.spaces import ROUNDING
from gpubench.check.textbook import BLOCK_VALUES

# C magnifies tiny shortfalls of the margin that change no label, so a classifier's primal is the
# least over these multiples of (w, b).
STRETCHES = np.append(1, 1 + np.geomspace(1e-5, 0.3, 14))


class Task(Protocol):
    """y holds a target for each entry, and f a decision value."""

    max_gap: float
    least_objective: float = 0.0  # a bound that holds whatever the coefficients are

    @property
    def n_functions(self) -> int:
        return 1

    def entries(self, y: np.ndarray) -> tuple[Entries, np.ndarray]:
        """From the targets of the training rows, return the functions' entries and their y."""
        return _one_function(len(y)), y.astype(np.float64)

    def primal(
        self, entries: Entries, y: np.ndarray, f: np.ndarray, norms: np.ndarray, b: np.ndarray
    ) -> np.ndarray:
        """Return each function's value, from its |w|^2 and its intercept."""

    def dual(self, entries: Entries, y: np.ndarray) -> Dual: ...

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


def _one_function(rows: int) -> Entries:
    return Entries(np.zeros(rows, int), np.zeros((1, 1), int))


@dataclass(frozen=True)
class Classification(Task):
    problem: Problem
    max_gap = CLASS_GAP

    @property
    def n_functions(self) -> int:
        return math.comb(self.problem.n_classes, 2)

    @cached_property
    def _pairs(self) -> np.ndarray:
        classes = np.arange(self.problem.n_classes)
        return np.argwhere(classes[:, None] < classes)

    def entries(self, y: np.ndarray) -> tuple[Entries, np.ndarray]:
        entries = Entries(y, self._pairs) if self.n_functions > 1 else _one_function(len(y))
        return entries, 2.0 * (y[entries.rows] == entries.repeat(self._pairs[:, 0])) - 1

    def primal(
        self, entries: Entries, y: np.ndarray, f: np.ndarray, norms: np.ndarray, b: np.ndarray
    ) -> np.ndarray:
        C, loss, margins = self.problem.parameters["C"], self.problem.parameters["loss"], y * f
        if math.isinf(C):
            least = entries.min(margins)
            return np.where(least > 0, norms / 2 / least / least, math.inf)
        beyond = margins >= 1  # which costs nothing at any stretch
        beyond[entries.starts] = False  # so that no function's sum is empty
        kept = np.flatnonzero(~beyond)
        short, starts, losses = margins[kept], np.searchsorted(kept, entries.starts), []
        step = 1 + BLOCK_VALUES // len(short)
        weights = np.broadcast_to(self._weights(entries, y), y.shape)[kept]
        for first in range(0, len(STRETCHES), step):
            slacks = np.maximum(1 - STRETCHES[first : first + step, None] * short, 0)
            costs = weights * (slacks if loss == "hinge" else slacks**2)
            losses.append(np.add.reduceat(costs, starts, axis=1))
        return np.min(norms / 2 * STRETCHES[:, None] ** 2 + C * np.concatenate(losses), axis=0)

    def dual(self, entries: Entries, y: np.ndarray) -> Dual:
        C, loss = self.problem.parameters["C"], self.problem.parameters["loss"]
        C = C * self._weights(entries, y)
        cap, ridge = (C, 0.0) if loss == "hinge" else (math.inf, 0.5 / C)
        return Dual(entries, y, np.minimum(cap * y, 0), np.maximum(cap * y, 0), ridge=ridge)

    def _weights(self, entries: Entries, y: np.ndarray) -> np.ndarray | float:
        """Return the factor on C for each entry."""
        if self.problem.parameters.get("class_weight") != "balanced":
            return 1.0
        classes, firsts = self.problem.n_classes, entries.sum((y > 0).astype(int))
        own = np.where(y > 0, entries.repeat(firsts), entries.repeat(entries.sizes - firsts))
        return len(y) / (classes - 1) / (classes * own)

    def unit(self, y: np.ndarray, intercept: float) -> float:
        return 1.0  # the margin

    def allows(self, predicted: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """A class can win if its votes at best match every other's at worst. Ties go either way."""
        classes = self.problem.n_classes
        wins, losses = np.ascontiguousarray((low > 0).T), np.ascontiguousarray((high < 0).T)
        worst, defeats = np.zeros((2, classes, len(predicted)), np.int32)
        stop = 0
        for c in range(classes - 1):  # its pairs with the later classes follow one another
            own = slice(stop, stop := stop + classes - 1 - c)
            worst[c] += wins[own].sum(axis=0, dtype=np.int32)
            defeats[c] += losses[own].sum(axis=0, dtype=np.int32)
            worst[c + 1 :] += losses[own]
            defeats[c + 1 :] += wins[own]
        best = classes - 1 - defeats
        named = predicted == np.arange(classes)[:, None]
        return (named & (best >= worst.max(axis=0))).any(axis=0)


@dataclass(frozen=True)
class Regression(Task):
    problem: Problem
    max_gap = VALUE_GAP

    def primal(
        self, entries: Entries, y: np.ndarray, f: np.ndarray, norms: np.ndarray, b: np.ndarray
    ) -> np.ndarray:
        loss = float(np.maximum(abs(y - f) - self.problem.parameters["epsilon"], 0).sum())
        return norms / 2 + (self.problem.parameters["C"] * loss if loss else 0)

    def dual(self, entries: Entries, y: np.ndarray) -> Dual:
        C = self.problem.parameters["C"]
        return Dual(entries, y, -C, C, epsilon=self.problem.parameters["epsilon"])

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

    def primal(
        self, entries: Entries, y: np.ndarray, f: np.ndarray, norms: np.ndarray, b: np.ndarray
    ) -> np.ndarray:
        rho, loss = -b, float(np.maximum(-f, 0).sum())
        return norms / 2 - self.problem.parameters["nu"] * len(y) * rho + loss

    def dual(self, entries: Entries, y: np.ndarray) -> Dual:
        total = self.problem.parameters["nu"] * len(y)
        return Dual(entries, np.zeros(len(y)), 0.0, 1.0, total=total)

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
