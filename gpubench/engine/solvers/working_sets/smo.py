"""Sequential minimal optimisation of a working set, with LIBSVM's second-order choice of pairs.

See `routines` for the language, `program` for beta, and `duality` for the gradient and the slopes.
"""

from numpy import float64, int32

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.routines import (
    LARGE,
    MAX_SET,
    argmax_finish,
    argmax_finish_both,
    argmax_start,
    argmax_update,
    block_id,
    block_size,
    grid_size,
    real,
    shared,
    spacing,
    sync,
    thread_id,
    tiny,
)

MAX_STEPS_A_ROW = 20  # after this many, fresh rows help more than further steps
ENOUGH = 0.2  # a round ends at this share of the violation it began with
ENOUGH_FOR_ALL = 0.005  # or at this, if no row in play is outside the set


def _bounds(cap: float, two_sided: int) -> tuple[float, float]:
    """A one-sided row's cap has its sign, so that one number holds both bounds."""
    return -cap if two_sided else min(cap, float64(0)), max(cap, float64(0))


def _gates(value: float, cap: float, two_sided: int, epsilon: float) -> tuple[float, float]:
    """Return (up, down): the slope is gradient - up for a rise, and gradient + down for a fall.

    Each is -LARGE at its bound, so that no search finds the row.
    """
    lower, upper = _bounds(cap, two_sided)
    up, down = real(epsilon if value < 0 else -epsilon), real(epsilon if value > 0 else -epsilon)
    return up if value < upper else real(-LARGE), down if value > lower else real(-LARGE)


def _curvature(own: float, other: float, between: float) -> float:
    """Duplicate rows have none, and sigmoid can have less. The floor is a few rounding errors."""
    least = real(4) * spacing * (abs(own) + abs(other)) + tiny
    return max(own + other - between - between, least)


def optimise_sets(
    first: int,
    last: int,
    blocks: Array,
    chosen: Array,
    movable: Array,
    beta: Array,
    lower: Array,
    upper: Array,
    ridge: Array,
    gradient: Array,
    kept: Array,
    levels: Array,
    tolerance: Array,
    steps_left: Array,
    change: Array,
    epsilon: float,
    two_sided: int,
) -> None:
    """Run SMO on each problem's chosen rows, whose kernel values are `blocks`.

    It updates beta and writes the change. Of the gradient it updates the ridge's part only.
    """
    size = int32(chosen.shape[1])
    whole = size >= int32(beta.shape[1])
    value = shared(float64, MAX_SET)
    caps = shared(float64, MAX_SET)
    slope = shared(real, MAX_SET)  # the gradient, less the level
    diagonal = shared(real, MAX_SET)
    up = shared(real, MAX_SET)
    down = shared(real, MAX_SET)
    for p in range(first + block_id(), last, grid_size()):
        K, level, stop = blocks[p], levels[p], real(tolerance[p] / 2)
        most = int32(min(steps_left[p], MAX_STEPS_A_ROW * size))
        enough = real(ENOUGH_FOR_ALL) if whole else real(ENOUGH)
        for t in range(thread_id(), size, block_size()):
            row = chosen[p, t]
            value[t], slope[t] = beta[p, row], gradient[p, row] - level
            caps[t] = upper[p, row] if two_sided else upper[p, row] + lower[p, row]
            up[t], down[t] = _gates(value[t], caps[t], two_sided, epsilon)
            if not movable[p, t]:
                up[t], down[t] = real(-LARGE), real(-LARGE)
            K[t, t] += real(ridge[p, row])
            diagonal[t] = K[t, t]
        taken, shift = _pair_steps(
            K, stop, enough, most, epsilon, two_sided, value, caps, slope, diagonal, up, down
        )
        for t in range(thread_id(), size, block_size()):
            row, change[p, t] = chosen[p, t], 0
            if movable[p, t]:
                change[p, t] = value[t] - beta[p, row]
                beta[p, row], kept[p, row] = value[t], True
                gradient[p, row] += ridge[p, row] * change[p, t]
        if thread_id() == 0:
            steps_left[p] -= taken
            levels[p] = level + shift
        sync()  # before the next problem overwrites what other threads may still be reading


def _pair_steps(
    K: Array,
    stop: float,
    enough: float,
    most: int32,
    epsilon: float,
    two_sided: int,
    value: Array,
    caps: Array,
    slope: Array,
    diagonal: Array,
    up: Array,
    down: Array,
) -> tuple[int, float]:
    """Raise row i and lower row j by the same length, until `stop` or for `most` steps.

    Return the number of steps, and the slope at which the free rows have settled. A thread writes
    only the rows that it searches, so a step needs no more than three barriers.
    """
    size, i, j, length, steps = int32(K.shape[0]), int32(0), int32(0), real(0), 0
    while True:
        lowest, highest = argmax_start(), argmax_start()
        for t in range(thread_id(), size, block_size()):
            moved = slope[t] + length * (K[i, t] - K[j, t])
            slope[t] = moved
            lowest = argmax_update(lowest, up[t] - moved, t)
            highest = argmax_update(highest, down[t] + moved, t)
        i, j = argmax_finish_both(lowest, highest)
        i, j = int32(i), int32(j)
        low, high, own = slope[i] - up[i], slope[j] + down[j], diagonal[i]
        violation = high - low
        if steps == 0:
            stop = max(stop, violation * enough)
        if not violation > stop or steps >= most:
            return steps, (low + high) / real(2) if violation > real(-LARGE / 2) else real(0)

        best = argmax_start()
        for t in range(thread_id(), size, block_size()):
            gain = slope[t] + down[t] - low
            score = gain * gain / _curvature(own, diagonal[t], K[i, t])
            best = argmax_update(best, score if gain > 0 else real(-1), t)
        j = int32(argmax_finish(best))
        descent = slope[j] + down[j] - low
        if not descent > 0:  # only after an overflow
            return steps, low

        # A step stops at 0 as it does at a bound, since the slope changes there.
        _, top = _bounds(caps[i], two_sided)
        bottom, _ = _bounds(caps[j], two_sided)
        top, bottom = float64(0) if value[i] < 0 else top, float64(0) if value[j] > 0 else bottom
        room_i, room_j = top - value[i], value[j] - bottom
        step = min(float64(descent / _curvature(own, diagonal[j], K[i, j])), min(room_i, room_j))
        sync()
        if i % block_size() == thread_id():
            value[i] = top if step == room_i else value[i] + step
            up[i], down[i] = _gates(value[i], caps[i], two_sided, epsilon)
        if j % block_size() == thread_id():
            value[j] = bottom if step == room_j else value[j] - step
            up[j], down[j] = _gates(value[j], caps[j], two_sided, epsilon)
        length, steps = real(step), steps + 1
