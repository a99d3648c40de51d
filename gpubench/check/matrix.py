"""Judges a kernel matrix by some of its rows, against the textbook's formula."""

import numpy as np

from gpubench.check import textbook
from gpubench.check.sampling import generator_for, spot_rows
from gpubench.engine.devices.arrays import Array
from gpubench.engine.kernels.formulas import Kernel

RANDOM_ROWS = 64  # each against every column, which costs a small part of the matrix itself
SMALLEST_VALUE = 1e-30  # float32 loses its digits not far below this


def rows_to_compare(X: Array) -> np.ndarray:
    """Return rows of K(X, X) for `kernel_error`: random ones, and those that round worst."""
    with np.errstate(all="ignore"):
        return spot_rows(X, RANDOM_ROWS, generator_for(textbook.squared_norms(X)))


def kernel_error(X: Array, rows: np.ndarray, kernel: Kernel, values: np.ndarray) -> float:
    """Return the worst error in `values`, which are K(X[rows], X), over the largest in its row."""
    X = textbook.as_rows(X)
    with np.errstate(all="ignore"):
        exact = textbook.kernel_values(kernel, X, X[rows]).T
        largest = np.maximum(abs(exact).max(axis=1), SMALLEST_VALUE)
        return float(np.max(abs(values - exact).max(axis=1) / largest))
