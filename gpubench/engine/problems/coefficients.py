"""A sparse matrix of coefficients, with a row for each decision function."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy import int32, uint64

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.devices.routines import block_id, block_size, grid_size, thread_id

STRIP = 1024  # columns of the result in one block, which then stay in the first cache


def add_weighted_rows(
    first: int,
    last: int,
    starts: Array,
    stops: Array,
    columns: Array,
    values: Array,
    top: int,
    tile: Array,
    sums: Array,
) -> None:
    """Add each function's entries times the rows of `tile`, whose first is row `top`, to its sums.

    This is a routine: see `routines`. A block is one strip of one function.
    """
    width = int32(tile.shape[1])
    strips = (width + STRIP - 1) // STRIP
    for block in range(first + block_id(), last, grid_size()):
        function, left = block // strips, block % strips * STRIP
        out = sums[function]
        for entry in range(starts[function], stops[function]):
            value, row = values[entry], tile[columns[entry] - top]
            for t in range(left + thread_id(), min(left + STRIP, width), block_size()):
                out[uint64(t)] += value * row[uint64(t)]  # Numba wraps no unsigned index


@dataclass(frozen=True)
class Coefficients:
    """The entries are device arrays, sorted by function and then by column."""

    device: Device
    shape: tuple[int, int]
    functions: Array
    columns: Array
    values: Array

    @classmethod
    def of(
        cls, device: Device, shape: tuple[int, int], functions: Array, columns: Array, values: Array
    ) -> Self:
        """Return the matrix of entries in any order."""
        order = device.xp.argsort(functions * shape[1] + columns, kind="stable")
        return cls(device, shape, functions[order], columns[order], values[order])

    def starts(self, column: int = 0) -> Array:
        """Return the place of each function's first entry from that column on."""
        xp, (count, width) = self.device.xp, self.shape
        keys = self.functions * width + self.columns
        return xp.searchsorted(keys, xp.arange(count) * width + column)

    def multiplier(self, edges: list[int], real: Any) -> "Multiplier":
        """Prepare products with a matrix whose rows come in tiles, which meet at the `edges`."""
        return Multiplier(self, edges, [self.starts(e) for e in edges], self.values.astype(real))

    def __matmul__(self, matrix: Array) -> Array:
        return self.multiplier([0, self.shape[1]], matrix.dtype)([matrix])


@dataclass(frozen=True)
class Multiplier:
    coefficients: Coefficients
    edges: list[int]
    starts: list[Array]
    values: Array

    def __call__(self, tiles: Any) -> Array:
        """Return the coefficients times the matrix whose tiles the iterable gives in turn."""
        device, count, sums = self.coefficients.device, self.coefficients.shape[0], None
        for k, tile in enumerate(tiles):
            width = tile.shape[1]
            sums = device.xp.zeros((count, width), tile.dtype) if sums is None else sums
            device.launch(
                add_weighted_rows,
                count * -(-width // STRIP),
                *(self.starts[k], self.starts[k + 1], self.coefficients.columns, self.values),
                *(self.edges[k], device.xp.ascontiguousarray(tile), sums),
                values=len(self.values) * width / len(self.edges) / 4,
                real=np.dtype(tile.dtype).type,
            )
        return sums
