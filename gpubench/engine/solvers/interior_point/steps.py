"""The elementwise routines of an interior-point step. See `routines` for their language.

Each row has alpha, its room = cap - alpha, a surplus and a slack, all positive, and at the optimum

    margin + ridge alpha + slack - surplus = 1,    alpha surplus = 0,    room slack = 0.

A step aims the two products at a small common value; `LOWER_AIM` and `UPPER_AIM` are those aims
over alpha and over room. Without a cap (`capped` is 0) room stays 1 and slack 0. Padding costs 0.
"""

from numpy import float64, int32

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

# The fields of `state`, which is (fields, blocks, chunk).
ALPHA, ROOM, SURPLUS, SLACK, LOWER_AIM, UPPER_AIM, COST, RIDGE, WEIGHT, SIDE = range(FIELDS := 10)
TINY = float64(1e-300)  # keeps 0 / 0 out of ratios that are 0


def weigh(first: int, last: int, state: Array, margin: Array, squared: int, sums: Array) -> None:
    """Begin a step that aims at 0: write the Newton system's WEIGHT and SIDE for each row.

    The sums are the complementarity, the loss, the dual's linear part, and (a maximum) -margin.
    """
    for b in range(first + block_id(), last, grid_size()):
        products, loss, gain, worst = float64(0), float64(0), float64(0), float64(-LARGE)
        for t in range(thread_id(), int32(state.shape[2]), block_size()):
            alpha, room, ridge = state[ALPHA, b, t], state[ROOM, b, t], state[RIDGE, b, t]
            surplus, slack, cost = state[SURPLUS, b, t], state[SLACK, b, t], state[COST, b, t]
            lack, live = 1 - margin[b, t], float64(cost > 0)
            spring = surplus * room + slack * alpha + (ridge + 1 - live) * alpha * room
            state[WEIGHT, b, t] = alpha * room / spring
            state[SIDE, b, t] = live * (lack - ridge * alpha)
            products += alpha * surplus + room * slack
            loss += cost * max(lack, float64(0)) * (lack if squared else float64(1))
            gain += live * alpha * (1 - ridge * alpha / 2)
            worst = max(worst, lack - 1 if cost > 0 else float64(-LARGE))
        products, loss, gain = block_sum(products), block_sum(loss), block_sum(gain)
        worst = block_max(worst)
        if thread_id() == 0:
            sums[b, 0], sums[b, 1], sums[b, 2], sums[b, 3] = products, loss, gain, worst


def _moves(state: Array, b: int, t: int, d_alpha: float, aimed: int) -> tuple[float, float]:
    """Return the changes of surplus and slack that go with a change of alpha."""
    d_surplus = -state[SURPLUS, b, t] * (1 + d_alpha / state[ALPHA, b, t])
    d_slack = -state[SLACK, b, t] * (1 - d_alpha / state[ROOM, b, t])
    return d_surplus + aimed * state[LOWER_AIM, b, t], d_slack + aimed * state[UPPER_AIM, b, t]


def reach(
    first: int, last: int, state: Array, d_alpha: Array, aimed: int, capped: int, sums: Array
) -> None:
    """Write the complementarity's second-order term, and 1 / the longest step that stays inside."""
    for b in range(first + block_id(), last, grid_size()):
        second, steepest = float64(0), float64(0)
        for t in range(thread_id(), int32(state.shape[2]), block_size()):
            d = d_alpha[b, t]
            d_surplus, d_slack = _moves(state, b, t, d, aimed)
            second += d * (d_surplus - d_slack)
            dual = max(-d / state[ALPHA, b, t], capped * d / state[ROOM, b, t])
            surplus, slack = state[SURPLUS, b, t] + TINY, state[SLACK, b, t] + TINY
            steepest = max(steepest, max(dual, max(-d_surplus / surplus, -d_slack / slack)))
        second, steepest = block_sum(second), block_max(steepest)
        if thread_id() == 0:
            sums[b, 0], sums[b, 1] = second, steepest


def aim(first: int, last: int, state: Array, d_alpha: Array, capped: int, targets: Array) -> None:
    """Aim at each problem's target, less the second-order error of the trial step `d_alpha`."""
    chunks = int32(state.shape[1]) // int32(targets.shape[0])
    for b in range(first + block_id(), last, grid_size()):
        for t in range(thread_id(), int32(state.shape[2]), block_size()):
            d, target = d_alpha[b, t], targets[b // chunks] * float64(state[COST, b, t] > 0)
            d_surplus, d_slack = _moves(state, b, t, d, 0)
            lower = (target - d * d_surplus) / state[ALPHA, b, t]
            upper = capped * (target + d * d_slack) / state[ROOM, b, t]
            state[LOWER_AIM, b, t], state[UPPER_AIM, b, t] = lower, upper
            state[SIDE, b, t] += lower - upper


def advance(
    first: int, last: int, state: Array, d_alpha: Array, capped: int, lengths: Array
) -> None:
    chunks = int32(state.shape[1]) // int32(lengths.shape[0])
    for b in range(first + block_id(), last, grid_size()):
        length = lengths[b // chunks]
        if length > 0:
            for t in range(thread_id(), int32(state.shape[2]), block_size()):
                d = d_alpha[b, t]
                d_surplus, d_slack = _moves(state, b, t, d, 1)
                state[ALPHA, b, t] += length * d
                state[ROOM, b, t] -= length * d * capped
                state[SURPLUS, b, t] += length * d_surplus
                state[SLACK, b, t] += length * d_slack
