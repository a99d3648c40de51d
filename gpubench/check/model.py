"""The decision functions that a solution stands for, computed anew."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpubench.check import textbook
from gpubench.check.monomials import Features, in_features
from gpubench.check.spaces import Space
from gpubench.engine.devices.arrays import Array
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import Solution


class _Group(NamedTuple):
    """Support vectors that take part in the same functions, which then share kernel values."""

    rows: Array
    functions: np.ndarray
    coefficients: np.ndarray  # (rows, functions)


@dataclass(frozen=True)
class Model:
    """It is the solution's polynomial if there is one, and otherwise its expansions.

    `groups` has a number for each training row; see `Task.groups`.
    """

    kernel: Kernel
    solution: Solution
    space: Space
    X: Array
    groups: np.ndarray

    @cached_property
    def explicit(self) -> tuple[Features, np.ndarray] | None:
        polynomial = self.solution.polynomial
        return in_features(self.kernel, polynomial) if polynomial else None

    @cached_property
    def intercepts(self) -> np.ndarray:
        return np.array([expansion.intercept for expansion in self.solution.expansions])

    def decisions(self, X: Array) -> np.ndarray:
        """Return the decision values of new rows, (rows, functions)."""
        if self.explicit:
            features, w = self.explicit
            return features.times(X, w) + self.intercepts
        values = np.tile(self.intercepts[:, None], X.shape[0])
        for group in self._support:
            values[group.functions] += self.space.sums(group.rows, group.coefficients, X).T
        return values.T

    def term_sizes(self, X: Array) -> np.ndarray:
        """Return what a library's epsilon multiplies in the rounding error of `decisions`."""
        return np.outer(textbook.rounding_sizes(self.kernel, X), self._sizes) + abs(self.intercepts)

    @cached_property
    def _sizes(self) -> np.ndarray:
        if self.explicit:
            return np.linalg.norm(self.explicit[1], axis=0)
        sizes = np.zeros(len(self.intercepts))
        for rows, functions, coefficients in self._support:
            sizes[functions] += textbook.rounding_sizes(self.kernel, rows) @ abs(coefficients)
        return sizes

    @cached_property
    def _support(self) -> list[_Group]:
        expansions = self.solution.expansions
        rows = np.concatenate([expansion.rows for expansion in expansions])
        coefficients = np.concatenate([expansion.coefficients for expansion in expansions])
        functions = np.repeat(range(len(expansions)), [len(e.rows) for e in expansions])
        groups, support = np.where(coefficients != 0, self.groups[rows], -1), []
        for group in np.unique(groups[groups >= 0]):
            entries = np.flatnonzero(groups == group)
            own_rows, i = np.unique(rows[entries], return_inverse=True)
            own_functions, j = np.unique(functions[entries], return_inverse=True)
            table = np.zeros((len(own_rows), len(own_functions)))
            table[i, j] = coefficients[entries]
            support.append(_Group(self.X[own_rows], own_functions, table))
        return support
