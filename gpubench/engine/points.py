"""Rows made ready for a kernel, and the kernel values and weighted sums between them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from gpubench.engine import cpu_tiles, tile_routines
from gpubench.engine.device import Device
from gpubench.engine.kernels import Array, Kernel, is_sparse
from gpubench.engine.pair_steps import MAX_SET

# The product form of an RBF value is off by about eps |u|^2. Past this |u|^2 that is over 1e-8
# even in float64, and distances are taken from differences.
DIRECT_FROM = 5e7
WIDE = 64  # from this many features the product costs more than all else
CENTRE_ROWS = 100
MIN_HEIGHT = 128  # a product with fewer rows spends its time packing the other side


@dataclass(frozen=True)
class Points:
    """The u and offset(u) of `kernels`, for each row, or for each row of each problem."""

    device: Device
    kernel: Kernel
    coordinates: Array  # dense, or CSR
    offsets: Array
    direct: bool = False

    @classmethod
    def of(cls, device: Device, kernel: Kernel, X: Array, centre: Array | None = None) -> Self:
        """Return the rows of X in float64, measured from `centre`."""
        xp, radial = device.xp, kernel.definition.radial
        factor = (kernel.gamma * (2 if radial else 1)) ** 0.5
        if is_sparse(X):
            coordinates = X.astype(np.float64)
            coordinates.data *= factor
        else:
            origin = 0.0 if centre is None else centre
            coordinates = xp.ascontiguousarray(xp.subtract(X, origin, dtype=np.float64))
            coordinates *= factor
        if not radial:
            return cls(device, kernel, coordinates, xp.full(X.shape[0], kernel.coef0 / 2))
        norms = squared_norms(device, coordinates)
        direct = not is_sparse(X) and float(norms.max()) > DIRECT_FROM
        return cls(device, kernel, coordinates, norms / -2, direct)

    def __len__(self) -> int:
        return int(self.offsets.shape[-1])

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, coordinates=self.coordinates[rows], offsets=self.offsets[rows])

    def astype(self, real: Any) -> Self:
        if real == self.real:
            return self
        coordinates, offsets = self.coordinates.astype(real), self.offsets.astype(real)
        return replace(self, coordinates=coordinates, offsets=offsets)

    @property
    def real(self) -> Any:
        return self.offsets.dtype.type

    @property
    def plain(self) -> bool:
        """Whether its products come from a dense matrix product."""
        return not (self.direct or is_sparse(self.coordinates))

    @cached_property
    def width(self) -> float:
        """Return what one value costs, in multiply-adds of a dense product."""
        if is_sparse(self.coordinates):
            return WIDE
        if self.device.name == "gpu" or self.coordinates.shape[-1] < WIDE:
            return self.coordinates.shape[-1]
        return int(self.coordinates[: cpu_tiles.HEIGHT].any(axis=0).sum())

    @cached_property
    def columns(self) -> Array:
        if is_sparse(self.coordinates):
            return self.coordinates.tocsc()
        return self.device.xp.ascontiguousarray(self.coordinates.T)

    @cached_property
    def sizes(self) -> Array:
        """Return s such that a kernel value's rounding error is about eps s[i] s[j]."""
        if self.kernel.definition.radial:
            return (1 - 2 * self.offsets) ** 0.5
        norms = squared_norms(self.device, self.coordinates) + abs(self.kernel.coef0)
        if self.kernel.definition.polynomial:
            return self.kernel.degree**0.5 * norms ** (self.kernel.degree / 2)
        return (1 + norms) ** 0.5

    def launch(self, routine: Any, blocks: int, *arguments: Any, values: float = 0) -> None:
        formula = self.kernel.definition.formula
        self.device.launch(
            routine, blocks, *arguments, values=values, real=self.real, formula=formula
        )


