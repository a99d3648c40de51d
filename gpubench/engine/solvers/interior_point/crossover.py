"""From the interior point's last iterate to a model with a support.

No variable of an iterate is at a bound, and at large scales even the tiny ones count in K beta. So
those on their way to a bound are put there, and Newton steps of the free ones make up for that.
Where this spoils the solution, every row stays a support vector.
"""

from typing import NamedTuple

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.problems.duality import BALANCED, GOOD_GAP, intercept_shift, relative_gap
from gpubench.engine.problems.outcome import Outcome
from gpubench.engine.problems.program import Loss, Problems
from gpubench.engine.solvers.interior_point.mehrotra import MAX_STEPS, CentralPath, Progress
from gpubench.engine.solvers.interior_point.newton import System
from gpubench.engine.solvers.interior_point.steps import (
    ALPHA,
    COST,
    RIGHT_SIDE,
    SIGN,
    TREND,
    WEIGHT,
)
from gpubench.engine.solvers.interior_point.variables import Step

NEWTON_STEPS = 3
HARMLESS_GAP = 1e-6  # that a crossover may leave, however good the iterate was
EXACT = 1e-5  # a mismatch, in units of the decision values, that needs no further step
ROUNDINGS = 10  # nor does one within so many times what rounding beta causes
CLEAR_GAIN = 10  # by which keeping every row must lessen the mismatch, to be worth it


class _Point(NamedTuple):
    """A candidate for each problem. The last five are on the host."""

    beta: Array
    v: Array
    decision: Array
    primal: np.ndarray
    dual: np.ndarray
    mismatch: np.ndarray
    imbalance: np.ndarray  # what sum(beta) misses its total by, as a share of sum(|beta|)
    excused: np.ndarray  # the shortfall that `primal` leaves out, since a stretch would remove it


def interior_point(
    device: Device, problems: Problems, system: System, most_steps: int = MAX_STEPS
) -> Outcome:
    path = CentralPath(device, problems, system)
    progress = path.follow(most_steps)
    point = _Crossover(path, progress).best()
    system.v = point.v
    weights, intercept = system.model()
    if problems.loss == Loss.HINGE:
        intercept = intercept + intercept_shift(device.xp, problems, point.beta, point.decision)
    primal, dual = point.primal, point.dual
    if problems.has_total:  # where the hull holds the origin, the optimum is exactly 0
        primal, dual = (np.where(progress.touching, 0.0, value) for value in (primal, dual))
        outside = device.put(~progress.touching)
        intercept = device.xp.where(outside, intercept, 0.0)
        weights = weights if weights is None else weights * outside[:, None]
    return Outcome(
        beta=point.beta,
        intercept=intercept,
        weights=weights,
        objective=primal,
        dual=dual,
        steps=progress.steps,
        solved=relative_gap(np, primal, dual) <= GOOD_GAP,
        touching=progress.touching,
        drift=point.excused,
        mismatch=point.mismatch,
    )


