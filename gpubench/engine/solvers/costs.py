"""What each method would cost, in nominal seconds, and whether it fits in memory."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpubench.engine.devices.arrays import Array, is_sparse
from gpubench.engine.devices.device import Device
from gpubench.engine.kernels.factors import exact_factor
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.kernels.points import WIDE, squared_norms
from gpubench.engine.problems.program import Loss, Problems
from gpubench.engine.solvers.coordinate_steps.method import values_a_row
from gpubench.engine.solvers.interior_point.thin_factor import sample_size
from gpubench.engine.solvers.working_sets.rounds import CALLS_A_ROUND


class Factors(NamedTuple):
    """Counts of the device's `Rates`, as `benchmarks/speed/methods.py fit` prints them."""

    # Coordinate steps: elements for a visit and for each value of its row; the sweeps that setting
    # up is worth; the sweeps of the easiest problem, and more for stiff, overlapping ones.
    visit: float = 28
    visited_value: float = 0.46
    set_up: float = 12
    easy_sweeps: float = 16
    stiff_sweeps: float = 15
    batch_share: float = 0.82  # of that cost, when threads share many problems
    # The whole of an interior point on a thin factor: multiply-adds for rank^2 of each row;
    # elements for each value of the factor, and for each row; calls for a batch and for a problem.
    thin_product: float = 8.6
    thin_value: float = 140
    thin_row: float = 1400
    thin_calls: float = 1600
    thin_problem_calls: float = 41
    screenings: float = 2.3  # the short problems that stand in for a very tall one


FITTED = Factors()
TYPICAL_STEPS = 25  # of the interior point
# The SMO steps of a problem cost as much as so many more kernel rows. A batch shares their calls.
SPARE_ROWS, SPARE_ROWS_IN_A_BATCH = 4000.0, 1000.0
WHOLE_BYTES = 28  # for each value of a whole K: it, its factor, CuPy's third copy, and some room
MANY_PAIRS, FEW_FEATURES = 10, 16
MAX_HARDNESS = 16.0
# Working sets often do better than their guess. So it counts for no more than this, unless the
# stiffness is over the second figure.
TRUSTED_HARDNESS, HOPELESS = 5.0, 3000
POWER_STEPS = 2  # times as many as for a linear kernel, which an interior point takes on monomials
# Pivots are chosen on the host, often in vain. This price keeps that to a twentieth of a budget.
PIVOTING = 3e-10
BOUNDED_HARDNESS = 1.5  # for kernels whose values are at most 1
SAMPLED_ROWS, FEWEST_SAMPLED, SAMPLED_VALUES = 200, 16, 200_000  # fewer rows if they are very wide
# With more features than rows the classes are separated, and no beta comes near a large C. Then
# `stiffness` is at most this, and it may be more by the square of the rows for each feature.
SEPARATED_STIFFNESS = 30
# A thin factor that costs less than this is taken for its exact solution if the rows are fewer than
# the second figure, or if coordinate steps look to need more sweeps than the third.
EXACT_S, EXACT_ROWS, EXACT_SWEEPS = 0.02, 1000, 50
USUAL_OVERLAP, VERY_STIFF = 0.05, 1000
PROBE_SHARE = 0.25  # of the cost of the thin factor
# With no other method to turn to, working sets give up after so many times the cost of a
# well-scaled problem, or after so many nominal seconds if that is more.
LAST_RESORT_BUDGETS, LAST_RESORT_S = 50, 1.5
_WIDTHS = np.geomspace(8, 1e5, 160)
_RANKS = np.geomspace(1, 1e4, 80)


