"""Solves one linear problem by steps on one coefficient at a time.

See `program` for beta. With w = sum of beta_i x_i, the best step for one beta takes one dot
product, as in LIBLINEAR. LIBLINEAR can take such steps because it drops the constraint
sum(beta) = 0, which penalises the intercept. Here the constraint stays, as an augmented Lagrangian.
A sweep minimises with the penalty rho sum(beta)^2 / 2. Then the multiplier moves by rho sum(beta).
It is called the level, and is the decision value of the active rows' mean m.

Three things shorten the descent. Rows are measured from m, which under the constraint changes
nothing else. Each sweep starts further along the way of the last, as in Nesterov's method. And rows
that rest at a bound are shrunk away until the next review of the duality gap.

These functions are parts of a routine: see `routines`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.routines import prefetch
from gpubench.engine.solvers.coordinate_steps.rows import dot, fetch, product
from gpubench.engine.solvers.coordinate_steps.state import (
    TOTAL,
    TOTAL_ALONG,
    Centre,
    State,
    Vectors,
    centred,
    move,
)

FAR_GAP, FAR_ACTIVE = 0.3, 0.1  # a relative gap, and a share of the rows
MAX_MOMENTUM = 0.95
SLOW = 0.65  # momentum grows while a sweep leaves more of the gap; it hinders a quicker descent
# A review comes when the active rows' gap is down to this share of what the last one found, or at
# the latest after so many visits for each row.
NEXT_REVIEW, REVIEW_VISITS = 0.07, 10
# Late sweeps are short, and bring the decision values much closer. So past its goal a descent goes
# on for this share of its visits, or until the gap is the FINE share of the goal. If the spare
# visits make SPARE_SWEEPS, it also takes those, and aims at the EXACT share.
FINISH, FINE, EXACT, SPARE_SWEEPS = 0.15, 0.3, 1e-4, 40
SETTLED = 0.05  # a review also waits until the level moves by less than this share of a slope
# A row is shrunk away when its slope clears the typical one of the rows that moved. Among few rows
# that figure is erratic, so it keeps at least this share of its last value.
FEW_ACTIVE, STEADY = 300, 0.8
CLEAR_MARGIN = 1e-5  # that a stretch leaves, for the rounding of the copies
AHEAD = 6  # visits by which a row is fetched early
IDLE_VISITS = 10  # that a sweep costs however few rows it has
VISIT_VALUES = 50  # a visit costs as much as this many more values than its row has
MULTIPLIER, INCREMENT = uint64(6364136223846793005), uint64(1442695040888963407)  # Knuth's


class Terms(NamedTuple):
    """What all problems of a batch share."""

    epsilon: float
    stretches: bool  # whether they are classifiers with the hinge loss
    goal: float  # the relative duality gap at which one is solved
    sweeps: float  # the most visits for each row
    patience: float  # and the most while it is far from that goal, with many rows still active
    spare: float  # visits that it may add past that goal


class Pace(NamedTuple):
    """Where a sweep starts, apart from w."""

    level: float
    momentum: float
    clearance: float  # see `_rests`


class Swept(NamedTuple):
    kept: int  # rows that are still active
    gap: float  # the sum of their terms of the duality gap, each at its visit
    typical_slope: float  # among those that moved
    gain: float  # the change of the dual, but for its |w|^2 / 2


class Review(NamedTuple):
    active: int
    primal: float
    dual: float
    stretch: float  # a multiple of the classifier that reaches the goal (see `duality`), or 0


def descend(
    state: State, count: int, centre: Centre, vectors: Vectors, intercept: float, terms: Terms
) -> tuple[float, float]:
    """Return the new intercept, and the visits to rows that it took. Beta ends feasible."""
    size, m, w = len(state.rows), vectors.m, vectors.w
    overhead = IDLE_VISITS + 2 * len(w) / (VISIT_VALUES + state.matrix.starts[size] / size)
    level, clearance, random = intercept + w[TOTAL_ALONG], np.inf, uint64(size)
    visits, most, aim, age, last_gap = 0.0, terms.sweeps * size, -1.0, 0, np.inf
    enough = most  # the visits after which a gap within the goal ends it
    while True:
        due, gain, dual = min(visits + REVIEW_VISITS * size, most), 0.0, -np.inf
        due = min(due, enough) if visits < enough else due
        while True:
            random = _shuffle(state.active, count, random)
            pace = Pace(level, min(age / (age + 3), MAX_MOMENTUM), clearance)
            swept = _sweep(state, count, centre, vectors, pace, terms.epsilon)
            visits += count + overhead
            least = STEADY * clearance if count < FEW_ACTIVE and clearance < np.inf else 0.0
            count, clearance, gain = swept.kept, max(swept.typical_slope, least), gain + swept.gain
            level += centre.rho * w[TOTAL]
            last, dual = dual, gain - _half_norm(w, centre) - level * w[TOTAL]
            age = age + 1 if swept.gap > SLOW * last_gap else max(age - 1, 0)
            age, last_gap = age * (dual >= last), swept.gap  # it starts again after overshooting
            aim = NEXT_REVIEW * swept.gap if aim < 0 else aim
            settled = abs(w[TOTAL]) * centre.rho <= SETTLED * clearance
            if (swept.gap <= aim and settled) or visits >= due:
                break
        _balance(state, count, w)
        intercept = level - product(w, m)
        review = _review(state, w, intercept, clearance, terms)
        visits, count, gap = visits + size / 2, review.active, review.primal - review.dual
        goal, spares = terms.goal * review.primal, terms.spare > SPARE_SWEEPS * count
        if gap <= goal:
            enough = min(enough, (1 + FINISH) * visits + spares * terms.spare)
            if visits >= enough or gap <= (EXACT if spares else FINE) * goal:
                return intercept, visits
        elif review.stretch:
            for i in range(size):
                state.rows[i].beta *= review.stretch
            return intercept * review.stretch, visits
        far = gap > FAR_GAP * review.primal and count > FAR_ACTIVE * size
        if not count or visits >= most or (far and visits >= terms.patience * size):
            return intercept, visits
        centre = centred(state, count, vectors)
        level, visits = intercept + w[TOTAL_ALONG], visits + count / 2
        aim = min(NEXT_REVIEW * gap, aim / 2)


def _shuffle(places: Array, count: int, random: Any) -> Any:
    for t in range(uint64(count)):
        random = random * MULTIPLIER + INCREMENT
        other = (random >> uint64(32)) * (t + uint64(1)) >> uint64(32)
        places[t], places[other] = places[other], places[t]
    return random


def _sweep(
    state: State, count: int, centre: Centre, vectors: Vectors, pace: Pace, epsilon: float
) -> Swept:
    """Visit the active rows. The momentum goes into w at once, and into each beta at its visit."""
    matrix, active, rows, w, way = state.matrix, state.active, state.rows, vectors.w, vectors.way
    for k in range(len(w)):
        way[k], w[k] = w[k], w[k] + pace.momentum * way[k]
    kept, moved, gap, squares, gain = 0, 0, 0.0, 0.0, 0.0
    for t in range(count):
        soon, later = (
            active[uint64(min(t + AHEAD, count - 1))],
            active[uint64(min(t + 2 * AHEAD, count - 1))],
        )
        prefetch(matrix.starts, later)
        prefetch(rows, later)
        fetch(matrix, soon)
        i = active[uint64(t)]
        row = rows[uint64(i)]
        start = row.beta + pace.momentum * row.change
        centring = w[TOTAL] * (centre.mm + centre.rho - row.along) - w[TOTAL_ALONG]
        residual = dot(matrix, i, w) + (centring + pace.level - row.target)
        slope = residual + row.ridge * start
        step = 1 / (row.curvature + row.ridge)
        beta = _nearest(row, start - slope * step, epsilon * step)
        active[uint64(kept)] = i
        if beta == start and row.change == 0:
            kept += int(not _rests(row, slope, epsilon, pace.clearance))
            continue
        kept += 1
        move(matrix, i, row, beta - start, w)
        worth = _worth(row, row.beta, epsilon)
        gap += _loss(row, residual, epsilon) + row.beta * (residual + row.target) - worth
        gain += _worth(row, beta, epsilon) - worth
        squares += (slope + epsilon * np.sign(beta + start)) ** 2
        row.beta, row.change, moved = beta, beta - row.beta, moved + 1
    for k in range(len(w)):
        way[k] = w[k] - way[k]
    return Swept(kept, gap, np.sqrt(squares / (moved + 1)), gain)


def _nearest(row: Any, unbounded: float, pull: float) -> float:
    """Return the beta within its bounds that is nearest, after epsilon's pull towards 0."""
    return min(max(unbounded - min(max(unbounded, -pull), pull), row.lower), row.upper)


