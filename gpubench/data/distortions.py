"""The values of the `distortion` axis: faults of real data, put in on purpose."""

import math
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from gpubench.data.columns import find_column
from gpubench.data.dataset import Matrix
from gpubench.data.split import Split
from gpubench.errors import InputError

DISTORTIONS = ("none", "units:COLUMN:FACTOR", "offset:COLUMN:VALUE", "outliers:FRACTION:FACTOR")


@dataclass(frozen=True)
class Distortion:
    """`amount` is the factor or the offset. Outliers have a `fraction`, the others a `column`."""

    kind: str
    amount: float = 1.0
    column: str = ""
    fraction: float = 0.0

    def find_column(self, names: Sequence[str], positions: Sequence[int] | None) -> int:
        """The index of the distorted column among the numeric features."""
        return find_column(self.column, names, f"--distortion {self.kind}", positions)


def parse_distortion(text: str) -> Distortion:
    """The distortion that `text` describes. Raises InputError if it describes none."""
    if text == "none":
        return Distortion(text)
    kind, _, rest = text.partition(":")
    target, _, amount = rest.rpartition(":")
    with suppress(ValueError):
        if math.isfinite(float(amount)):
            if kind == "outliers" and 0 <= float(target) <= 1:
                return Distortion(kind, float(amount), fraction=float(target))
            if kind in ("units", "offset") and target:
                return Distortion(kind, float(amount), column=target)
    raise InputError(
        f"Cannot read the distortion {text!r}. Use one of {', '.join(DISTORTIONS)}, with a "
        "FRACTION from 0 to 1, as in units:2:1000 or outliers:0.01:100."
    )


def distort(split: Split, text: str, seed: int) -> Split:
    """A distorted copy. Units and offsets change all rows, and outliers only training rows."""
    distortion = parse_distortion(text)
    if distortion.kind == "none":
        return split
    numeric = len(split.positions) or len(split.feature_names)
    if distortion.kind == "outliers":
        return replace(split, X_train=_with_outliers(split.X_train, numeric, distortion, seed))
    column = distortion.find_column(split.feature_names[:numeric], split.positions or None)
    X_train, X_test = (_with_column(X, column, distortion) for X in (split.X_train, split.X_test))
    return replace(split, X_train=X_train, X_test=X_test)


def _with_column(X: Matrix, column: int, distortion: Distortion) -> Matrix:
    operation = np.multiply if distortion.kind == "units" else np.add
    return _changed(X, np.arange(X.shape[0]), column, operation, distortion.amount)


def _with_outliers(X: Matrix, numeric: int, distortion: Distortion, seed: int) -> Matrix:
    """Multiply one non-zero numeric value in each of a fraction of the rows.

    The rows are already shuffled, so evenly spaced ones are a random choice, and a larger size
    keeps the outliers of a smaller one.
    """
    chosen = np.flatnonzero(np.diff(np.ceil(np.arange(X.shape[0] + 1) * distortion.fraction)))
    rows, columns = X[chosen][:, :numeric].nonzero()
    rows, starts, counts = np.unique(rows, return_index=True, return_counts=True)
    picks = starts + (np.random.default_rng(seed).random(len(rows)) * counts).astype(int)
    return _changed(X, chosen[rows], columns[picks], np.multiply, distortion.amount)


def _changed(
    X: Matrix, rows: np.ndarray, columns: np.ndarray | int, operation: Callable, amount: float
) -> Matrix:
    """A copy of X in which the operation has been applied at the given places."""
    X = X.copy()
    if len(rows):
        places = rows, np.broadcast_to(columns, rows.shape).copy()
        with warnings.catch_warnings(action="ignore"):  # SciPy's advice against filling in a CSR
            X[places] = operation(X[places], amount)
    return X
