"""Decision values of fitted functions, as (functions, rows)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Protocol

import numpy as np
from sklearn.utils import assert_all_finite

from gpubench.engine.devices.arrays import Array, is_sparse
from gpubench.engine.devices.device import Device, row_spans
from gpubench.engine.kernels.factors import Factor, Monomials
from gpubench.engine.kernels.points import Points
from gpubench.engine.kernels.products import kernel_sums, kernel_values, values_of_few
from gpubench.engine.problems.coefficients import Coefficients

# A float32 decision value within this many typical rounding errors of 0 is computed again.
DOUBT = 30
MAX_DOUBT = 0.5  # past this most would be
FLOAT32_EPS = float(np.finfo(np.float32).eps)
TILE_HEIGHT = 2048  # support vectors at a time, so that a tile of them has room for many rows

Decide = Callable[[Array], Array]


class Predictor(Protocol):
    @property
    def values_a_row(self) -> float:
        """The temporary values that one row takes, or 0 if any number of rows can go at once."""

    def decider(self, signs_only: bool) -> Decide:
        """Return the function of rows that gives their decision values, in float64.

        With `signs_only` it is quicker, and the values are only sure to have the right signs.
        """


@dataclass(frozen=True)
class ThroughSupport:
    """A kernel sum over the support vectors."""

    support: Points
    centre: Array | None
    coefficients: Coefficients
    intercept: Array

    @property
    def values_a_row(self) -> float:
        functions, count = self.coefficients.shape
        return 0 if functions == 1 else min(count, TILE_HEIGHT) + functions

    def _points(self, X: Array) -> Points:
        return Points.of(self.support.device, self.support.kernel, X, self.centre)

    def of_few(self, X: Array) -> Array:
        """Return the decision values of fewer rows than would pay for making a `decider`."""
        K = values_of_few(self.support, self._points(X))
        return self.coefficients @ K + self.intercept[:, None]

    def decider(self, signs_only: bool) -> Decide:
        exact = self._summer(self.support)
        if not signs_only or (single := self.support.single()) is None:
            return lambda X: exact(self._points(X))
        xp, entries, quick = single.device.xp, self.coefficients, self._summer(single)
        terms = (entries.values * single.sizes[entries.columns]) ** 2
        spread = terms.sum() if entries.shape[0] == 1 else xp.bincount(entries.functions, terms)
        # The terms' errors are independent, but that of the row itself is common to them all.
        independent, common = (2 * spread.max()) ** 0.5, abs(self.intercept).max() / 4

        def decide(X: Array) -> Array:
            rows = self._points(X)
            near = replace(rows, direct=single.direct)
            doubt = DOUBT * FLOAT32_EPS * near.sizes * (independent + common * near.sizes)
            if not float(doubt.mean()) < MAX_DOUBT:
                return exact(rows)
            values = quick(near.astype(np.float32))
            sure = (abs(values).min(axis=0) > doubt) & xp.isfinite(values.sum(axis=0))
            if len(again := xp.flatnonzero(~sure)):
                values[:, again] = exact(rows[again])
            return values

        return decide

    def _summer(self, support: Points) -> Callable[[Points], Array]:
        """Return the function of points that sums over these points of the support vectors."""
        entries, intercept = self.coefficients, self.intercept[:, None]
        if entries.shape[0] == 1:
            return lambda rows: kernel_sums(support, entries.values, rows) + intercept
        edges = [*range(0, len(support), TILE_HEIGHT), len(support)]
        parts = [support[top:bottom] for top, bottom in pairwise(edges)]
        multiply = entries.multiplier(edges, support.real)
        return lambda rows: multiply(kernel_values(part, rows) for part in parts) + intercept


@dataclass(frozen=True)
class ThroughWeights:
    """w . z(x) + b, which is quick. At large scales a kernel sum would also cancel to noise."""

    device: Device
    factor: Factor
    weights: Array  # (functions, rank)
    intercept: Array
    # For rows that an approximate factor explains less well than any that it was made for.
    fallback: ThroughSupport | None = None

    @cached_property
    def linear(self) -> bool:
        return isinstance(self.factor, Monomials) and self.factor.linear

    @property
    def values_a_row(self) -> float:
        functions, rank = self.weights.shape
        return functions * (functions > 1) if self.linear else functions + 8 * rank

    def decider(self, signs_only: bool) -> Decide:
        return self._decide

    def _decide(self, X: Array) -> Array:
        if self.linear:
            return self._products(X) + self.intercept[:, None]
        features = self.factor.features(self.device, X)
        values = self.weights @ features + self.intercept[:, None]
        if self.fallback and len(far := self.factor.unexplained(self.device, features)):
            values[:, far] = self.fallback.decider(False)(X[far])
        return values

    def _products(self, X: Array) -> Array:
        """On the CPU they also stand in for a check that X is finite, which takes as long."""
        device, weights = self.device, self.weights
        if is_sparse(X):
            products = (X @ weights[0])[None] if len(weights) == 1 else (X @ weights.T).T
        elif len(spans := row_spans(device, X)) > 1:
            products = np.hstack(device.each(lambda span: np.dot(X[span], weights.T).T, spans))
        else:
            products = weights @ X.T
        if device.name == "cpu" and not math.isfinite(products[0].sum()):
            assert_all_finite(X)
        return products


@dataclass(frozen=True)
class ThroughSparseWeights:
    """w . x + b for many linear functions of wide sparse rows, each w being a sparse row too."""

    weights: Points
    intercept: Array

    @property
    def values_a_row(self) -> float:
        return len(self.weights)

    def decider(self, signs_only: bool) -> Decide:
        weights, intercept = self.weights, self.intercept[:, None]
        return lambda X: (
            kernel_values(Points.of(weights.device, weights.kernel, X), weights).T + intercept
        )
