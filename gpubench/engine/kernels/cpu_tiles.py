"""Kernel values of dense rows on the CPU, multiplied and used while they are in the first cache.

With few features BLAS spends most of its time packing its inputs and writing its output. Here one
side is packed once into panels, HEIGHT rows of the other side are multiplied with a panel in
registers, and features that are 0 in all of those rows are skipped. See `kernels` for p.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.cpu import aligned
from gpubench.engine.devices.routines import allocates_nothing, formula, real

HEIGHT = 6  # rows of two vectors each: twelve sums and their operands fill sixteen registers
PANEL_BYTES = 128 if binding.get_host_cpu_features().get("avx512f") else 64  # two vectors
STRIP_BYTES = 2**18  # of panels that stay in the second cache while all rows pass by
MAX_STRIP = 512  # columns, so that HEIGHT rows of products stay in the first cache
BAND = 16 * HEIGHT  # rows in one block
SLAB = 4 * MAX_STRIP  # columns in one block, when values are written
MIRRORED_COLUMNS = 16  # at a time: a cache line of float32, and a divisor of BAND


class Panels(NamedTuple):
    """For each problem, `counts` rows as columns. The last pads its panel, with weight 0."""

    coordinates: Array  # (problems, panels, features, lanes)
    offsets: Array  # (problems, columns)
    weights: Array
    counts: Array

    @classmethod
    def empty(cls, problems: int, columns: int, features: int, real: Any, words: Any) -> Self:
        """`words` is the type of the coordinates, which is as wide as `real`."""
        lanes = PANEL_BYTES // np.dtype(real).itemsize
        shape = problems, -(-columns // lanes), features, lanes
        # No vector then straddles two cache lines.
        coordinates = aligned(math.prod(shape), words, PANEL_BYTES).reshape(shape)
        offsets, weights = np.empty((2, problems, shape[1] * lanes), real)
        return cls(coordinates, offsets, weights, np.empty(problems, np.int64))


def _sum_of_pairs(builder: Any, left: Any, right: Any) -> Any:
    """Multiply the halves of int32 words, and add each word's two products: one x86 instruction."""
    count = 2 * left.type.count
    halves, words = (ir.VectorType(ir.IntType(bits), count) for bits in (16, 32))
    both = builder.mul(*(builder.sext(builder.bitcast(v, halves), words) for v in (left, right)))
    places = (left.type(list(range(start, count, 2))) for start in (0, 1))
    return builder.add(*(builder.shuffle_vector(both, both, own) for own in places))


