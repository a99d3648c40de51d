"""Kernel values of dense rows on the CPU, multiplied and used while they are in the first cache.

With few features BLAS spends most of its time packing its inputs and writing its output. Here one
side is packed once into panels, HEIGHT rows of the other side are multiplied with a panel in
registers, and features that are 0 in all of those rows are skipped. See `kernels` for p.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from gpubench.engine.kernels import Array
from gpubench.engine.team import formula, real

HEIGHT = 6  # rows of two vectors each: twelve sums and their operands fill sixteen registers
PANEL_BYTES = 128 if binding.get_host_cpu_features().get("avx512f") else 64  # two vectors
STRIP_BYTES = 2**18  # of panels that stay in the second cache while all rows pass by
MAX_STRIP = 512  # columns, so that HEIGHT rows of products stay in the first cache
BAND = 32 * HEIGHT  # rows in one block of `add_sums`
SLAB = 128  # columns in one block of `write_values`


@intrinsic
def _multiply(context: Any, group: Any, features: Any, count: Any, panel: Any, out: Any) -> Any:
    """out[r, c] = sum over k < count of group[k, r] * panel[features[k], c]; `out` may be strided."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, used, _, right, target = (
            context.make_array(kind)(context, builder, value)
            if isinstance(kind, types.Array)
            else None
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        size, index = group.dtype.bitwidth // 8, arguments[2].type
        lanes = PANEL_BYTES // size
        vector, word = ir.VectorType(left.data.type.pointee, lanes), ir.IntType(32)

        def at(array: Any, offset: Any) -> Any:
            return builder.gep(array.data, [offset])

        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(HEIGHT)]
        with cgutils.for_range(builder, arguments[2]) as loop:
            place = at(right, builder.mul(builder.load(at(used, loop.index)), index(lanes)))
            columns = builder.load(builder.bitcast(place, vector.as_pointer()), align=size)
            for r, total in enumerate(sums):
                place = at(left, builder.add(builder.mul(loop.index, index(HEIGHT)), index(r)))
                one = builder.insert_element(vector(None), builder.load(place), word(0))
                spread = builder.shuffle_vector(one, one, ir.VectorType(word, lanes)(None))
                product = builder.fmul(spread, columns, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for r, total in enumerate(sums):
            place = builder.bitcast(at(target, index(r * MAX_STRIP)), vector.as_pointer())
            builder.store(builder.load(total), place, align=size)

    return types.void(group, features, types.intp, panel, out), generate


def _empty(count: int) -> Array:
    """Return an array that starts on a cache line, so that no vector straddles two."""
    room = np.empty(count + PANEL_BYTES, real)
    start = -np.int64(room.ctypes.data) % PANEL_BYTES // room.itemsize
    return room[start : start + count]


def _strip(coordinates: Array) -> int:
    lanes = PANEL_BYTES // coordinates.itemsize
    return lanes * min(
        max(STRIP_BYTES // PANEL_BYTES // coordinates.shape[1], 4), MAX_STRIP // lanes
    )


def _pack(coordinates: Array, offsets: Array, rows: Array) -> tuple[Array, Array]:
    """Return the rows as (panels, features, lanes), and their offsets; the last row pads both."""
    lanes, features = PANEL_BYTES // coordinates.itemsize, coordinates.shape[1]
    count = -(-len(rows) // lanes)
    panels = _empty(count * features * lanes).reshape(count, features, lanes)
    packed_offsets = _empty(count * lanes)
    for c in range(count * lanes):
        row, panel, lane = rows[min(c, len(rows) - 1)], np.uint64(c // lanes), np.uint64(c % lanes)
        packed_offsets[c] = offsets[row]
        for k in range(features):
            panels[panel, k, lane] = coordinates[np.uint64(row), k]
    return panels, packed_offsets


def _groups(coordinates: Array, rows: Array) -> tuple[Array, Array, Array]:
    """Return the rows in groups of HEIGHT, each with the features that it uses and their count."""
    count, width = -(-len(rows) // HEIGHT), coordinates.shape[1]
    groups = np.empty((count, width, HEIGHT), real)
    features, counts = np.empty((count, width), np.int64), np.empty(count, np.int64)
    for g in range(count):
        for r in range(HEIGHT):
            row = np.uint64(rows[min(g * HEIGHT + r, len(rows) - 1)])
            for k in range(width):
                groups[g, k, r] = coordinates[row, k]
        kept = np.uint64(0)
        for k in range(width):
            used = False
            for r in range(HEIGHT):
                groups[g, kept, r] = groups[g, k, r]
                used |= groups[g, k, r] != 0
            features[g, kept] = k
            kept += np.uint64(used)
        counts[g] = kept
    return groups, features, counts


def _products(group: Array, features: Array, count: int, panels: Array, out: Array) -> None:
    for panel in range(len(panels)):
        _multiply(group, features, count, panels[panel], out[panel * panels.shape[2] :])


def write_values(
    first: int,
    last: int,
    u: Array,
    u_offsets: Array,
    rows: Array,
    v: Array,
    v_offsets: Array,
    columns: Array,
    out: Array,
    degree: int,
) -> None:
    """For each problem p, write K(u[rows[p]], v[columns[p]]). A block is a slab of one."""
    products, strip = _empty(HEIGHT * MAX_STRIP), _strip(v)
    slabs = -(-columns.shape[1] // SLAB)
    for p in range(first // slabs, -(-last // slabs)):
        groups, features, counts = _groups(u, rows[p])
        start, stop = (
            max(first - p * slabs, 0) * SLAB,
            min((last - p * slabs) * SLAB, columns.shape[1]),
        )
        for left in range(start, stop, strip):
            right = min(left + strip, stop)
            panels, offsets = _pack(v, v_offsets, columns[p, left:right])
            for s in range(rows.shape[1]):
                g, r = s // HEIGHT, s % HEIGHT
                if r == 0:
                    _products(groups[g], features[g], counts[g], panels, products)
                offset, line, target = (
                    u_offsets[rows[p, s]],
                    products[r * MAX_STRIP :],
                    out[p, s, left:right],
                )
                for c in range(right - left):
                    target[c] = formula(line[c] + (offset + offsets[c]), degree)


def add_sums(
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
) -> None:
    """For each problem p, add K(v[targets[p]], u[sources[p]]) @ weights[p] to sums[p].

    A block is BAND targets of one problem. Sources of weight 0 cost nothing.
    """
    products, strip = _empty(HEIGHT * MAX_STRIP), _strip(u)
    bands, lanes = -(-targets.shape[1] // BAND), PANEL_BYTES // u.itemsize
    for p in range(first // bands, -(-last // bands)):
        rows, all_scales, count = (
            np.empty(sources.shape[1], np.int64),
            _empty(sources.shape[1] + lanes),
            0,
        )
        for s in range(sources.shape[1]):
            rows[count], all_scales[count] = sources[p, s], weights[p, s]
            count += weights[p, s] != 0
        if count == 0:
            continue
        all_scales[count : count + lanes] = 0
        all_panels, all_offsets = _pack(u, u_offsets, rows[:count])
        for band in range(max(first - p * bands, 0), min(last - p * bands, bands)):
            band_rows, out = targets[p, band * BAND : (band + 1) * BAND], sums[p, band * BAND :]
            groups, features, counts = _groups(v, band_rows)
            for left in range(0, count, strip):
                panels = all_panels[left // lanes : (left + strip) // lanes]
                offsets, scales = all_offsets[left:], all_scales[left:]
                for t in range(len(band_rows)):
                    g, r = t // HEIGHT, t % HEIGHT
                    if r == 0:
                        _products(groups[g], features[g], counts[g], panels, products)
                    offset, line, total = (
                        v_offsets[band_rows[t]],
                        products[r * MAX_STRIP :],
                        real(0),
                    )
                    for c in range(len(panels) * lanes):
                        total += scales[c] * formula(line[c] + (offset + offsets[c]), degree)
                    out[t] += total
