"""Kernel values between points, and weighted sums of them that never hold the values whole.

On the CPU dense rows go through `cpu_tiles`, and very wide ones through large tiles of BLAS. On the
GPU narrow rows go through `gpu_tiles`. Everything else is a product, by the array library or by a
routine, and then a routine of `tiles`.
"""

from itertools import combinations, product

import numpy as np

from gpubench.engine.devices.arrays import Array, is_sparse
from gpubench.engine.devices.cpu import the_cpu
from gpubench.engine.devices.device import even_spans
from gpubench.engine.devices.routines import MAX_SET
from gpubench.engine.kernels import cpu_spots, cpu_tiles, cpu_windows, gpu_tiles, tiles
from gpubench.engine.kernels.points import GivenPoints, Points

MIN_HEIGHT = 128  # a product with fewer rows spends its time on the other side
BLAS_TILE = 1024  # rows on each side
GATHERED_SHARE = 0.8  # of very wide targets, under which a copy of them saves time
MIRRORED_FROM = 48  # features; with fewer a value is as quick to compute as to copy
WINDOWED_VALUES = 2**20  # of one problem on 8 features, from which sorting its sources pays
FEW_SPOTS = 8  # for more, packing the sources pays
FULL_GRID = 1024  # thread blocks that keep any card busy


def kernel_values(left: Points, right: Points, out: Array | None = None) -> Array:
    """Return K(left, right)."""
    device = left.device
    values = device.xp.empty((len(left), len(right)), left.real) if out is None else out
    if isinstance(left, GivenPoints) and isinstance(right, GivenPoints):
        values[...] = right.coordinates[right.rows[:, None], left.rows].T
        return values
    if left.packs:
        rows, mirrors = np.arange(len(left))[None], left is right
        _write_panels(left, rows, right.panels, right.direct, values[None], mirrors)
        return values
    if left.very_wide and left.plain and right.plain:
        _fill_by_tiles(left, right, values)
        return values
    if left.fuses and right.fuses:
        sources, targets = (device.xp.arange(len(points))[None] for points in (left, right))
        _write_fused(left, sources, right, targets, values[None])
        return values
    spans = device.spans(len(left), min(len(right), device.tile_values() / MIN_HEIGHT))
    if len(spans) == 1:
        _fill(left, right, values)
    else:
        device.each(lambda span: _fill(left[span], right, values[span]), spans)
    return values


def values_of_few(many: Points, few: Points) -> Array:
    """`kernel_values` for so few rows that neither packing nor threads would pay."""
    if isinstance(many, GivenPoints):
        return kernel_values(many, few)
    values = many.device.xp.empty((len(many), len(few)), many.real)
    _fill(many, few, values)
    return values