def _worth(row: Any, beta: float, epsilon: float) -> float:
    """Return a row's term of the dual."""
    return beta * (row.target - row.ridge * beta / 2) - epsilon * abs(beta)


def _loss(row: Any, residual: float, epsilon: float) -> float:
    """Return a row's term of the primal, where f - target is `residual`."""
    if row.ridge > 0:
        return row.ridge / 2 * _nearest(row, -residual / row.ridge, epsilon / row.ridge) ** 2
    return row.upper * max(-residual - epsilon, 0.0) - row.lower * max(residual - epsilon, 0.0)


def _rests(row: Any, slope: float, epsilon: float, clearance: float) -> bool:
    """Return whether beta would stay as it is, even if its slope changed by `clearance`."""
    rise = slope + (epsilon if row.beta >= 0 else -epsilon)
    fall = slope + (epsilon if row.beta > 0 else -epsilon)
    stays_down = (row.beta == row.upper) | (rise > clearance)
    return stays_down & ((row.beta == row.lower) | (fall < -clearance))


def _half_norm(w: Array, centre: Centre) -> float:
    """Return |w|^2 / 2 for rows that are measured from m."""
    return (
        product(w, w[:TOTAL_ALONG]) + w[TOTAL] * (w[TOTAL] * centre.mm - 2 * w[TOTAL_ALONG])
    ) / 2


