"""A fitted one-vs-one SVM, in the form in which every backend hands it over."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from gpubench.engine.kernels.factors import Factor


class InseparableError(ValueError):
    """A hard margin was shown to have no solution."""


@dataclass(frozen=True)
class Primal:
    """The weights, (pairs, rank), of a model that predicts through a factor's features."""

    factor: "Factor"
    weights: np.ndarray


@dataclass(frozen=True)
class Solution:
    """Host arrays in LIBSVM's layout, for k classes.

    Class pairs come in the order (0, 1), (0, 2), ..., and a pair's decision value is positive for
    its first class. A support vector of class c has its alpha against class o in row o of `alpha`
    if o < c, and in row o - 1 otherwise.
    """

    support: np.ndarray  # distinct training rows
    alpha: np.ndarray  # (k - 1, support vectors), unsigned
    intercept: np.ndarray  # one a pair
    primal: Primal | None = None
