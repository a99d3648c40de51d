"""Chooses among the three methods, and switches when one stalls.

The cost of the interior point is known beforehand, on a thin factor or on the whole K. That of
working sets is not. So working sets get a budget, which doubles each time it runs out, and as soon
as an interior point costs about as much as the budget it takes over. Costs are counts of operations
at the device's nominal rates, never clock times, so the same input always takes the same path.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpubench.engine.costs import MAX_HARDNESS, Costs
from gpubench.engine.device import Device
from gpubench.engine.factors import Factor, exact_factor, pivoted_factor
from gpubench.engine.gram import Gram
from gpubench.engine.interior_point import interior_point
from gpubench.engine.kernels import Array, Kernel
from gpubench.engine.newton import ThinSystem, WholeSystem
from gpubench.engine.points import Points, centre_for
from gpubench.engine.problems import GOOD_GAP, Outcome, Problems
from gpubench.engine.screening import screened
from gpubench.engine.working_sets import WorkingSets

MIN_RANK = 12  # a search for a thinner RBF factor than this is not worth its time
FACTOR_GAP = 1e-4  # the share of the duality gap that an RBF factor's residual may take
MAX_RESIDUAL = 1e-8  # keeps the decision values of new rows as close
# The largest `Points.sizes` at which working sets start in float32. An RBF value is then off by
# 3e-4 at most; for the other kernels the limit only keeps clear of overflow.
FLOAT32_RADIAL, FLOAT32_OTHER = 1e3**0.5, 1e8
FRUITLESS = 3  # doublings of the budget without progress, after which working sets give up
MAX_WAIT = 1e4  # budgets; they go on regardless while an interior point is this close
THREADED_WIDTH = 1500  # a whole K this wide is factorised on all threads, one problem at a time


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
        self, device: Device, kernel: Kernel, X: Array, tol: float, cache_bytes: float
    ) -> None:
        self.device, self.kernel, self.X = device, kernel, X
        self.tol, self.cache_bytes = tol, cache_bytes
        self._grams: dict[type, Gram] = {}

    @cached_property
    def points(self) -> Points:
        return Points.of(self.device, self.kernel, self.X, centre_for(self.kernel, self.X))

    def solve(
        self, batches: list[Problems], starts: list[Array] | None = None, max_steps: float = np.inf
    ) -> Fit:
        """Return the first fit that solves every problem, or else the best.

        `starts` are feasible values of beta, one for each batch.
        """
        tried: list[Fit] = []
        for fit in self._attempts(
            Costs(self.device, self.kernel, self.X, batches), starts, max_steps
        ):
            if fit.each("solved").all() or fit.each("inseparable").any():
                return fit
            tried = [min([fit, *tried], key=lambda fit: fit.objective)]
        return tried[0]

    def _attempts(
        self, costs: Costs, starts: list[Array] | None, max_steps: float
    ) -> Iterator[Fit]:
        shares = [costs.working_sets(batch) for batch in costs.batches]
        hardness, exact = costs.hardness(), exact_factor(self.kernel, self.X)
        prices: dict[str, float] = {}  # of the interior points that have not been tried
        if self.kernel.convex and max_steps == np.inf:
            prices["whole"] = costs.whole()
            if exact and exact.rank <= costs.max_rank():
                prices["exact"] = costs.thin(exact.rank)
        pivoting = bool(prices) and not exact and costs.batches[0].loss != "hard"
        sets: list[WorkingSets] = []
        least_gap, fruitless = np.inf, 0
        while True:
            budget = sum(shares) * hardness
            if pivoting and (fit := self._on_pivots(costs, budget)):
                yield fit
                pivoting = False
            for name in sorted(prices, key=lambda name: (name != "exact", prices[name])):
                if prices[name] <= budget:
                    if name == "whole":
                        yield self._on_whole(costs.batches)
                    elif exact:
                        yield self._on_factor(
                            costs.batches, exact, exact.features(self.device, self.X)
                        )
                    del prices[name]
                    budget, fruitless = budget * MAX_HARDNESS, FRUITLESS
            sets = sets or [
                WorkingSets(self._gram(np.float32), batch, self.tol, starts and starts[k])
                for k, batch in enumerate(costs.batches)
            ]
            fit = self._on_working_sets(sets, shares, max_steps)
            yield fit
            gap = fit.each("gap").max()
            fruitless, least_gap = (
                0 if gap < 0.9 * least_gap else fruitless + 1,
                min(gap, least_gap),
            )
            waiting = min(prices.values(), default=np.inf) < MAX_WAIT * sum(shares)
            if (fruitless > FRUITLESS and not waiting) or fit.each("steps").max() >= max_steps:
                return
            shares = [2 * share for share in shares]

    def _gram(self, real: type) -> Gram:
        limit = FLOAT32_RADIAL if self.kernel.definition.radial else FLOAT32_OTHER
        if np.float64 in self._grams or not float(self.points.sizes.max()) < limit:
            real = np.float64
        if real not in self._grams:
            self._grams = {real: Gram(self.points.astype(real), self.cache_bytes)}
        return self._grams[real]

    def _on_working_sets(
        self, sets: list[WorkingSets], budgets: list[float], max_steps: float
    ) -> Fit:
        outcomes = []
        for solve, budget in zip(sets, budgets, strict=True):
            outcome = solve.run(budget, max_steps)
            if solve.gram.points.real is np.float32 and solve.too_noisy(self.points):
                solve.use(self._gram(np.float64))
                outcome = solve.run(solve.cost + budget / 2, max_steps)
            outcomes.append(outcome)
        real = np.result_type(*(solve.gram.points.real for solve in sets)).type
        return Fit([solve.problems for solve in sets], outcomes, "working-sets", real)

    def _on_pivots(self, costs: Costs, budget: float) -> Fit | None:
        if (rank := costs.affordable_rank(budget)) < MIN_RANK:
            return None
        # alpha' E alpha is at most (sum of alpha)^2 diag(E), and the objective about that sum.
        residual = FACTOR_GAP / max(float(batch.cost.sum(axis=1).max()) for batch in costs.batches)
        limits = min(residual, MAX_RESIDUAL), min(rank, costs.max_rank())
        found = pivoted_factor(self.device, self.kernel, self.X, *limits)
        return found and self._on_factor(costs.batches, *found)

    def _on_factor(self, batches: list[Problems], factor: Factor, features: Array) -> Fit:
        device, residual = self.device, factor.residual(self.device, features)

        def solve_on(problems: Problems, features: Array) -> Outcome:
            plain = interior_point(device, problems, ThinSystem(device, problems, features, False))
            if plain.gap.max() < GOOD_GAP / 100 or plain.inseparable.any():
                return plain
            again = interior_point(device, problems, ThinSystem(device, problems, features, True))
            return again if again.gap.max() < plain.gap.max() or again.inseparable.any() else plain

        def solve(problems: Problems) -> Outcome:
            outcome = screened(device, problems, features, solve_on)
            if residual is None:
                return outcome
            bound = (abs(outcome.beta) * residual[problems.rows] ** 0.5).sum(axis=1) ** 2 / 2
            gap = outcome.gap + device.get(bound) / outcome.objective
            return replace(outcome, gap=gap, solved=gap <= GOOD_GAP)

        outcomes = []
        for batch in batches:
            spans = device.spans(len(batch), (factor.rank + 12) * batch.width)
            outcomes.append(
                Outcome.joined(device.xp, device.each(solve, [batch[s] for s in spans]))
            )
        return Fit(batches, outcomes, "thin-factor", factor=factor)

    def _on_whole(self, batches: list[Problems]) -> Fit:
        device, points, outcomes = self.device, self.points, []

        def solve(problems: Problems) -> Outcome:
            return interior_point(device, problems, WholeSystem(points, problems))

        for batch in batches:
            parts = [batch[span] for span in device.spans(len(batch), batch.width**2)]
            solved = (
                device.each(solve, parts) if batch.width < THREADED_WIDTH else map(solve, parts)
            )
            outcomes.append(Outcome.joined(device.xp, list(solved)))
        return Fit(batches, outcomes, "whole-kernel")
