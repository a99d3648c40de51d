"""Wide dense rows as 16-bit integers, which a CPU multiplies half as fast again as float32.

Each row is a step times whole numbers. Pixels, counts and other values on a grid lose nothing that
way. Other rows keep about five digits of a product, which is enough when C is small.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from llvmlite import binding

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.routines import allocates_nothing
from gpubench.engine.kernels import cpu_tiles
from gpubench.engine.kernels.points import Points

LARGEST = 32_767  # of the whole numbers
LONGEST = 46_300  # of a row of them, so that a product fits 32 bits even after rounding
LEAST_STEP = 1e-12  # whose square float32 holds, even with a scale
FEWEST_FEATURES = 96  # that are not 0; with fewer, the kernel function takes most of the time
FEWEST_VALUES = 2**19  # in K; fewer do not pay for the rounding
PAIR_COST = 1.3  # of a pair's products, in those of one float32
SAMPLED_ROWS = 48
_FEATURES = binding.get_host_cpu_features()
PAIRS_ARE_QUICK = bool(_FEATURES.get("avx512bw" if _FEATURES.get("avx512f") else "avx2"))


@dataclass(frozen=True)
class RoundedPoints(Points):
    """A row of `coordinates` has int32 words: two whole numbers in each, and then its step's bits.

    Only `cpu_tiles` can read them.
    """

    @property
    def packs(self) -> bool:
        return True

    @property
    def very_wide(self) -> bool:
        return False

    @cached_property
    def windowed(self) -> None:
        return None

    @cached_property
    def width(self) -> float:
        return PAIR_COST * int(self.coordinates[: cpu_tiles.HEIGHT].any(axis=0).sum())


def suits_rounding(points: Points) -> bool:
    dense = points.packs or points.very_wide
    if not (PAIRS_ARE_QUICK and dense and len(points) ** 2 >= FEWEST_VALUES):
        return False
    wide = points.width >= FEWEST_FEATURES
    return wide and points.multiplies_in_single and points.windowed is None


def rounded(points: Points, allowed: float) -> RoundedPoints | None:
    """Return the rows rounded, if that saves time and leaves no more than the `allowed` error."""
    sample = points[:: max(1, len(points) // SAMPLED_ROWS)]
    sizes = abs(sample.coordinates)
    grid = float(sizes.min(where=sizes > 0, initial=np.inf))
    if not (grid < np.inf and _round(sample, grid).error <= allowed):
        return None
    whole = _round(points, grid)
    return whole if whole.error <= allowed and whole.width < points.width else None


def _round(points: Points, grid: float) -> RoundedPoints:
    u = np.ascontiguousarray(points.coordinates)
    words, squares = np.empty((len(u), (u.shape[1] + 3) // 2), np.int32), np.empty((2, len(u)))
    views = words.view(np.int16), words.view(np.float32)
    points.device.launch(round_rows, len(u), u, grid, *views, squares, values=2 * u.size)
    lost, kept = squares.sum(axis=1)
    error = float(lost / max(kept, np.finfo(float).tiny) / u.shape[1]) ** 0.5
    offsets = points.offsets.astype(np.float32)
    words.view(np.float32)[:, -1] *= points.scale**0.5
    return RoundedPoints(points.device, points.kernel, words, offsets, error=error)


@allocates_nothing
def round_rows(
    first: int, last: int, u: Array, grid: float, numbers: Array, steps: Array, squares: Array
) -> None:
    """Give each row the least step that it can have, which divides the `grid` if that is coarser.

    `squares` gets each row's squared error, and its squared length.
    """
    width = u.shape[1]
    for t in range(first, last):
        row, out, square, eighths, lost = u[t], numbers[t], 0.0, 0.0, 0.0
        for k in range(width):
            own = row[k] * row[k]
            square, eighths = square + own, eighths + (own * own) * (own * own)
        # The 8-norm bounds the largest value. A search for that would not vectorise.
        step = max(square**0.5 / LONGEST, eighths**0.125 / LARGEST, LEAST_STEP)
        step = grid / np.floor(grid / step) if grid > step else step
        inverse, out[width] = 1 / step, 0
        for k in range(width):
            number = np.rint(row[k] * inverse)
            out[k] = np.int32(number)
            lost += (row[k] - number * step) * (row[k] - number * step)
        steps[t, steps.shape[1] - 1], squares[0, t], squares[1, t] = step, lost, square
