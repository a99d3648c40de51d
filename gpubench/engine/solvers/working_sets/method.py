"""The working-set method for a batch: where it starts, and when it has finished.

`rounds` keeps the gradient as a running sum of kernel values, often in float32. So each outcome
comes with the drift of that sum, which is measured by computing some rows afresh in float64.
"""

from dataclasses import dataclass

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.batches import take_rows
from gpubench.engine.devices.device import lowest
from gpubench.engine.kernels.points import Points
from gpubench.engine.kernels.products import add_spot_sums, kernel_sums
from gpubench.engine.kernels.row_cache import RowCache
from gpubench.engine.problems.outcome import Outcome, Start
from gpubench.engine.problems.program import Loss, Problems
from gpubench.engine.solvers.working_sets import active_set
from gpubench.engine.solvers.working_sets.rounds import Rounds, Rows
from gpubench.engine.solvers.working_sets.stopping import spare_margin, standing

NO_LIMIT = 2**52  # steps
MAX_NOISE = 1e-3  # that float32 may leave in a decision value, however loose the tolerance
ONE_ROW = 3  # an error in one row alone weighs this much less than one in all
SPOT_ROWS = 32  # of each of two kinds; an eighth of that where float32 is known to be safe
# A squared hinge that is not convex can have no optimum. A slack of this size shows that.
RUNAWAY_SLACK = 1e4
DENSITY_ROWS = 64  # on which the first guess at one class's outliers is made
MANY_PROBLEMS, SMALL_PROBLEM = 10, 512  # in a batch, and rows of each
FLOAT32_EPS = float(np.finfo(np.float32).eps)


@dataclass(frozen=True)
class Options:
    """What the user may set."""

    tol: float = 1e-3  # the KKT violation at which it may stop
    cache_bytes: float = 0
    shrinking: bool = True
    max_steps: int = NO_LIMIT


