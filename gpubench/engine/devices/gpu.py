"""The GPU device: CuPy on one card, with plain allocations from CuPy's pool."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any, Self

import cupy
import cupyx
import cupyx.scipy.sparse
import numpy as np
from cupyx.scipy.linalg import solve_triangular

from gpubench.engine.devices import gpu_compiler, routines
from gpubench.engine.devices.arrays import Array, is_sparse, on_gpu
from gpubench.engine.devices.device import Rates, even_spans
from gpubench.engine.devices.gpu_rates import card_rates
from gpubench.engine.devices.routines import MAX_SET

MAX_TILE_VALUES = 2**27  # fills any card; larger tiles would only take memory
TILE_SHARE = 1 / 8  # of the free memory, for one tile of float64
MAX_BLOCKS = 2**16


def card_of(array: Array) -> int:
    return (array.data if is_sparse(array) else array).device.id


@cache
def _rates_of(number: int) -> Rates:
    card = cupy.cuda.Device(number)
    return card_rates(card.attributes, card.compute_capability)


class Gpu:
    name = "gpu"
    xp: Any = cupy
    working_set = MAX_SET
    rounds_per_sync = 3

    def __init__(self, *data: Array) -> None:
        """The card is that of any of the data that is on one, or else the current one."""
        self._card = next((card_of(each) for each in data if on_gpu(each)), cupy.cuda.Device().id)
        self.require_own(*data)

    def __reduce__(self) -> tuple[Any, ...]:
        return Gpu, ()  # CuPy unpickles arrays onto the current card

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # and copies them where they are

    def require_own(self, *data: Array) -> None:
        if others := {card_of(each) for each in data if on_gpu(each)} - {self._card}:
            raise ValueError(
                f"Data on GPU {min(others)} cannot be used with a model or data on GPU "
                f"{self._card}. Copy it with cupy.asarray, under cupy.cuda.Device({self._card})."
            )

    def selected(self) -> Any:
        """Return the context in which CuPy works on this card."""
        return cupy.cuda.Device(self._card)

    @property
    def rates(self) -> Rates:
        return _rates_of(self._card)

    def put(self, array: Array) -> Array:
        if on_gpu(array):
            return array
        return cupyx.scipy.sparse.csr_matrix(array) if is_sparse(array) else cupy.asarray(array)

    def get(self, array: Array) -> Array:
        return array.get() if on_gpu(array) else array

    def synchronize(self) -> None:
        self.selected().synchronize()

    def free_bytes(self) -> int:
        pool = cupy.get_default_memory_pool()
        with self.selected() as card:
            free, limit = card.mem_info[0] + pool.free_bytes(), pool.get_limit()
            return int(min(free, limit - pool.used_bytes()) if limit else free)

    @cached_property
    def _room(self) -> int:
        return int(self.free_bytes() * TILE_SHARE / 8)

    def tile_values(self) -> int:
        return min(MAX_TILE_VALUES, self._room)

    @contextmanager
    def busy(self) -> Iterator[None]:
        with self.selected(), np.errstate(all="ignore"):
            yield

    def spans(self, count: int, values_each: float) -> list[slice]:
        return even_spans(count, int(count * values_each // self.tile_values()) + 1)

    def set_spans(self, count: int, size: int) -> list[slice]:
        """A tile would hold too few sets to fill the card, since each gets one thread block."""
        return even_spans(count, count * size**2 // self._room + 1)

    def each(self, work: Callable[[Any], Any], pieces: Iterable[Any]) -> list[Any]:
        return [work(piece) for piece in pieces]

    def launch(
        self,
        routine: Callable[..., None],
        blocks: int,
        *arguments: Any,
        values: float = 0,
        real: Any = np.float64,
        formula: Callable[..., Any] = routines.formula,
    ) -> None:
        # A Python float would arrive as a float32.
        arguments = tuple(np.float64(a) if isinstance(a, float) else a for a in arguments)
        kernel = gpu_compiler.compiled(routine, real, formula)
        grid_size = min(max(blocks, 1), MAX_BLOCKS)  # CUDA refuses an empty grid
        kernel((grid_size,), (gpu_compiler.THREADS,), (0, blocks, *arguments))

    def cholesky(self, matrices: Array) -> Callable[[Array], Array]:
        # cuSOLVER's batched routine is for small matrices, so a single one goes by itself.
        single = len(matrices) == 1
        with cupyx.errstate(linalg="raise"):
            lower = cupy.linalg.cholesky(matrices[0] if single else matrices)

        def solve(sides: Array) -> Array:
            if single:  # the transpose is in Fortran order, so CuPy does not copy it
                half = solve_triangular(lower.T, sides.T, trans="T")
                return solve_triangular(lower.T, half).T
            half = solve_triangular(lower, sides[:, :, None], lower=True)
            return solve_triangular(lower, half, trans="T", lower=True)[:, :, 0]

        return solve

    def solve_lower(self, triangle: Array, columns: Array) -> Array:
        return solve_triangular(triangle, columns, lower=True)
