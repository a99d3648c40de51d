"""The training rows of all decision functions, laid end to end, so that they are judged at once.

An entry is one row in one function. A row of one of k classes has k - 1 entries.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gpubench.engine.devices.arrays import Array

DENSE_UP_TO = 2**14  # values in a table; a sparse one of fewer costs more to make than it saves


class Group(NamedTuple):
    """Rows that take part in the same functions."""

    rows: np.ndarray
    functions: np.ndarray
    entries: np.ndarray  # (rows, functions)


class Entries:
    """`groups` numbers the training rows from 0, and function k has the groups `sides[k]`.

    Every group is in equally many functions. With one group, the entries are the rows, in order.
    """

    def __init__(self, groups: np.ndarray, sides: np.ndarray) -> None:
        self._groups, self._sides = groups, sides
        self._counts = np.bincount(groups, minlength=sides.max() + 1)
        self._order = np.argsort(groups, kind="stable")
        self._firsts = self._counts.cumsum() - self._counts  # of each group, in that order
        lengths = self._counts[sides]
        self._tops = lengths.cumsum().reshape(sides.shape) - lengths  # each side's first entry
        self.starts, self.sizes = self._tops[:, 0], lengths.sum(axis=1)
        shifts = np.repeat(self._firsts[sides] - self._tops, lengths.ravel())
        self.rows = self._order[np.arange(len(shifts)) + shifts]

    @property
    def n_functions(self) -> int:
        return len(self.starts)

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Return each function's sum over its entries."""
        return np.add.reduceat(values, self.starts)

    def min(self, values: np.ndarray) -> np.ndarray:
        return np.minimum.reduceat(values, self.starts)

    def std(self, values: np.ndarray) -> np.ndarray:
        centred = values - self.repeat(self.sum(values) / self.sizes)
        return np.sqrt(self.sum(centred**2) / self.sizes)

    def repeat(self, values: np.ndarray) -> np.ndarray:
        """Return each function's value at each of its entries."""
        return values.repeat(self.sizes)

    def find(self, functions: np.ndarray, rows: np.ndarray) -> np.ndarray | None:
        """Return the entry of each row in its function, or None if some row has none there."""
        if not ((rows >= 0) & (rows < len(self._groups))).all():
            return None
        groups, ranks = self._groups[rows], np.empty_like(self._order)
        ranks[self._order] = np.arange(len(ranks))
        sides = self._sides.shape[1]
        side = sides * functions + (self._sides[:, 0][functions] != groups) * (sides - 1)
        if (self._sides.take(side) != groups).any():
            return None
        return self._tops.take(side) + ranks[rows] - self._firsts[groups]

    def groups(self) -> Iterator[Group]:
        places = np.argsort(self._sides, axis=None, kind="stable").reshape(len(self._counts), -1)
        for first, count, own in zip(self._firsts, self._counts, places, strict=True):
            entries = self._tops.take(own) + np.arange(count)[:, None]
            if count:
                yield Group(self._order[first:][:count], own // self._sides.shape[1], entries)

    def table(self, values: np.ndarray) -> Array:
        """Return a value for each entry as a matrix of (rows, functions), sparse if it is large."""
        shape = len(self._groups), self.n_functions
        if self.n_functions == 1:
            return values[:, None]
        if shape[0] * shape[1] <= DENSE_UP_TO:
            table = np.zeros(shape)
            table[self.rows, self.repeat(np.arange(self.n_functions))] = values
            return table
        used = np.flatnonzero(values != 0)
        bounds = np.searchsorted(used, np.append(self.starts, len(values)))
        return sparse.csc_array((values[used], self.rows[used], bounds), shape)


def take(X: Array, rows: np.ndarray) -> Array:
    """Return X[rows] for ascending rows, without a copy if those are all."""
    return X if len(rows) == X.shape[0] else X[rows]


def support(X: Array, table: Array) -> tuple[Array, Array]:
    """Return the rows that have a coefficient in a table, and their part of it."""
    if sparse.issparse(table):
        table = table.tocsr()
        used = np.flatnonzero(np.diff(table.indptr))
    else:
        used = np.flatnonzero(table.any(axis=1))
    return take(X, used), take(table, used)
