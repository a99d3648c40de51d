"""The routines of a working-set round: rank the rows, then run SMO on the chosen ones.

See `routines` for the language and `program` for beta. A row's error is the gradient of the dual,
(K beta + ridge beta - y). At the optimum no row whose beta can rise has a lower error than a row
whose beta can fall; the most by which that fails is the violation.
"""

from numpy import float32, float64, int32

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.routines import (
    LARGE,
    MAX_SET,
    argmax_finish,
    argmax_start,
    argmax_update,
    block_id,
    block_max,
    block_size,
    block_sum,
    epsilon,
    grid_size,
    real,
    shared,
    sync,
    thread_id,
)

MAX_STEPS_A_ROW = 20  # after this many, fresh rows help more than further steps
ENOUGH = 0.2  # a round ends at this share of the violation it began with
ENOUGH_FOR_ALL = 0.005  # or at this, if no row in play is outside the set
# Duplicate rows have no curvature, and sigmoid can have a negative one. Its floor is a few rounding
# errors of the diagonal, plus this for a diagonal of 0.
MIN_CURVATURE = 1e-20
KEPT_SHARE = 0.4  # of a set goes to free rows of the last one, which stops them from zigzagging
# The worst violators are neighbours, and a few steps mend them all. So while many rows at a bound
# violate, each side of a set takes a random sample of them, of this share of the set's size.
SAMPLE_SHARE = 0.4
LEFT_OUT = 1e-6  # shrinks the violation of the others, so that they only fill spare places

# The columns of a survey. The first two are maxima: of -error among rows that can rise, and of
# error among rows that can fall. The rest are counts.
RISING, FALLING, FREE, KEPT, MUST_RISE, MUST_FALL = range(COLUMNS := 6)


def survey_rows(
    first: int,
    last: int,
    beta: Array,
    lower: Array,
    upper: Array,
    error: Array,
    kept: Array,
    middle: Array,
    survey: Array,
) -> None:
    """Survey each block. `middle` is the error expected of each problem's free rows."""
    chunks = int32(beta.shape[0]) // int32(middle.shape[0])
    for block in range(first + block_id(), last, grid_size()):
        rising, falling, level = float64(-LARGE), float64(-LARGE), middle[block // chunks]
        free, staying, must_rise, must_fall = float64(0), float64(0), float64(0), float64(0)
        for t in range(thread_id(), int32(beta.shape[1]), block_size()):
            b, e = beta[block, t], error[block, t]
            can_rise, can_fall = b < upper[block, t], b > lower[block, t]
            rising = max(rising, -e if can_rise else float64(-LARGE))
            falling = max(falling, e if can_fall else float64(-LARGE))
            free += float64(can_rise & can_fall)
            staying += float64(can_rise & can_fall & kept[block, t])
            must_rise += float64(can_rise & (not can_fall) & (e < level))
            must_fall += float64(can_fall & (not can_rise) & (e > level))
        rising, falling = block_max(rising), block_max(falling)
        free, staying = block_sum(free), block_sum(staying)
        must_rise, must_fall = block_sum(must_rise), block_sum(must_fall)
        if thread_id() == 0:
            survey[block, RISING], survey[block, FALLING] = rising, falling
            survey[block, FREE], survey[block, KEPT] = free, staying
            survey[block, MUST_RISE], survey[block, MUST_FALL] = must_rise, must_fall


def rank_rows(
    first: int,
    last: int,
    beta: Array,
    lower: Array,
    upper: Array,
    error: Array,
    kept: Array,
    middle: Array,
    survey: Array,
    size: int,
    spin: float,
    rising: Array,
    falling: Array,
) -> None:
    """Rank each row, lowest first, for rising or for falling; for the other it gets over LARGE.

    The fractions of the multiples of `spin`, a random number, stand in for random draws.
    """
    chunks, width = int32(beta.shape[0]) // int32(middle.shape[0]), int32(beta.shape[1])
    for block in range(first + block_id(), last, grid_size()):
        p = block // chunks
        low, high = -survey[p, RISING], survey[p, FALLING]
        level = min(max(middle[p], low + (high - low) / 16), high - (high - low) / 16)
        stays = KEPT_SHARE * size / (survey[p, KEPT] + 1)
        rise_share = SAMPLE_SHARE * size / (survey[p, MUST_RISE] + 1)
        fall_share = SAMPLE_SHARE * size / (survey[p, MUST_FALL] + 1)
        for t in range(thread_id(), width, block_size()):
            b, e = beta[block, t], error[block, t]
            can_rise, can_fall = b < upper[block, t], b > lower[block, t]
            rises = can_rise & ((e < level) | (not can_fall))
            turns = spin * float64(block % chunks * width + t + 1)
            draw, rank = turns - float64(int32(turns)), e - level if rises else level - e
            drawn = (draw < (rise_share if rises else fall_share)) | (e == low) | (e == high)
            rank = rank if drawn else max(rank, rank * (1 - draw) * LEFT_OUT)
            if can_rise & can_fall & kept[block, t] & (1 - draw < stays):
                rank = (low - high) * (1 + draw)
            never = float32(LARGE * (1 + draw))  # ties would slow the selection down
            rising[block, t] = float32(rank) if rises else never
            falling[block, t] = float32(rank) if can_fall & (not rises) else never
            kept[block, t] = False


def _gate(allowed: bool) -> float:
    return real(0) if allowed else real(-LARGE)


def _curvature(own: float, other: float, between: float) -> float:
    least = real(4 * epsilon) * (abs(own) + abs(other)) + real(MIN_CURVATURE)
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
    error: Array,
    kept: Array,
    middle: Array,
    tolerance: Array,
    change: Array,
    steps: Array,
) -> None:
    """Run SMO on each problem's chosen rows, whose kernel values are `blocks`.

    It updates beta and writes the change. Of the errors it updates the ridge's part only.
    """
    size = int32(chosen.shape[1])
    # In float64 these take 40 kB, and a thread block may have 48.
    value = shared(float64, MAX_SET)
    slope = shared(real, MAX_SET)
    diagonal = shared(real, MAX_SET)
    up = shared(real, MAX_SET)  # 0 for a row that can rise, and -LARGE for one that cannot
    down = shared(real, MAX_SET)
    for p in range(first + block_id(), last, grid_size()):
        K, level, stop = blocks[p], middle[p], real(tolerance[p] / 2)
        sync()
        for t in range(thread_id(), size, block_size()):
            row = chosen[p, t]
            value[t], slope[t] = beta[p, row], error[p, row] - level
            up[t] = _gate(movable[p, t] & (value[t] < upper[p, row]))
            down[t] = _gate(movable[p, t] & (value[t] > lower[p, row]))
            K[t, t] += real(ridge[p, row])
            diagonal[t] = K[t, t]
        sync()
        taken, shift = _pair_steps(
            K, stop, chosen[p], lower[p], upper[p], value, slope, diagonal, up, down
        )
        for t in range(thread_id(), size, block_size()):
            row, change[p, t] = chosen[p, t], 0
            if movable[p, t]:
                change[p, t] = value[t] - beta[p, row]
                beta[p, row], kept[p, row] = value[t], True
                error[p, row] += ridge[p, row] * change[p, t]
        if thread_id() == 0:
            steps[p] += taken
            middle[p] = level + shift


