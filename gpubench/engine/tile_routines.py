"""Routines on tiles of kernel values. See `team` for their language and `kernels` for p."""

import numpy as np
from numpy import float64, int32

from gpubench.engine.kernels import Array
from gpubench.engine.team import formula, lane, lanes, real, sync, team, teams

UNROLL = 4  # sources that share one update of a sum; their number is padded to a multiple of it
STRIP = 256  # targets in one block


def apply_kernel(
    first: int, last: int, tiles: Array, left: Array, right: Array, degree: int
) -> None:
    """Turn products u.v into kernel values, in place. A block is one row of one tile."""
    height, width = int32(tiles.shape[1]), int32(tiles.shape[2])
    for block in range(first + team(), last, teams()):
        p = block // height
        row, offset, offsets = tiles[p, block % height], left[p, block % height], right[p]
        for t in range(lane(), width, lanes()):
            row[t] = formula(row[t] + (offset + offsets[t]), degree)


def direct_products(first: int, last: int, left: Array, columns: Array, out: Array) -> None:
    """Write -|u - v|^2 / 2 from differences, which do not cancel. `columns` holds v transposed."""
    features, width = int32(columns.shape[0]), int32(columns.shape[1])
    for s in range(first + team(), last, teams()):
        for t in range(lane(), width, lanes()):
            out[s, t] = 0
        for k in range(features):
            u = left[s, k]
            for t in range(lane(), width, lanes()):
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
    """Write u.v for u in CSR and v in CSC form. A column's targets differ, so lanes never clash."""
    width = int32(out.shape[1])
    for s in range(first + team(), last, teams()):
        row = out[s]
        for t in range(lane(), width, lanes()):
            row[t] = 0
        for entry in range(row_starts[s], row_starts[s + 1]):
            k, u = features[entry], left[entry]
            sync()
            for other in range(column_starts[k] + lane(), column_starts[k + 1], lanes()):
                row[targets[other]] += u * right[other]


def _add_tile(
    tile: Array,
    left: Array,
    weights: Array,
    right: Array,
    sums: Array,
    degree: int,
    start: int,
    stride: int,
) -> None:
    """Add weights @ kernel(tile) to the float64 sums, without writing the kernel values."""
    for group in range(int32(tile.shape[0]) // UNROLL):
        s = group * UNROLL
        a0, a1, a2, a3 = left[s], left[s + 1], left[s + 2], left[s + 3]
        w0, w1, w2, w3 = weights[s], weights[s + 1], weights[s + 2], weights[s + 3]
        for t in range(start, int32(tile.shape[1]), stride):
            sums[t] += float64(
                w0 * formula(tile[s, t] + (a0 + right[t]), degree)
                + w1 * formula(tile[s + 1, t] + (a1 + right[t]), degree)
                + w2 * formula(tile[s + 2, t] + (a2 + right[t]), degree)
                + w3 * formula(tile[s + 3, t] + (a3 + right[t]), degree)
            )


def add_tiles(
    first: int,
    last: int,
    tiles: Array,
    left: Array,
    weights: Array,
    right: Array,
    sums: Array,
    degree: int,
) -> None:
    """The kernel function fused with its product by a vector. A block is one strip of one tile."""
    strips = (int32(tiles.shape[2]) + STRIP - 1) // STRIP
    for block in range(first + team(), last, teams()):
        p, start = block // strips, block % strips * lanes() + lane()
        _add_tile(tiles[p], left[p], weights[p], right[p], sums[p], degree, start, strips * lanes())


def _gather(rows: Array, coordinates: Array, offsets: Array) -> tuple[Array, Array]:
    taken, taken_offsets = (
        np.empty((len(rows), coordinates.shape[1]), real),
        np.empty(len(rows), real),
    )
    for t in range(len(rows)):
        row = rows[t]
        taken_offsets[t] = offsets[row]
        for k in range(coordinates.shape[1]):
            taken[t, k] = coordinates[row, k]
    return taken, taken_offsets


def add_cached_tiles(
    first: int,
    last: int,
    u: Array,
    u_offsets: Array,
    sources: Array,
    weights: Array,
    v: Array,
    v_offsets: Array,
    targets: Array,
    sums: Array,
    degree: int,
    side: int,
) -> None:
    """The CPU's way to `add_tiles`: gather, multiply and add a tile while it is in the cache.

    A block is `side` targets of one problem. Sources of weight 0 cost nothing.
    """
    strips = -(-targets.shape[1] // side)
    room = np.empty(side * side, real)
    for p in range(first // strips, -(-last // strips)):
        rows = np.zeros(sources.shape[1] + UNROLL, np.int64)
        scales, count = np.zeros(len(rows), real), 0
        for s in range(sources.shape[1]):
            if weights[p, s] != 0:
                rows[count], scales[count] = sources[p, s], weights[p, s]
                count += 1
        if count == 0:
            continue
        padded = -(-count // UNROLL) * UNROLL
        rows[count:padded] = rows[0]
        left, a = _gather(rows[:padded], u, u_offsets)
        for block in range(max(first, p * strips), min(last, (p + 1) * strips)):
            start = block % strips * side
            right, b = _gather(targets[p, start : start + side], v, v_offsets)
            out = sums[p, start : start + side]
            for s in range(0, padded, side):
                part = left[s : s + side]
                tile = room[: len(part) * len(right)].reshape(len(part), len(right))
                np.dot(part, right.T, tile)
                _add_tile(tile, a[s:], scales[s:], b, out, degree, 0, 1)


def add_stored_rows(
    first: int, last: int, table: Array, slots: Array, weights: Array, targets: Array, sums: Array
) -> None:
    """Add weights @ table[slots][:, targets] to the sums. A block is one row of `targets`."""
    chunks, width = int32(targets.shape[0]) // int32(slots.shape[0]), int32(targets.shape[1])
    for block in range(first + team(), last, teams()):
        p, columns, out = block // chunks, targets[block], sums[block]
        for s in range(int32(slots.shape[1])):
            weight = weights[p, s]
            if weight != 0:
                row = table[slots[p, s]]
                for t in range(lane(), width, lanes()):
                    out[t] += weight * row[columns[t]]
