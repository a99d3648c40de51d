"""A fitted SVM of any task, in the one form in which every backend hands it over."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class InseparableError(ValueError):
    """A hard margin was shown to have no solution."""


class Expansion(NamedTuple):
    """One decision function: f(x) = sum_i coefficients[i] K(X[rows[i]], x) + intercept."""

    rows: np.ndarray  # distinct training rows
    coefficients: np.ndarray  # signed, in float64
    intercept: float


class Polynomial(NamedTuple):
    """The same functions, less their intercepts, as weights[p] @ monomials of the plain row x.

    Monomial m is the product of x[k] over k in variables[m], where -1 stands for a factor of 1. A
    linear or polynomial model predicts this way when it can, because at large scales a sum over
    support vectors cancels to noise.
    """

    variables: np.ndarray  # (monomials, degree)
    weights: np.ndarray  # (functions, monomials)


@dataclass(frozen=True)
class Solution:
    """Host arrays. Regression and outlier detection have one function.

    Classification has one for each class pair, in the order (0, 1), (0, 2), ..., (1, 2), ..., and
    it is positive for the pair's first class.
    """

    expansions: list[Expansion]
    polynomial: Polynomial | None = None
