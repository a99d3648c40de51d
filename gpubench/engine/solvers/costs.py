"""What each method would cost, in nominal seconds, and whether it fits in memory."""

from dataclasses import dataclass

import numpy as np

from gpubench.engine.devices.arrays import Array, is_sparse
from gpubench.engine.devices.device import Device
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.kernels.points import WIDE, squared_norms
from gpubench.engine.problems.program import Loss, Problems
from gpubench.engine.solvers.working_sets.rounds import CALLS_A_ROUND

TYPICAL_STEPS = 25  # of the interior point
CALLS_A_STEP = 80
# The SMO steps of a problem cost as much as so many more kernel rows. A batch shares their calls.
SPARE_ROWS, SPARE_ROWS_IN_A_BATCH = 4000.0, 1000.0
WHOLE_BYTES = 28  # for each value of a whole K: it, its factor, CuPy's third copy, and some room
MANY_PAIRS = 10
MAX_HARDNESS = 16.0
# Pivots are chosen on the host, often in vain. This price keeps that to a twentieth of a budget.
PIVOTING = 3e-10
BOUNDED_HARDNESS = 1.5  # for kernels whose values are at most 1
_WIDTHS = np.geomspace(8, 1e5, 160)
_RANKS = np.geomspace(1, 1e4, 80)


@dataclass(frozen=True)
class Costs:
    """The factors in these formulas count passes over arrays, and were fitted roughly on a CPU."""

    device: Device
    kernel: Kernel
    X: Array
    batches: list[Problems]

    @property
    def widest(self) -> int:
        return max(batch.width for batch in self.batches)

    def working_sets(self, batch: Problems) -> float:
        """Return the cost for a well-scaled problem. Others can cost any multiple of it."""
        looked_up = is_sparse(self.X) or self.kernel.precomputed
        rates, width = self.device.rates, WIDE if looked_up else self.X.shape[1]
        steps = SPARE_ROWS if len(batch) == 1 else SPARE_ROWS_IN_A_BATCH
        values = float((batch.sizes * (batch.sizes + steps)).sum())
        calls = (10 + batch.width / 500) * CALLS_A_ROUND
        return values * (rates.element + rates.multiply_add * width) + calls * rates.call

    def hardness(self) -> float:
        """Return a guess of that multiple, which grows with C times the kernel's values."""
        if self.batches[0].loss == Loss.HARD:
            return MAX_HARDNESS
        kernel = self.kernel
        if not kernel.definition.polynomial:
            return BOUNDED_HARDNESS
        sample = self.X[:: max(1, self.X.shape[0] // 200)].astype(np.float64)
        diagonal = kernel.gamma * squared_norms(self.device, sample) + abs(kernel.coef0)
        size = float((diagonal**kernel.degree).mean())
        cost = max(float(batch.cost.max()) for batch in self.batches)
        return min(MAX_HARDNESS, (1 + size * cost / 4) ** 0.5)

    def suits_working_sets(self, hardness: float) -> bool:
        """Of many well-scaled classes most pairs are far apart, and have few support vectors."""
        if all(batch.trivial for batch in self.batches):
            return True
        return sum(map(len, self.batches)) >= MANY_PAIRS and hardness < MAX_HARDNESS / 2

    def thin(self, rank: Array) -> Array:
        rates = self.device.rates
        multiply_add = rates.double * rates.multiply_add / 2  # the products are symmetric
        a_row = rank**2 * multiply_add + (8 * rank + 40) * rates.element
        a_problem = rank**3 * multiply_add + 10 * rates.call
        a_step = [b.rows.size * a_row + len(b) * a_problem for b in self.batches]
        return TYPICAL_STEPS * (sum(a_step) + len(a_step) * CALLS_A_STEP * rates.call)

    def affordable_width(self, budget: float, problems: int) -> int:
        """Return the most rows for which some problems can hold their whole K, and factorise it."""
        rates = self.device.rates
        a_step = (
            _WIDTHS**3 * rates.double * rates.multiply_add / 6 + 12 * _WIDTHS**2 * rates.element
        )
        cost = TYPICAL_STEPS * problems * a_step
        fits = self.device.free_bytes() > WHOLE_BYTES * _WIDTHS**2
        return int(_WIDTHS[(cost <= budget) & fits].max(initial=0))

    def max_rank(self) -> int:
        """Return the widest factor that fits in memory, and is not much wider than K."""
        room = self.device.free_bytes() // (16 * (self.X.shape[0] + self.widest))
        return min(max(2 * self.widest, 1000), room)

    def affordable_rank(self, budget: float) -> int:
        prices = np.maximum(self.thin(_RANKS), PIVOTING * _RANKS**3)
        return min(int(_RANKS[prices <= budget].max(initial=0)), self.widest // 2)