def _balance(state: State, count: int, w: Array) -> None:
    """Make sum(beta) 0. The free rows of both signs take up the excess, which hardly moves w.

    Where they have too little room, all betas with the sign of the excess shrink.
    """
    excess, room = w[TOTAL], 0.0
    for t in range(count):
        room += _room(state.rows[state.active[t]])
    if room > abs(excess):
        for t in range(count):
            i = state.active[t]
            change = -excess / room * _room(state.rows[i])
            if change != 0:
                move(state.matrix, i, state.rows[i], change, w)
                state.rows[i].beta += change
    elif excess != 0:
        heavy = 0.0
        for i in range(len(state.rows)):
            heavy += max(state.rows[i].beta / excess, 0.0)
        for i in range(len(state.rows)):
            if state.rows[i].beta / excess > 0:
                change = -state.rows[i].beta / max(heavy, 1.0)
                move(state.matrix, i, state.rows[i], change, w)
                state.rows[i].beta += change


def _room(row: Any) -> float:
    """Return how far a beta can go either way, and stay free."""
    return min(abs(row.beta), min(row.upper - row.beta, row.beta - row.lower))


def _review(state: State, w: Array, intercept: float, clearance: float, terms: Terms) -> Review:
    """Measure the duality gap of a feasible beta, and choose the active rows anew."""
    count, losses, gain, least, fullness = 0, 0.0, 0.0, 1.0, 0.0
    for i in range(len(state.rows)):
        if state.costs[uint64(i)] > 0:
            row = state.rows[uint64(i)]
            residual = dot(state.matrix, i, w) + intercept - row.target
            losses += _loss(row, residual, terms.epsilon)
            gain += _worth(row, row.beta, terms.epsilon)
            least = min(least, row.target * residual + 1)
            fullness = max(fullness, abs(row.beta) / (row.upper - row.lower))
            rests = _rests(row, residual + row.ridge * row.beta, terms.epsilon, clearance)
            state.active[uint64(count)] = i
            count += not rests or row.change != 0
    half_norm, least = product(w, w[:TOTAL_ALONG]) / 2, least - CLEAR_MARGIN
    stretches = (
        terms.stretches and fullness < least and gain * least >= (2 - terms.goal) * half_norm
    )
    return Review(count, losses + half_norm, gain - half_norm, 1 / least if stretches else 0.0)
