"""The four methods on one training set, each within a budget. Their fits are not yet certified."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import count

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.kernels.cpu_rounded import rounded, suits_rounding
from gpubench.engine.kernels.factors import Factor, exact_factor, pivoted_factor
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.kernels.points import Points, centre_for
from gpubench.engine.kernels.row_cache import RowCache
from gpubench.engine.problems.outcome import Fit, Method, Start
from gpubench.engine.problems.program import Loss, Problems
from gpubench.engine.solvers.coordinate_steps.method import CoordinateSteps
from gpubench.engine.solvers.costs import Costs
from gpubench.engine.solvers.interior_point.thin_factor import solve_thin
from gpubench.engine.solvers.interior_point.whole_kernel import finish, solve_whole
from gpubench.engine.solvers.switching import Stages, Switching
from gpubench.engine.solvers.working_sets.method import MAX_NOISE, Options, WorkingSets

MIN_RANK = 12  # a search for a thinner RBF factor than this is not worth its time
FACTOR_GAP = 1e-4  # the share of the duality gap that an RBF factor's residual may take
MAX_RESIDUAL = 1e-8  # keeps the decision values of new rows as close
MAX_SINGLE_COST = 1e5  # whose ridge is forty times what float32 can add to 1
# Rows that are rounded with this error are as good as float32. Otherwise a decision value is off by
# at most about the second figure times the error, the length of the caps, and a squared size.
NO_ROUNDING, ROUNDING_NOISE = 2e-8, 0.12
SHORT_SOLVES = 3  # that it usually takes to finish on the rows near the margin
SOON = 4  # budgets; a thin factor that costs no more is waited for
OVERSHOOT = 1.25  # the last rounds may have spent several budgets; the next is at least this more


class Methods:
    """They share the points, and a cache of kernel values, which holds more if it is `reused`."""

    def __init__(
        self, device: Device, kernel: Kernel, X: Array, options: Options, reused: bool = False
    ) -> None:
        self.device, self.kernel, self.X, self.options = device, kernel, X, options
        self._reused = reused
        self._cache: RowCache | None = None

    @cached_property
    def points(self) -> Points:
        return Points.of(self.device, self.kernel, self.X, centre_for(self.kernel, self.X))

    def coordinate_steps(self, costs: Costs, other: float) -> Iterator[Fit]:
        """Yield their fit after each stage, until they stall or near the cost of `other` sweeps."""
        tol = self.options.tol
        solves = [CoordinateSteps(self.device, self.X, batch, tol) for batch in costs.batches]
        stages = Stages.within(costs.expected_sweeps, other)
        sizes = np.concatenate([batch.sizes for batch in costs.batches])
        while stages.going:
            outcomes = [solve.run(*stages.limits) for solve in solves]
            fit = Fit(costs.batches, outcomes, Method.COORDINATE_STEPS)
            yield fit
            if fit.solved:  # or so it seemed
                return
            unsolved = sizes[fit.order][~fit.each("solved")].sum() / sizes.sum()
            stages.ended(fit.each("gap").max(), fit.each("steps").sum() / sizes.sum(), unsolved)

    def working_sets(
        self, costs: Costs, starts: list[Start] | None, switching: Switching, first: float = 1
    ) -> Iterator[tuple[Fit, bool]]:
        """After each budget, yield their fit and whether that is all.

        The first budget is this multiple of the usual one. None goes past what `switching` allows.
        """
        self._cache = self._cache or self._new_cache(self._quickest_points(costs))
        options = self.options
        solves = [
            WorkingSets(self._cache, self.points, batch, options, starts[k] if starts else None)
            for k, batch in enumerate(costs.batches)
        ]
        for doublings in count():
            outcomes, hopeless = [], True
            multiple = min(first * 2**doublings, switching.allowed_cost / costs.usual)
            for solve in solves:
                budget = multiple * costs.working_sets(solve.problems)
                outcome = solve.run(max(budget, OVERSHOOT * solve.rounds.cost))
                if solve.too_noisy:
                    solve.restart(self._exact_cache())
                    outcome = solve.run(solve.rounds.cost + budget / 2)
                out_of_steps = outcome.steps >= options.max_steps
                hopeless &= bool((outcome.solved | solve.unbounded | out_of_steps).all())
                outcomes.append(outcome)
            real, spent = self._cache.points.real, sum(solve.rounds.cost for solve in solves)
            fit = Fit(costs.batches, outcomes, Method.WORKING_SETS, real, cost=spent)
            yield fit, spent >= switching.allowed_cost or (hopeless and not fit.solved)
            if fit.solved:  # or so it seemed
                for solve in solves:
                    solve.restart(self._exact_cache())

    def _quickest_points(self, costs: Costs) -> Points:
        """Return the points in the least precision that is likely to do."""
        points, batches = self.points, costs.batches
        # A ridge that is lost beside the diagonal of K would leave SMO without its curvature.
        ridged = batches[0].loss == Loss.SQUARED_HINGE
        if ridged and max(float(batch.cost.max()) for batch in batches) > MAX_SINGLE_COST:
            return points
        if suits_rounding(points) and (whole := rounded(points, self._allowed_rounding(batches))):
            return whole
        return points.single() or points

    def _allowed_rounding(self, batches: list[Problems]) -> float:
        """The errors of kernel values add up as beta's length, for which only a cap gives a bound.

        Those of one class all have one sign, and a K that is `reused` will meet a larger C.
        """
        if self._reused or batches[0].loss != Loss.HINGE or batches[0].has_total:
            return NO_ROUNDING
        longest = max(float((batch.cost**2).sum(axis=1).max()) for batch in batches) ** 0.5
        noise = ROUNDING_NOISE * longest * float((self.points.sizes**2).mean())
        return max(min(self.options.tol, MAX_NOISE) / noise, NO_ROUNDING)

    def _new_cache(self, points: Points) -> RowCache:
        return RowCache(points, self.options.cache_bytes, self._reused)

    def _exact_cache(self) -> RowCache:
        if self._cache is None or self._cache.points is not self.points:
            self._cache = self._new_cache(self.points)
        return self._cache

    def thin(self, costs: Costs, budget: float, rough: Fit | None) -> Fit | None:
        """Return the fit on a thin factor, if there is one within the budget."""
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

    def all_of_k(self, batches: list[Problems]) -> Fit:
        outcomes = [solve_whole(self.points, batch) for batch in batches]
        return Fit(batches, outcomes, Method.WHOLE_KERNEL)

    def whole(self, costs: Costs, budget: float, rough: Fit | None) -> Fit | None:
        """Return the fit on all rows, or on those near a rough margin, if the budget allows."""
        batches, outcomes = costs.batches, []
        if rough is None:
            return None
        if costs.widest <= costs.affordable_width(budget, len(rough.order)):
            return self.all_of_k(batches)
        if budget < costs.exact_thin <= SOON * budget:  # which cannot run out of rows
            return None
        limit = costs.affordable_width(budget / SHORT_SOLVES, int((~rough.each("solved")).sum()))
        for batch, outcome in zip(batches, rough.outcomes, strict=True):
            if (finished := finish(self.points, batch, outcome, limit)) is None:
                return None
            outcomes.append(finished)
        return replace(rough, outcomes=outcomes, method=Method.WHOLE_KERNEL, real=np.float64)
