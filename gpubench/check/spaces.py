"""The values and the norm of each w = sum_i beta_i z(x_i), by explicit features or kernel sums."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gpubench.check import textbook
from gpubench.check.borrowed import VerifiedSums
from gpubench.check.entries import Entries, support, take
from gpubench.check.monomials import Features, count_monomials
from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.kernels.formulas import Kernel

INDEPENDENT_ROWS = 3_000  # training rows up to which nothing is borrowed: a fraction of a second
SYMMETRY_FROM = 2**18  # values in X; with fewer, a second call costs what half of K saves
MAX_MONOMIALS = 400  # with more, kernel sums are quicker
ROUNDING = 8 * textbook.EPS  # of a sum's absolute terms
# A feature this much smaller than the largest is lost in any solver's sums, however it cancels.
LOST = 1e-10
NEGLIGIBLE = 1e-6  # a share of a norm that is not worth a second look


class Weights(NamedTuple):
    """The w of every function, as the primal sees it."""

    values: np.ndarray  # w.z(x) at each entry
    norms: np.ndarray  # |w|^2
    rounding: np.ndarray | float = 0.0  # the likely errors of `norms`


@dataclass(frozen=True)
class Space(ABC):
    """X holds the training rows, and each beta has a value for each entry."""

    kernel: Kernel
    X: Array
    entries: Entries

    @abstractmethod
    def dual_norms(
        self, feasible: np.ndarray, near: tuple[np.ndarray, Weights] | None
    ) -> np.ndarray:
        """Return each |w|^2 for beta = `feasible`. `near` is a beta close to it, and its w."""

    @abstractmethod
    def rounding_floor(self, beta: np.ndarray) -> float:
        """Return the |w|^2 up to which float64 cannot tell the only function's w from 0."""

    @cached_property
    def _lengths(self) -> np.ndarray:
        return textbook.lengths(self.kernel, self.X)[self.entries.rows]

    def terms_lengths(self, beta: np.ndarray) -> np.ndarray:
        """Return each sum_i |beta_i z(x_i)|, which |w| would be if nothing cancelled."""
        terms = self._lengths * abs(beta)
        if not np.isfinite(terms).all():  # a row that overflows counts only if it is used
            terms[beta == 0] = 0
        return self.entries.sum(terms)


def choose_space(
    kernel: Kernel,
    X: Array,
    entries: Entries,
    listed_monomials: int,
    device: Device,
    tolerance: float,
) -> "FeatureSpace | KernelSpace":
    """A model that lists many monomials has shown that they are affordable, and may need them."""
    affordable = max(MAX_MONOMIALS, 2 * listed_monomials)
    if textbook.has_monomials(kernel) and (
        kernel.degree == 1 or count_monomials(kernel, X.shape[1]) <= affordable
    ):
        return FeatureSpace(kernel, X, entries, Features.complete(kernel, X.shape[1]))
    if X.shape[0] <= INDEPENDENT_ROWS:  # the device only shares the blocks among the host's threads
        sums = partial(textbook.kernel_sums, kernel, each=device.each)
        return KernelSpace(kernel, X, entries, sums, by_symmetry=X.size >= SYMMETRY_FROM)
    return KernelSpace(kernel, X, entries, VerifiedSums(device, kernel, tolerance))


@dataclass(frozen=True)
class FeatureSpace(Space):
    features: Features

    def combine(self, beta: np.ndarray) -> Array:
        """Return the w of each function, as a column."""
        return self.features.combine(self.X, self.entries.table(beta))

    def dual_norms(
        self, feasible: np.ndarray, near: tuple[np.ndarray, Weights] | None
    ) -> np.ndarray:
        """What is left of a sum that cancels to its own rounding counts as 0.

        On large values no alphas in float64 could do better. They are then a bound for features
        that differ from the true ones in the last digit.
        """
        w = self.combine(feasible)
        norms = textbook.squared_norms(w.T)
        if (ROUNDING * self.terms_lengths(feasible) <= NEGLIGIBLE * norms**0.5).all():
            return norms
        left = abs(w) - ROUNDING * self._terms(feasible)
        return textbook.squared_norms((left * (left > 0)).T)

    def rounding_floor(self, beta: np.ndarray) -> float:
        """Every feature must cancel, lest one with large values hide the others."""
        w, terms = self.combine(beta), self._terms(beta)
        floors = ROUNDING**0.5 * terms + LOST * terms.max()
        return float(np.sum(floors**2)) if (abs(w) <= floors).all() else 0.0

    def _terms(self, beta: np.ndarray) -> Array:
        """Return what `combine` would if nothing cancelled."""
        rows, table = support(self.X, self.entries.table(abs(beta)))
        return self.features.combine(abs(rows), table)