class WorkingSets:
    """A solve that can be paused. `exact` has the points in float64."""

    def __init__(
        self,
        cache: RowCache,
        exact: Points,
        problems: Problems,
        options: Options,
        start: Start | None = None,
    ) -> None:
        self.device, self.problems, self._exact, self._tol = (
            exact.device,
            problems,
            exact,
            options.tol,
        )
        xp, (lower, upper) = self.device.xp, problems.bounds
        if problems.loss == Loss.SQUARED_HINGE and not exact.kernel.convex:
            cap = 2 * RUNAWAY_SLACK * problems.cost
            lower, upper = xp.maximum(lower, -cap), xp.minimum(upper, cap)
        self._on_path = start is not None
        # Pivots take the problems one at a time, in Python. On many small ones of wide rows, whose
        # K is well conditioned, SMO has finished sooner.
        many_small = len(problems) >= MANY_PROBLEMS and problems.width <= SMALL_PROBLEM
        # Whether to pivot at once, since the free rows are about those of the solution.
        self._close = self._on_path and not (many_small and cache.keeps_blocks)
        if start is None and problems.has_total:
            start = Start(_likely_outliers(exact, problems))
        state = Rows(
            rows=problems.rows,
            beta=xp.zeros(lower.shape) if start is None else start.beta.copy(),
            lower=lower,
            upper=upper,
            ridge=problems.ridge,
            gradient=-problems.target,
            kept=xp.zeros(lower.shape, bool),
        )
        self.rounds = Rounds(cache, state, problems, options.shrinking, options.max_steps)
        self._tolerances = np.full(len(problems), float(options.tol))
        self.too_noisy = False  # whether float32 has taken the gradient too far from the truth
        self.unbounded = np.zeros(len(problems), bool)
        # Pivots are serial, and their jitter is made for kernel values of at most 1.
        pivots = self.device.name == "cpu" and exact.kernel.definition.radial
        pivots &= problems.loss != Loss.HARD and options.max_steps == NO_LIMIT
        self._may_pivot = np.full(len(problems), pivots)
        self._inherited = False  # whether the gradient has the rounding of an earlier solve
        if start and start.sums is not None:
            state.gradient[...] += start.sums + state.ridge * state.beta
            self._inherited = True
        elif start:
            self.restart(cache)

    def restart(self, cache: RowCache) -> None:
        """Go on with this K, from a gradient that is computed afresh."""
        rounds, state = self.rounds, self.rounds.state
        rounds.cache = cache
        state.gradient[...] = state.ridge * state.beta - self.problems.target
        rounds.add_changes(state.rows, state.beta, state.rows, state.gradient)
        self.unbounded[:], self._inherited = False, False

    def run(self, budget: float) -> Outcome:
        """Work until every problem is solved or the cost so far reaches `budget`."""
        device, problems, rounds = self.device, self.problems, self.rounds
        convex = self._exact.kernel.convex
        while True:
            self._descend(budget)
            intercept, sums, now = standing(
                device, problems, rounds.state, self._tolerances, convex
            )
            now = now._replace(on_path=self._on_path)
            self.unbounded |= now.unbounded(problems.loss)
            tighter = now.next_tolerances(self._tolerances, self._tol, convex)
            if (tighter == self._tolerances)[~self.unbounded].all():
                break
            self._tolerances = tighter
        beta, nothing = rounds.state.beta.copy(), np.zeros(len(problems))
        drift = self._drift()
        covered = (now.factor != 1) & (ONE_ROW * drift < spare_margin(self._tolerances))
        outcome = Outcome(
            beta=beta,
            intercept=intercept,
            sums=sums,
            objective=now.objective,
            dual=now.dual,
            steps=rounds.steps.copy(),
            solved=now.solved(self._tol, convex) & ~self.unbounded,
            touching=nothing > 0,
            drift=np.where(covered, 0.0, drift),
            mismatch=nothing,
        )
        return outcome.times(device, now.factor)

    def _descend(self, budget: float) -> None:
        """Pivot at once from a close start, and otherwise when SMO has spent the budget."""
        rounds = self.rounds
        if self._close:
            self._pivot(0.0)
        rounds.descend(np.where(self.unbounded, np.inf, self._tolerances), budget)
        if rounds.cost >= budget and self._may_pivot.any():
            self._close = True
            self._drift()
            if not self.too_noisy:
                self._pivot(budget)

    def _pivot(self, spent_in_vain: float) -> None:
        if not self._may_pivot.any():
            return
        rounds, epsilon = self.rounds, float(self.problems.epsilon)
        due = self._may_pivot & active_set.worthwhile(rounds, spent_in_vain)
        for p in np.flatnonzero(due).tolist():
            tolerance = self._tolerances[p]
            self._may_pivot[p] = active_set.descend(rounds, self._exact, p, epsilon, tolerance)

    def _drift(self) -> np.ndarray:
        """Return the gradient's error among the rows that round worst and an even sample."""
        device, xp, state, exact = self.device, self.device.xp, self.rounds.state, self._exact
        limit = min(self._tolerances.min(), MAX_NOISE)
        terms = abs(state.beta) * exact.sizes[state.rows]
        rounding = max(FLOAT32_EPS, self.rounds.cache.points.error)
        estimate = float((terms * terms).sum(axis=1).max() ** 0.5 * exact.sizes.max()) * rounding
        count, width = terms.shape
        spots = min(SPOT_ROWS // 8 if estimate < limit else SPOT_ROWS, width - 1)
        even = xp.tile(xp.arange(0, width, -(-width // spots)), (count, 1))
        spots = xp.concatenate([lowest(device, -terms, spots), even], axis=1)
        error = take_rows(
            xp, state.ridge * state.beta - self.problems.target - state.gradient, spots
        )
        add_spot_sums(exact, state.rows, state.beta, take_rows(xp, state.rows, spots), error)
        error = abs(error) * take_rows(xp, self.problems.live, spots)
        worst, squares = device.get(xp.stack([error.max(axis=1), (error**2).mean(axis=1)]))
        typical = squares.max() ** 0.5
        rough = self.rounds.cache.points.real is np.float32 or self._inherited
        self.too_noisy = rough and not typical < limit
        return np.maximum(squares**0.5, worst / ONE_ROW)


def _likely_outliers(points: Points, problems: Problems) -> Array:
    """Return a start for one class: its total goes to the rows that are least like the others."""
    xp = points.device.xp
    sample = points[xp.arange(0, len(points), -(-len(points) // DENSITY_ROWS))]
    order = xp.argsort(kernel_sums(sample, xp.ones(len(sample)), points)[problems.rows[0]])
    cost = problems.cost[:, order]
    before = xp.cumsum(cost, axis=1) - cost
    start = xp.empty(cost.shape)
    start[:, order] = xp.minimum(xp.maximum(problems.total[:, None] - before, 0), cost)
    return problems.cost if problems.trivial else start
