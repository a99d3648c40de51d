"""What a reader returns before anything is interpreted: a table of columns, or arrays."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpubench.data.dataset import Matrix
from gpubench.data.readers.spelling import MISSING

# The type of a column of records or uneven lists, as text. It can be dropped, but not used.
NESTED = pa.binary()
CATEGORIES = pa.dictionary(pa.int32(), pa.string())


@dataclass(frozen=True, eq=False)
class Table:
    """Columns as stored, and for messages the row number that each row has in `origin`.

    `names` is None without a header. A dictionary-typed column was declared to hold categories.
    `label` is the column that the format declares as such, and `missing` the words that are gaps.
    `has_commas` if numbers were converted from decimal commas. The last `test_rows` rows are from
    `test_origin`.
    """

    origin: str
    names: list[str] | None
    columns: list[pa.ChunkedArray]
    rows: np.ndarray
    notes: tuple[str, ...] = ()
    label: int | None = None
    missing: tuple[str, ...] = MISSING
    has_commas: bool = False
    test_origin: str = ""
    test_rows: int = 0

    @property
    def train_rows(self) -> int:
        return len(self.rows) - self.test_rows

    def name(self, i: int) -> str:
        return (self.names and self.names[i]) or f"column {i + 1}"

    def place(self, index: int | np.integer) -> str:
        origin = self.origin if index < self.train_rows else self.test_origin
        return f"{origin}, row {self.rows[index]}"

    def gaps(self, cells: pa.ChunkedArray) -> np.ndarray:
        """Which of these cells are missing."""
        if cells.type != pa.string():
            return cells.is_null().to_numpy()
        return pc.is_in(pc.utf8_trim_whitespace(cells), pa.array([*self.missing, None])).to_numpy()

    def take(self, indexes: np.ndarray) -> Self:
        """The rows at these indexes, which rise."""
        if len(indexes) == len(self.rows):
            return self
        columns = [column.take(indexes) for column in self.columns]
        test_rows = int(np.sum(indexes >= self.train_rows))
        return replace(self, columns=columns, rows=self.rows[indexes], test_rows=test_rows)


class Arrays(NamedTuple):
    """A numeric matrix, and a table of its labels. `indexed` columns are numbered as in LIBSVM."""

    X: Matrix
    labels: Table
    indexed: bool = False
