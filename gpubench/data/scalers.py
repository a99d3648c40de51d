"""scikit-learn transformers: the normalizations that it lacks, and a guard around all of them."""

import warnings
from importlib import import_module
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.sparsefuncs import inplace_column_scale, min_max_axis

from gpubench.data.dataset import Matrix
from gpubench.data.limits import require_memory
from gpubench.data.normalizations import parse_normalization

# A range this small beside the values themselves is rounding: a few steps of float64.
ROUNDING = 4 * np.finfo(float).eps
# scikit-learn takes a spread below 2e-15 for none, and squares overflow above 1e154. Columns whose
# size lies between these powers of two are safe from both, and reach it untouched.
SAFE_EXPONENTS = (-20, 300)


def column_range(X: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest value of each column, not counting NaN."""
    return min_max_axis(X, axis=0) if sparse.issparse(X) else (np.fmin.reduce(X), np.fmax.reduce(X))


def is_constant(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Which ranges are nothing, or nothing but rounding."""
    return high - low <= ROUNDING * np.maximum(abs(low), abs(high))


def scale_columns(X: Matrix, factors: np.ndarray) -> Matrix:
    """A copy of X with each column multiplied by its factor."""
    if not sparse.issparse(X):
        return X * factors
    X = X.copy()
    inplace_column_scale(X, factors)
    return X


def sparse_equivalent(normalization: str, X: Matrix) -> str:
    """The normalization that gives the same values while X stays sparse, or "" if none does."""
    found = parse_normalization(normalization)
    if found.keeps_zeros:
        return normalization
    return "" if column_range(X)[0].any() else found.from_zero


def require_dense_memory(normalization: str, rows: int, columns: int) -> None:
    """Refuse a normalization that would fill in more zeros than memory can hold."""
    require_memory(
        rows,
        columns,
        f"The normalization {normalization!r} makes sparse data dense, which",
        "Use --normalization none,maxabs,unit-norm, which keep it sparse, or a smaller --size.",
    )


def make_scaler(normalization: str) -> "Scaler":
    """An unfitted scikit-learn transformer for dense or sparse data."""
    parse_normalization(normalization)
    return Scaler(normalization)


class Scaler(TransformerMixin, BaseEstimator):
    """Any normalization by name, made safe for sparse data and for extreme columns.

    Tiny and huge columns are first brought near 1 by a power of two, which rounds nothing. A column
    that varies by rounding alone is made constant, so that its noise is not stretched.
    """

    def __init__(self, normalization: str = "none") -> None:
        self.normalization = normalization

    def fit(self, X: Matrix, y: object = None) -> Self:
        kept_sparse = sparse.issparse(X) and sparse_equivalent(self.normalization, X)
        found = parse_normalization(kept_sparse or self.normalization)
        self.dense_ = not kept_sparse
        self.factors_, self.offsets_ = np.ones(X.shape[1]), np.zeros(X.shape[1])
        if found.learns:
            self._learn_guard(*column_range(X), per_column=found.learns == "columns")
        transformer = getattr(import_module(found.module), found.transformer)(**found.arguments)
        with warnings.catch_warnings():
            # With fewer rows than quantiles it uses every row, which is what is wanted.
            warnings.filterwarnings("ignore", "n_quantiles")
            self.transformer_ = transformer.fit(self._guard(X))
        return self

    def transform(self, X: Matrix) -> Matrix:
        return self.transformer_.transform(self._guard(X))

    def _learn_guard(self, low: np.ndarray, high: np.ndarray, per_column: bool) -> None:
        size = np.maximum(abs(low), abs(high))
        exponents = np.frexp(size if per_column else size.max())[1].clip(-1000, 1000)
        extreme = (exponents < SAFE_EXPONENTS[0]) | (exponents > SAFE_EXPONENTS[1])
        self.factors_ *= np.where(extreme, np.exp2(-exponents), 1.0)
        if per_column and self.dense_:
            noise = is_constant(low, high) & (low != high)
            self.offsets_[noise] = (low * self.factors_)[noise]
            self.factors_[noise] = 0

    def _guard(self, X: Matrix) -> Matrix:
        if self.dense_ and sparse.issparse(X):
            require_dense_memory(self.normalization, *X.shape)
            X = X.toarray()
        if (self.factors_ != 1).any():
            X = scale_columns(X, self.factors_)
        return X + self.offsets_ if self.offsets_.any() else X


class SampleStandardScaler(StandardScaler):
    """Standardise by the sample standard deviation, which divides by n - 1."""

    def fit(self, X: Matrix, y: object = None) -> Self:
        super().fit(X)
        self.scale_[self.var_ > 0] *= np.sqrt(len(X) / max(len(X) - 1, 1))
        return self


class GlobalMinMaxScaler(TransformerMixin, BaseEstimator):
    """Map the range of all the values together onto 0 to 1, so columns keep their proportions."""

    def fit(self, X: Matrix, y: object = None) -> Self:
        self.low_, high = X.min(), X.max()
        self.range_ = 1.0 if is_constant(self.low_, high) else high - self.low_
        return self

    def transform(self, X: Matrix) -> Matrix:
        return (X - self.low_) / self.range_


class Divider(TransformerMixin, BaseEstimator):
    """Divide by known bounds: one for all columns, or one for each."""

    def __init__(self, bounds: tuple[float, ...] = (1.0,)) -> None:
        self.bounds = bounds

    def fit(self, X: Matrix, y: object = None) -> Self:
        self.bounds_ = np.broadcast_to(self.bounds, X.shape[1])
        return self

    def transform(self, X: Matrix) -> Matrix:
        return scale_columns(X, 1 / self.bounds_) if sparse.issparse(X) else X / self.bounds_


class Multiplier(TransformerMixin, BaseEstimator):
    """Multiply every value by one factor, and cast it: the axes `scale` and `dtype` as a step."""

    def __init__(self, factor: float = 1.0, dtype: str = "float64") -> None:
        self.factor = factor
        self.dtype = dtype

    def fit(self, X: Matrix, y: object = None) -> Self:
        self.n_features_in_ = X.shape[1]
        return self

    def transform(self, X: Matrix) -> Matrix:
        return (X * self.factor).astype(self.dtype)
