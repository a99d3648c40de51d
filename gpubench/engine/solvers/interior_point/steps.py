"""The elementwise routines of an interior-point step. See `routines` for their language.

A variable is alpha = sign beta of a one-sided row, or one side of a two-sided row. It has a room =
cap - alpha, a surplus and a slack, all positive, and at the optimum

    surplus - slack = ridge alpha - shortfall,    alpha surplus = 0,    room slack = 0,

where shortfall = needed - sign f. A step aims the two products at a small common value; the two
CORRECTOR fields are those aims over alpha and over room. Without a cap (`capped` is 0) room stays 1
and slack 0. Padding has a cost and a sign of 0. Steps and right-hand sides are signed, like beta.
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

# The fields of `state`, which is (fields, blocks, chunk). These make up an iterate. TREND is -1
# where alpha is on its way to 0, 1 where it is on its way to its cap, and 0 where it is free.
ALPHA, ROOM, SURPLUS, SLACK, TREND = range(ITERATE := 5)
LOWER_CORRECTOR, UPPER_CORRECTOR, WEIGHT, RIGHT_SIDE = range(5, 9)  # of one step
COST, RIDGE, SIGN, NEEDED = range(9, FIELDS := 13)  # of the problem
TINY = float64(1e-300)  # keeps 0 / 0 out of ratios that are 0


def newton_diagonal(
    first: int, last: int, state: Array, decision: Array, squared: int, sums: Array
) -> None:
    """Begin a step that aims at 0: write the Newton system's WEIGHT and RIGHT_SIDE.

    The sums are the complementarity, the loss, the dual's linear part, and the largest shortfall.
    """
    for b in range(first + block_id(), last, grid_size()):
        products, loss, gain, worst = float64(0), float64(0), float64(0), float64(-LARGE)
        for t in range(thread_id(), int32(state.shape[2]), block_size()):
            alpha, room, ridge = state[ALPHA, b, t], state[ROOM, b, t], state[RIDGE, b, t]
            surplus, slack, cost = state[SURPLUS, b, t], state[SLACK, b, t], state[COST, b, t]
            sign, needed, live = state[SIGN, b, t], state[NEEDED, b, t], float64(cost > 0)
            shortfall = needed - sign * decision[b, t]
            stiffness = surplus * room + slack * alpha + (ridge + 1 - live) * alpha * room
            state[WEIGHT, b, t] = alpha * room / stiffness
            state[RIGHT_SIDE, b, t] = sign * (shortfall - ridge * alpha)
            products += alpha * surplus + room * slack
            loss += cost * max(shortfall, float64(0)) * (shortfall if squared else float64(1))
            gain += live * alpha * (needed - ridge * alpha / 2)
            worst = max(worst, shortfall if cost > 0 else float64(-LARGE))
        products, loss, gain = block_sum(products), block_sum(loss), block_sum(gain)
        worst = block_max(worst)
        if thread_id() == 0:
            sums[b, 0], sums[b, 1], sums[b, 2], sums[b, 3] = products, loss, gain, worst


def _moves(state: Array, b: int, t: int, d_alpha: float, corrected: int) -> tuple[float, float]:
    """Return the changes of surplus and slack that go with a change of alpha."""
    d_surplus = -state[SURPLUS, b, t] * (1 + d_alpha / state[ALPHA, b, t])
    d_slack = -state[SLACK, b, t] * (1 - d_alpha / state[ROOM, b, t])
    d_surplus += corrected * state[LOWER_CORRECTOR, b, t]
    return d_surplus, d_slack + corrected * state[UPPER_CORRECTOR, b, t]


def max_step(
    first: int, last: int, state: Array, d_beta: Array, corrected: int, capped: int, sums: Array
) -> None:
    """Write the complementarity's second-order term, and 1 / the longest step that stays inside."""
    for b in range(first + block_id(), last, grid_size()):
        second, steepest = float64(0), float64(0)
        for t in range(thread_id(), int32(state.shape[2]), block_size()):
            d = state[SIGN, b, t] * d_beta[b, t]
            d_surplus, d_slack = _moves(state, b, t, d, corrected)
            second += d * (d_surplus - d_slack)
            dual = max(-d / state[ALPHA, b, t], capped * d / state[ROOM, b, t])
            surplus, slack = state[SURPLUS, b, t] + TINY, state[SLACK, b, t] + TINY
            steepest = max(steepest, max(dual, max(-d_surplus / surplus, -d_slack / slack)))
        second, steepest = block_sum(second), block_max(steepest)
        if thread_id() == 0:
            sums[b, 0], sums[b, 1] = second, steepest


def corrector(first: int, last: int, state: Array, d_beta: Array, capped: int, aims: Array) -> None:
    """Aim at each problem's value, less the second-order error of the predictor step `d_beta`."""
    chunks = int32(state.shape[1]) // int32(aims.shape[0])
    for b in range(first + block_id(), last, grid_size()):
        for t in range(thread_id(), int32(state.shape[2]), block_size()):
            sign = state[SIGN, b, t]
            d, aim = sign * d_beta[b, t], aims[b // chunks] * abs(sign)
            d_surplus, d_slack = _moves(state, b, t, d, 0)
            lower = (aim - d * d_surplus) / state[ALPHA, b, t]
            upper = capped * (aim + d * d_slack) / state[ROOM, b, t]
            state[LOWER_CORRECTOR, b, t], state[UPPER_CORRECTOR, b, t] = lower, upper
            state[RIGHT_SIDE, b, t] += sign * (lower - upper)


def advance(
    first: int, last: int, state: Array, d_beta: Array, capped: int, lengths: Array
) -> None:
    """Take the step. Of two complementary variables, the one that changes more is going to 0."""
    chunks = int32(state.shape[1]) // int32(lengths.shape[0])
    for b in range(first + block_id(), last, grid_size()):
        length = lengths[b // chunks]
        if length > 0:
            for t in range(thread_id(), int32(state.shape[2]), block_size()):
                alpha, room = state[ALPHA, b, t], state[ROOM, b, t]
                surplus, slack = state[SURPLUS, b, t], state[SLACK, b, t]
                d = state[SIGN, b, t] * d_beta[b, t]
                d_surplus, d_slack = _moves(state, b, t, d, 1)
                to_zero = abs(d) * surplus > abs(d_surplus) * alpha
                to_cap = abs(d) * slack > abs(d_slack) * room
                state[TREND, b, t] = float64(to_cap) - float64(to_zero)
                state[ALPHA, b, t] = alpha + length * d
                state[ROOM, b, t] = room - length * d * capped
                state[SURPLUS, b, t] = surplus + length * d_surplus
                state[SLACK, b, t] = slack + length * d_slack