class _Crossover:
    def __init__(self, path: CentralPath, progress: Progress) -> None:
        self.path, self.device, self.state = path, path.device, path.variables.state
        gap = relative_gap(np, progress.primal, progress.dual)
        self.allowed_gap = np.maximum(2 * gap, HARMLESS_GAP)
        self.wanted = (gap <= GOOD_GAP) & ~progress.touching
        self.exact = EXACT * self.device.get(path.problems.unit(path.system.model().intercept))

    def best(self) -> _Point:
        xp, state, system = self.device.xp, self.state, self.path.system
        variables, alpha, v = self.path.variables, state[ALPHA].copy(), system.v
        if not self.wanted.any():
            return self._evaluate()
        aim, _ = self.path.measure(closely=False)
        free = (state[TREND] == 0) & variables.live
        state[WEIGHT] *= free
        try:
            step = variables.factorise(system.factorise_support, self.device.put(self.wanted))
        except np.linalg.LinAlgError:
            return self._evaluate()
        state[ALPHA] = xp.where(state[TREND] == 0, alpha, state[COST] * (state[TREND] > 0))
        sparse = self._restored(step, free, aim)
        if self._exact(sparse).all():
            return sparse
        state[ALPHA], system.v = alpha, v
        iterate = self._evaluate()
        if self._exact(sparse)[self.wanted].all():
            return self._either(self.wanted, sparse, iterate)
        dense = self._restored(step, free, aim)
        dense = self._either(
            self._sound(dense) & (dense.mismatch < iterate.mismatch), dense, iterate
        )
        close = sparse.mismatch <= np.maximum(self.exact, CLEAR_GAIN * dense.mismatch)
        return self._either(self._sound(sparse) & close, sparse, dense)

    def _restored(self, step: Step, free: Array, aim: Array) -> _Point:
        """Take Newton steps of the free variables, whose rows should keep the values `aim`."""
        decision, _ = self.path.system.evaluate(self.path.variables.beta())
        best = None
        for _ in range(NEWTON_STEPS):
            self.state[RIGHT_SIDE] = (aim - decision)[:, None] * free
            point = self._moved(step, free)
            if best is None:
                best = point
                if (point.mismatch > self.exact).any():
                    least = self.device.get(self.path.system.least_mismatch(point.beta))
                    self.exact = np.maximum(self.exact, ROUNDINGS * least)
            closer = self._sound(point) & (point.mismatch <= best.mismatch)
            best, decision = self._either(closer | ~self._sound(best), point, best), point.decision
            if self._exact(best)[self.wanted].all():
                break
        return best or point

    def _exact(self, point: _Point) -> np.ndarray:
        return self._sound(point) & (point.mismatch <= self.exact)

    def _moved(self, step: Step, free: Array) -> _Point:
        xp, state, system = self.device.xp, self.state, self.path.system
        d_beta, d_v = step(True)
        alpha = xp.maximum(state[ALPHA] + free * state[SIGN] * d_beta, 0)
        state[ALPHA] = xp.minimum(alpha, state[COST]) if self.path.variables.capped else alpha
        system.v = system.v + d_v
        return self._evaluate()

    def _evaluate(self) -> _Point:
        path, xp, beta = self.path, self.device.xp, self.path.variables.beta()
        imbalance = abs(beta.sum(axis=1) - path.problems.total) / abs(beta).sum(axis=1)
        for closely in (False, True):
            decision, figures = path.measure(closely)
            values = figures.primal, figures.dual, path.system.mismatch(), imbalance
            found = self.device.get(xp.stack([*values, *path.unstretched]))
            primal, dual, mismatch, missed, plain, worst = found
            if (relative_gap(np, primal, dual) <= HARMLESS_GAP).all():
                break
        excused = np.where(primal < plain, abs(worst), 0.0)
        return _Point(beta, path.system.v, decision, primal, dual, mismatch, missed, excused)

    def _sound(self, point: _Point) -> np.ndarray:
        gap = relative_gap(np, point.primal, point.dual)
        optimal = gap <= np.minimum(self.allowed_gap, GOOD_GAP)
        return self.wanted & optimal & ~(point.imbalance > BALANCED)

    def _either(self, first: np.ndarray, one: _Point, other: _Point) -> _Point:
        """Return, for each problem, the one point where `first` holds, and else the other."""
        if first.all() or not first.any():
            return one if first.all() else other
        where, flags = self.device.xp.where, self.device.put(first)[:, None]
        return _Point(
            beta=where(flags, one.beta, other.beta),
            v=where(flags, one.v, other.v),
            decision=where(flags, one.decision, other.decision),
            primal=np.where(first, one.primal, other.primal),
            dual=np.where(first, one.dual, other.dual),
            mismatch=np.where(first, one.mismatch, other.mismatch),
            imbalance=np.where(first, one.imbalance, other.imbalance),
            excused=np.where(first, one.excused, other.excused),
        )
