"""The values and the norm of w = sum_i beta_i z(x_i), by explicit features or by kernel sums."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse

from gpubench.check import textbook
from gpubench.check.borrowed import VerifiedSums
from gpubench.check.monomials import Features, count_monomials
from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.kernels.formulas import Kernel

INDEPENDENT_ROWS = 3_000  # training rows up to which nothing is borrowed: a fraction of a second
MAX_MONOMIALS = 400  # with more, kernel sums are quicker
ROUNDING = 8 * textbook.EPS  # of a sum's absolute terms
# A feature this much smaller than the largest is lost in any solver's sums, however it cancels.
LOST = 1e-10
NEGLIGIBLE = 1e-6  # a share of a norm that is not worth a second kernel sum


class Weights(NamedTuple):
    """One w, as the primal sees it."""

    values: np.ndarray  # w.z(x) at the training rows
    norm: float  # |w|^2
    rounding: float = 0.0  # the likely error of `norm`


class Space(Protocol):
    """X holds the training rows of one function, and beta has an entry for each."""

    def sums(self, sources: Array, weights: np.ndarray, targets: Array) -> np.ndarray:
        """Return K(targets, sources) @ weights, with a column for each column of weights."""

    def weights(self, X: Array, beta: np.ndarray) -> Weights: ...

    def dual_norm(
        self, X: Array, feasible: np.ndarray, near: tuple[np.ndarray, Weights] | None
    ) -> float:
        """Return |w|^2 for beta = `feasible`. `near` is a beta close to it, with its weights."""

    def rounding_floor(self, X: Array, beta: np.ndarray) -> float:
        """Return the |w|^2 up to which float64 cannot tell this beta's w from 0."""


def choose_space(
    kernel: Kernel, X: Array, listed_monomials: int, device: Device, tolerance: float
) -> Space:
    """A model that lists many monomials has shown that they are affordable, and may need them."""
    affordable = max(MAX_MONOMIALS, 2 * listed_monomials)
    if textbook.has_monomials(kernel) and (
        kernel.degree == 1 or count_monomials(kernel, X.shape[1]) <= affordable
    ):
        return FeatureSpace(Features.complete(kernel, X.shape[1]))
    if X.shape[0] <= INDEPENDENT_ROWS:
        return KernelSpace(kernel, partial(_textbook_sums, device, kernel))
    return KernelSpace(kernel, VerifiedSums(device, kernel, tolerance))


def _textbook_sums(
    device: Device, kernel: Kernel, sources: Array, weights: np.ndarray, targets: Array
) -> np.ndarray:
    """The device only shares the targets among the host's threads."""
    spans = device.spans(targets.shape[0], sources.shape[0])
    parts = device.each(lambda s: textbook.kernel_sums(kernel, sources, weights, targets[s]), spans)
    return np.concatenate(parts)


@dataclass(frozen=True)
class FeatureSpace:
    features: Features

    def sums(self, sources: Array, weights: np.ndarray, targets: Array) -> np.ndarray:
        return self.features.times(targets, self.features.combine(sources, weights))

    def weights(self, X: Array, beta: np.ndarray) -> Weights:
        return explicit_weights(self.features, X, self.features.combine(*_support(X, beta)))

    def dual_norm(
        self, X: Array, feasible: np.ndarray, near: tuple[np.ndarray, Weights] | None
    ) -> float:
        """What is left of a sum that cancels to its own rounding counts as 0.

        On large values no alphas in float64 could do better. They are then a bound for features
        that differ from the true ones in the last digit.
        """
        w, terms = self._with_terms(X, feasible)
        return float(np.sum(np.maximum(abs(w) - ROUNDING * terms, 0) ** 2))

    def rounding_floor(self, X: Array, beta: np.ndarray) -> float:
        """Every feature must cancel, lest one with large values hide the others."""
        w, terms = self._with_terms(X, beta)
        floors = ROUNDING**0.5 * terms + LOST * terms.max()
        return float(np.sum(floors**2)) if (abs(w) <= floors).all() else 0.0

    def _with_terms(self, X: Array, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return w, and what each of its entries would be if nothing cancelled."""
        rows, used = _support(X, beta)
        return self.features.combine(rows, used), self.features.combine(abs(rows), abs(used))


@dataclass(frozen=True)
class KernelSpace:
    kernel: Kernel
    kernel_sums: Callable[[Array, np.ndarray, Array], np.ndarray]

    def sums(self, sources: Array, weights: np.ndarray, targets: Array) -> np.ndarray:
        if not len(weights):
            return np.zeros((targets.shape[0], weights.shape[1]))
        return self.kernel_sums(sources, weights, targets)

    def weights(self, X: Array, beta: np.ndarray) -> Weights:
        rows, used = _support(X, beta)
        values = self.sums(rows, used, X)[:, 0]
        return Weights(values, float(beta @ values), _norm_rounding(self.kernel, rows, used[:, 0]))

    def dual_norm(
        self, X: Array, feasible: np.ndarray, near: tuple[np.ndarray, Weights] | None
    ) -> float:
        """A step d from beta adds 2 d' K beta + d' K d, and a bound on the last usually does."""
        if near:
            beta, w = near
            step = feasible - beta
            bound = float(np.square(terms_length(self.kernel, X, step)))
            if bound <= NEGLIGIBLE * w.norm:
                return w.norm + 2 * float(step @ w.values) + bound
        rows, used = _support(X, feasible)
        return float(used[:, 0] @ self.sums(rows, used, rows)[:, 0])

    def rounding_floor(self, X: Array, beta: np.ndarray) -> float:
        return float(ROUNDING * np.square(terms_length(self.kernel, X, beta)))


def explicit_weights(features: Features, X: Array, w: np.ndarray) -> Weights:
    """`w` is one column."""
    return Weights(features.times(X, w)[:, 0], float(np.sum(w**2)))


def terms_length(kernel: Kernel, X: Array, beta: np.ndarray) -> float:
    """Return sum_i |beta_i z(x_i)|, which |w| would be if nothing cancelled."""
    rows, used = _support(X, beta)
    return float(textbook.lengths(kernel, rows) @ abs(used[:, 0]))


def _norm_rounding(kernel: Kernel, X: Array, beta: np.ndarray) -> float:
    """Return the likely error of beta' K beta.

    The errors of its terms are independent, so their squares add up. But the copies of a row round
    alike, and count as one row. A projection on an irregular direction tells rows apart.
    """
    direction = np.cos(np.arange(X.shape[1]))
    keys = X @ direction if sparse.issparse(X) else np.einsum("ij,j->i", X, direction)
    terms = np.bincount(np.unique(keys, return_inverse=True)[1], beta * textbook.lengths(kernel, X))
    return textbook.EPS * float(terms @ terms)


def _support(X: Array, beta: np.ndarray) -> tuple[Array, np.ndarray]:
    """Return the rows whose beta is not 0, and those betas as a column."""
    used = np.flatnonzero(beta)
    return X if len(used) == len(beta) else X[used], beta[used, None]