def _write_panels(
    points: Points, rows: Array, panels: cpu_tiles.Panels, direct: bool, out: Array, symmetric: bool
) -> None:
    halves = symmetric and points.width >= MIRRORED_FROM and rows.shape[1] > cpu_tiles.BAND
    _multiply_panels(points, rows, panels, direct, out, halves)
    if halves:
        bands = len(out) * -(-rows.shape[1] // cpu_tiles.BAND)
        points.device.launch(cpu_tiles.mirror, bands, out, values=out.size / 2, real=points.real)


def _multiply_panels(
    points: Points,
    rows: Array,
    panels: cpu_tiles.Panels,
    direct: bool,
    out: Array,
    upper: bool = False,
) -> None:
    """Write K(points[rows], panels) to a 3D `out`, or add its weighted sums to a 2D one."""
    writes, columns = out.ndim == 3, int(panels.counts.max())
    slab = cpu_tiles.SLAB if writes else max(columns, 1)
    points.launch(
        cpu_tiles.multiply,
        len(rows) * -(-rows.shape[1] // cpu_tiles.BAND) * -(-columns // slab),
        *(points.coordinates, points.offsets, rows, *panels, slab, direct or points.direct, upper),
        *((out, np.empty((0, 0))) if writes else (np.empty((0, 0, 0), points.real), out)),
        points.kernel.degree,
        values=rows.shape[1] * int(panels.counts.sum()) * (1 + points.width / 32),
    )


def _fill_by_tiles(left: Points, right: Points, out: Array) -> None:
    """BLAS first copies both sides, which only a large tile pays for. K(X, X) is mirrored."""
    device, symmetric = the_cpu(), left is right
    threads = device.threads_for(len(left) * len(right) * left.width / 32)
    counts = [-(-len(points) // BLAS_TILE) for points in (left, right)]
    longer = int(len(right) > len(left))
    counts[longer] = -(-counts[longer] // threads) * threads
    rows = even_spans(len(left), counts[0])
    pairs = list(product(rows, even_spans(len(right), counts[1])))
    if symmetric:  # a tile on the diagonal takes half the time, so those come last
        pairs = [*combinations(rows, 2), *zip(rows, rows, strict=True)]

    def fill(pair: tuple[slice, slice]) -> None:
        u, v = left[pair[0]], right[pair[1]]
        tile = np.empty((len(u), len(v)), left.real)
        _fill(u, v, tile)
        out[pair] = tile
        if symmetric and pair[0] != pair[1]:
            out[pair[::-1]] = tile.T

    device.each(fill, pairs)


def _fill(left: Points, right: Points, out: Array) -> None:
    device, u, a, b = left.device, left.coordinates, left.offsets, right.offsets
    if is_sparse(u):
        v = right.columns
        arrays = u.indptr, u.indices, u.data, v.indptr, v.indices, v.data
        device.launch(tiles.sparse_products, len(left), *arrays, out, real=left.real)
        if left.direct or right.direct:
            v = right.coordinates
            arrays = u.indptr, u.indices, u.data, v.indptr, v.indices, v.data
            device.launch(tiles.sparse_distances, len(left), *arrays, a, b, out, real=left.real)
            a, b = device.xp.zeros_like(a), device.xp.zeros_like(b)
    elif left.direct or right.direct:
        routine = tiles.direct_products
        device.launch(routine, len(left), u, right.columns, out, real=left.real)
        a, b = device.xp.zeros_like(a), device.xp.zeros_like(b)
    else:
        device.xp.matmul(u, right.coordinates.T, out=out)
    if left.scale != 1:
        out *= left.scale
    degree = left.kernel.degree
    left.launch(tiles.apply_kernel, len(left), out[None], a[None], b[None], degree)


def kernel_blocks(points: Points, rows: Array) -> Array:
    """Return K among the rows of each problem: (problems, size, size)."""
    xp, (count, size) = points.device.xp, rows.shape
    blocks = xp.empty((count, size, size), points.real)
    if points.packs:
        _write_panels(points, rows, points.packed(rows, np.ones(rows.shape)), False, blocks, True)
        return blocks
    if points.fuses:
        _write_fused(points, rows, points, rows, blocks)
        return blocks
    if points.very_wide or not points.plain:
        for p in range(count):
            part = points[rows[p]]
            kernel_values(part, part, blocks[p])
        return blocks
    part = points[rows]
    xp.matmul(part.coordinates, part.coordinates.transpose(0, 2, 1), out=blocks)
    arguments = blocks, part.offsets, part.offsets, points.kernel.degree
    points.launch(tiles.apply_kernel, count * size, *arguments)
    return blocks


def add_kernel_sums(
    left: Points, sources: Array, weights: Array, right: Points, targets: Array, sums: Array
) -> None:
    """For each problem p, add weights[p] @ K(left[sources[p]], right[targets[p]]) to sums[p]."""
    if left.sums_first:
        for p in range(len(sources)):
            w = left.coordinates[sources[p]].T @ weights[p].astype(left.real)
            sums[p] += (right.coordinates @ w)[targets[p]]
    elif _suits_windows(left, sources.shape[1] * targets.shape[1]):
        for p in range(len(sources)):
            _add_in_windows(left, sources[p], weights[p], right, targets[p], sums[p])
    elif left.packs:
        _multiply_panels(right, targets, left.packed(sources, weights), left.direct, sums)
    elif left.fuses and right.fuses:
        _add_fused(left, sources, weights, right, targets, sums)
    elif left.plain and right.plain and not left.very_wide:
        _add_by_tiles(left, sources, weights, right, targets, sums)
    else:
        _add_by_rows(left, sources, weights, right, targets, sums)


def add_spot_sums(
    points: Points, sources: Array, weights: Array, spots: Array, sums: Array
) -> None:
    """`add_kernel_sums` among the same points, at a few of them for each problem."""
    if points.packs and spots.shape[1] <= FEW_SPOTS:
        arrays = points.coordinates, points.offsets, points.direct, sources, weights, spots, sums
        values = spots.shape[1] * weights.size * (1 + points.coordinates.shape[1] / 8)
        points.launch(cpu_spots.add_sums, len(spots), *arrays, points.kernel.degree, values=values)
    elif points.packs or points.sums_first or (points.plain and not points.very_wide):
        add_kernel_sums(points, sources, weights, points, spots, sums)
    else:
        _add_by_whole_rows(points, sources, weights, spots, sums)


def _add_by_whole_rows(
    points: Points, sources: Array, weights: Array, spots: Array, sums: Array
) -> None:
    """K is symmetric, so a spot's row holds its values with the sources of every problem."""
    device, xp = points.device, points.device.xp
    rows, places = xp.unique(spots, return_inverse=True)
    places, height = (
        places.reshape(spots.shape),
        max(MIN_HEIGHT, device.tile_values() // len(points)),
    )
    for top in range(0, len(rows), height):
        K = kernel_values(points[rows[top : top + height]], points)
        p, t = xp.nonzero((places >= top) & (places < top + height))
        sums[p, t] += (K[places[p, t, None] - top, sources[p]] * weights[p]).sum(axis=1)


def kernel_sums(left: Points, weights: Array, right: Points) -> Array:
    """Return weights @ K(left, right) in float64, without holding K."""
    xp = left.device.xp
    sums = xp.zeros((1, len(right)))
    sources, targets = xp.arange(len(left))[None], xp.arange(len(right))[None]
    add_kernel_sums(left, sources, xp.ascontiguousarray(weights)[None], right, targets, sums)
    return sums[0]


def _suits_windows(points: Points, values: int) -> bool:
    work = values * max(1, points.coordinates.shape[-1] / 8)
    return work >= WINDOWED_VALUES and points.windowed is not None


def _add_in_windows(
    left: Points, sources: Array, weights: Array, right: Points, targets: Array, sums: Array
) -> None:
    feature, used = left.windowed, np.flatnonzero(weights)
    if not len(used):
        return
    used = used[np.argsort(left.coordinates[sources[used], feature])]
    columns = np.ascontiguousarray(left.coordinates[sources[used]].T)
    left.launch(
        cpu_windows.add_sums,
        len(targets),
        *(right.coordinates, targets, columns, weights[used].astype(left.real)),
        *(feature, cpu_windows.reach_of(columns), sums),
        left.kernel.degree,
        values=cpu_windows.MOST_SHARE * len(targets) * columns.size,
    )


def _write_fused(left: Points, sources: Array, right: Points, targets: Array, out: Array) -> None:
    layers, strips = (
        -(-sources.shape[1] // gpu_tiles.LAYER),
        -(-targets.shape[1] // gpu_tiles.STRIP),
    )
    left.launch(
        gpu_tiles.write_values,
        len(sources) * layers * strips,
        *(left.coordinates, left.offsets, sources, right.columns, right.offsets, targets),
        out,
        left.kernel.degree,
    )


def _add_fused(
    left: Points, sources: Array, weights: Array, right: Points, targets: Array, sums: Array
) -> None:
    device, xp, count = left.device, left.device.xp, len(sources)
    kept, scales = xp.empty(sources.shape, np.int64), xp.empty(sources.shape, left.real)
    counts = xp.empty(count, np.int64)
    device.launch(
        gpu_tiles.drop_zeros, count, sources, weights, kept, scales, counts, real=left.real
    )
    # Many sources and few targets would leave most of the card idle, so the sources are shared out.
    blocks = count * -(-targets.shape[1] // gpu_tiles.STRIP)
    parts = max(1, min(FULL_GRID // blocks, sources.shape[1] // MAX_SET))
    partial = sums[None] if parts == 1 else xp.zeros((parts, *sums.shape))
    left.launch(
        gpu_tiles.add_sums,
        blocks * parts,
        *(left.coordinates, left.offsets, kept, scales, counts),
        *(right.columns, right.offsets, targets),
        partial,
        left.kernel.degree,
    )
    if parts > 1:
        sums += partial.sum(axis=0)


def _add_by_rows(
    left: Points, sources: Array, weights: Array, right: Points, targets: Array, sums: Array
) -> None:
    device = left.device
    for p in range(len(sources)):
        used = device.xp.flatnonzero(weights[p])
        rows, scales = sources[p][used], weights[p][used].astype(left.real)
        others, places = right, targets[p]
        if left.very_wide and len(places) < GATHERED_SHARE * len(right):
            others, places = right[places], slice(None)
        least = BLAS_TILE if left.very_wide else MIN_HEIGHT
        height = max(least, 4 * device.tile_values() // len(others))
        every_row = left.very_wide and np.array_equal(rows, np.arange(len(left)))
        for start in range(0, len(used), height):
            span = slice(start, start + height)
            part = left[span if every_row else rows[span]]
            sums[p] += (scales[span] @ kernel_values(part, others))[places]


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
    layers, strips = -(-len(u) // tiles.LAYER), -(-len(v) // tiles.STRIP)
    products = u.coordinates @ v.coordinates.transpose(0, 2, 1)
    sums = u.device.xp.empty((len(products), layers, len(v)))
    arrays = products, u.offsets, weights.astype(u.real, order="C"), v.offsets, sums
    u.launch(tiles.weigh_tiles, len(products) * layers * strips, *arrays, u.kernel.degree)
    return sums.sum(axis=1)
