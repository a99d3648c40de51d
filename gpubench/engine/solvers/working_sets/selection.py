"""The routines that find the rows which violate optimality, and rank them for a working set.

See `routines` for the language, `program` for beta, and `duality` for the gradient and the slopes.
"""

from numpy import float32, float64, int32

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.routines import (
    LARGE,
    block_id,
    block_max,
    block_size,
    block_sum,
    grid_size,
    thread_id,
)

KEPT_SHARE = 0.4  # of a set goes to free rows of the last one, which stops them from zigzagging
# The worst violators are neighbours, and a few steps mend them all. So while many rows at a bound
# violate, each side of a set takes a random sample of them, of this share of the set's size.
SAMPLE_SHARE = 0.4
LEFT_OUT = 1e-6  # shrinks the violation of the others, so that they only fill spare places

# The columns of a survey. The first two are maxima: of minus the slope among rows that can rise,
# and of the slope among rows that can fall. The rest are counts.
RISING, FALLING, FREE, KEPT, MUST_RISE, MUST_FALL = range(COLUMNS := 6)


def slopes(beta: float64, gradient: float64, epsilon: float) -> tuple[float64, float64]:
    rise = gradient + (-epsilon if beta < 0 else epsilon)
    return rise, gradient + (epsilon if beta > 0 else -epsilon)