def centre_for(kernel: Kernel, X: Array) -> Array | None:
    """Return the origin that keeps products small, if the kernel does not depend on it.

    It is a median, which also turns a column's commonest value into 0 if most rows have it.
    """
    if kernel.definition.radial and not is_sparse(X):
        sample = X[:: max(1, len(X) // CENTRE_ROWS)].T.astype(np.float64, order="C")
        sample.sort(axis=1)
        return sample[:, sample.shape[1] // 2].copy()
    return None


def squared_norms(device: Device, X: Array) -> Array:
    if is_sparse(X):
        return X.power(2) @ device.xp.ones(X.shape[1], X.dtype)
    if device.name == "gpu":  # CuPy's einsum would make each row a matrix product of its own
        return (X * X) @ device.xp.ones(X.shape[1], X.dtype)
    return np.einsum("tk,tk->t", X, X)


def kernel_values(left: Points, right: Points, out: Array | None = None) -> Array:
    """Return K(left, right)."""
    device = left.device
    values = device.xp.empty((len(left), len(right)), left.real) if out is None else out
    if device.name == "cpu" and left.plain and right.plain:
        rows, columns = np.arange(len(left))[None], np.arange(len(right))[None]
        _write_on_cpu(left, rows, right, columns, values[None])
        return values
    spans = device.spans(len(left), min(len(right), device.tile_values() / MIN_HEIGHT))
    if len(spans) == 1:
        _fill(left, right, values)
    else:
        device.each(lambda span: _fill(left[span], right, values[span]), spans)
    return values


def _write_on_cpu(left: Points, rows: Array, right: Points, columns: Array, out: Array) -> None:
    left.launch(
        cpu_tiles.write_values,
        len(out) * -(-columns.shape[1] // cpu_tiles.SLAB),
        *(left.coordinates, left.offsets, rows, right.coordinates, right.offsets, columns),
        *(out, left.kernel.degree),
        values=out.size * (1 + left.width / 32),
    )


def _fill(left: Points, right: Points, out: Array) -> None:
    device, u, a, b = left.device, left.coordinates, left.offsets, right.offsets
    if is_sparse(u):
        v = right.columns
        arrays = u.indptr, u.indices, u.data, v.indptr, v.indices, v.data
        device.launch(tile_routines.sparse_products, len(left), *arrays, out, real=left.real)
    elif left.direct or right.direct:
        routine = tile_routines.direct_products
        device.launch(routine, len(left), u, right.columns, out, real=left.real)
        a, b = device.xp.zeros_like(a), device.xp.zeros_like(b)
    else:
        device.xp.matmul(u, right.coordinates.T, out=out)
    degree = left.kernel.degree
    left.launch(tile_routines.apply_kernel, len(left), out[None], a[None], b[None], degree)


def kernel_blocks(points: Points, rows: Array) -> Array:
    """Return K among the rows of each problem: (problems, size, size)."""
    xp, (count, size) = points.device.xp, rows.shape
    blocks = xp.empty((count, size, size), points.real)
    if points.plain and points.device.name == "cpu":
        _write_on_cpu(points, rows, points, rows, blocks)
        return blocks
    if not points.plain:
        for p in range(count):
            kernel_values(points[rows[p]], points[rows[p]], blocks[p])
        return blocks
    part = points[rows]
    xp.matmul(part.coordinates, part.coordinates.transpose(0, 2, 1), out=blocks)
    arguments = blocks, part.offsets, part.offsets, points.kernel.degree
    points.launch(tile_routines.apply_kernel, count * size, *arguments)
    return blocks


def add_kernel_sums(
    left: Points, sources: Array, weights: Array, right: Points, targets: Array, sums: Array
) -> None:
    """For each problem p, add weights[p] @ K(left[sources[p]], right[targets[p]]) to sums[p]."""
    if not (left.plain and right.plain):
        _add_by_rows(left, sources, weights, right, targets, sums)
    elif left.device.name == "gpu":
        _add_by_tiles(left, sources, weights, right, targets, sums)
    else:
        left.launch(
            cpu_tiles.add_sums,
            len(targets) * -(-targets.shape[1] // cpu_tiles.BAND),
            *(left.coordinates, left.offsets, sources, weights),
            *(right.coordinates, right.offsets, targets, sums, left.kernel.degree),
            values=targets.size * np.count_nonzero(weights) / len(weights) * (1 + left.width / 32),
        )


def kernel_sums(left: Points, weights: Array, right: Points) -> Array:
    """Return weights @ K(left, right) in float64, without holding K."""
    xp = left.device.xp
    sums = xp.zeros((1, len(right)))
    sources, targets = xp.arange(len(left))[None], xp.arange(len(right))[None]
    add_kernel_sums(left, sources, xp.ascontiguousarray(weights)[None], right, targets, sums)
    return sums[0]


def _add_by_rows(
    left: Points, sources: Array, weights: Array, right: Points, targets: Array, sums: Array
) -> None:
    device = left.device
    for p in range(len(sources)):
        used = device.xp.flatnonzero(weights[p])
        rows, scales = sources[p][used], weights[p][used].astype(left.real)
        height = max(MIN_HEIGHT, 4 * device.tile_values() // len(right))
        for start in range(0, len(used), height):
            span = slice(start, start + height)
            sums[p] += (scales[span] @ kernel_values(left[rows[span]], right))[targets[p]]


def _add_by_tiles(
    left: Points, sources: Array, weights: Array, right: Points, targets: Array, sums: Array
) -> None:
    device = left.device
    roomy = int(device.tile_values() // (targets.size + len(targets) * left.width))
    height = min(sources.shape[1], max(MAX_SET, roomy))
    depth = height + left.width  # of a tile, with the gathered coordinates
    for problems in device.spans(len(targets), targets.shape[1] * depth):
        for columns in device.spans(targets.shape[1], (problems.stop - problems.start) * depth):
            v = right[targets[problems, columns]]
            for start in range(0, sources.shape[1], height):
                part = problems, slice(start, start + height)
                sums[problems, columns] += _tile_sums(left[sources[part]], weights[part], v)


def _tile_sums(u: Points, weights: Array, v: Points) -> Array:
    layers, strips = -(-len(u) // tile_routines.LAYER), -(-len(v) // tile_routines.STRIP)
    tiles = u.coordinates @ v.coordinates.transpose(0, 2, 1)
    sums = u.device.xp.empty((len(tiles), layers, len(v)))
    arrays = tiles, u.offsets, weights.astype(u.real, order="C"), v.offsets, sums
    u.launch(tile_routines.weigh_tiles, len(tiles) * layers * strips, *arrays, u.kernel.degree)
    return sums.sum(axis=1)
