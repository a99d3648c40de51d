"""Filling gaps and one-hot encoding text columns, both learnt from the training rows alone."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from gpubench.data.dataset import Examples, Matrix


class Encoder(TransformerMixin, BaseEstimator):
    """Numbers with nothing missing: the numeric columns first, and then the one-hot columns.

    A gap becomes the median or the most frequent category. A category that `fit` did not see is
    all zeros. Sparse rows have neither gaps nor text, and pass through.

    Parameters
    ----------
    text : sequence of int
        The positions, from 0, of the columns that hold codes of categories.
    """

    def __init__(self, text: Sequence[int] = ()) -> None:
        self.text = text

    @classmethod
    def of(cls, examples: Examples) -> Self:
        """The unfitted encoder for `examples.X`."""
        return cls(list(examples.categories))

    def fit(self, X: Matrix, y: object = None) -> Self:
        self.columns_ = None
        if not sparse.issparse(X):
            numbers = SimpleImputer(strategy="median", keep_empty_features=True)
            categories = make_pipeline(
                SimpleImputer(strategy="most_frequent", keep_empty_features=True),
                OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            )
            numeric = np.delete(np.arange(X.shape[1]), list(self.text))
            steps = (numbers, numeric), (categories, list(self.text))
            self.columns_ = make_column_transformer(*steps).fit(X)
        return self

    def transform(self, X: Matrix) -> Matrix:
        return X if self.columns_ is None else np.ascontiguousarray(self.columns_.transform(X))

    def one_hot_names(self, examples: Examples) -> list[str]:
        """Such as ``colour=red``, for each one-hot column."""
        if self.columns_ is None or not self.text:
            return []
        seen = self.columns_.named_transformers_["pipeline"][-1].categories_
        return [
            f"{examples.names[column]}={examples.categories[column][int(code)]}"
            for column, codes in zip(self.text, seen, strict=True)
            for code in codes
        ]