def survey_rows(
    first: int,
    last: int,
    beta: Array,
    lower: Array,
    upper: Array,
    gradient: Array,
    kept: Array,
    levels: Array,
    epsilon: float,
    survey: Array,
) -> None:
    """Survey each block. `levels` has the slope expected of each problem's free rows."""
    chunks = int32(beta.shape[0]) // int32(levels.shape[0])
    for block in range(first + block_id(), last, grid_size()):
        rising, falling, level = float64(-LARGE), float64(-LARGE), levels[block // chunks]
        free, staying, must_rise, must_fall = float64(0), float64(0), float64(0), float64(0)
        for t in range(thread_id(), int32(beta.shape[1]), block_size()):
            b = beta[block, t]
            rise, fall = slopes(b, gradient[block, t], epsilon)
            can_rise, can_fall = b < upper[block, t], b > lower[block, t]
            is_free = can_rise & can_fall & (b != 0)
            rising = max(rising, -rise if can_rise else float64(-LARGE))
            falling = max(falling, fall if can_fall else float64(-LARGE))
            free += float64(is_free)
            staying += float64(is_free & kept[block, t])
            must_rise += float64(can_rise & (not is_free) & (rise < level))
            must_fall += float64(can_fall & (not is_free) & (fall > level))
        rising, falling = block_max(rising), block_max(falling)
        free, staying = block_sum(free), block_sum(staying)
        must_rise, must_fall = block_sum(must_rise), block_sum(must_fall)
        if thread_id() == 0:
            survey[block, RISING], survey[block, FALLING] = rising, falling
            survey[block, FREE], survey[block, KEPT] = free, staying
            survey[block, MUST_RISE], survey[block, MUST_FALL] = must_rise, must_fall


def _largest(survey: Array, start: int32, chunks: int32, column: int32) -> float64:
    """Join one column of a problem's surveys. Each block does so, which saves a launch."""
    largest = float64(-LARGE)
    for block in range(start + thread_id(), start + chunks, block_size()):
        largest = max(largest, survey[block, column])
    return block_max(largest)


def _total(survey: Array, start: int32, chunks: int32, column: int32) -> float64:
    total = float64(0)
    for block in range(start + thread_id(), start + chunks, block_size()):
        total += survey[block, column]
    return block_sum(total)


def mark_inactive(
    first: int,
    last: int,
    beta: Array,
    lower: Array,
    upper: Array,
    gradient: Array,
    kept: Array,
    levels: Array,
    epsilon: float,
    survey: Array,
    inactive: Array,
    counts: Array,
) -> None:
    """Mark the rows at a bound that no other row could pair with, and count each block's others."""
    chunks = int32(beta.shape[0]) // int32(levels.shape[0])
    for block in range(first + block_id(), last, grid_size()):
        start = block // chunks * chunks
        low = -_largest(survey, start, chunks, int32(RISING))
        high = _largest(survey, start, chunks, int32(FALLING))
        count = float64(0)
        for t in range(thread_id(), int32(beta.shape[1]), block_size()):
            b = beta[block, t]
            rise, fall = slopes(b, gradient[block, t], epsilon)
            active = (b < upper[block, t]) & (rise <= high) | (b > lower[block, t]) & (fall >= low)
            inactive[block, t] = not active
            count += float64(active)
        count = block_sum(count)
        if thread_id() == 0:
            counts[block] = count


def rank_rows(
    first: int,
    last: int,
    beta: Array,
    lower: Array,
    upper: Array,
    gradient: Array,
    kept: Array,
    levels: Array,
    epsilon: float,
    survey: Array,
    size: int,
    spin: float,
    rising: Array,
    falling: Array,
) -> None:
    """Rank each row, lowest first, for rising or for falling; for the other it gets over LARGE.

    The fractions of the multiples of `spin`, a random number, stand in for random draws.
    """
    chunks, width = int32(beta.shape[0]) // int32(levels.shape[0]), int32(beta.shape[1])
    for block in range(first + block_id(), last, grid_size()):
        p, start = block // chunks, block // chunks * chunks
        low = -_largest(survey, start, chunks, int32(RISING))
        high = _largest(survey, start, chunks, int32(FALLING))
        level = min(max(levels[p], low + (high - low) / 16), high - (high - low) / 16)
        stays = KEPT_SHARE * size / (_total(survey, start, chunks, int32(KEPT)) + 1)
        rise_share = SAMPLE_SHARE * size / (_total(survey, start, chunks, int32(MUST_RISE)) + 1)
        fall_share = SAMPLE_SHARE * size / (_total(survey, start, chunks, int32(MUST_FALL)) + 1)
        for t in range(thread_id(), width, block_size()):
            b = beta[block, t]
            rise, fall = slopes(b, gradient[block, t], epsilon)
            can_rise, can_fall = b < upper[block, t], b > lower[block, t]
            rises = can_rise & ((rise + fall < level + level) | (not can_fall))
            turns = spin * float64(block % chunks * width + t + 1)
            draw, rank = turns - float64(int32(turns)), rise - level if rises else level - fall
            worst = (rise == low) | (fall == high)
            drawn = (draw < (rise_share if rises else fall_share)) | worst
            rank = rank if drawn else max(rank, rank * (1 - draw) * LEFT_OUT)
            if can_rise & can_fall & (b != 0) & kept[block, t] & (1 - draw < stays):
                rank = (low - high) * (1 + draw)
            never = float32(LARGE * (1 + draw))  # ties would slow the selection down
            rising[block, t] = float32(rank) if rises else never
            falling[block, t] = float32(rank) if can_fall & (not rises) else never
            kept[block, t] = False


def gather_sets(
    first: int,
    last: int,
    best: Array,
    ranks: Array,
    rows: Array,
    chosen: Array,
    movable: Array,
    sources: Array,
) -> None:
    """Write each set's places, which of them are not just filler, and their training rows.

    `ranks` has the rising side of every problem, and then the falling side. `best` has the places
    in each side's order, at least as far as half a set.
    """
    problems, size = int32(chosen.shape[0]), int32(chosen.shape[1])
    for p in range(first + block_id(), last, grid_size()):
        for t in range(thread_id(), size, block_size()):
            side = p + t // (size // 2) * problems
            place = best[side, t % (size // 2)]
            chosen[p, t], sources[p, t] = place, rows[p, place]
            movable[p, t] = ranks[side, place] < LARGE / 2
