"""What each method would cost, in nominal seconds, and whether it fits in memory."""

from dataclasses import dataclass

import numpy as np

from gpubench.engine.device import Device
from gpubench.engine.kernels import Array, Kernel, is_sparse
from gpubench.engine.points import WIDE, squared_norms
from gpubench.engine.problems import Problems
from gpubench.engine.working_sets import CALLS_A_ROUND

TYPICAL_STEPS = 25  # of the interior point
CALLS_A_STEP = 80
MAX_HARDNESS = 16.0
# Pivots are chosen on the host, often in vain. This price keeps that to a twentieth of a budget.
PIVOTING = 3e-10
_RANKS = np.geomspace(1, 1e4, 80)


@dataclass(frozen=True)
class Costs:
    """The factors in these formulas count passes over arrays, and were fitted roughly on a CPU."""

    device: Device
    kernel: Kernel
    X: Array
    batches: list[Problems]

    @property
    def _widest(self) -> int:
        return max(batch.width for batch in self.batches)

    def working_sets(self, batch: Problems) -> float:
        """Return the cost for a well-scaled problem. Others can cost any multiple of it."""
        rates, width = self.device.rates, WIDE if is_sparse(self.X) else self.X.shape[1]
        values = float((batch.sizes * (batch.sizes + 4000.0)).sum())
        calls = (10 + batch.width / 500) * CALLS_A_ROUND
        return values * (rates.element + rates.multiply_add * width) + calls * rates.call

    def hardness(self) -> float:
        """Return a guess of that multiple, which grows with C times the kernel's values."""
        if self.batches[0].loss == "hard":
            return MAX_HARDNESS
        kernel, size = self.kernel, 1.0
        if kernel.definition.polynomial:
            sample = self.X[:: max(1, self.X.shape[0] // 200)].astype(np.float64)
            diagonal = kernel.gamma * squared_norms(self.device, sample) + abs(kernel.coef0)
            size = float((diagonal**kernel.degree).mean())
        cost = max(float(batch.cost.max()) for batch in self.batches)
        return min(MAX_HARDNESS, (1 + size * cost / 4) ** 0.5)

    def thin(self, rank: Array) -> Array:
        rates = self.device.rates
        a_row = rank**2 * rates.multiply_add + (8 * rank + 40) * rates.element
        return self._steps([b.width * a_row + rank**3 * rates.multiply_add for b in self.batches])

    def whole(self) -> float:
        """Return the cost on the whole K; infinite if there is no room for it and its factor."""
        if 28 * self._widest**2 > self.device.free_bytes():  # CuPy factorises a third copy
            return np.inf
        rates, widths = self.device.rates, [batch.width for batch in self.batches]
        return self._steps(
            [n**3 * rates.multiply_add / 3 + 12 * n**2 * rates.element for n in widths]
        )

    def _steps(self, a_problem: list[Array]) -> Array:
        call, pairs = self.device.rates.call, zip(self.batches, a_problem, strict=True)
        return TYPICAL_STEPS * sum(
            len(b) * (cost + 10 * call) + CALLS_A_STEP * call for b, cost in pairs
        )

    def max_rank(self) -> int:
        """Return the widest factor that fits in memory, and is not much wider than K."""
        room = self.device.free_bytes() // (16 * (self.X.shape[0] + self._widest))
        return min(max(2 * self._widest, 1000), room)

    def affordable_rank(self, budget: float) -> int:
        prices = np.maximum(self.thin(_RANKS), PIVOTING * _RANKS**3)
        return min(int(_RANKS[prices <= budget].max(initial=0)), self._widest // 2)
