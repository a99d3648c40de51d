"""What a reader returns before anything is interpreted: a table of columns, or arrays."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gpubench.data.columns import quoted
from gpubench.data.dataset import Matrix
from gpubench.data.readers.spelling import MISSING
from gpubench.errors import InputError

# The type of a column of records or uneven lists, as text. It can be dropped, but not used.
NESTED = pa.binary()


@dataclass(frozen=True, eq=False)
class Table:
    """Columns as stored, and for messages the row number that each row has in `origin`.

    `names` is None without a header. A dictionary-typed column was declared to hold categories.
    `label` is the column that the format declares as such, and `missing` the words that are gaps.
    """

    origin: str
    names: list[str] | None
    columns: list[pa.ChunkedArray]
    rows: np.ndarray
    notes: tuple[str, ...] = ()
    label: int | None = None
    missing: tuple[str, ...] = MISSING


@dataclass(frozen=True, eq=False)
class Arrays:
    """A numeric matrix and its labels. `indexed` columns are numbered as in a LIBSVM file."""

    origin: str
    X: Matrix
    labels: pa.ChunkedArray
    indexed: bool = False
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Places:
    """Where each row came from, once training and test rows are in one sequence."""

    origins: list[str]
    part: np.ndarray
    row: np.ndarray

    def __getitem__(self, index: int) -> str:
        return f"{self.origins[self.part[index]]}, row {self.row[index]}"

    @property
    def test_rows(self) -> int:
        return int(np.count_nonzero(self.part))

    def kept(self, keep: np.ndarray) -> "Places":
        return Places(self.origins, self.part[keep], self.row[keep])


def join_places(origins: list[str], rows: list[np.ndarray]) -> Places:
    part = np.repeat(np.arange(len(rows)), [len(numbers) for numbers in rows])
    return Places(origins, part, np.concatenate(rows))


def join_columns(parts: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """Training and test values as one column: as text, if they are stored in different types."""
    if any(part.type != parts[0].type for part in parts):
        declared = any(pa.types.is_dictionary(part.type) for part in parts)
        parts = [part.cast(pa.string()) for part in parts]
        parts = [part.dictionary_encode() for part in parts] if declared else parts
    return pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)


@contextmanager
def reading(origin: str, kind: str) -> Iterator[None]:
    """Turn a library's complaint about a damaged file, whatever its type, into an InputError."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"Cannot read {origin} as {kind}: {quoted(error, 160)}. Check that it is whole and "
            "that its ending matches its format, or save it again."
        ) from error
