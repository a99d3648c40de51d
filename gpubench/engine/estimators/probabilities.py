"""Class probabilities from the decision values of class pairs, on the host.

Each pair gets Platt's sigmoid, fitted to decision values from cross-validation. The pairs'
probabilities are then coupled by the second method of Wu, Lin and Weng (2004), as in LIBSVM.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from gpubench.engine.devices.arrays import Array
from gpubench.engine.estimators.machine import Training
from gpubench.engine.problems.model import Model
from gpubench.engine.problems.tasks import classification
from gpubench.engine.solvers.strategy import Solver

FOLDS = 5
LEAST_PROBABILITY = 1e-7  # of a pair, which keeps the coupling's equations solvable


@dataclass(frozen=True)
class Sigmoids:
    """The probability of each pair's first class is expit(slope f + offset)."""

    classes: int
    slopes: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fitted(
        cls, training: Training, solver: Solver, C: float, loss: str, random: np.random.RandomState
    ) -> Self:
        labels = training.device.get(training.y)
        weights = np.ones(len(labels)) if training.weights is None else training.weights
        weights = training.device.get(weights)
        classes = int(labels.max()) + 1
        against = _held_out_values(training, solver, C, loss, labels, weights, random)
        lines = []
        for first, second in zip(*np.triu_indices(classes, 1), strict=True):
            ones, others = ((labels == c) & (weights > 0) for c in (first, second))
            lines.append(_platt(against[ones, second], against[others, first]))
        return cls(classes, *np.transpose(lines))

    def probabilities(self, decisions: np.ndarray) -> np.ndarray:
        """Return (rows, classes), from (pairs, rows)."""
        k, (first, second) = self.classes, np.triu_indices(self.classes, 1)
        wins = expit(self.slopes * decisions.T + self.offsets)
        wins = wins.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        # Minimise the sum of (r[j, i] p[i] - r[i, j] p[j])^2, where the p add up to 1.
        r = np.zeros((len(wins), k, k))
        r[:, first, second], r[:, second, first] = wins, 1 - wins
        equations = np.ones((len(wins), k + 1, k + 1))
        equations[:, :k, :k] = np.eye(k) * (r * r).sum(axis=1)[:, None] - r * r.mT
        equations[:, k, k] = 0
        return np.linalg.solve(equations, np.eye(k + 1)[k])[:, :k].clip(0, 1)


def _held_out_values(
    training: Training,
    solver: Solver,
    C: float,
    loss: str,
    labels: np.ndarray,
    weights: np.ndarray,
    random: np.random.RandomState,
) -> np.ndarray:
    """Return (rows, classes): the value of each row's class against each other, from other rows."""
    device, X, classes = training.device, training.X, int(labels.max()) + 1
    # Dealing out the rows class by class makes the folds stratified.
    order, folds = (
        np.lexsort([random.rand(len(labels)), weights > 0, labels]),
        np.empty_like(labels),
    )
    folds[order] = np.arange(len(labels)) % FOLDS
    alone = np.bincount(labels, weights > 0)[labels] == 1  # a class cannot do without its only row
    pairs = np.zeros((classes, classes), int)
    pairs[np.triu_indices(classes, 1)] = np.arange(classes * (classes - 1) // 2)
    values = np.zeros((len(labels), classes))
    for fold in np.unique(folds):
        kept: Array = device.put(weights * ((folds != fold) | alone))
        fit = solver.solve(classification(device, training.y, np.array([C]), loss, kept))
        rows = np.flatnonzero(folds == fold)
        model = Model.of(device, training.kernel, X, fit)
        decisions = device.get(model.decide(X[device.put(rows)], lambda block: block.T))
        values[rows] = np.take_along_axis(decisions, (pairs + pairs.T)[labels[rows]], axis=1)
    return values


def _platt(ones: np.ndarray, others: np.ndarray) -> tuple[float, float]:
    """Return the likeliest slope and offset, for targets that Laplace's rule keeps off 0 and 1."""
    values = np.concatenate([ones, others])
    scale = abs(values).max() or 1.0
    terms = np.stack([values / scale, np.ones(len(values))])
    targets = np.repeat([1 - 1 / (len(ones) + 2), 1 / (len(others) + 2)], [len(ones), len(others)])

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        odds = line @ terms
        likelihood = targets @ log_expit(odds) + (1 - targets) @ log_expit(-odds)
        return -likelihood, terms @ (expit(odds) - targets)

    slope, offset = minimize(loss, np.zeros(2), jac=True, method="L-BFGS-B", tol=1e-12).x
    return slope / scale, offset
