"""Rounds whose working set is solved by pivots (`cpu_pivots`) instead of SMO.

With a large C the free rows have a badly conditioned K, and SMO zigzags among them. Newton steps do
not, and unlike an interior point they gain by a good start. A set holds every free row, and those
of the others that violate optimality most, or come closest to it.
"""

import numpy as np

from gpubench.engine.kernels.points import Points
from gpubench.engine.kernels.products import kernel_blocks
from gpubench.engine.problems import duality
from gpubench.engine.solvers.working_sets import cpu_pivots
from gpubench.engine.solvers.working_sets.rounds import Rounds, Rows

SPARE_ROWS = 200  # in a set on each side, beyond a quarter as many as are free
ENOUGH = 0.02  # a round ends at this share of the violation it began with
JITTER = 1e-11  # far above the rounding of a kernel value, and too small to hold a step back
PIVOTS_A_ROW = 5  # of a set; more mean cycling, or a beta so large that the jitter holds it back
IDLE_ROUNDS = 40  # that do not halve the violation
MOST_FREE = 1500  # rows, for which a set's K and its factor take 110 MB
# SMO's steps grow with the size of the free coefficients, and a pivot's cost with their number.
# Pivots are the quicker from about this ratio of the two, and never under this size.
SIZE_A_FREE_ROW, LEAST_SIZE = 0.3, 2.0
MULTIPLY_ADDS = 13  # what pivots cost at worst, in cubes of the free rows


def free_rows(state: Rows) -> np.ndarray:
    return (state.lower < state.beta) & (state.beta < state.upper) & (state.beta != 0)


def worthwhile(rounds: Rounds, spent_in_vain: float) -> np.ndarray:
    """Return for each problem whether to pivot, once SMO has spent so much on all of them."""
    free, sizes = free_rows(rounds.state), abs(rounds.state.beta)
    count = free.sum(axis=1)
    size = np.where(count > 0, (sizes * free).sum(axis=1) / count, sizes.max(axis=1))
    price = MULTIPLY_ADDS * rounds.device.rates.multiply_add * count**3.0
    due = (size >= SIZE_A_FREE_ROW * count) | (price * len(count) < spent_in_vain)
    return due & (count <= MOST_FREE) & (size >= LEAST_SIZE)


def descend(rounds: Rounds, exact: Points, p: int, epsilon: float, tolerance: float) -> bool:
    """Bring problem p within the tolerance, and return whether that succeeded."""
    state = Rows._make(array[p] for array in rounds.state)
    least, idle = np.inf, 0
    while idle < IDLE_ROUNDS:
        bounds = state.lower, state.upper
        rise, fall = duality.slopes(np, state.beta, *bounds, state.gradient, epsilon)
        low, high = rise.min(), fall.max()
        if high - low <= tolerance:
            return True
        least, idle = (high - low, 0) if high - low < least / 2 else (least, idle + 1)
        free = free_rows(state)
        if (count := int(np.count_nonzero(free))) > MOST_FREE:
            return False
        chosen = _choose(rise, fall, free, SPARE_ROWS + count // 4)
        part = Rows._make(array[chosen] for array in state)
        part.gradient[...] -= rise[free].mean() if count else (low + high) / 2
        stop = max(tolerance / 8, ENOUGH * (high - low) * (len(chosen) < len(free)))
        rounds.steps[p] += (pivots := _pivot(exact, part, count, epsilon, stop))
        change = part.beta - state.beta[chosen]
        if not (np.isfinite(change).all() and change.any()):
            return False
        state.beta[chosen] = part.beta
        state.gradient[chosen] += part.ridge * change
        rounds.add_changes(part.rows[None], change[None], state.rows[None], state.gradient[None])
        if pivots >= PIVOTS_A_ROW * len(chosen):
            return False
    return False


def _choose(rise: np.ndarray, fall: np.ndarray, free: np.ndarray, spare: int) -> np.ndarray:
    """Return the free rows, and then the `spare` best others for rising and for falling."""
    others = ~free
    if np.count_nonzero(others) > 2 * spare:
        others[:] = False
        for ranks in rise, -fall:
            others[np.argpartition(np.where(free, np.inf, ranks), spare)[:spare]] = True
    return np.concatenate([np.flatnonzero(free), np.flatnonzero(others & ~free)])


def _pivot(exact: Points, part: Rows, free: int, epsilon: float, stop: float) -> int:
    """Optimise a set whose first rows are the free ones, and return the number of pivots."""
    size, counts = len(part.rows), np.array([free, 0])
    K = kernel_blocks(exact, part.rows[None])[0]
    K.flat[:: size + 1] += part.ridge
    exact.device.launch(
        cpu_pivots.pivot,
        1,
        K,
        part.beta,
        part.lower,
        part.upper,
        part.gradient,
        epsilon,
        JITTER * float(exact.sizes[part.rows].max()) ** 2,
        stop,
        PIVOTS_A_ROW * size,
        np.empty((size, size)),
        np.empty((cpu_pivots.ONES + 1, size)),
        np.zeros((cpu_pivots.MOVED + 1, size)),
        np.arange(size),
        counts,
    )
    return int(counts[1])
