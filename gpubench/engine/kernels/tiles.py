"""Routines on tiles of kernel values. See `routines` for their language and `kernels` for p."""

from numpy import float64, int32, uint32

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.routines import (
    GPU_THREADS,
    block_id,
    block_size,
    formula,
    grid_size,
    real,
    spacing,
    sync,
    thread_id,
)

STRIP = GPU_THREADS  # targets in one block
LAYER = 128  # sources in one block; few enough that a tile with few targets still fills a card
ROUNDINGS = 64  # a generous count of the roundings in a product of sparse rows
MAX_ERROR = float64(1e-9)  # in p, that a product may have
NEGLIGIBLE = -50  # the p under which a radial kernel is 0 to float64's precision
HUGE = float64(1e37)  # a squared norm from which the product may have overflowed
NO_FEATURE = 2**31 - 1


def apply_kernel(
    first: int, last: int, tiles: Array, left: Array, right: Array, degree: int
) -> None:
    """Turn products u.v into kernel values, in place. A block is one row of one tile."""
    height, width = int32(tiles.shape[1]), int32(tiles.shape[2])
    for block in range(first + block_id(), last, grid_size()):
        p = block // height
        row, offset, offsets = tiles[p, block % height], left[p, block % height], right[p]
        for t in range(thread_id(), width, block_size()):
            row[t] = formula(row[t] + (offset + offsets[t]), degree)


def direct_products(first: int, last: int, left: Array, columns: Array, out: Array) -> None:
    """Write -|u - v|^2 / 2 from differences, which do not cancel. `columns` holds v transposed."""
    features, width = int32(columns.shape[0]), int32(columns.shape[1])
    for s in range(first + block_id(), last, grid_size()):
        for t in range(thread_id(), width, block_size()):
            out[s, t] = 0
        for k in range(features):
            u = left[s, k]
            for t in range(thread_id(), width, block_size()):
                out[s, t] -= real(0.5) * (u - columns[k, t]) * (u - columns[k, t])


def sparse_products(
    first: int,
    last: int,
    row_starts: Array,
    features: Array,
    left: Array,
    column_starts: Array,
    targets: Array,
    right: Array,
    out: Array,
) -> None:
    """Write u.v for u in CSR and v in CSC form. A column's targets differ, so no two clash."""
    width = int32(out.shape[1])
    for s in range(first + block_id(), last, grid_size()):
        row = out[s]
        for t in range(thread_id(), width, block_size()):
            row[t] = 0
        for entry in range(row_starts[s], row_starts[s + 1]):
            k, u = features[entry], left[entry]
            sync()
            for other in range(column_starts[k] + thread_id(), column_starts[k + 1], block_size()):
                at = uint32(other)  # Numba wraps no unsigned index
                row[uint32(targets[at])] += u * right[at]


def sparse_distances(
    first: int,
    last: int,
    left_starts: Array,
    left_features: Array,
    left: Array,
    right_starts: Array,
    right_features: Array,
    right: Array,
    left_offsets: Array,
    right_offsets: Array,
    out: Array,
) -> None:
    """Turn u.v into -|u - v|^2 / 2, for two matrices in CSR form with sorted features.

    Where long rows are close, as those with a timestamp are, the product has cancelled to noise.
    There it walks through both rows and takes differences.
    """
    width = int32(out.shape[1])
    for s in range(first + block_id(), last, grid_size()):
        for t in range(thread_id(), width, block_size()):
            offsets = left_offsets[s] + right_offsets[t]
            p, error = out[s, t] + offsets, min(-offsets, real(HUGE)) * real(ROUNDINGS) * spacing
            overflows = -offsets > real(HUGE)
            if overflows or (error > real(MAX_ERROR) and p + error > real(NEGLIGIBLE)):
                i, i_end = left_starts[s], left_starts[s + 1]
                j, j_end = right_starts[t], right_starts[t + 1]
                p = real(0)
                while i < i_end or j < j_end:
                    k = left_features[i] if i < i_end else int32(NO_FEATURE)
                    m = right_features[j] if j < j_end else int32(NO_FEATURE)
                    apart = (left[i] if k <= m else real(0)) - (right[j] if m <= k else real(0))
                    p -= real(0.5) * apart * apart
                    i += int32(k <= m)
                    j += int32(m <= k)
            out[s, t] = p


def weigh_tiles(
    first: int,
    last: int,
    tiles: Array,
    left: Array,
    weights: Array,
    right: Array,
    sums: Array,
    degree: int,
) -> None:
    """The kernel function fused with its product by a vector, so that no kernel value is written.

    A block is one strip of one layer of one tile, and `sums` is (tiles, layers, targets).
    """
    height, width, layers = int32(tiles.shape[1]), int32(tiles.shape[2]), int32(sums.shape[1])
    strips = (width + STRIP - 1) // STRIP
    for block in range(first + block_id(), last, grid_size()):
        p, layer = block // strips // layers, block // strips % layers
        top, start = layer * LAYER, block % strips * STRIP
        for t in range(start + thread_id(), min(start + STRIP, width), block_size()):
            total, offset = float64(0), right[p, t]
            for s in range(top, min(top + LAYER, height)):
                total += weights[p, s] * formula(tiles[p, s, t] + (left[p, s] + offset), degree)
            sums[p, layer, t] = total
