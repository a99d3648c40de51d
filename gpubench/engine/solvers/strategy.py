"""Chooses among the three methods, and switches when one stalls.

The cost of the interior point is known beforehand, on a thin factor or on the whole K. That of
working sets is not. So working sets get a budget, which doubles each time it runs out, and as soon
as an interior point costs about as much as the budget it takes over. Costs are counts of operations
at the device's nominal rates, never clock times, so the same input always takes the same path.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.kernels.factors import Factor, exact_factor, pivoted_factor
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.kernels.points import Points, centre_for
from gpubench.engine.kernels.row_cache import RowCache
from gpubench.engine.problems.program import Outcome, Problems
from gpubench.engine.solvers.costs import Costs
from gpubench.engine.solvers.interior_point.thin_factor import solve_thin
from gpubench.engine.solvers.interior_point.whole_kernel import finish, solve_whole
from gpubench.engine.solvers.working_sets.rounds import WorkingSets

MIN_RANK = 12  # a search for a thinner RBF factor than this is not worth its time
FACTOR_GAP = 1e-4  # the share of the duality gap that an RBF factor's residual may take
MAX_RESIDUAL = 1e-8  # keeps the decision values of new rows as close
CLOSING_GAP = 0.02  # working sets that have just got below it are given one more budget
# Working sets give up after this many doublings of their budget without progress: the first number
# at first, and the second once the whole K has failed too.
PATIENCE, LAST_PATIENCE = 9, 2


@dataclass(frozen=True)
class Fit:
    batches: list[Problems]
    outcomes: list[Outcome]
    method: str
    real: type = np.float64
    factor: Factor | None = None

    def each(self, name: str) -> np.ndarray:
        """Return a host field of the outcomes, in the order of the problems' ids."""
        return np.concatenate([getattr(outcome, name) for outcome in self.outcomes])[self.order]

    @cached_property
    def order(self) -> np.ndarray:
        return np.argsort(np.concatenate([batch.ids for batch in self.batches]))

    @property
    def objective(self) -> float:
        return float(np.nan_to_num(self.each("objective").sum(), nan=np.inf, posinf=np.inf))


class Solver:
    """Solves problems on one X and kernel. Those of one solver share kernel values."""

    def __init__(
        self,
        device: Device,
        kernel: Kernel,
        X: Array,
        tol: float,
        cache_bytes: float,
        reused: bool = False,
    ) -> None:
        self.device, self.kernel, self.X = device, kernel, X
        self.tol = tol
        self._new_gram = partial(RowCache, cache_bytes=cache_bytes, reused=reused)
        self._gram: RowCache | None = None

    @cached_property
    def points(self) -> Points:
        return Points.of(self.device, self.kernel, self.X, centre_for(self.kernel, self.X))

    def solve(
        self, batches: list[Problems], starts: list[Array] | None = None, max_steps: float = np.inf
    ) -> Fit:
        """Return the first fit that solves every problem, or else the best.

        `starts` are feasible values of beta, one for each batch.
        """
        costs = Costs(self.device, self.kernel, self.X, batches)
        tried: list[Fit] = []
        for fit in self._attempts(costs, starts, max_steps):
            if fit.each("solved").all() or fit.each("inseparable").any():
                return fit
            tried = [min([fit, *tried], key=lambda fit: fit.objective)]
        return tried[0]

    def _attempts(
        self, costs: Costs, starts: list[Array] | None, max_steps: float
    ) -> Iterator[Fit]:
        untried = [self._thin, self._whole] if self.kernel.convex and max_steps == np.inf else []
        hardness = costs.hardness()
        budget = hardness * sum(map(costs.working_sets, costs.batches))
        rounds, rough = self._working_sets(costs, starts, max_steps), None
        least_gap, fruitless, patience = np.inf, 0, PATIENCE
        # Whether working sets are likely to finish within one more budget.
        closing = bool(starts) or costs.suits_working_sets(hardness)
        while fruitless <= patience:
            for method in [] if closing else list(untried):
                if fit := method(costs, budget, rough):
                    untried.remove(method)
                    patience = patience if fit.factor else LAST_PATIENCE
                    yield fit
            yield (rough := next(rounds))
            if rough.each("steps").max() >= max_steps:
                return
            gap = rough.each("gap").max()
            closing = gap < CLOSING_GAP <= least_gap or gap < least_gap / 100 < np.inf
            fruitless = 0 if gap < 0.9 * least_gap else fruitless + 1
            least_gap, budget = min(gap, least_gap), 2 * budget

    def _working_sets(
        self, costs: Costs, starts: list[Array] | None, max_steps: float
    ) -> Iterator[Fit]:
        """Yield how far they have come, each time that they have spent twice as much."""
        self._gram = self._gram or self._new_gram(self.points.single() or self.points)
        solves = [
            WorkingSets(self._gram, batch, self.tol, starts and starts[k])
            for k, batch in enumerate(costs.batches)
        ]
        for doublings in count():
            outcomes = []
            for solve in solves:
                # The last rounds may have overshot several budgets.
                budget = max(costs.working_sets(solve.problems) * 2**doublings, 1.25 * solve.cost)
                outcome = solve.run(budget, max_steps)
                if solve.gram.points.real is np.float32 and solve.too_noisy(self.points):
                    if self._gram.points.real is np.float32:
                        self._gram = self._new_gram(self.points)
                    solve.use(self._gram)
                    outcome = solve.run(solve.cost + budget / 2, max_steps)
                outcomes.append(outcome)
            yield Fit(costs.batches, outcomes, "working-sets", self._gram.points.real)

    def _thin(self, costs: Costs, budget: float, rough: Fit | None) -> Fit | None:
        if (found := self._factor(costs, budget)) is None:
            return None
        factor, features = found
        residual = factor.residual(self.device, features)
        outcomes = [solve_thin(self.device, batch, features, residual) for batch in costs.batches]
        return Fit(costs.batches, outcomes, "thin-factor", factor=factor)

    def _factor(self, costs: Costs, budget: float) -> tuple[Factor, Array] | None:
        if exact := exact_factor(self.kernel, self.X):
            usable = exact.rank <= costs.max_rank() and costs.thin(exact.rank) <= budget
            return (exact, exact.features(self.device, self.X)) if usable else None
        rank = costs.affordable_rank(budget)
        if rank < MIN_RANK or costs.batches[0].loss == "hard":
            return None
        # alpha' E alpha is at most (sum of alpha)^2 diag(E), and the objective about that sum.
        residual = FACTOR_GAP / max(float(batch.cost.sum(axis=1).max()) for batch in costs.batches)
        limits = min(residual, MAX_RESIDUAL), min(rank, costs.max_rank())
        return pivoted_factor(self.device, self.kernel, self.X, *limits)

    def _whole(self, costs: Costs, budget: float, rough: Fit | None) -> Fit | None:
        batches, outcomes = costs.batches, []
        if rough is None:
            return None
        if costs.widest <= costs.affordable_width(budget, len(rough.order)):
            return Fit(
                batches, [solve_whole(self.points, batch) for batch in batches], "whole-kernel"
            )
        limit = costs.affordable_width(budget, int((~rough.each("solved")).sum()))
        for batch, outcome in zip(batches, rough.outcomes, strict=True):
            if (finished := finish(self.points, batch, outcome, limit)) is None:
                return None
            outcomes.append(finished)
        return Fit(batches, outcomes, "whole-kernel")
