"""Puts the solved class pairs together: support vectors, coefficients and a predictor."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpubench.engine.devices.arrays import Array, is_sparse
from gpubench.engine.devices.device import Device
from gpubench.engine.kernels.factors import Factor, Monomials, _monomials
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.kernels.points import Points, centre_for
from gpubench.engine.problems.predictor import (
    Predictor,
    ThroughSupport,
    ThroughWeights,
    class_groups,
)
from gpubench.engine.problems.solution import Expansion, Polynomial, Solution
from gpubench.engine.solvers.strategy import Fit


@dataclass(frozen=True)
class Model:
    """Device arrays over all training rows. Signs and layouts are those of `Solution`."""

    device: Device
    coefficients: Array  # y alpha, (classes - 1, rows)
    supports: Array  # which of them count as support vectors
    intercept: Array
    factor: Factor | None
    weights: Array | None
    labels: Array

    @classmethod
    def of(cls, device: Device, fit: Fit, classes: int, rows: int) -> Self:
        xp, (first, second) = device.xp, np.triu_indices(classes, 1)
        coefficients = xp.zeros((classes - 1, rows + 1))
        supports = xp.zeros(coefficients.shape, bool)
        labels = xp.zeros(rows + 1, int)
        for batch, outcome in zip(fit.batches, fit.outcomes, strict=True):
            sides = device.put(np.stack([second[batch.ids] - 1, first[batch.ids]]))[:, :, None]
            # Padding goes to a spare last column.
            places = xp.where(batch.y > 0, *sides) * (rows + 1) + xp.where(
                batch.y, batch.rows, rows
            )
            pair = device.put(np.stack([first[batch.ids], second[batch.ids]]))[:, :, None]
            labels[xp.where(batch.y, batch.rows, rows)] = xp.where(batch.y > 0, *pair)
            coefficients.reshape(-1)[places] = outcome.beta
            supports.reshape(-1)[places] = outcome.supports
        order = device.put(fit.order)
        intercept = xp.concatenate([outcome.intercept for outcome in fit.outcomes])[order]
        weights = fit.factor and xp.concatenate([o.weights for o in fit.outcomes])[order]
        arrays = coefficients[:, :-1], supports[:, :-1], intercept
        return cls(device, *arrays, fit.factor, weights, labels[:-1])

    def by_class(self, used: Array, labels: Array) -> tuple[Array, np.ndarray]:
        """Return the rows that any pair uses, sorted by class, and each class's count of them."""
        xp = self.device.xp
        rows = xp.flatnonzero(used.any(axis=0))
        members = [rows[labels[rows] == c] for c in range(len(used) + 1)]
        return xp.concatenate(members), np.array([len(member) for member in members], np.int32)

    def predictor(self, kernel: Kernel, X: Array, labels: Array) -> Predictor:
        device = self.device
        if self.factor is not None:
            return ThroughWeights(device, self.factor, self.weights, self.intercept)
        rows, counts = self.by_class(self.coefficients != 0, labels)
        if not len(rows):  # stopped before the first step
            rows, counts[0] = device.xp.flatnonzero(labels == 0)[:1], 1
        support, coefficients = X[rows], self.coefficients[:, rows]
        if kernel.name == "linear":
            weights = linear_weights(device, support, coefficients, counts)
            return ThroughWeights(device, Monomials(kernel, X.shape[1]), weights, self.intercept)
        centre = centre_for(kernel, support)
        points = Points.of(device, kernel, support, centre)
        return ThroughSupport(points, centre, counts, coefficients, self.intercept)

    def solution(self) -> Solution:
        get, table = self.device.get, self.device.get(self.coefficients)
        labels, expansions = get(self.labels), []
        pairs = zip(*np.triu_indices(len(table) + 1, 1), get(self.intercept), strict=True)
        for first, second, intercept in pairs:
            beta = table[second - 1] * (labels == first) + table[first] * (labels == second)
            expansions.append(Expansion(np.flatnonzero(beta), beta[beta != 0], float(intercept)))
        if not isinstance(self.factor, Monomials):
            return Solution(expansions)
        kernel, columns = self.factor.kernel, self.factor.columns
        powers, scales = _monomials(columns + (kernel.coef0 > 0), kernel.degree)
        scales = scales * np.sqrt(np.where(powers == columns, kernel.coef0, kernel.gamma)).prod(0)
        variables = np.where(powers == columns, -1, powers).T
        return Solution(expansions, Polynomial(variables, get(self.weights) * scales))


def linear_weights(
    device: Device, support: Array, coefficients: Array, counts: np.ndarray
) -> Array:
    """Return each pair's w, from support vectors that are sorted by class."""
    shares = []
    for group in class_groups(counts):
        rows = support[group].astype(np.float64)
        part = coefficients[:, group]
        shares.append((rows.T @ part.T).T if is_sparse(rows) else part @ rows)
    first, second = map(device.put, np.triu_indices(len(counts), 1))
    stacked = device.xp.stack(shares)
    return stacked[first, second - 1] + stacked[second, first]
