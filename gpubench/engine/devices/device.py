"""Where the engine computes: an array namespace, and the few things that differ by device."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from gpubench.engine.devices import routines
from gpubench.engine.devices.arrays import Array, is_sparse

MIN_PIECE = 2048
RANKING_PASSES = 4  # that a partial sort costs
SHARED_PASS = 2**19  # values from which a single pass over them is worth sharing among threads
PIECES_A_THREAD = 3.9  # tiles that `spans` cuts into four pieces, which even out threads' speeds


@dataclass(frozen=True)
class Rates:
    """Nominal seconds for units of work. They steer the choice of method, and no result."""

    multiply_add: float  # in a float32 matrix product
    double: float  # how many times as long that takes in float64
    element: float  # one value through one elementwise pass
    pair_step: float  # one SMO step, for each row of its working set
    call: float  # one array operation, however small


class Device(Protocol):
    name: str
    working_set: int  # the fewest rows that a thread block optimises at a time
    rounds_per_sync: int

    @property
    def rates(self) -> Rates: ...

    @property
    def xp(self) -> Any:
        """NumPy or CuPy."""

    def put(self, array: Array) -> Array:
        """Return a dense or CSR array on this device; one that is there is not copied."""

    def get(self, array: Array) -> Array:
        """Return a dense or CSR array on the host."""

    def synchronize(self) -> None: ...

    def free_bytes(self) -> int: ...

    def tile_values(self) -> int:
        """Return how many values a temporary array should have at most."""

    def busy(self) -> AbstractContextManager[Any]:
        """Return the context in which all of the engine's work runs."""

    def spans(self, count: int, values_each: float) -> list[slice]:
        """Cut `count` items into runs that each make about one tile."""

    def set_spans(self, count: int, size: int) -> list[slice]:
        """Divide working sets of `size` rows into runs whose kernel values are held at once."""

    def each(self, work: Callable[[Any], Any], pieces: Iterable[Any]) -> list[Any]:
        """Return `work` of every piece. The pieces are independent and may run at once."""

    def launch(
        self,
        routine: Callable[..., None],
        blocks: int,
        *arguments: Any,
        values: float = 0,
        real: Any = np.float64,
        formula: Callable[..., Any] = routines.formula,
    ) -> None:
        """Run a routine (see `routines`) over `blocks` blocks, which touch `values` values."""

    def cholesky(self, matrices: Array) -> Callable[[Array], Array]:
        """Factorise a batch, which may be overwritten, and return its solver for (batch, size).

        Raises `LinAlgError` if a matrix is not positive definite.
        """

    def solve_lower(self, triangle: Array, columns: Array) -> Array: ...


def even_spans(count: int, pieces: int) -> list[slice]:
    pieces = min(count, pieces)
    return [slice(count * k // pieces, count * (k + 1) // pieces) for k in range(pieces)]


def row_spans(device: Device, X: Array) -> list[slice]:
    """Return the runs of rows for one pass over X. On a GPU, or if X is small, there is one."""
    if device.name == "gpu" or X.size < SHARED_PASS:
        return [slice(None)]
    return device.spans(len(X), X.size / len(X))


def gathered(device: Device, X: Array, rows: Array) -> Array:
    """Return X[rows], for dense or CSR rows."""
    if device.name == "gpu" or is_sparse(X) or not X.flags.c_contiguous:
        return X[rows]
    out = np.empty((len(rows), X.shape[1]), X.dtype)
    device.each(lambda span: X.take(rows[span], 0, out[span], "clip"), row_spans(device, out))
    return out


def lowest_first(device: Device, values: Array, count: int) -> Array:
    """Return the places along the last axis, with those of the `count` lowest values first."""
    if device.name == "gpu":  # CuPy's argpartition sorts as well, and then waits for the device
        return values.argsort()
    if values.ndim != 2 or values.size < SHARED_PASS / RANKING_PASSES:
        return np.argpartition(values, count)
    places = np.empty(values.shape, np.intp)

    def fill(span: slice) -> None:
        places[span] = np.argpartition(values[span], count)

    device.each(fill, device.spans(len(values), RANKING_PASSES * values.shape[1]))
    return places


def lowest(device: Device, values: Array, count: int) -> Array:
    return lowest_first(device, values, count)[..., :count]


def long_product(device: Device, A: Array, B: Array) -> Array:
    """Return A @ B for batches whose shared axis is long, and whose other axes may be short.

    A GPU shares out the result of a product, which is tiny here. So the long axis is cut into
    pieces, which become a batch of their own.
    """
    (count, rows, length), columns = A.shape, B.shape[2]
    piece = max(MIN_PIECE, 32 * columns)  # keeps the pieces' results much smaller than A
    if device.name == "cpu" or length < 2 * piece:
        return A @ B
    head = length - length % piece
    left = A[:, :, :head].reshape(count, rows, -1, piece).transpose(0, 2, 1, 3)
    total = (left @ B[:, :head].reshape(count, -1, piece, columns)).sum(axis=1)
    return total + A[:, :, head:] @ B[:, head:] if head < length else total


def require_memory(device: Device, needed: float, what: str) -> None:
    free = device.free_bytes()
    if needed > free:
        raise MemoryError(
            f"{what} needs {needed / 1e9:,.1f} GB, and the {device.name.upper()} "
            f"has {free / 1e9:,.1f} GB free."
        )
