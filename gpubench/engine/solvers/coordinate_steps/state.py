"""What the descent keeps for each row of a problem, and the way into and out of that form.

Repeated rows with the same target become one, which carries their summed cost. These functions are
parts of a routine: see `routines`. See `sweeps` for m and rho.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from gpubench.engine.devices.arrays import Array
from gpubench.engine.solvers.coordinate_steps.rows import (
    Matrix,
    add,
    dot,
    equal,
    product,
    squared_norm,
)

PENALTY = 0.02  # rho, as a share of the active rows' mean squared distance from m
MIXER = uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, which spreads a hash's bits

# One cache line. `change` is what the last sweep did to beta, `curvature` is |x - m|^2 + rho,
# and `along` is x . m.
FIELDS = "beta", "change", "lower", "upper", "target", "ridge", "curvature", "along"
ROW = np.dtype([(name, float) for name in FIELDS])
# Two sums over the rows follow w in its array: of beta, and of beta x . m.
TOTAL, TOTAL_ALONG = -1, -2


class Problem(NamedTuple):
    """The arrays of `Problems`, for one of them or for all."""

    rows: Array
    target: Array
    cost: Array
    lower: Array
    upper: Array
    ridge: Array


class State(NamedTuple):
    matrix: Matrix
    rows: Array  # of ROW
    norms: Array  # |x|^2
    leaders: Array  # for each row, the first that equals it
    costs: Array  # of a leader, with those of the rows that it stands for; 0 for the others
    active: Array  # the leaders that the sweeps visit
    table: Array  # of leaders by their hash; its length is a power of 2


class Vectors(NamedTuple):
    """Each has a value for each column of the matrix. The last two also have the two sums."""

    m: Array
    w: Array
    way: Array  # what the last sweep added to w


class Centre(NamedTuple):
    rho: float
    mm: float  # m . m


def move(matrix: Matrix, i: int, row: Any, change: float, w: Array) -> None:
    """Bring w up to date with a change of one beta."""
    add(matrix, i, change, w)
    w[TOTAL] += change
    w[TOTAL_ALONG] += change * row.along


def centred(state: State, count: int, vectors: Vectors) -> Centre:
    """Make m the mean of the active rows, and bring those rows and the sums up to date."""
    m, spread = vectors.m, 0.0
    for k in range(len(m)):
        m[k] = 0.0
    for t in range(count):
        add(state.matrix, state.active[t], 1 / count, m)
        spread += state.norms[state.active[t]] / count
    mm = product(m, m)
    centre = Centre(PENALTY * max(spread - mm, 1e-9 * spread) + 1e-300, mm)
    for t in range(count):
        measure(state, state.active[t], m, centre)
    for vector in vectors.w, vectors.way:
        vector[TOTAL_ALONG] = product(vector, m)
    return centre


def measure(state: State, i: int, m: Array, centre: Centre) -> None:
    row = state.rows[i]
    row.along = dot(state.matrix, i, m)
    row.curvature = max(state.norms[i] - 2 * row.along + centre.mm, 0.0) + centre.rho


def set_up(problem: Problem, beta: Array, state: State, vectors: Vectors) -> tuple[int, Centre]:
    """Fill the state, and the vectors, which are 0. Return the number of leaders."""
    live = count = len(beta) * 0  # a literal 0 would have Numba compile `centred` twice
    for i in range(len(beta)):
        row = state.rows[i]
        row.beta = row.change = row.lower = row.upper = row.ridge = state.costs[i] = 0.0
        row.target, state.norms[i] = problem.target[i], squared_norm(state.matrix, i)
        state.active[live] = state.leaders[i] = i
        live += problem.cost[i] > 0
    centre = centred(state, live, vectors)
    for slot in range(len(state.table)):
        state.table[slot] = -1
    for t in range(live):
        i = state.active[t]
        state.leaders[i] = leader = _leader(state, i)
        state.active[count] = i
        count += leader == i
        merged = state.rows[leader]
        state.costs[leader] += problem.cost[i]
        if problem.ridge[i] > 0:  # then the bounds only give the sign
            merged.ridge = problem.ridge[i] * problem.cost[i] / state.costs[leader]
            merged.lower = merged.upper = 0.0
        merged.lower += problem.lower[i]
        merged.upper += problem.upper[i]
        if beta[i] != 0:
            merged.beta += beta[i]
            move(state.matrix, i, merged, beta[i], vectors.w)
    return count, centre


def _leader(state: State, i: int) -> int:
    """Return an earlier row that equals row i, or else i. A clash of hashes only loses a merger."""
    row = state.rows[i]
    bits = np.float64(row.along + np.pi * row.curvature + row.target).view(uint64)
    slot = ((bits ^ bits >> uint64(32)) * MIXER >> uint64(32)) & uint64(len(state.table) - 1)
    other = state.table[slot] + 0  # as wide as i
    if other >= 0:
        twin = state.rows[other]
        if twin.along == row.along and twin.target == row.target and equal(state.matrix, i, other):
            return other
    state.table[slot] = i
    return i


def share_out(problem: Problem, state: State, beta: Array) -> None:
    """Write each row's beta, which is its leader's in the ratio of their costs."""
    for i in range(len(beta)):
        leader = state.leaders[i]
        share = state.rows[leader].beta / state.costs[leader] if problem.cost[i] > 0 else 0.0
        beta[i] = min(max(share * problem.cost[i], problem.lower[i]), problem.upper[i])
