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

from gpubench.check.entries import support
from gpubench.check.textbook import dense, scaled, spans
from gpubench.engine.devices.arrays import Array
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import Polynomial

CONSTANT = -1  # the variable that stands for u's last entry, as in `Polynomial`
ALL = slice(None)


def count_monomials(kernel: Kernel, columns: int) -> int:
    return math.comb(max(columns + (kernel.coef0 > 0), 1) + kernel.degree - 1, kernel.degree)


@dataclass(frozen=True)
class Features:
    """The z_m of some monomials. Each row of `variables` is one, sorted, and no two are equal.

    Those of degree 1 are always complete. Their w is sparse if it comes from sparse arrays.
    """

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

    def times(self, X: Array, w: Array, functions: np.ndarray | slice = ALL) -> np.ndarray:
        """Return z(X) @ w[:, functions], for w of shape (monomials, functions)."""
        if self.kernel.degree != 1:
            w = self._roots[:, None] * w[:, functions]
            return np.concatenate([self._monomials(X[span]).T @ w for span in self._spans(X)])
        if self.kernel.coef0 > 0:
            constant = self.kernel.coef0**0.5 * dense(w[:1])[:, functions]
            return constant + scaled(self.kernel, _product(X, w[1:], functions))
        return scaled(self.kernel, _product(X, w, functions))

    def combine(self, X: Array, weights: Array) -> Array:
        """Return z(X)' @ weights, for weights of shape (rows, functions)."""
        if self.kernel.degree == 1:
            w = scaled(self.kernel, (weights.T @ X).T)
            if not self.kernel.coef0 > 0:
                return w
            constant = self.kernel.coef0**0.5 * weights.sum(axis=0)[None]
            return (
                sparse.vstack([constant, w], "csc")
                if sparse.issparse(w)
                else np.vstack([constant, w])
            )
        X, weights = support(X, weights)
        sums = np.zeros((len(self.variables), weights.shape[1]))
        for span in self._spans(X):
            sums += self._monomials(X[span]) @ weights[span]
        return self._roots[:, None] * sums

    def _spans(self, X: Array) -> list[slice]:
        return spans(X.shape[0], len(self.variables) + X.shape[1])

    def _monomials(self, X: Array) -> np.ndarray:
        """Return u^m, of shape (monomials, rows)."""
        u = np.full((X.shape[1] + 1, X.shape[0]), self.kernel.coef0**0.5)
        u[:CONSTANT] = self.kernel.gamma**0.5 * dense(X).T
        values = np.ones((len(self.variables), X.shape[0]))
        for variable in self.variables.T:
            values *= u[variable]
        return values


def _product(X: Array, w: Array, functions: np.ndarray | slice) -> np.ndarray:
    if not sparse.issparse(X) or sparse.issparse(w) or w.shape[1] == 1 or len(w) <= X.shape[0]:
        return dense(X @ (w if functions is ALL else w[:, functions]))
    # SciPy would copy all of a wide w, of which these rows need little.
    used, functions = np.flatnonzero(np.bincount(X.indices)), np.arange(w.shape[1])[functions]
    X, parts = X[:, used], spans(len(functions), len(used))
    return np.hstack([X @ w[np.ix_(used, functions[part])] for part in parts])


def in_features(
    kernel: Kernel, polynomial: Polynomial, columns: int
) -> tuple[Features, np.ndarray]:
    """Return a polynomial's features and its w, of shape (monomials, functions).

    A monomial that is listed twice counts once, with the sum of its weights. One that the kernel
    lacks has an infinite w.
    """
    listed, weights = np.sort(polynomial.variables, axis=1), polynomial.weights.T
    if kernel.degree == 1:
        features = Features.complete(kernel, columns)
        places = listed - features.variables[0]
    else:
        variables, places = np.unique(listed, axis=0, return_inverse=True)
        features = Features(kernel, variables)
    if not np.array_equal(places.ravel(), np.arange(len(features.variables))):
        weights = np.zeros((len(features.variables), weights.shape[1]))
        if np.bincount(places.ravel(), minlength=1).max() > 1:
            np.add.at(weights, places.ravel(), polynomial.weights.T)
        else:
            weights[places.ravel()] = polynomial.weights.T
    if (features.scales == 1).all():
        return features, weights
    return features, np.where(weights == 0, 0, weights / features.scales[:, None])
