"""Coordinate steps for a batch of linear problems, which the CPU's threads share.

`sweeps` steers by float32 copies of the rows. The outcome is judged on decision values that are
computed afresh, from the original rows in float64.
"""

from typing import NamedTuple

import numpy as np

from gpubench.engine.devices.arrays import Array, is_sparse
from gpubench.engine.devices.cpu import aligned
from gpubench.engine.devices.device import Device, even_spans
from gpubench.engine.devices.routines import allocates_nothing
from gpubench.engine.problems import duality
from gpubench.engine.problems.outcome import Outcome
from gpubench.engine.problems.program import Loss, Problems
from gpubench.engine.solvers.coordinate_steps.rows import Matrix, copy_rows, plain_sums
from gpubench.engine.solvers.coordinate_steps.state import (
    ROW,
    Problem,
    State,
    Vectors,
    set_up,
    share_out,
)
from gpubench.engine.solvers.coordinate_steps.sweeps import Terms, descend

SPARSE_SHARE = 0.2  # dense rows with fewer values that are not 0 are swept as sparse ones
SAMPLED_ROWS = 64
PIECES = 16  # of a batch, so that the threads finish together
THREADED_ROWS = 1500  # a batch of fewer does not pay for waking a thread
# A batch of few rows gets spare visits, which take a millisecond and make it all but exact.
# Those of rows with more than the third figure's values are fewer in proportion.
FEW_ROWS, SPARE_VISITS, SHORT_ROW = 5000, 40_000, 200
# A problem is solved at a relative duality gap of `tol`, as far as the copies' rounding allows.
LEAST_GAP = 1e-6
# The decision values' error goes as the gap's root. So under this `tol`, the sweeps aim at a gap
# that goes as its square.
USUAL_TOL, LEAST_GOAL = 1e-3, 1e-8
AIM = 0.95  # of the goal, which leaves room for that rounding


class Progress(NamedTuple):
    """For each problem. Beta and the intercept are also where it goes on from."""

    beta: Array
    intercept: Array  # for the rows of the copy
    sums: Array  # K beta
    visits: Array


class Scratch(NamedTuple):
    """One thread's memory, which its problems use in turn."""

    state: State
    vectors: Array  # three, each as long as the w of `state`
    numbers: Array  # see `copy_rows`
    originals: Array
    weights: Array  # a 0 for each column of X


@allocates_nothing
def solve_problems(
    first: int,
    last: int,
    X: Matrix,
    places: Array,
    batch: Problem,
    sizes: Array,
    progress: Progress,
    scratch: Scratch,
    terms: Terms,
) -> None:
    """Solve the problems at these `places` of a batch. This is a routine: see `routines`."""
    for p in places[first:last]:
        size, room = sizes[p], scratch.state
        problem = Problem(
            batch.rows[p, :size],
            batch.target[p],
            batch.cost[p],
            batch.lower[p],
            batch.upper[p],
            batch.ridge[p],
        )
        slots = min(len(room.table), 4 << int(np.log2(size)))
        state = State(
            room.matrix,
            room.rows[:size],
            room.norms,
            room.leaders,
            room.costs,
            room.active,
            room.table[:slots],
        )
        columns = copy_rows(X, problem.rows, state.matrix, scratch.numbers, scratch.originals)
        room_for, beta = scratch.vectors, progress.beta[p, :size]
        for k in range(columns + 2):
            room_for[1, k] = room_for[2, k] = 0.0
        vectors = Vectors(
            room_for[0, :columns], room_for[1, : columns + 2], room_for[2, : columns + 2]
        )
        count, centre = set_up(problem, beta, state, vectors)
        intercept, visits = descend(state, count, centre, vectors, progress.intercept[p], terms)
        progress.intercept[p], progress.visits[p] = intercept, progress.visits[p] + visits
        share_out(problem, state, beta)
        plain_sums(X, problem.rows, beta, scratch.weights, progress.sums[p])
        for k in range(columns):
            column = scratch.originals[k] if state.matrix.sparse else k
            scratch.numbers[column], scratch.weights[column] = -1, 0.0


