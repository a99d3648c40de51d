"""Chooses among the three methods, and switches when one stalls.

The cost of the interior point is known beforehand, on a thin factor or on the whole K. That of
working sets is not. So working sets get a budget, which doubles each time it runs out, and as soon
as an interior point costs about as much as the budget it takes over. Costs are counts of operations
at the device's nominal rates, never clock times, so the same input always takes the same path.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from gpubench.engine.device import Device
from gpubench.engine.factors import Factor, exact_factor, pivoted_factor
from gpubench.engine.gram import Gram
from gpubench.engine.interior_point import interior_point
from gpubench.engine.kernels import Array, Kernel, is_sparse
from gpubench.engine.newton import System, ThinSystem, WholeSystem
from gpubench.engine.points import Points, centre_for, squared_norms
from gpubench.engine.problems import GOOD_GAP, Outcome, Problems
from gpubench.engine.working_sets import CALLS_A_ROUND, WorkingSets

THIN, WORKING_SETS, WHOLE = "thin-factor", "working-sets", "whole-kernel"
TYPICAL_STEPS = 25  # of the interior point
CALLS_A_STEP = 80
MAX_HURRY = 16  # on badly scaled data, an interior point of this many budgets is taken at once
MIN_RANK = 12  # a search for a thinner RBF factor than this is not worth its time
FACTOR_GAP = 1e-4  # the share of the duality gap that an RBF factor's residual may take
FLOAT32_SIZE = {True: 1e3**0.5, False: 1e8}  # the largest `Points.sizes`, for RBF and for the rest
FRUITLESS = 4  # doublings of the budget without progress, after which the engine gives up


@dataclass(frozen=True)
class Fit:
    outcomes: list[Outcome]  # one for each batch
    method: str
    real: type = np.float64
    factor: Factor | None = None

    @property
    def gap(self) -> float:
        return max(float(outcome.gap.max()) for outcome in self.outcomes)

    @property
    def inseparable(self) -> bool:
        return any(outcome.inseparable.any() for outcome in self.outcomes)

    @staticmethod
    def order(batches: list[Problems]) -> np.ndarray:
        """Return the permutation that takes the joined batches to the order of their ids."""
        return np.argsort(np.concatenate([batch.ids for batch in batches]))


class Solver:
    """Solves problems on one X and kernel. Those of one solver share kernel values and factors."""

    def __init__(
        self, device: Device, kernel: Kernel, X: Array, tol: float, cache_bytes: float
    ) -> None:
        self.device, self.kernel, self.X = device, kernel, X
        self.tol, self.cache_bytes = tol, cache_bytes
        self._exact = exact_factor(kernel, X)
        self._gram: Gram | None = None

    @cached_property
    def points(self) -> Points:
        return Points.of(self.device, self.kernel, self.X, centre_for(self.kernel, self.X))

    def gram(self, precise: bool = False) -> Gram:
        if self._gram is None or (precise and self._gram.points.real is np.float32):
            self._gram, points = None, self.points
            fits = float(points.sizes.max()) < FLOAT32_SIZE[self.kernel.definition.radial]
            real = np.float32 if fits and not precise else np.float64
            self._gram = Gram(points.astype(real), self.cache_bytes)
        return self._gram

    def solve(
        self, batches: list[Problems], starts: list[Array] | None = None, max_steps: float = np.inf
    ) -> Fit:
        """Return the best fit found. `starts` are feasible values of beta, one for each batch."""
        budget, hurry = self._easy_cost(batches), self._hurry(batches)
        untried: list[Callable[[list[Problems], float, Fit | None], Fit | None]]
        untried = [self._thin, self._whole] if self.kernel.convex and max_steps == np.inf else []
        sets: list[WorkingSets] = []
        best: Fit | None = None
        fruitless = 0
        while fruitless < FRUITLESS:
            for method in list(untried):
                if fit := method(batches, budget * hurry, best):
                    untried.remove(method)
                    best = fit if best is None or fit.gap < best.gap else best
                    if fit.gap <= GOOD_GAP or fit.inseparable:
                        return fit
                    hurry = MAX_HURRY**2
            sets = sets or [
                WorkingSets(self.gram(), batch, self.tol, starts[k] if starts else None)
                for k, batch in enumerate(batches)
            ]
            fit = self._working_sets(sets, budget, max_steps)
            if fit.gap <= GOOD_GAP or max(solve.steps.max() for solve in sets) >= max_steps:
                return fit
            waiting = self._whole in untried and self._whole_fits(batches)
            waiting |= self._thin in untried and self._thin_fits(batches)
            progress = best is None or fit.gap < 0.9 * best.gap
            fruitless = 0 if progress or (waiting and budget < 1e6) else fruitless + 1
            if self._whole not in untried and self._thin not in untried and self.kernel.convex:
                fruitless += 2
            best = fit if best is None or fit.gap < best.gap else best
            budget *= 2
        assert best is not None
        return best

    def _easy_cost(self, batches: list[Problems]) -> float:
        """Return what working sets would cost on a well-scaled problem."""
        rates, width = self.device.rates, 64 if is_sparse(self.X) else self.X.shape[1]
        values = sum(float((batch.sizes * (batch.sizes + 4000.0)).sum()) for batch in batches)
        rounds = sum(10 + batch.width / 500 for batch in batches)
        return (
            values * (rates.element + rates.multiply_add * width)
            + rounds * CALLS_A_ROUND * rates.call
        )

    def _hurry(self, batches: list[Problems]) -> float:
        """SMO slows down as C times the kernel's values grows. Return a guess of the factor."""
        if batches[0].loss == "hard":
            return MAX_HURRY
        sample = self.X[:: max(1, self.X.shape[0] // 200)]
        size = np.float64(1)
        if self.kernel.definition.polynomial:
            norms = squared_norms(self.device, sample.astype(np.float64))
            size = np.float64(
                float(
                    ((self.kernel.gamma * norms + self.kernel.coef0) ** self.kernel.degree).mean()
                )
            )
        cost = max(float(batch.cost.max()) for batch in batches)
        return float(np.fmin(np.sqrt(1 + abs(size) * cost / 4), MAX_HURRY))

    def _thin_cost(self, batches: list[Problems], rank: float) -> float:
        rates = self.device.rates
        a_row = rank**2 * rates.multiply_add + (8 * rank + 40) * rates.element
        a_problem = rank**3 * rates.multiply_add + 10 * rates.call
        steps = sum(
            b.rows.size * a_row + len(b) * a_problem + CALLS_A_STEP * rates.call for b in batches
        )
        return TYPICAL_STEPS * steps

    def _thin_fits(self, batches: list[Problems]) -> bool:
        return self._exact is not None and self._exact.rank <= self._roomy_rank(batches)

    def _roomy_rank(self, batches: list[Problems]) -> int:
        """Return the widest factor that is narrower than K and fits in memory."""
        rows = max(batch.width for batch in batches)
        return min(max(rows, 200), self.device.free_bytes() // (16 * (self.X.shape[0] + rows)))

    def _thin(self, batches: list[Problems], budget: float, best: Fit | None) -> Fit | None:
        device, factor = self.device, self._exact
        if factor is not None:
            if factor.rank > 1e6 or self._thin_cost(batches, factor.rank) > budget:
                return None
            if not self._thin_fits(batches):
                return None
            return self._on_factor(batches, factor, factor.features(device, self.X))
        ranks = np.geomspace(1, 1e4, 80)
        affordable = ranks[self._thin_cost(batches, ranks) <= budget].max(initial=0)
        if affordable < MIN_RANK or batches[0].loss == "hard":
            return None
        rank = min(int(affordable), self._roomy_rank(batches), max(b.width for b in batches) // 2)
        # alpha' E alpha is at most (sum of alpha)^2 diag(E), and the objective about that sum.
        residual = FACTOR_GAP / max(float(batch.cost.sum(axis=1).max()) for batch in batches)
        found = pivoted_factor(device, self.kernel, self.X, min(residual, 1e-8), rank)
        return found and self._on_factor(batches, *found)

    def _on_factor(self, batches: list[Problems], factor: Factor, features: Array) -> Fit:
        device, residual = self.device, factor.residual(self.device, features)

        def solve(problems: Problems) -> Outcome:
            first = interior_point(device, problems, ThinSystem(device, problems, features, False))
            if first.gap.max() > GOOD_GAP / 100 and not first.inseparable.any():
                second = interior_point(
                    device, problems, ThinSystem(device, problems, features, True)
                )
                first = (
                    second
                    if second.gap.max() < first.gap.max() or second.inseparable.any()
                    else first
                )
            if residual is None:
                return first
            bound = (abs(first.beta) * residual[problems.rows] ** 0.5).sum(axis=1) ** 2 / 2
            return replace(first, gap=first.gap + device.get(bound) / first.objective)

        outcomes = [
            self._in_parts(batch, solve, (factor.rank + 12) * batch.width) for batch in batches
        ]
        return Fit(outcomes, THIN, factor=factor)

    def _whole_fits(self, batches: list[Problems]) -> bool:
        return 20 * max(batch.width for batch in batches) ** 2 < self.device.free_bytes()

    def _whole(self, batches: list[Problems], budget: float, best: Fit | None) -> Fit | None:
        rates, cost = self.device.rates, 0.0
        for batch in batches:
            a_problem = (
                batch.width**3 * rates.multiply_add / 3 + 12 * batch.width**2 * rates.element
            )
            cost += TYPICAL_STEPS * (len(batch) * a_problem + CALLS_A_STEP * rates.call)
        if cost > budget or not self._whole_fits(batches):
            return None

        def solve(problems: Problems) -> Outcome:
            system: System = WholeSystem(self.points, problems)
            return interior_point(self.device, problems, system)

        self._gram = None
        return Fit(
            [self._in_parts(batch, solve, batch.width**2, batch.width < 1500) for batch in batches],
            WHOLE,
        )

    def _in_parts(
        self,
        batch: Problems,
        solve: Callable[[Problems], Outcome],
        values_each: int,
        together: bool = True,
    ) -> Outcome:
        """Solve a batch in parts of about a tile each."""
        parts = [batch[span] for span in self.device.spans(len(batch), values_each)]
        outcomes = self.device.each(solve, parts) if together else list(map(solve, parts))
        if len(outcomes) == 1:
            return outcomes[0]
        joined = {}
        for field in fields(Outcome):
            arrays = [getattr(outcome, field.name) for outcome in outcomes]
            xp = np if isinstance(arrays[0], np.ndarray) else self.device.xp
            joined[field.name] = None if arrays[0] is None else xp.concatenate(arrays)
        return Outcome(**joined)

    def _working_sets(self, sets: list[WorkingSets], budget: float, max_steps: float) -> Fit:
        outcomes = []
        for solve in sets:
            share = (
                budget
                * self._easy_cost([solve.problems])
                / self._easy_cost([s.problems for s in sets])
            )
            outcome = solve.run(share, max_steps)
            if solve.gram.points.real is np.float32 and not solve.noise() < self.tol:
                solve.use(self.gram(precise=True))
                outcome = solve.run(solve.cost + share / 2, max_steps)
            outcomes.append(outcome)
        precise = any(solve.gram.points.real is np.float64 for solve in sets)
        return Fit(outcomes, WORKING_SETS, np.float64 if precise else np.float32)
