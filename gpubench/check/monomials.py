"""The explicit features of a linear or polynomial kernel.

With u = (sqrt(gamma) x, sqrt(coef0)), the multinomial theorem gives

    (gamma x.x' + coef0)^degree = (u.u')^degree = z(x).z(x'),    z_m = sqrt(c_m) u^m,

where m runs over the monomials of that degree in u, and c_m counts the orders of m's factors.
Through z, a model is one vector w, and its norm is a sum of squares in which nothing cancels.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Self

import numpy as np
from scipy import sparse

from gpubench.check.textbook import spans
from gpubench.engine.devices.arrays import Array
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import Polynomial

CONSTANT = -1  # the variable that stands for u's last entry, as in `Polynomial`


def count_monomials(kernel: Kernel, columns: int) -> int:
    return math.comb(max(columns + (kernel.coef0 > 0), 1) + kernel.degree - 1, kernel.degree)


@dataclass(frozen=True)
class Features:
    """The z_m of some monomials. Each row of `variables` is one, sorted, and no two are equal."""

    kernel: Kernel
    variables: np.ndarray

    @classmethod
    def complete(cls, kernel: Kernel, columns: int) -> Self:
        first = CONSTANT if kernel.coef0 > 0 else 0
        if kernel.degree == 1:
            return cls(kernel, np.arange(first, columns)[:, None])
        terms = list(combinations_with_replacement(range(first, columns), kernel.degree))
        return cls(kernel, np.array(terms, int).reshape(len(terms), kernel.degree))

    @cached_property
    def _roots(self) -> np.ndarray:
        """sqrt(c_m). Each factor multiplies c_m by its place, over how often it has come so far."""
        orders, repeats = np.ones((2, len(self.variables)))
        for place in range(1, self.kernel.degree):
            again = self.variables[:, place] == self.variables[:, place - 1]
            repeats = np.where(again, repeats + 1, 1)
            orders *= (place + 1) / repeats
        return np.sqrt(orders)

    @cached_property
    def scales(self) -> np.ndarray:
        """z_m over the monomial of the plain row x."""
        factors = np.where(self.variables == CONSTANT, self.kernel.coef0, self.kernel.gamma)
        return self._roots * np.sqrt(factors).prod(axis=1)

    def times(self, X: Array, w: np.ndarray) -> np.ndarray:
        """Return z(X) @ w, for w of shape (monomials, functions)."""
        if self.kernel.degree == 1:
            plain = np.zeros((X.shape[1] + 1, w.shape[1]))
            plain[self.variables[:, 0]] = self.scales[:, None] * w
            return X @ plain[:CONSTANT] + plain[CONSTANT]
        w = self._roots[:, None] * w
        return np.concatenate([self._monomials(X[span]).T @ w for span in self._spans(X)])

    def combine(self, X: Array, weights: np.ndarray) -> np.ndarray:
        """Return z(X)' @ weights, for weights of shape (rows, functions)."""
        if self.kernel.degree == 1:
            plain = np.vstack([X.T @ weights, weights.sum(axis=0)])
            return self.scales[:, None] * plain[self.variables[:, 0]]
        sums = np.zeros((len(self.variables), weights.shape[1]))
        for span in self._spans(X):
            sums += self._monomials(X[span]) @ weights[span]
        return self._roots[:, None] * sums

    def _spans(self, X: Array) -> list[slice]:
        return spans(X.shape[0], len(self.variables) + X.shape[1])

    def _monomials(self, X: Array) -> np.ndarray:
        """Return u^m, of shape (monomials, rows)."""
        u = np.full((X.shape[1] + 1, X.shape[0]), self.kernel.coef0**0.5)
        u[:CONSTANT] = self.kernel.gamma**0.5 * (X.toarray() if sparse.issparse(X) else X).T
        values = np.ones((len(self.variables), X.shape[0]))
        for variable in self.variables.T:
            values *= u[variable]
        return values


def in_features(kernel: Kernel, polynomial: Polynomial) -> tuple[Features, np.ndarray]:
    """Return a polynomial's features and its w, of shape (monomials, functions).

    A monomial that is listed twice counts once, with the sum of its weights. One that the kernel
    lacks has an infinite w.
    """
    listed = np.sort(polynomial.variables, axis=1)
    if kernel.degree == 1:  # ten times as quick without an axis
        variables, places = np.unique(listed, return_inverse=True)
        variables = variables[:, None]
    else:
        variables, places = np.unique(listed, axis=0, return_inverse=True)
    weights = np.zeros((len(variables), len(polynomial.weights)))
    np.add.at(weights, places.ravel(), polynomial.weights.T)
    features = Features(kernel, variables)
    return features, np.where(weights == 0, 0, weights / features.scales[:, None])
