"""The primal active-set method on one working set, as a routine for the CPU.

The basis is the list of rows that may move. Newton steps bring their slopes to one level, and a row
that meets a bound leaves the basis. Then rows whose slope is on the wrong side of that level enter.
Each such pivot updates R, the Cholesky factor of K among the basis, for the square of its size.
See `program` for beta, and `duality` for the gradient and the slopes.
"""

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.routines import allocates_nothing, unordered_sums
from gpubench.engine.solvers.working_sets.selection import slopes

MOST_ENTERING = 32  # rows at a time, which share one pass over R
ROWS_AN_ENTRY = 16  # of the basis, for each further row that enters after a look at the gradient
# Each row of `sides` is a right side that is solved with R transposed: K's columns for the entering
# rows, then the slopes less their level, and then ones.
SLOPES, ONES = MOST_ENTERING, MOST_ENTERING + 1
BOTTOM, TOP, OFFSET, STEP, MOVED = range(5)  # the rows of `notes`, which has a column a set row


def _add(target: Array, factor: float, source: Array) -> None:
    for t in range(len(target)):
        target[t] += factor * source[t]


@unordered_sums
def _dot(left: Array, right: Array) -> float:
    total = 0.0
    for t in range(len(left)):
        total += left[t] * right[t]
    return total


def _extend(R: Array, sides: Array, old: int, count: int, jitter: float) -> None:
    """Grow R from `old` to `count` columns, whose values of K are in `sides`, and solve for all."""
    for i in range(count):
        if i >= old:
            R[i, i] = (max(sides[i - old, i], 0.0) + jitter) ** 0.5
        later, inverse = max(old, i + 1), 1 / R[i, i]
        for c in range(later, count):
            R[i, c] = sides[c - old, i] * inverse
        for c in range(later, count + 2):
            side = sides[c - old if c < count else SLOPES + c - count]
            side[i] *= inverse
            _add(side[i + 1 : count], -side[i], R[i, i + 1 : count])


def _remove(R: Array, sides: Array, basis: Array, gone: int, count: int) -> None:
    """Take a column out of R, and make it triangular again by Givens rotations."""
    for i in range(gone):
        row = R[i, gone:count]
        for t in range(len(row) - 1):
            row[t] = row[t + 1]
    spare = sides[0]  # what is left of the row that goes
    for c in range(gone, count):
        spare[c] = R[gone, c]
    for i in range(gone, count - 1):
        basis[i] = basis[i + 1]
        upper, lower, out = spare[i + 1 : count], R[i + 1, i + 1 : count], R[i, i : count - 1]
        scale = (upper[0] ** 2 + lower[0] ** 2) ** -0.5
        cos, sin = upper[0] * scale, lower[0] * scale
        for t in range(len(out)):
            out[t], upper[t] = cos * upper[t] + sin * lower[t], cos * lower[t] - sin * upper[t]
        for k in range(SLOPES, ONES + 1):
            one, other = sides[k, i], sides[k, i + 1]
            sides[k, i], sides[k, i + 1] = cos * one + sin * other, cos * other - sin * one


def _newton_step(R: Array, sides: Array, basis: Array, beta: Array, notes: Array) -> int:
    """Move the basis towards its optimum. Return the place of the row that blocks it, or -1."""
    count, blocking, length, total = len(basis), -1, 1.0, 0.0
    residual, ones, step = sides[SLOPES, :count], sides[ONES, :count], notes[STEP, :count]
    _add(residual, -_dot(residual, ones) / _dot(ones, ones), ones)
    for i in range(count - 1, -1, -1):
        step[i] = -(residual[i] + _dot(R[i, i + 1 : count], step[i + 1 :])) / R[i, i]
        total += step[i]
    for i in range(count):
        step[i] -= total / count  # which rounding alone keeps from being 0
        room = notes[TOP if step[i] > 0 else BOTTOM, basis[i]] - beta[basis[i]]
        if length * abs(step[i]) > abs(room):
            blocking, length = i, abs(room / step[i])
    for i in range(count):
        row = basis[i]
        value = min(max(beta[row] + length * step[i], notes[BOTTOM, row]), notes[TOP, row])
        if i == blocking:
            value = notes[TOP if step[i] > 0 else BOTTOM, row]
        notes[MOVED, row] += value - beta[row]
        beta[row], residual[i] = value, (1 - length) * residual[i]
    return blocking