@dataclass(frozen=True)
class KernelSpace(Space):
    """`sums(sources, weights, targets)` is K(targets, sources) @ weights."""

    sums: Callable[[Array, Array, Array], np.ndarray]
    by_symmetry: bool = False  # whether it takes half the time if the targets are the sources

    def weights(self, beta: np.ndarray) -> Weights:
        values = self._values(beta)
        return Weights(values, self.entries.sum(beta * values), self._norm_rounding(beta))

    def dual_norms(
        self, feasible: np.ndarray, near: tuple[np.ndarray, Weights] | None
    ) -> np.ndarray:
        """A step d from beta adds 2 d' K beta + d' K d, and a bound on the last usually does."""
        entries = self.entries
        norms, far = np.zeros(entries.n_functions), np.ones(entries.n_functions, bool)
        if near:
            beta, w = near
            step = feasible - beta
            bounds = self.terms_lengths(step) ** 2
            norms = w.norms + 2 * entries.sum(step * w.values) + bounds
            far = ~(bounds <= NEGLIGIBLE * w.norms)
        if far.any():
            beta = feasible * entries.repeat(far)
            norms[far] = entries.sum(beta * self._values(beta, only_support=True))[far]
        return norms

    def rounding_floor(self, beta: np.ndarray) -> float:
        return float(ROUNDING * self.terms_lengths(beta)[0] ** 2)

    def _values(self, beta: np.ndarray, only_support: bool = False) -> np.ndarray:
        """Return K beta at each entry. A kernel value serves all the functions of its target."""
        table, values = self.entries.table(beta), np.zeros(len(beta))
        for rows, functions, entries in self.entries.groups():
            sources, weights = support(self.X, table[:, functions])
            if not sources.shape[0]:
                continue
            if only_support:
                kept = beta[entries].any(axis=1)
                rows, entries = rows[kept], entries[kept]
            if self.by_symmetry and self.entries.n_functions == 1:
                values[beta != 0] = self.sums(sources, weights, sources)[:, 0]
                rows, entries = rows[beta[rows] == 0], entries[beta[rows] == 0]
            if len(rows):
                values[entries] = self.sums(sources, weights, take(self.X, rows))
        return values

    def _norm_rounding(self, beta: np.ndarray) -> np.ndarray:
        """Return the likely error of each beta' K beta.

        The errors of its terms are independent, so their squares add up. But the copies of a row
        round alike, and count as one row. A projection on an irregular direction tells rows apart.
        """
        X, entries, used = self.X, self.entries, np.flatnonzero(beta != 0)
        direction = np.cos(np.arange(X.shape[1]))
        keys = X @ direction if sparse.issparse(X) else np.einsum("ij,j->i", X, direction)
        originals = np.unique(keys, return_inverse=True)[1][entries.rows[used]]
        functions = entries.repeat(np.arange(entries.n_functions))[used]
        distinct, copy_of = np.unique(functions * len(keys) + originals, return_inverse=True)
        terms = np.bincount(copy_of, beta[used] * self._lengths[used])
        return textbook.EPS * np.bincount(distinct // len(keys), terms**2, entries.n_functions)


def explicit_weights(X: Array, entries: Entries, features: Features, w: Array) -> Weights:
    values = np.empty(len(entries.rows))
    for group in entries.groups():
        values[group.entries] = features.times(take(X, group.rows), w, group.functions)
    return Weights(values, textbook.squared_norms(w.T))