@intrinsic(prefer_literal=True)
def _multiply(
    context: Any, group: Any, features: Any, count: Any, panel: Any, out: Any, direct: Any
) -> Any:
    """Write the sum over k < count of u v, or of -(u - v)^2 / 2 if `direct`, to out[r, c].

    u is group[k, r] and v is panel[features[k], c]. The rows of `out` are MAX_STRIP apart. Integers
    are the words of `cpu_rounded`, whose last is the step.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, used, right, target = (
            context.make_array(signature.args[k])(context, builder, arguments[k])
            for k in (0, 1, 3, 4)
        )
        size, index = group.dtype.bitwidth // 8, arguments[2].type
        lanes, word, in_pairs = PANEL_BYTES // size, ir.IntType(32), group.dtype == types.int32
        vector, result = (ir.VectorType(each.data.type.pointee, lanes) for each in (left, target))

        def at(array: Any, offset: Any) -> Any:
            return builder.gep(array.data, [offset])

        def columns_of(k: Any) -> Any:
            place = at(right, builder.mul(builder.load(at(used, k)), index(lanes)))
            return builder.load(builder.bitcast(place, vector.as_pointer()), align=size)

        def spread(k: Any, r: int) -> Any:
            place = at(left, builder.add(builder.mul(k, index(HEIGHT)), index(r)))
            one = builder.insert_element(vector(None), builder.load(place), word(0))
            return builder.shuffle_vector(one, one, ir.VectorType(word, lanes)(None))

        def with_term(total: Any, u: Any, v: Any) -> Any:
            if in_pairs:
                return builder.add(total, _sum_of_pairs(builder, u, v))
            pair = [builder.fsub(u, v)] * 2 if direct.literal_value else [u, v]
            return builder.fadd(total, builder.fmul(*pair, flags=["contract"]), flags=["contract"])

        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(HEIGHT)]
        terms = builder.sub(arguments[2], index(int(in_pairs)))
        with cgutils.for_range(builder, terms) as loop:
            columns = columns_of(loop.index)
            for r, total in enumerate(sums):
                builder.store(with_term(builder.load(total), spread(loop.index, r), columns), total)
        for r, total in enumerate(map(builder.load, sums)):
            factor = result([-0.5 if direct.literal_value else 1.0] * lanes)
            if in_pairs:
                steps = (builder.bitcast(v, result) for v in (spread(terms, r), columns_of(terms)))
                total, factor = builder.sitofp(total, result), builder.fmul(*steps)
            place = builder.bitcast(at(target, index(r * MAX_STRIP)), result.as_pointer())
            builder.store(builder.fmul(total, factor), place, align=size)

    return types.void(group, features, types.intp, panel, out, direct), generate


def pack(
    first: int,
    last: int,
    coordinates: Array,
    offsets: Array,
    rows: Array,
    weights: Array,
    panels: Array,
    packed_offsets: Array,
    packed_weights: Array,
    counts: Array,
) -> None:
    """Fill `Panels` with each problem's rows, but for those of weight 0."""
    lanes, used = panels.shape[3], np.empty(rows.shape[1], np.uint64)
    for p in range(first, last):
        count = 0
        for s in range(rows.shape[1]):
            used[count], packed_weights[p, count] = rows[p, s], weights[p, s]
            count += weights[p, s] != 0
        counts[p] = count
        for panel in range(-(-count // lanes)):
            for lane in range(lanes):
                c = panel * lanes + lane
                row = used[min(c, count - 1)]
                packed_offsets[p, c] = offsets[row]
                packed_weights[p, c] = packed_weights[p, c] if c < count else 0
                for k in range(panels.shape[2]):
                    panels[p, panel, k, lane] = coordinates[row, k]


def _group(u: Array, rows: Array, direct: bool, group: Array, features: Array) -> Any:
    """Gather HEIGHT rows, the last of them repeated if need be. Return how many features count."""
    last, width, kept = len(rows) - 1, np.uint64(len(features)), np.uint64(0)
    a, b, c = u[rows[0]], u[rows[min(1, last)]], u[rows[min(2, last)]]
    d, e, f = u[rows[min(3, last)]], u[rows[min(4, last)]], u[rows[min(5, last)]]
    for k in range(width):
        nonzero = (a[k] != 0) | (b[k] != 0) | (c[k] != 0) | (d[k] != 0) | (e[k] != 0) | (f[k] != 0)
        features[k] = nonzero | direct
    for k in range(width):
        used = np.uint64(features[k])
        features[kept] = k
        kept += used
    for place in range(kept):
        j, out = np.uint64(features[place]), group[place]
        out[0], out[1], out[2], out[3], out[4], out[5] = a[j], b[j], c[j], d[j], e[j], f[j]
    return np.int64(kept)


def multiply(
    first: int,
    last: int,
    u: Array,
    u_offsets: Array,
    rows: Array,
    panels: Array,
    offsets: Array,
    weights: Array,
    counts: Array,
    slab: int,
    direct: bool,
    upper: bool,
    values: Array,
    sums: Array,
    degree: int,
) -> None:
    """For each problem, write K(u[rows], panels) to `values`, or add K @ weights to `sums`.

    The other of the two is empty. A block is BAND rows by `slab` columns. With `upper`, each band
    starts at the diagonal, and `mirror` does the rest.
    """
    width, lanes = panels.shape[2], panels.shape[3]
    strip = lanes * min(max(STRIP_BYTES // PANEL_BYTES // width, 4), MAX_STRIP // lanes)
    bands, slabs = -(-rows.shape[1] // BAND), -(-max(counts) // slab)
    groups, features = (
        np.empty((BAND // HEIGHT, width, HEIGHT), u.dtype),
        np.empty((BAND // HEIGHT, width), np.int64),
    )
    kept, products, shift = (
        np.empty(BAND, np.int64),
        np.empty(HEIGHT * MAX_STRIP, real),
        real(not direct),
    )
    for block in range(first, last):
        p, top, start = block // bands // slabs, block % bands * BAND, block // bands % slabs * slab
        band, stop = rows[p, top : top + BAND], min(start + slab, counts[p])
        start = max(start, top) if upper else start
        for left in range(start, stop, strip):
            count = min(strip, stop - left)
            used, b, w = -(-count // lanes), offsets[p, left:], weights[p, left:]
            for t in range(len(band)):
                g, r = t // HEIGHT, t % HEIGHT
                if r == 0 and left == start:
                    kept[g] = _group(u, band[t:], direct, groups[g], features[g])
                for c in range(0 if r else used):
                    panel, out = panels[p, left // lanes + c], products[c * lanes :]
                    if direct:
                        _multiply(groups[g], features[g], kept[g], panel, out, True)
                    else:
                        _multiply(groups[g], features[g], kept[g], panel, out, False)
                a, line, total = shift * u_offsets[band[t]], products[r * MAX_STRIP :], real(0)
                if len(sums):
                    for c in range(used * lanes):
                        total += w[c] * formula(line[c] + (a + shift * b[c]), degree)
                    sums[p, top + t] += total
                else:
                    target = values[p, top + t, left:]
                    for c in range(count):
                        target[c] = formula(line[c] + (a + shift * b[c]), degree)


@allocates_nothing
def mirror(first: int, last: int, values: Array) -> None:
    """Fill what is left of the diagonal in each band of symmetric matrices. A block is a band."""
    size = values.shape[1]
    bands = -(-size // BAND)
    for block in range(first, last):
        K, top = values[block // bands], block % bands * BAND
        for left in range(0, top, MIRRORED_COLUMNS):
            for s in range(np.uint64(top), np.uint64(min(top + BAND, size))):
                for t in range(np.uint64(left), np.uint64(left + MIRRORED_COLUMNS)):
                    K[s, t] = K[t, s]
