"""Thin factors: features z(x) with K = Z Z' + E, where E is zero or tiny and positive semidefinite.

A factor holds host arrays only. `features` returns Z transposed, (rank, rows), in float64.
"""

import math
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import Protocol

import numpy as np
from scipy.linalg import lapack

from gpubench.engine.devices.arrays import Array, is_sparse
from gpubench.engine.devices.device import Device, lowest
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.kernels.points import Points, centre_for, squared_norms
from gpubench.engine.kernels.products import kernel_values

# Added to the diagonal at each pivot, times its rounding error, so that E stays semidefinite.
JITTER = 4e-16
# Pivots are accepted down to this share of the largest residual. Smaller ones magnify rounding.
PIVOT_RANGE = 1e-4
CANDIDATES = 192  # rows looked at for each group of pivots
UNEXPLAINED = 100  # times the training rows' residual, which is ten times their error in f


class Factor(Protocol):
    @property
    def rank(self) -> int: ...

    def features(self, device: Device, X: Array) -> Array: ...

    def residual(self, device: Device, features: Array) -> Array | None:
        """Return a bound on the diagonal of E, or None if the factor is exact."""

    def unexplained(self, device: Device, features: Array) -> Array:
        """Return the places of new rows for which E is far larger than for the training rows."""


@dataclass(frozen=True)
class Monomials:
    """The exact factor of a linear or polynomial kernel."""

    kernel: Kernel
    columns: int

    @property
    def linear(self) -> bool:
        return self.kernel == Kernel("linear")

    @property
    def _variables(self) -> int:
        return self.columns + (self.kernel.coef0 > 0)

    @property
    def rank(self) -> int:
        return math.comb(self._variables + self.kernel.degree - 1, self.kernel.degree)

    def features(self, device: Device, X: Array) -> Array:
        xp, kernel = device.xp, self.kernel
        variables = xp.full((self._variables, X.shape[0]), kernel.coef0**0.5)
        variables[: self.columns] = (X.toarray() if is_sparse(X) else X).T
        if self.linear:
            return variables
        variables[: self.columns] *= kernel.gamma**0.5
        powers, scales = map(device.put, _monomials(self._variables, kernel.degree))
        features = xp.empty((self.rank, X.shape[0]))

        def fill(span: slice) -> None:
            features[span] = scales[span, None]
            for variable in powers:
                features[span] *= variables[variable[span]]

        device.each(fill, device.spans(self.rank, 4 * X.shape[0]))
        return features

    def residual(self, device: Device, features: Array) -> None:
        return None

    def unexplained(self, device: Device, features: Array) -> Array:
        return device.xp.arange(0)

    def plain_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each feature's columns, with -1 for a constant, and the number before them."""
        if self.linear:
            return np.arange(self.columns)[:, None], np.ones(self.columns)
        variables, scales = _monomials(self._variables, self.kernel.degree)
        constant = self.columns == variables.T
        roots = np.where(constant, self.kernel.coef0, self.kernel.gamma) ** 0.5
        return np.where(constant, -1, variables.T), scales * roots.prod(axis=1)