def _pair_steps(
    K: Array,
    stop: float,
    rows: Array,
    lower: Array,
    upper: Array,
    value: Array,
    slope: Array,
    diagonal: Array,
    up: Array,
    down: Array,
) -> tuple[int, float]:
    """Raise row i and lower row j by the same length, choosing them as LIBSVM does, until `stop`.

    Return the number of steps, and the slope at which the free rows have settled.
    """
    size, i, j, length, steps = int32(rows.shape[0]), int32(0), int32(0), real(0), 0
    while True:
        lowest, highest = argmax_start(), argmax_start()
        for t in range(thread_id(), size, block_size()):
            moved = slope[t] + length * (K[i, t] - K[j, t])
            slope[t] = moved
            lowest, highest = (
                argmax_update(lowest, up[t] - moved, t),
                argmax_update(highest, down[t] + moved, t),
            )
        i, j = int32(argmax_finish(lowest)), int32(argmax_finish(highest))
        low, own = slope[i], diagonal[i]
        violation = slope[j] + down[j] + up[i] - low
        if steps == 0:
            enough = real(ENOUGH) if size < int32(lower.shape[0]) else real(ENOUGH_FOR_ALL)
            stop = max(stop, violation * enough)
        if not violation > stop or steps >= MAX_STEPS_A_ROW * size:
            settled = (low + slope[j]) / real(2)
            sync()
            return steps, settled

        best = argmax_start()
        for t in range(thread_id(), size, block_size()):
            gain = slope[t] + down[t] - low
            score = gain * gain / _curvature(own, diagonal[t], K[i, t])
            best = argmax_update(best, score if gain > 0 else real(-1), t)
        j = int32(argmax_finish(best))
        if not slope[j] + down[j] - low > 0:  # only after an overflow
            sync()
            return steps, low

        cap, floor = upper[rows[i]], lower[rows[j]]
        room_i, room_j = cap - value[i], value[j] - floor
        ideal = (slope[j] - low) / _curvature(own, diagonal[j], K[i, j])
        step = min(float64(ideal), min(room_i, room_j))
        sync()
        if thread_id() == 0:
            value[i] = cap if step == room_i else value[i] + step
            value[j] = floor if step == room_j else value[j] - step
            up[i], down[i] = _gate(value[i] < cap), _gate(value[i] > lower[rows[i]])
            up[j], down[j] = _gate(value[j] < upper[rows[j]]), _gate(value[j] > floor)
        sync()
        length, steps = real(step), steps + 1
