"""The decision functions that a solution stands for, computed anew."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpubench.check import textbook
from gpubench.check.entries import Entries, support, take
from gpubench.check.monomials import Features, in_features
from gpubench.check.spaces import FeatureSpace, KernelSpace, Weights, explicit_weights
from gpubench.engine.devices.arrays import Array
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import Solution


class _Support(NamedTuple):
    """Support vectors that take part in the same functions, which then share kernel values."""

    rows: Array
    functions: np.ndarray
    coefficients: np.ndarray  # (rows, functions)


@dataclass(frozen=True)
class Model:
    """It is the solution's polynomial if there is one, and otherwise its expansions.

    `beta` has the expansions' coefficient for each entry.
    """

    kernel: Kernel
    solution: Solution
    space: FeatureSpace | KernelSpace
    X: Array
    entries: Entries
    beta: np.ndarray

    @cached_property
    def _explicit(self) -> tuple[Features, Array]:
        """The features and each function's w, for a model that does not need kernel sums."""
        if polynomial := self.solution.polynomial:
            return in_features(self.kernel, polynomial, self.X.shape[1])
        assert isinstance(self.space, FeatureSpace)
        return self.space.features, self.space.combine(self.beta)

    @cached_property
    def intercepts(self) -> np.ndarray:
        return np.array([expansion.intercept for expansion in self.solution.expansions])

    @cached_property
    def weights(self) -> Weights:
        if isinstance(self.space, KernelSpace) and not self.solution.polynomial:
            return self.space.weights(self.beta)
        return explicit_weights(self.X, self.entries, *self._explicit)

    def decisions(self, X: Array) -> np.ndarray:
        """Return the decision values of new rows, (rows, functions)."""
        if isinstance(self.space, FeatureSpace) or self.solution.polynomial:
            features, w = self._explicit
            values = features.times(X, w)
            values += self.intercepts
            return values
        values = np.tile(self.intercepts[:, None], X.shape[0])
        for group in self._support:
            values[group.functions] += self.space.sums(group.rows, group.coefficients, X).T
        return values.T

    @cached_property
    def spreads(self) -> np.ndarray:
        """The standard deviation of each function's values over its training rows."""
        return self.entries.std(self.weights.values)

    def term_sizes(self, X: Array) -> np.ndarray:
        """Return what a library's epsilon multiplies in the rounding error of `decisions`."""
        return np.outer(textbook.rounding_sizes(self.kernel, X), self._sizes) + abs(self.intercepts)

    @cached_property
    def _sizes(self) -> np.ndarray:
        if self.solution.polynomial:
            return np.sqrt(self.weights.norms)
        sizes = textbook.rounding_sizes(self.kernel, self.X)[self.entries.rows]
        return self.entries.sum(np.where(self.beta == 0, 0, sizes * abs(self.beta)))

    @cached_property
    def _support(self) -> list[_Support]:
        found = []
        for rows, functions, entries in self.entries.groups():
            used, coefficients = support(rows, self.beta[entries])
            if len(used):
                found.append(_Support(take(self.X, used), functions, coefficients))
        return found