@dataclass(frozen=True)
class Costs:
    device: Device
    kernel: Kernel
    X: Array
    batches: list[Problems]
    factors: Factors = FITTED

    @property
    def widest(self) -> int:
        return max(batch.width for batch in self.batches)

    @property
    def problems(self) -> int:
        return sum(map(len, self.batches))

    @cached_property
    def _free_bytes(self) -> int:
        return self.device.free_bytes()

    @cached_property
    def _exact_rank(self) -> float:
        factor = exact_factor(self.kernel, self.X)
        return min(factor.rank, 1e30) if factor else math.inf

    @cached_property
    def stiffness(self) -> float:
        """C times the size of a polynomial kernel's values: the small steps that take beta to C."""
        kernel, X = self.kernel, self.X
        rows = max(FEWEST_SAMPLED, min(SAMPLED_ROWS, SAMPLED_VALUES * X.shape[0] // max(X.size, 1)))
        sample = X[:: max(1, X.shape[0] // rows)]
        if kernel.name == "linear" and not is_sparse(X):  # a shift changes nothing
            sample = sample - sample.mean(axis=0)
        diagonal = kernel.gamma * squared_norms(self.device, sample, np.float64) + abs(kernel.coef0)
        size = float((diagonal**kernel.degree).mean())
        stiffness = size * max(float(batch.cost.max()) for batch in self.batches)
        if not self.batches[0].has_margin or is_sparse(X):
            return stiffness
        return min(stiffness, SEPARATED_STIFFNESS * max(self.widest / self._exact_rank, 1) ** 4)

    def working_sets(self, batch: Problems) -> float:
        """Return an ample budget for a well-scaled problem. Others can cost any multiple of it."""
        looked_up = is_sparse(self.X) or self.kernel.precomputed
        rates, width = self.device.rates, WIDE if looked_up else self.X.shape[1]
        steps = SPARE_ROWS if len(batch) == 1 else SPARE_ROWS_IN_A_BATCH
        values = float((batch.sizes * (batch.sizes + steps)).sum())
        calls = (10 + batch.width / 500) * CALLS_A_ROUND
        return values * (rates.element + rates.multiply_add * width) + calls * rates.call

    @cached_property
    def usual(self) -> float:
        return sum(map(self.working_sets, self.batches))

    @property
    def last_resort(self) -> float:
        return max(LAST_RESORT_BUDGETS * self.usual, LAST_RESORT_S)

    @property
    def first_budget(self) -> float:
        """Where coordinate steps have failed or would, working sets do not get to try first."""
        sure = self.stiffness > HOPELESS if self.kernel.definition.polynomial else True
        budget = (self.hardness if sure else min(self.hardness, TRUSTED_HARDNESS)) * self.usual
        if self.can_sweep and not self._small and self.exact_thin < np.inf:
            return max(budget, self.exact_thin)
        return budget

    @cached_property
    def hardness(self) -> float:
        """A guess of the multiple of their usual cost that working sets will need."""
        if self.batches[0].loss == Loss.HARD:
            return MAX_HARDNESS
        if not self.kernel.definition.polynomial:
            return BOUNDED_HARDNESS
        return min(MAX_HARDNESS, (1 + self.stiffness / 4) ** 0.5)

    @property
    def suits_working_sets(self) -> bool:
        """Of many well-scaled classes most pairs are far apart, and have few support vectors."""
        if all(batch.trivial for batch in self.batches):
            return True
        well_scaled = self.hardness < MAX_HARDNESS / 2
        return self.problems >= MANY_PAIRS and well_scaled and (self._small or not self.can_sweep)

    @property
    def can_sweep(self) -> bool:
        """Whether coordinate steps apply. They are serial, which would leave a GPU idle."""
        first = self.batches[0]
        plain = not (first.has_total or first.trivial or first.loss == Loss.HARD)
        return self.kernel.name == "linear" and self.device.name == "cpu" and plain

    @property
    def expected_sweeps(self) -> float:
        travel = self._overlap * self.stiffness**0.5
        return self.factors.easy_sweeps + self.factors.stiff_sweeps * travel

    @cached_property
    def _overlap(self) -> float:
        """About the share of betas that must travel to C: the errors of least squares."""
        batch, X = self.batches[0], self.X
        if not batch.has_margin:
            return 1.0
        if self.stiffness < SEPARATED_STIFFNESS or X.shape[1] > SAMPLED_ROWS / 4:
            return USUAL_OVERLAP
        sample = slice(0, batch.sizes[0], max(1, batch.sizes[0] // SAMPLED_ROWS))
        rows, y = X[batch.rows[0, sample]], batch.target[0, sample]
        rows = rows.toarray() if is_sparse(rows) else rows
        rows = rows - rows.mean(axis=0)
        if not np.isfinite(gram := rows.T @ rows).all():
            return 1.0
        w = np.linalg.lstsq(gram, rows.T @ y, rcond=None)[0]
        return max(float((y * (rows @ w + y.mean()) < 0).mean()), 1 / SAMPLED_ROWS)

    @cached_property
    def _values_a_row(self) -> float:
        return values_a_row(self.X)[0]

    @property
    def sweep(self) -> float:
        """The cost of one visit to every row of every problem."""
        factors, rows = self.factors, sum(int(batch.sizes.sum()) for batch in self.batches)
        elements = rows * (factors.visit + factors.visited_value * self._values_a_row)
        return (
            elements * self.device.rates.element * (factors.batch_share if self.problems > 1 else 1)
        )

    @cached_property
    def interior_in_sweeps(self) -> float:
        """The cost of the cheaper interior point, which may be infinite, in sweeps."""
        return min(self.exact_thin, float(self.whole(self.widest, self.problems))) / self.sweep

    @property
    def suits_coordinate_steps(self) -> bool:
        """Working sets are no rival. Their steps are as small, and each costs more."""
        if not self.can_sweep or self._small:
            return False
        if self.exact_thin < EXACT_S and self.expected_sweeps > EXACT_SWEEPS:
            return False
        doubt = 1 + (self.stiffness > VERY_STIFF)  # such problems can take far more
        return self.factors.set_up + doubt * self.expected_sweeps < self.interior_in_sweeps

    @property
    def _small(self) -> bool:
        return self.X.shape[0] < EXACT_ROWS and self.exact_thin < EXACT_S

    @property
    def probe(self) -> float | None:
        """The share of their usual budget that working sets get before a cheap thin factor.

        Nothing shows beforehand that a problem has few support vectors, and then they need little.
        On a GPU a few rounds take longer than that share.
        """
        if (
            self.device.name == "gpu"
            or self.kernel.name == "linear"
            or math.isinf(self._exact_rank)
        ):
            return None
        if self.hardness >= MAX_HARDNESS or self._small:
            return None
        if self.suits_working_sets or self.exact_thin > self.first_budget:
            return None
        return min(1, PROBE_SHARE * self.exact_thin / self.usual)

    @property
    def may_be_thin(self) -> bool:
        """RBF on many features seldom has a thin factor, so none is sought before working sets."""
        return self.kernel.definition.polynomial or self.X.shape[1] <= FEW_FEATURES

    @cached_property
    def exact_thin(self) -> float:
        """The cost of the thin factor of a linear or polynomial kernel, if that fits in memory."""
        return self.thin(self._exact_rank) if self._exact_rank <= self.max_rank() else math.inf

    def thin(self, rank: Array) -> Array:
        rates, factors = self.device.rates, self.factors
        product = factors.thin_product * rates.double * rates.multiply_add
        a_row = rank**2 * product + (factors.thin_value * rank + factors.thin_row) * rates.element
        a_problem = rank**3 * product + factors.thin_problem_calls * rates.call
        total = 0.0
        for batch in self.batches:
            size = sample_size(batch, rank)
            solves = np.where(size < batch.width, factors.screenings, 1)
            total += solves * (
                len(batch) * (size * a_row + a_problem) + factors.thin_calls * rates.call
            )
            total += (solves - 1) * batch.width * a_row / (TYPICAL_STEPS + rank)
        return total * (POWER_STEPS if self.kernel.name == "poly" else 1)

    def whole(self, width: Array, problems: int) -> Array:
        """Return the cost of an interior point on their whole K; infinite if memory is short."""
        rates, width = self.device.rates, np.asarray(width, float)
        a_step = width**3 * rates.double * rates.multiply_add / 6 + 12 * width**2 * rates.element
        fits = self._free_bytes > WHOLE_BYTES * width**2
        return np.where(fits, TYPICAL_STEPS * problems * a_step, np.inf)

    def affordable_width(self, budget: float, problems: int) -> int:
        """Return the most rows for which some problems can hold their whole K, and factorise it."""
        costs = self.whole(_WIDTHS, problems)
        return int(_WIDTHS[np.isfinite(costs) & (costs <= budget)].max(initial=0))

    def max_rank(self) -> int:
        """Return the widest factor that fits in memory, and is not much wider than K."""
        room = self._free_bytes // (16 * (self.X.shape[0] + self.widest))
        return min(max(2 * self.widest, 1000), room)

    def affordable_rank(self, budget: float) -> int:
        prices = np.maximum(self.thin(_RANKS), PIVOTING * _RANKS**3)
        return min(int(_RANKS[prices <= budget].max(initial=0)), self.widest // 2)
