"""Kernel values of narrow dense rows on the GPU, used while they are in registers.

With few features a matrix product would write its result, and the kernel function read it back,
which takes longer than computing it. Here a thread takes one target, and multiplies it with eight
sources at a time from a layer of them in shared memory. See `routines` for the language and
`formulas` for p.
"""

from typing import Any

from numpy import float64, int32

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.routines import (
    GPU_THREADS,
    block_id,
    block_size,
    formula,
    grid_size,
    real,
    shared,
    sync,
    thread_id,
)

MAX_FEATURES = 64
LAYER = 64  # sources in shared memory: 32 kB in float64. Their sum is short enough for float32.
LAYER_VALUES = MAX_FEATURES * LAYER
GROUP = 8  # sources that a thread multiplies at once
STRIP = GPU_THREADS  # targets in one block


def drop_zeros(
    first: int, last: int, rows: Array, weights: Array, kept: Array, scales: Array, counts: Array
) -> None:
    """Copy each problem's rows whose weight is not 0, in order, with their weights and count."""
    found = shared(int32, GPU_THREADS)
    length = int32(rows.shape[1])
    share = (length + block_size() - 1) // block_size()
    start = thread_id() * share
    for p in range(first + block_id(), last, grid_size()):
        own = int32(0)
        for s in range(start, min(start + share, length)):
            own += int32(weights[p, s] != 0)
        found[thread_id()] = own
        sync()
        place = int32(0)
        for other in range(thread_id()):
            place += found[other]
        for s in range(start, min(start + share, length)):
            if weights[p, s] != 0:
                kept[p, place], scales[p, place] = rows[p, s], weights[p, s]
                place += int32(1)
        if thread_id() == block_size() - 1:
            counts[p] = place
        sync()


def _load_layer(
    u: Array, u_offsets: Array, rows: Array, top: Any, count: int32, layer: Array, offsets: Array
) -> None:
    """Put `count` sources in the layer, feature by feature. The last of them fills it up."""
    features = int32(u.shape[1])
    for place in range(thread_id(), features * LAYER, block_size()):
        s, k = place // features, place % features
        row = rows[top + min(s, count - 1)]
        layer[k * LAYER + s] = u[row, k]
        if k == 0:
            offsets[s] = u_offsets[row]


def _group(layer: Array, s: int, columns: Array, target: int, offsets: Array, offset: float) -> Any:
    """Return p of one target with the GROUP sources from s on. `columns` holds v transposed."""
    p0, p1, p2, p3 = offsets[s], offsets[s + 1], offsets[s + 2], offsets[s + 3]
    p4, p5, p6, p7 = offsets[s + 4], offsets[s + 5], offsets[s + 6], offsets[s + 7]
    for k in range(int32(columns.shape[0])):
        v, at = columns[k, target], k * LAYER + s
        p0, p1 = p0 + layer[at] * v, p1 + layer[at + 1] * v
        p2, p3 = p2 + layer[at + 2] * v, p3 + layer[at + 3] * v
        p4, p5 = p4 + layer[at + 4] * v, p5 + layer[at + 5] * v
        p6, p7 = p6 + layer[at + 6] * v, p7 + layer[at + 7] * v
    p0, p1, p2, p3 = p0 + offset, p1 + offset, p2 + offset, p3 + offset
    return p0, p1, p2, p3, p4 + offset, p5 + offset, p6 + offset, p7 + offset


def write_values(
    first: int,
    last: int,
    u: Array,
    u_offsets: Array,
    sources: Array,
    columns: Array,
    v_offsets: Array,
    targets: Array,
    values: Array,
    degree: int,
) -> None:
    """Write K(u[sources], v[targets]) of each problem. A block is one layer of one strip."""
    layer, offsets = shared(real, LAYER_VALUES), shared(real, LAYER)
    height, width = int32(sources.shape[1]), int32(targets.shape[1])
    layers, strips = (height + LAYER - 1) // LAYER, (width + STRIP - 1) // STRIP
    for block in range(first + block_id(), last, grid_size()):
        p, top, left = (
            block // strips // layers,
            block // strips % layers * LAYER,
            block % strips * STRIP,
        )
        count = min(int32(height - top), int32(LAYER))
        _load_layer(u, u_offsets, sources[p], top, count, layer, offsets)
        sync()
        for t in range(left + thread_id(), min(left + STRIP, width), block_size()):
            target = targets[p, t]
            for s in range(0, count, GROUP):
                p0, p1, p2, p3, p4, p5, p6, p7 = _group(
                    layer, s, columns, target, offsets, v_offsets[target]
                )
                # A source that only fills the layer gives the last one's value again.
                out, at, end = values[p], top + s, height - 1
                out[at, t], out[min(at + 1, end), t] = formula(p0, degree), formula(p1, degree)
                out[min(at + 2, end), t] = formula(p2, degree)
                out[min(at + 3, end), t] = formula(p3, degree)
                out[min(at + 4, end), t] = formula(p4, degree)
                out[min(at + 5, end), t] = formula(p5, degree)
                out[min(at + 6, end), t] = formula(p6, degree)
                out[min(at + 7, end), t] = formula(p7, degree)
        sync()


def add_sums(
    first: int,
    last: int,
    u: Array,
    u_offsets: Array,
    sources: Array,
    weights: Array,
    counts: Array,
    columns: Array,
    v_offsets: Array,
    targets: Array,
    sums: Array,
    degree: int,
) -> None:
    """Add weights @ K(u[sources], v[targets]) over each problem's first `counts` sources.

    `sums` is (parts, problems, targets), and the parts take the layers in turn. A block is one
    strip of one part.
    """
    layer, offsets, w = shared(real, LAYER_VALUES), shared(real, LAYER), shared(real, LAYER)
    parts, width = int32(sums.shape[0]), int32(targets.shape[1])
    strips = (width + STRIP - 1) // STRIP
    for block in range(first + block_id(), last, grid_size()):
        p, part, left = block // strips // parts, block // strips % parts, block % strips * STRIP
        height = int32(counts[p])
        for top in range(part * LAYER, height, parts * LAYER):
            count = min(int32(height - top), int32(LAYER))
            _load_layer(u, u_offsets, sources[p], top, count, layer, offsets)
            for s in range(thread_id(), LAYER, block_size()):
                w[s] = weights[p, top + s] if s < count else real(0)
            sync()
            for t in range(left + thread_id(), min(left + STRIP, width), block_size()):
                target, total = targets[p, t], real(0)
                for s in range(0, count, GROUP):
                    p0, p1, p2, p3, p4, p5, p6, p7 = _group(
                        layer, s, columns, target, offsets, v_offsets[target]
                    )
                    total += w[s] * formula(p0, degree) + w[s + 1] * formula(p1, degree)
                    total += w[s + 2] * formula(p2, degree) + w[s + 3] * formula(p3, degree)
                    total += w[s + 4] * formula(p4, degree) + w[s + 5] * formula(p5, degree)
                    total += w[s + 6] * formula(p6, degree) + w[s + 7] * formula(p7, degree)
                sums[part, p, t] += float64(total)
            sync()
