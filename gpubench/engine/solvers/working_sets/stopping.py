"""Whether working sets have solved a batch, and if not, whether their tolerance is too loose.

LIBSVM stops at a KKT violation of `tol`. That says little when C or the kernel's values are
extreme, so here the duality gap must be small too.
"""

from typing import NamedTuple

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.problems import duality
from gpubench.engine.problems.duality import GOOD_GAP
from gpubench.engine.problems.program import Loss, Problems
from gpubench.engine.solvers.working_sets.rounds import Rows

TIGHTER = 8  # divides a tolerance that is too loose
RESOLUTION = 1e-12  # of a float64 gradient, relative to its largest value
SPARE = 1 / 16  # of the tolerance: how far a stretch goes beyond the margin, to allow for drift
FAR_FROM_CAP = 1 / 16  # where every beta is, a stretch leaves no loss at any larger C
NO_CAP = 1e-100  # a fullness under this is a share of `UNCAPPED`
MOST_TIGHTENING = 1e-3  # of `tol`, for the loss that a stretch would remove if the cap allowed it


class Standing(NamedTuple):
    """How far each problem has come, on the host."""

    plain: np.ndarray  # the primal value
    stretch: np.ndarray  # see `duality.stretched_primal`
    stretched: np.ndarray
    fullness: np.ndarray  # the largest |beta| as a share of its cap
    dual: np.ndarray
    curvature: np.ndarray  # beta' (K + ridge) beta
    violation: np.ndarray
    resolution: np.ndarray  # the least violation that means anything
    on_path: bool = False  # along C, which goes on to values that magnify even the drift

    @property
    def _stretch_matters(self) -> np.ndarray:
        return self.plain - self.stretched > GOOD_GAP * abs(self.stretched)

    @property
    def factor(self) -> np.ndarray:
        """What the model is multiplied by: its stretch, where that takes no beta past its cap."""
        harmless = self.stretched < (1 + GOOD_GAP / 4) * self.plain
        far_from_cap = (self.fullness > NO_CAP) & (self.fullness < FAR_FROM_CAP)
        wanted = self._stretch_matters | (harmless & far_from_cap & self.on_path)
        return np.where(wanted & (self.fullness * self.stretch < 1), self.stretch, 1.0)

    @property
    def objective(self) -> np.ndarray:
        """The primal value of the model, once it is multiplied by `factor`."""
        return np.where(self.factor != 1, self.stretched, self.plain)

    def unbounded(self, loss: Loss) -> np.ndarray:
        """Where beta has no cap, a direction of negative curvature leads down for ever."""
        return (~(self.curvature >= 0) | (self.fullness >= 1)) & (loss != Loss.HINGE)

    def solved(self, tol: float, convex: bool) -> np.ndarray:
        solved = (self.violation <= np.maximum(tol, self.resolution)) & np.isfinite(self.objective)
        close = duality.relative_gap(np, self.objective, self.dual) <= GOOD_GAP
        return solved & (close | (not convex))

    def next_tolerances(self, tolerances: np.ndarray, tol: float, convex: bool) -> np.ndarray:
        """Tighten those that have been met in vain, as far as float64 can tell."""
        needless_loss = self._stretch_matters & (self.factor == 1)
        in_vain = ~self.solved(tol, convex) | (needless_loss & (tolerances > MOST_TIGHTENING * tol))
        met = (self.resolution < self.violation) & (self.violation <= tolerances)
        tighter = np.minimum(tolerances / TIGHTER, self.violation / 2)
        return np.where(in_vain & met, np.maximum(tighter, self.resolution), tolerances)


def spare_margin(tolerances: np.ndarray) -> float:
    """Return how far beyond the margin a stretch takes the rows."""
    return SPARE * min(float(tolerances.max()), GOOD_GAP)


def standing(
    device: Device, problems: Problems, state: Rows, tolerances: np.ndarray, convex: bool
) -> tuple[Array, Array, Standing]:
    """Return the intercepts and K beta, on the device, and the figures that go with them."""
    xp, beta = device.xp, state.beta
    intercept, violation = duality.best_intercept(xp, problems, beta, state.gradient)
    sums = state.gradient + problems.target - state.ridge * beta
    half_norm, decision = (beta * sums).sum(axis=1) / 2, sums + intercept[:, None]
    plain = stretched = duality.primal_value(xp, problems, half_norm, decision, intercept)
    stretch = xp.ones(len(problems))
    if problems.has_margin and convex:
        spare = spare_margin(tolerances)
        stretch, stretched = duality.stretched_primal(
            xp, problems, half_norm, decision, beta, spare
        )
    figures = Standing(
        plain=plain,
        stretch=stretch,
        stretched=stretched,
        fullness=duality.fullness(problems, beta, state.lower, state.upper),
        dual=duality.dual_value(problems, half_norm, beta),
        curvature=2 * half_norm + (state.ridge * beta * beta).sum(axis=1),
        violation=violation,
        resolution=RESOLUTION * abs(state.gradient * problems.live).max(axis=1),
    )
    return intercept, sums, Standing(*device.get(xp.stack(figures[:-1])))