@lru_cache(maxsize=4)
def _monomials(variables: int, degree: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the variables of each monomial, (degree, rank), and its multinomial's square root."""
    terms = list(combinations_with_replacement(range(variables), degree))
    repeats = [math.prod(map(math.factorial, Counter(term).values())) for term in terms]
    scales = [math.sqrt(math.factorial(degree) // repeat) for repeat in repeats]
    return np.array(terms, int).reshape(len(terms), degree).T.copy(), np.array(scales)


@dataclass(frozen=True)
class Pivots:
    """A partial Cholesky factor of an RBF kernel: z(x) = lower^-1 K(anchors, x)."""

    kernel: Kernel
    centre: np.ndarray
    anchors: np.ndarray
    lower: np.ndarray
    worst: float  # the largest diagonal of E among the training rows

    @property
    def rank(self) -> int:
        return len(self.anchors)

    def features(self, device: Device, X: Array) -> Array:
        centre = device.put(self.centre)
        anchors = Points.of(device, self.kernel, device.put(self.anchors), centre)
        values = kernel_values(anchors, Points.of(device, self.kernel, X, centre))
        return device.solve_lower(device.put(self.lower), values)

    def residual(self, device: Device, features: Array) -> Array:
        return device.xp.maximum(1 - squared_norms(device, features.T), 0)

    def unexplained(self, device: Device, features: Array) -> Array:
        return device.xp.flatnonzero(self.residual(device, features) > UNEXPLAINED * self.worst)


def exact_factor(kernel: Kernel, X: Array) -> Monomials | None:
    return Monomials(kernel, X.shape[1]) if kernel.definition.polynomial and kernel.convex else None


def pivoted_factor(
    device: Device, kernel: Kernel, X: Array, residual: float, max_rank: int
) -> tuple[Pivots, Array] | None:
    """Return a factor with diag(E) under `residual`, and its features; None if none is that thin.

    Pivots are chosen on the host, a group at a time, among the rows that are worst explained and an
    even sample of the rest.
    """
    xp, n, centre = device.xp, X.shape[0], centre_for(kernel, X)
    if centre is None:  # sparse or very wide rows
        return None
    spread = xp.arange(0, n, max(1, n // (max_rank + 16)))
    sample = Points.of(device, kernel, X[spread], centre)
    if len(_pivots(device.get(kernel_values(sample, sample)), residual)[0]) > 0.9 * max_rank:
        return None

    points = Points.of(device, kernel, X, centre)
    jitter = JITTER * float(points.sizes.max()) ** 2
    features, left = xp.empty((max_rank, n)), xp.ones(n)
    rows, lower = np.empty(0, int), np.zeros((max_rank, max_rank))
    while (worst := float(left.max())) > max(residual, 100 * jitter):
        rank, few = len(rows), min(n - 1, CANDIDATES // 2)
        spread = xp.arange(rank % 7, n, max(1, n // few))
        candidates = xp.unique(xp.concatenate([lowest(device, -left, few), spread]))
        known = features[:rank][:, candidates]
        unexplained = kernel_values(points[candidates], points[candidates]) - known.T @ known
        floor = max(PIVOT_RANGE * worst, residual / 4)
        chosen, block = _pivots(device.get(unexplained) + jitter * np.eye(len(candidates)), floor)
        new = slice(rank, rank + len(chosen))
        if new.stop > max_rank or not len(chosen):
            return None
        rows = np.append(rows, device.get(candidates)[chosen])
        lower[new, :rank], lower[new, new] = device.get(known)[:, chosen].T, block
        _extend(points, device.put(rows[new]), device.put(lower[new, : new.stop]), features, left)
    rank = len(rows)
    anchors = device.get(X[device.put(rows)])
    triangle, worst = lower[:rank, :rank].copy(), max(residual, 100 * jitter)
    return Pivots(kernel, device.get(centre), anchors, triangle, worst), features[:rank]


def _pivots(matrix: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the pivots above `floor` of a greedy Cholesky factorisation, and their triangle."""
    factor, order, rank, _ = lapack.dpstrf(matrix, tol=floor, lower=True)
    return order[:rank] - 1, np.tril(factor[:rank, :rank])


def _extend(points: Points, rows: Array, lower: Array, features: Array, left: Array) -> None:
    """Write the features of new pivots, and take their squares from what is `left` to explain."""
    device, anchors = points.device, points[rows]
    old, rank = lower.shape[1] - len(rows), lower.shape[1]
    triangle = device.xp.ascontiguousarray(lower[:, old:])

    def fill(span: slice) -> None:
        values = kernel_values(anchors, points[span]) - lower[:, :old] @ features[:old, span]
        features[old:rank, span] = values = device.solve_lower(triangle, values)
        left[span] -= squared_norms(device, values.T)

    device.each(fill, device.spans(len(points), 4 * rank))