def values_a_row(X: Array) -> tuple[float, bool]:
    """Return how many values a visit to a row reads, and whether they are those of a sparse row."""
    if is_sparse(X):
        return X.nnz / X.shape[0], True
    sample = X[:: max(1, len(X) // SAMPLED_ROWS)]
    share = np.count_nonzero(sample) / sample.size
    return (share * X.shape[1], True) if share < SPARSE_SHARE else (X.shape[1], False)


class CoordinateSteps:
    """A solve that can be paused."""

    def __init__(self, device: Device, X: Array, problems: Problems, tol: float) -> None:
        self.device, self.problems, self._columns = device, problems, X.shape[1]
        self._gap = min(max(tol, LEAST_GAP), duality.GOOD_GAP)
        self._goal = min(max(tol**2 / USUAL_TOL, LEAST_GOAL), self._gap)
        self._sparse = values_a_row(X)[1]
        if is_sparse(X):
            arrays = X.indptr.astype(np.int64), X.indices.astype(np.int32, copy=False), X.data
        else:
            starts = np.arange(len(X) + 1) * X.shape[1]
            arrays = starts, np.empty(0, np.int32), np.ascontiguousarray(X).reshape(-1)
        self._X = Matrix(*arrays, is_sparse(X))
        listed = np.arange(problems.width) < problems.sizes[:, None]
        self._values = (np.diff(self._X.starts)[problems.rows] * listed).sum(axis=1)
        self._progress = Progress(
            beta=np.zeros(problems.rows.shape),
            intercept=problems.mean(problems.target),
            sums=np.zeros(problems.rows.shape),
            visits=np.zeros(len(problems)),
        )
        self._solved = np.zeros(len(problems), bool)

    def run(self, sweeps: float, patience: float) -> Outcome:
        """Go on with the unsolved problems. See `Terms` for the arguments."""
        problems, progress = self.problems, self._progress
        batch = Problem(
            problems.rows, problems.target, problems.cost, *problems.bounds, problems.ridge
        )
        places = np.flatnonzero(~self._solved)
        rows = problems.sizes.sum()
        spare = SPARE_VISITS * (rows <= FEW_ROWS) / max(1, self._values.sum() / rows / SHORT_ROW)
        terms = Terms(
            epsilon=float(problems.epsilon),
            stretches=problems.has_margin and problems.loss == Loss.HINGE,
            goal=AIM * self._goal,
            sweeps=float(sweeps),
            patience=float(patience),
            spare=float(spare / len(problems)),
        )

        def solve(own: np.ndarray) -> None:
            arguments = self._X, own, batch, problems.sizes, progress, self._scratch(own), terms
            self.device.launch(solve_problems, len(own), *arguments)

        pieces = PIECES if problems.sizes[places].sum() > THREADED_ROWS else 1
        self.device.each(solve, [places[span] for span in even_spans(len(places), pieces)])
        outcome = self._outcome()
        self._solved = outcome.solved
        return outcome

    def _scratch(self, places: np.ndarray) -> Scratch:
        size, values = int(self.problems.sizes[places].max()), int(self._values[places].max())
        columns = min(self._columns, values)
        matrix = Matrix(
            starts=np.empty(size + 1, np.int64),
            columns=np.empty(values if self._sparse else 0, np.int32),
            values=np.empty(values, np.float32),
            sparse=self._sparse,
        )
        state = State(
            matrix,
            rows=aligned(size, ROW),
            norms=np.empty(size),
            leaders=np.empty(size, int),
            costs=np.empty(size),
            active=np.empty(size, int),
            table=np.empty(2 << size.bit_length(), np.int32),
        )
        return Scratch(
            state,
            vectors=np.empty((3, columns + 2)),
            numbers=np.full(self._columns, -1, np.int32),
            originals=np.empty(columns, np.int32),
            weights=np.zeros(self._columns),
        )

    def _outcome(self) -> Outcome:
        problems, (beta, intercept, sums, visits) = self.problems, self._progress
        intercept = intercept - (0 if self._sparse else sums[:, 0])  # from the origin of the copy
        if problems.loss == Loss.HINGE and duality.none_free(problems, beta).any():
            intercept += duality.intercept_shift(np, problems, beta, sums + intercept[:, None])
        half_norm, nothing = (beta * sums).sum(axis=1) / 2, np.zeros(len(problems))
        primal = duality.primal_value(np, problems, half_norm, sums + intercept[:, None], intercept)
        dual = duality.dual_value(problems, half_norm, beta)
        # Only a feasible beta gives a bound, and `sweeps` knows its sum only as a running one.
        feasible = abs(beta.sum(axis=1)) <= duality.BALANCED * abs(beta).sum(axis=1)
        return Outcome(
            beta=beta.copy(),
            intercept=intercept,
            objective=primal,
            dual=dual,
            steps=visits.astype(int),
            solved=feasible & (duality.relative_gap(np, primal, dual) <= self._gap),
            touching=nothing > 0,
            drift=nothing,
            mismatch=nothing,
        )
