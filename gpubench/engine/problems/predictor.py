"""Decision values and votes of a fitted one-vs-one SVM.

Decision values are (rows, class pairs), positive for the first class of a pair.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.kernels.factors import Factor, Monomials
from gpubench.engine.kernels.points import Points
from gpubench.engine.kernels.products import kernel_sums, kernel_values

# A float32 decision value within this many typical rounding errors of 0 is computed again.
DOUBT = 30
MAX_DOUBT = 0.5  # past this most would be
FLOAT32_EPS = float(np.finfo(np.float32).eps)


class Predictor(Protocol):
    def decisions(self, X: Array) -> Array:
        """Return the decision values in float64."""

    def signs(self, X: Array) -> Array:
        """Return values with the signs of `decisions`, more quickly."""


@dataclass(frozen=True)
class ThroughWeights:
    """w . z(x) + b. At large scales a sum over support vectors would cancel to noise."""

    device: Device
    factor: Factor
    weights: Array  # (pairs, rank)
    intercept: Array

    def decisions(self, X: Array) -> Array:
        device, factor, weights = self.device, self.factor, self.weights.T
        if isinstance(factor, Monomials) and factor.linear:
            return X @ weights + self.intercept
        spans = device.spans(X.shape[0], 8 * factor.rank)
        parts = device.each(lambda span: factor.features(device, X[span]).T @ weights, spans)
        return device.xp.concatenate(parts) + self.intercept

    signs = decisions


@dataclass(frozen=True)
class ThroughSupport:
    """A kernel sum over the support vectors, which are sorted by class."""

    support: Points
    centre: Array | None
    counts: np.ndarray  # support vectors of each class
    coefficients: Array  # y alpha, in the layout of `Solution.alpha`
    intercept: Array

    @property
    def _groups(self) -> list[slice]:
        return class_groups(self.counts)

    def _rows(self, X: Array) -> Points:
        return Points.of(self.support.device, self.support.kernel, X, self.centre)

    def decisions(self, X: Array) -> Array:
        return self._sums(self.support, self._rows(X))

    def signs(self, X: Array) -> Array:
        xp, rows, single = self.support.device.xp, self._rows(X), self.support.single()
        if single is None:
            return self._sums(self.support, rows)
        # The sum of a pair's squared terms is at most twice that of the worst class.
        terms = ((self.coefficients * single.sizes) ** 2).max(axis=0)
        spread = xp.stack([terms[group].sum() for group in self._groups]).max()
        near = replace(rows, direct=single.direct)
        doubt = DOUBT * FLOAT32_EPS * (2 * spread) ** 0.5 * near.sizes
        if not float(doubt.mean()) < MAX_DOUBT:
            return self._sums(self.support, rows)
        values = self._sums(single, near.astype(np.float32))
        sure = (abs(values).min(axis=1) > doubt) & xp.isfinite(values.sum(axis=1))
        if len(again := xp.flatnonzero(~sure)):
            values[again] = self._sums(self.support, rows[again])
        return values

    def _sums(self, support: Points, rows: Points) -> Array:
        device, xp, classes = support.device, support.device.xp, len(self.counts)
        if classes == 2:
            return kernel_sums(support, self.coefficients[0], rows)[:, None] + self.intercept
        coefficients, groups = self.coefficients.astype(support.real), self._groups
        members = [support[group] for group in groups]
        first, second = map(device.put, np.triu_indices(classes, 1))
        values = xp.empty((len(rows), len(first)))

        def fill(span: slice) -> None:
            part = rows[span]
            shares = xp.zeros((classes, classes - 1, len(part)), support.real)
            for c, member in enumerate(members):
                if len(member):
                    shares[c] = coefficients[:, groups[c]] @ kernel_values(member, part)
            values[span] = (shares[first, second - 1] + shares[second, first]).T + self.intercept

        device.each(fill, device.spans(len(rows), 2 * int(self.counts.max()) + classes**2))
        return values


def class_groups(counts: np.ndarray) -> list[slice]:
    ends = np.cumsum(counts).tolist()
    return list(map(slice, [0, *ends], ends))


def pair_signs(classes: int) -> np.ndarray:
    """Return (pairs, classes), with +1 at a pair's first class and -1 at its second."""
    first, second = np.triu_indices(classes, 1)
    return (np.eye(classes)[first] - np.eye(classes)[second]).astype(np.float32)


def votes(device: Device, decisions: Array, classes: int) -> Array:
    """Return each class's wins, (rows, classes). As in LIBSVM, 0 is a win for the second class."""
    wins = (decisions > 0).astype(np.float32) @ device.put(pair_signs(classes))
    return wins + device.xp.arange(classes, dtype=np.float32)
