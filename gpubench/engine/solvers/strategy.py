"""Chooses among the four methods, and switches when one stalls.

The cost of the interior point is known beforehand, on a thin factor or on the whole K. That of
small steps is not. So coordinate steps get a share of the interior point's cost. Working sets get a
budget, which doubles each time it runs out, and as soon as an interior point costs about as much as
the budget it takes over.

Costs are counts of operations
at the device's nominal rates, never clock times. So the same input takes the same path whatever the
load, as long as the free memory can hold the method that is due.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import count

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.kernels.factors import Factor, exact_factor, pivoted_factor
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.kernels.points import Points, centre_for, rounding_sizes, squared_norms
from gpubench.engine.kernels.row_cache import RowCache
from gpubench.engine.problems.outcome import Fit, Method, Start
from gpubench.engine.problems.program import Loss, Problems
from gpubench.engine.solvers.certificate import Certifier
from gpubench.engine.solvers.coordinate_steps.method import CoordinateSteps
from gpubench.engine.solvers.costs import Costs
from gpubench.engine.solvers.interior_point.thin_factor import solve_thin
from gpubench.engine.solvers.interior_point.whole_kernel import finish, solve_whole
from gpubench.engine.solvers.switching import Stages, Switching
from gpubench.engine.solvers.working_sets.method import NO_LIMIT, Options, WorkingSets

MIN_RANK = 12  # a search for a thinner RBF factor than this is not worth its time
FACTOR_GAP = 1e-4  # the share of the duality gap that an RBF factor's residual may take
MAX_RESIDUAL = 1e-8  # keeps the decision values of new rows as close
# A kernel that is not convex has no other method to turn to. So SMO gives up after so many times
# the cost of a well-scaled problem, or after so many nominal seconds if that is more.
LAST_RESORT_BUDGETS, LAST_RESORT_S = 50, 1.5
MAX_SINGLE_COST = 1e5  # whose ridge is forty times what float32 can add to 1
OVERSHOOT = 1.25  # the last rounds may have spent several budgets; the next is at least this more


class Solver:
    """Solves problems on one X and kernel. They share kernel values, and more so if `reused`."""

    def __init__(
        self,
        device: Device,
        kernel: Kernel,
        X: Array,
        options: Options,
        reused: bool = False,
        report: Callable[[Fit], None] = lambda fit: None,
    ) -> None:
        self.device, self.kernel, self.X, self.options = device, kernel, X, options
        self._reused, self._report = reused, report
        self._cache: RowCache | None = None

    @cached_property
    def points(self) -> Points:
        return Points.of(self.device, self.kernel, self.X, centre_for(self.kernel, self.X))

    @cached_property
    def _certifier(self) -> Certifier:
        kernel = self.kernel
        if kernel.definition.polynomial:  # spares a copy of X
            sizes = rounding_sizes(
                kernel, kernel.gamma * squared_norms(self.device, self.X, np.float64)
            )
        else:
            sizes = self.points.sizes
        return Certifier(self.device, kernel, self.X, sizes, self.options.tol)

    def solve(self, batches: list[Problems], starts: list[Start] | None = None) -> Fit:
        """Return the first fit that solves every problem, or else the best.

        There is one of the `starts` for each batch.
        """
        tried: list[Fit] = []
        for fit in self._attempts(Costs(self.device, self.kernel, self.X, batches), starts):
            self._report(fit)
            if fit.solved or (batches[0].loss == Loss.HARD and fit.each("touching").any()):
                return fit
            tried = [min([fit, *tried], key=lambda fit: fit.objective)]
        return self.certified(tried[0], always=True)

    def solve_by(self, method: Method, batches: list[Problems]) -> Fit | None:
        """Return one method's solution, however long it takes, or None if it finds none.

        The choice among the methods is measured against this.
        """
        costs = Costs(self.device, self.kernel, self.X, batches)
        fits: Iterable[Fit | None] = []
        if method == Method.WORKING_SETS:
            fits = (self.certified(fit) for fit, _ in self._working_sets(costs, None))
        elif method == Method.COORDINATE_STEPS and costs.can_sweep:
            fits = self._coordinate_steps(costs, np.inf)
        elif method == Method.THIN_FACTOR and (fit := self._thin(costs, np.inf, None)):
            fits = [self.certified(fit)]
        elif method == Method.WHOLE_KERNEL and costs.widest <= costs.affordable_width(np.inf, 1):
            fits = [self.certified(self._all_of_k(batches))]
        return next((fit for fit in fits if fit and fit.solved), None)

    def certified(self, fit: Fit, always: bool = False) -> Fit:
        """Hold a fit to its model, if it claims to be solved or `always`."""
        return self._certifier.certified(fit, always) if fit.solved or always else fit

    def _attempts(self, costs: Costs, starts: list[Start] | None) -> Iterator[Fit]:
        interior = self.kernel.convex and self.options.max_steps == NO_LIMIT
        if interior and costs.suits_coordinate_steps:
            yield from self._coordinate_steps(costs, costs.interior_in_sweeps)
        untried = [self._thin, self._whole] if interior else []
        probe = costs.probe if interior and not starts else None
        switching = Switching(
            budget=costs.first_budget,
            about_to_finish=bool(starts or probe) or costs.suits_working_sets,
        )
        rounds, rough = self._working_sets(costs, starts, probe or 1), None
        while not switching.given_up:
            for method in [] if switching.about_to_finish else list(untried):
                if fit := method(costs, switching.budget, rough):
                    untried.remove(method)
                    if fit.method == Method.WHOLE_KERNEL:
                        switching.whole_kernel_failed()
                    yield self.certified(fit)
            claimed, hopeless = next(rounds)
            yield (rough := self.certified(claimed))
            if hopeless and not untried:
                return
            switching.budget_spent(rough.each("gap").max(), claimed.cost)

    def _coordinate_steps(self, costs: Costs, other: float) -> Iterator[Fit]:
        """Yield their fit after each stage, until they stall or near the cost of `other` sweeps."""
        tol = self.options.tol
        solves = [CoordinateSteps(self.device, self.X, batch, tol) for batch in costs.batches]
        stages = Stages.within(costs.expected_sweeps, other)
        sizes = np.concatenate([batch.sizes for batch in costs.batches])
        while stages.going:
            outcomes = [solve.run(*stages.limits) for solve in solves]
            fit = Fit(costs.batches, outcomes, Method.COORDINATE_STEPS)
            yield self.certified(fit)
            if fit.solved:  # or so it seemed
                return
            unsolved = sizes[fit.order][~fit.each("solved")].sum() / sizes.sum()
            stages.ended(fit.each("gap").max(), fit.each("steps").sum() / sizes.sum(), unsolved)

    def _working_sets(
        self, costs: Costs, starts: list[Start] | None, first: float = 1
    ) -> Iterator[tuple[Fit, bool]]:
        """After each budget, yield their fit and whether that is all.

        The first budget is this multiple of the usual one.
        """
        single = None if self._cache or self._needs_float64(costs) else self.points.single()
        self._cache = self._cache or self._new_cache(single or self.points)
        options, usual, most = self.options, costs.usual, np.inf
        if not self.kernel.convex and options.max_steps == NO_LIMIT:
            most = max(LAST_RESORT_BUDGETS * usual, LAST_RESORT_S)
        solves = [
            WorkingSets(self._cache, self.points, batch, options, starts[k] if starts else None)
            for k, batch in enumerate(costs.batches)
        ]
        for doublings in count():
            outcomes, hopeless = [], True
            for solve in solves:
                budget = costs.working_sets(solve.problems) * min(
                    first * 2**doublings, most / usual
                )
                outcome = solve.run(max(budget, OVERSHOOT * solve.rounds.cost))
                if solve.too_noisy:
                    solve.restart(self._exact_cache())
                    outcome = solve.run(solve.rounds.cost + budget / 2)
                out_of_steps = outcome.steps >= options.max_steps
                hopeless &= bool((outcome.solved | solve.unbounded | out_of_steps).all())
                outcomes.append(outcome)
            real, spent = self._cache.points.real, sum(solve.rounds.cost for solve in solves)
            fit = Fit(costs.batches, outcomes, Method.WORKING_SETS, real, cost=spent)
            yield fit, spent >= most or (hopeless and not fit.solved)
            if fit.solved:  # or so it seemed
                for solve in solves:
                    solve.restart(self._exact_cache())

    def _needs_float64(self, costs: Costs) -> bool:
        """A ridge that is lost beside the diagonal of K would leave SMO without its curvature."""
        if costs.batches[0].loss != Loss.SQUARED_HINGE:
            return False
        return max(float(batch.cost.max()) for batch in costs.batches) > MAX_SINGLE_COST

    def _new_cache(self, points: Points) -> RowCache:
        return RowCache(points, self.options.cache_bytes, self._reused)

    def _exact_cache(self) -> RowCache:
        if self._cache is None or self._cache.points is not self.points:
            self._cache = self._new_cache(self.points)
        return self._cache

    def _thin(self, costs: Costs, budget: float, rough: Fit | None) -> Fit | None:
        if rough is None and budget < np.inf and not costs.may_be_thin:
            return None
        if (found := self._factor(costs, budget)) is None:
            return None
        factor, features = found
        residual = factor.residual(self.device, features)
        outcomes = [solve_thin(self.device, batch, features, residual) for batch in costs.batches]
        return Fit(costs.batches, outcomes, Method.THIN_FACTOR, factor=factor)

    def _factor(self, costs: Costs, budget: float) -> tuple[Factor, Array] | None:
        if exact := exact_factor(self.kernel, self.X):
            usable = math.isfinite(costs.exact_thin) and costs.exact_thin <= budget
            return (exact, exact.features(self.device, self.X)) if usable else None
        rank = costs.affordable_rank(budget)
        if rank < MIN_RANK or costs.batches[0].loss == Loss.HARD:
            return None
        # beta' E beta is at most (sum of |beta|)^2 diag(E), and the objective about that sum.
        residual = FACTOR_GAP / max(float(batch.cost.sum(axis=1).max()) for batch in costs.batches)
        limits = min(residual, MAX_RESIDUAL), min(rank, costs.max_rank())
        return pivoted_factor(self.device, self.kernel, self.X, *limits)

    def _all_of_k(self, batches: list[Problems]) -> Fit:
        outcomes = [solve_whole(self.points, batch) for batch in batches]
        return Fit(batches, outcomes, Method.WHOLE_KERNEL)

    def _whole(self, costs: Costs, budget: float, rough: Fit | None) -> Fit | None:
        batches, outcomes = costs.batches, []
        if rough is None:
            return None
        if costs.widest <= costs.affordable_width(budget, len(rough.order)):
            return self._all_of_k(batches)
        limit = costs.affordable_width(budget, int((~rough.each("solved")).sum()))
        for batch, outcome in zip(batches, rough.outcomes, strict=True):
            if (finished := finish(self.points, batch, outcome, limit)) is None:
                return None
            outcomes.append(finished)
        return replace(rough, outcomes=outcomes, method=Method.WHOLE_KERNEL, real=np.float64)