def _worst(
    start: int,
    stride: int,
    beta: Array,
    lower: Array,
    upper: Array,
    gradient: Array,
    notes: Array,
    level: float,
    epsilon: float,
    least: float,
) -> int:
    """Return the row outside the basis whose slope is furthest past the level, or -1."""
    row = -1
    for t in range(start, len(beta), stride):
        rise, fall = slopes(beta[t], gradient[t], epsilon)
        violation = max(
            (level - rise) * (beta[t] < upper[t]), (fall - level) * (beta[t] > lower[t])
        )
        if violation > least and notes[BOTTOM, t] == notes[TOP, t]:
            row, least = t, violation
    return row


@allocates_nothing
def pivot(
    first: int,
    last: int,
    K: Array,
    beta: Array,
    lower: Array,
    upper: Array,
    gradient: Array,
    epsilon: float,
    jitter: float,
    stop: float,
    most: int,
    R: Array,
    sides: Array,
    notes: Array,
    basis: Array,
    counts: Array,
) -> None:
    """Change beta and the gradient until no slope is over `stop` from the level, or `most` pivots.

    K has the ridge, and `jitter` on its diagonal keeps R regular. `basis` begins with `counts[0]`
    free rows. `counts[1]` gets the pivots. A row outside the basis has BOTTOM = TOP in `notes`.
    """
    size, count, waiting, pivots, level = len(beta), 0, counts[0], 0, 0.0
    while True:
        wanted, old = min(max(waiting, count + 1 + count // ROWS_AN_ENTRY), len(R)), count
        wanted, worst = min(wanted, count + MOST_ENTERING), 0.0
        for i in range(count):
            worst = max(worst, abs(gradient[basis[i]] + notes[OFFSET, basis[i]] - level))
        # The worst violators are neighbours, so each comes from another share of the rows.
        for share in range(wanted - old):
            row = basis[count]
            if count >= waiting:
                row = _worst(
                    share, wanted - old, beta, lower, upper, gradient, notes, level, epsilon, stop
                )
            if row >= 0:
                rises = beta[row] < upper[row] and gradient[row] + epsilon < level
                positive = beta[row] > 0 or (beta[row] == 0 and rises)
                notes[BOTTOM, row] = 0.0 if positive else lower[row]
                notes[TOP, row] = upper[row] if positive else 0.0
                notes[OFFSET, row] = epsilon if positive else -epsilon
                basis[count], count = row, count + 1
        if (count == old and worst <= stop) or pivots >= most:
            counts[1] = pivots
            return
        for i in range(count):
            row = basis[i]
            sides[SLOPES, i], sides[ONES, i] = gradient[row] + notes[OFFSET, row] - level, 1.0
            for c in range(old, count):
                sides[c - old, i] = K[basis[c], row]
        _extend(R, sides, old, count, jitter)
        if count < waiting:
            continue
        pivots, waiting = pivots + 1, 0
        while True:
            gone = _newton_step(R, sides, basis[:count], beta, notes)
            if gone < 0:
                break
            notes[BOTTOM, basis[gone]] = notes[TOP, basis[gone]]
            _remove(R, sides, basis, gone, count)
            count, pivots = count - 1, pivots + 1
        for t in range(size):
            if notes[MOVED, t] != 0:
                _add(gradient, notes[MOVED, t], K[t])
                notes[MOVED, t] = 0
        level = 0.0
        for i in range(count):
            level += (gradient[basis[i]] + notes[OFFSET, basis[i]]) / count
