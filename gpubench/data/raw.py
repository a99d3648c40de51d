"""The first step of a tuned model: from the user's own table to the columns that were learnt."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_matrix, issparse
from sklearn.base import BaseEstimator, TransformerMixin

from gpubench.data.columns import listed, quoted
from gpubench.data.dataset import Examples, Matrix
from gpubench.data.examples.values import read_categories, read_column
from gpubench.data.readers.frames import read_frame
from gpubench.data.readers.spelling import MISSING
from gpubench.errors import InputError

# Categories that `pandas.read_csv` turns into gaps.
LOST_BY_PANDAS = ("None", "NA")
UNKNOWN_CODE = -1


class RawColumns(TransformerMixin, BaseEstimator):
    """Picks the features from a table, and reads their values as gpubench reads a file.

    It takes a DataFrame, an array or a sparse matrix. Columns are found by name, or else by
    position: among all of the file's, all but the label, or the features alone. It gives float64
    with NaN for a gap, and for text its index among the categories. It learns nothing.

    Parameters
    ----------
    width : int
        The number of columns in the file.
    names : sequence of str, optional
        Of the features, if the file is a table.
    unused : sequence of int
        The positions, from 0, of the other columns.
    label : int, optional
        The position of the label, if that is among them.
    categories : dict, optional
        The values of each text column, by its index among the features.
    gaps : dict, optional
        The category that a gap stands for, by the same index.
    decimal : {".", ","}, optional
        The decimal mark of numbers that come as text with thousands separators.
    sparse : bool
        Whether to give a sparse matrix.
    """

    def __init__(
        self,
        width: int,
        names: Sequence[str] | None = None,
        unused: Sequence[int] = (),
        label: int | None = None,
        categories: Mapping[int, Sequence[str]] | None = None,
        gaps: Mapping[int, str] | None = None,
        decimal: str | None = None,
        sparse: bool = False,
    ) -> None:
        self.width = width
        self.names = names
        self.unused = unused
        self.label = label
        self.categories = categories
        self.gaps = gaps
        self.decimal = decimal
        self.sparse = sparse

    @classmethod
    def of(cls, examples: Examples) -> Self:
        """The step that gives `examples.X` from the table that they were read from."""
        shape = examples.raw
        gaps = {
            i: lost
            for i, categories in examples.categories.items()
            for lost in LOST_BY_PANDAS
            if lost in categories and not np.isnan(examples.X[:, i]).any()
        }
        return cls(
            shape.width,
            names=None if shape.label is None else list(examples.names),
            unused=shape.unused,
            label=shape.label,
            categories=dict(examples.categories) or None,
            gaps=gaps or None,
            decimal=shape.decimal,
            sparse=issparse(examples.X),
        )

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        """Source that builds it again, however long."""
        given = {name: value for name, value in vars(self).items() if value or name == "label"}
        arguments = (f"{name}={value!r}" for name, value in given.items() if value is not None)
        return f"RawColumns({', '.join(arguments)})"

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Any, y: object = None) -> Self:
        return self

    def transform(self, X: Any) -> Matrix:
        if issparse(X):
            X = csr_matrix(X, dtype=float, copy=True)
            if not self.unused or X.shape[1] != self.width - len(self.unused):
                X.resize(X.shape[0], self.width)  # a LIBSVM file ends at its last index
            X = X[:, self._positions(X.shape[1])] if self.unused else X
            return X if self.sparse else X.toarray()
        if isinstance(X, np.ndarray) and X.dtype.kind in "biuf" and not self.categories:
            X = X.reshape(len(X), -1)
            X = X[:, self._positions(X.shape[1])].astype(float, copy=False)
        else:
            X = self._from_frame(pd.DataFrame(X))
        return csr_matrix(X) if self.sparse else X

    def _positions(self, width: int) -> np.ndarray:
        positions = np.delete(np.arange(self.width), list(self.unused))
        if width == self.width:
            return positions
        if width == len(positions):
            return np.arange(width)
        if width == self.width - 1 and self.label is not None:
            return positions - (positions > self.label)
        raise InputError(
            f"The rows have {width:,} columns. Give the {self.width:,} that the data had, or its "
            f"{len(positions):,} features."
        )

    def _find(self, given: list[str] | None, width: int) -> Sequence[int] | np.ndarray:
        if given is None or self.names is None:
            return self._positions(width)
        for form in (str.strip, lambda name: name.strip().casefold()):
            index = {form(name): i for i, name in enumerate(given)}
            lacking = [name for name in self.names if form(name) not in index]
            if not lacking and len(set(map(form, self.names))) == len(self.names):
                return [index[form(name)] for name in self.names]
        made_up = all(name.startswith("column ") for name in lacking)
        if made_up or all(name.isdecimal() for name in given):
            return self._positions(width)
        raise InputError(f"The table lacks the columns {listed(map(quoted, lacking))}.")

    def _from_frame(self, frame: pd.DataFrame) -> np.ndarray:
        table, columns = read_frame(frame, "the table", MISSING), []
        for i, position in enumerate(self._find(table.names, len(table.columns))):
            name, column = (self.names[i] if self.names else f"x{i + 1}"), table.columns[position]
            if i in (self.categories or ()):
                columns.append(self._codes(i, column))
                continue
            if pa.types.is_dictionary(column.type):
                column = column.cast(pa.string())
            found = read_column(replace(table, names=[name], columns=[column]), 0, self.decimal)
            if found.categories:
                words = listed(map(quoted, found.categories), 5)
                raise InputError(f"Column {quoted(name)} held numbers, and now holds {words}.")
            columns.append(found.values)
        return np.column_stack(columns)

    def _codes(self, i: int, column: pa.ChunkedArray) -> np.ndarray:
        assert self.categories is not None
        known = {category: code for code, category in enumerate(self.categories[i])}
        gap = known.get((self.gaps or {}).get(i, ""), np.nan)
        # pandas reads 01 and 1.0 as the number 1, and TRUE as True.
        known = {_as_pandas_reads(category): code for category, code in known.items()} | known
        found = read_categories(column, missing=())
        codes = [
            known.get(text, gap if text in MISSING else known.get(_as_pandas_reads(text)))
            for text in found.categories
        ]
        rows = found.looked_up([UNKNOWN_CODE if code is None else code for code in codes])
        return np.where(np.isnan(found.values), gap, rows)


def _as_pandas_reads(text: str) -> str:
    try:
        return repr(float(text))
    except ValueError:
        return text.title() if text.lower() in ("true", "false") else text
