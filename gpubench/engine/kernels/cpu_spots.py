"""Kernel sums at a few rows of each problem, on the CPU.

For so few, packing the sources for `cpu_tiles` would take longer than the products do. See
`routines` for the language, and `formulas` for p.
"""

from numpy import uint64

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.routines import allocates_nothing, formula


@allocates_nothing
def add_sums(
    first: int,
    last: int,
    u: Array,
    offsets: Array,
    direct: bool,
    sources: Array,
    weights: Array,
    spots: Array,
    sums: Array,
    degree: int,
) -> None:
    """For each problem p, add weights[p] @ K[sources[p]][:, spots[p]] to sums[p]."""
    for p in range(first, last):
        for s in range(sources.shape[1]):
            i, weight = uint64(sources[p, s]), weights[p, s]
            for t in range(spots.shape[1] if weight else 0):
                j, total = uint64(spots[p, t]), 0.0
                if direct:
                    for k in range(u.shape[1]):
                        total -= (u[i, k] - u[j, k]) * (u[i, k] - u[j, k]) / 2
                else:
                    for k in range(u.shape[1]):
                        total += u[i, k] * u[j, k]
                shift = 0.0 if direct else offsets[i] + offsets[j]
                sums[p, t] += weight * formula(total + shift, degree)
