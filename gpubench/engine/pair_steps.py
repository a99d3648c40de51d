"""The routines of a working-set round: rank the rows, then run SMO on the chosen ones.

See `team` for their language and `problems` for beta. A row's error is the gradient of the dual,
(K beta + ridge beta - y). At the optimum no row whose beta can rise has a lower error than a row
whose beta can fall; the most by which that fails is the violation.
"""

from numpy import float32, float64, int32

from gpubench.engine.kernels import Array
from gpubench.engine.team import (
    LARGE,
    better,
    lane,
    lanes,
    nobody,
    real,
    shared,
    sync,
    team,
    team_max,
    teams,
    winner,
)

MAX_SET = 1024
MAX_STEPS_A_ROW = 20  # after this many, fresh rows help more than further steps
ENOUGH = 0.1  # a round ends at this share of the violation it began with
# Duplicate rows have no curvature, and sigmoid can have a negative one. Its floor is a few rounding
# errors of the diagonal, plus LIBSVM's constant.
RELATIVE_CURVATURE = 4e-7
MIN_CURVATURE = 1e-12
KEEP = 0.3  # a free row of the last set ranks as if its error were this share of the violation off


def find_extremes(
    first: int, last: int, beta: Array, lower: Array, upper: Array, error: Array, extremes: Array
) -> None:
    """Write each block's greatest -error that can rise, and greatest error that can fall."""
    for block in range(first + team(), last, teams()):
        rising, falling = float64(-LARGE), float64(-LARGE)
        for t in range(lane(), int32(beta.shape[1]), lanes()):
            b, e = beta[block, t], error[block, t]
            rising = max(rising, -e if b < upper[block, t] else float64(-LARGE))
            falling = max(falling, e if b > lower[block, t] else float64(-LARGE))
        rising, falling = team_max(rising), team_max(falling)
        if lane() == 0:
            extremes[block, 0], extremes[block, 1] = rising, falling


def rank_rows(
    first: int,
    last: int,
    beta: Array,
    lower: Array,
    upper: Array,
    error: Array,
    kept: Array,
    extremes: Array,
    rising: Array,
    falling: Array,
) -> None:
    """Rank each row, lowest first, for rising or for falling; for the other it gets LARGE."""
    chunks = int32(beta.shape[0] // extremes.shape[0])
    for block in range(first + team(), last, teams()):
        low, high = -extremes[block // chunks, 0], extremes[block // chunks, 1]
        middle, bonus = (low + high) / 2, (high - low) * KEEP
        for t in range(lane(), int32(beta.shape[1]), lanes()):
            b, off = beta[block, t], error[block, t] - middle
            can_rise, can_fall = b < upper[block, t], b > lower[block, t]
            rises = can_rise & ((off < 0) | (not can_fall))
            rank = off if rises else -off
            rank = min(rank, -bonus * kept[block, t]) if can_rise & can_fall else rank
            rising[block, t] = float32(rank) if rises else float32(LARGE)
            falling[block, t] = float32(rank) if can_fall & (not rises) else float32(LARGE)
            kept[block, t] = 0


def _curvature(own: float, other: float, between: float) -> float:
    least = real(RELATIVE_CURVATURE) * (abs(own) + abs(other)) + real(MIN_CURVATURE)
    return max(own + other - between - between, least if real is float32 else least * real(1e-8))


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
    extremes: Array,
    tolerance: Array,
    change: Array,
    steps: Array,
) -> None:
    """Run SMO on each problem's chosen rows, whose kernel values are `blocks`.

    It updates beta and writes the change. Of the errors it updates the ridge's part only.
    """
    size = int32(chosen.shape[1])
    value, floor, cap = shared(float64, MAX_SET), shared(float64, MAX_SET), shared(float64, MAX_SET)
    slope, diagonal = shared(real, MAX_SET), shared(real, MAX_SET)
    # 0 for a row that can rise, or fall, and -LARGE for one that cannot.
    up, down = shared(real, MAX_SET), shared(real, MAX_SET)
    for p in range(first + team(), last, teams()):
        K, middle = blocks[p], (extremes[p, 1] - extremes[p, 0]) / 2
        stop = real(max(tolerance[p] / 2, (extremes[p, 0] + extremes[p, 1]) * ENOUGH))
        sync()
        for t in range(lane(), size, lanes()):
            row = chosen[p, t]
            value[t], slope[t] = beta[p, row], error[p, row] - middle
            floor[t] = lower[p, row] if movable[p, t] else value[t]
            cap[t] = upper[p, row] if movable[p, t] else value[t]
            up[t] = real(0) if value[t] < cap[t] else real(-LARGE)
            down[t] = real(0) if value[t] > floor[t] else real(-LARGE)
            K[t, t] += real(ridge[p, row])
            diagonal[t] = K[t, t]
        taken = _pair_steps(K, size, stop, value, floor, cap, slope, diagonal, up, down)
        for t in range(lane(), size, lanes()):
            row, change[p, t] = chosen[p, t], 0
            if movable[p, t]:
                change[p, t] = value[t] - beta[p, row]
                beta[p, row], kept[p, row] = value[t], 1
                error[p, row] += ridge[p, row] * change[p, t]
        if lane() == 0:
            steps[p] += taken


def _pair_steps(
    K: Array,
    size: int,
    stop: float,
    value: Array,
    floor: Array,
    cap: Array,
    slope: Array,
    diagonal: Array,
    up: Array,
    down: Array,
) -> int:
    """Raise row i and lower row j by the same length, choosing them as LIBSVM does, until `stop`."""
    i, j, length, steps = int32(0), int32(0), real(0), 0
    while True:
        lowest, highest = nobody(), nobody()
        for t in range(lane(), size, lanes()):
            moved = slope[t] + length * (K[i, t] - K[j, t])
            slope[t] = moved
            lowest, highest = better(lowest, up[t] - moved, t), better(highest, down[t] + moved, t)
        i, j = int32(winner(lowest)), int32(winner(highest))
        low, own = slope[i], diagonal[i]
        if not slope[j] + down[j] + up[i] - low > stop or steps >= MAX_STEPS_A_ROW * size:
            sync()
            return steps

        best = nobody()
        for t in range(lane(), size, lanes()):
            gain = slope[t] + down[t] - low
            score = gain * gain / _curvature(own, diagonal[t], K[i, t])
            best = better(best, score if gain > 0 else real(-1), t)
        j = int32(winner(best))

        room_i, room_j = cap[i] - value[i], value[j] - floor[j]
        ideal = (slope[j] - low) / _curvature(own, diagonal[j], K[i, j])
        step = min(float64(ideal), min(room_i, room_j))
        sync()
        if lane() == 0:
            value[i] = cap[i] if step == room_i else value[i] + step
            value[j] = floor[j] if step == room_j else value[j] - step
            up[i] = real(0) if value[i] < cap[i] else real(-LARGE)
            down[j] = real(0) if value[j] > floor[j] else real(-LARGE)
            down[i] = real(0) if value[i] > floor[i] else real(-LARGE)
            up[j] = real(0) if value[j] < cap[j] else real(-LARGE)
        sync()
        length, steps = real(step), steps + 1
