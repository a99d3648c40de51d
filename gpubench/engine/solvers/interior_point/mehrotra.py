"""Mehrotra's primal-dual interior-point method, for a batch of problems.

Its number of steps hardly depends on the scale of the data, where that of SMO explodes. The linear
algebra is in `newton`, the work on each variable in `steps`, and the last stage in `crossover`.
"""

from typing import NamedTuple

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.problems.duality import relative_gap
from gpubench.engine.problems.program import Loss, Problems
from gpubench.engine.solvers.interior_point import steps
from gpubench.engine.solvers.interior_point.newton import System
from gpubench.engine.solvers.interior_point.steps import ALPHA, COST, ROOM, SLACK, SURPLUS
from gpubench.engine.solvers.interior_point.variables import Variables

FINAL_GAP = 1e-9  # small enough to tell the support vectors from the other rows
MAX_STEPS = 300
CRAWL = 15  # steps that must take a tenth off the complementarity
TO_BOUNDARY = 0.995  # the share of the longest possible step that is taken
# Complementarity, as a share of the primal value. Under the first, rounding can matter to the gap.
# Under the second, further steps only drift away.
NEARLY_DONE = 1e-5
EXHAUSTED = 1e-15
IDLE_STEPS = 4  # without a better gap, once nearly done


class Figures(NamedTuple):
    """Of one iterate, for each problem."""

    complementarity: Array
    share: Array  # of the objective that the complementarity is
    primal: Array
    dual: Array
    touching: Array


class Unstretched(NamedTuple):
    """`Figures.primal` may be that of a stretched classifier. These are of the iterate itself."""

    primal: Array
    worst_shortfall: Array


class Progress(NamedTuple):
    """Of the best iterates, on the host."""

    primal: np.ndarray
    dual: np.ndarray
    steps: np.ndarray
    touching: np.ndarray


class CentralPath:
    def __init__(self, device: Device, problems: Problems, system: System) -> None:
        self.device, self.problems, self.system = device, problems, system
        self.variables = variables = Variables(device, problems)
        xp, state, live = device.xp, variables.state, variables.live
        self._pairs = live.sum(axis=(1, 2)) * (1 + variables.capped)  # of complementary variables
        share = 0.5
        if problems.has_total:
            share = (problems.total / problems.cost.sum(axis=1))[:, None, None]
        elif problems.loss == Loss.HARD:  # alpha has no scale but that of 1 / K
            spread = system.spread()[:, None, None]
            share = xp.where((spread > 0) & (spread < 1), 0.5 / spread, 0.5)
        state[ALPHA] = xp.where(live, state[COST] * share, 1.0)
        state[ROOM] = xp.where(live, state[COST] - state[ALPHA], 1.0) if variables.capped else 1.0
        if not problems.has_margin:
            system.start(variables.beta())
        # Start with as much complementarity as the decision values are off by. With less, it would
        # run out before the point is feasible.
        decision, _ = system.evaluate(variables.beta())
        off = (abs(problems.target - decision) * problems.live).max(axis=1) + problems.epsilon
        size = live * xp.where(off > 0, off, 1.0)[:, None, None]
        state[SURPLUS], state[SLACK] = size, (1 + problems.has_margin) * variables.capped * size

    def measure(self, closely: bool) -> tuple[Array, Figures]:
        """Prepare a step from the present point. Return its decision values and its figures."""
        xp, problems, variables = self.device.xp, self.problems, self.variables
        beta, hard = variables.beta(), problems.loss == Loss.HARD
        decision, primal = self.system.evaluate(beta)
        squared = int(problems.loss == Loss.SQUARED_HINGE)
        products, losses, gain, worst = variables.totals(
            steps.newton_diagonal, 4, variables.blocks(decision), squared
        )
        cost, touching = self.system.dual_cost(beta, closely or hard or problems.has_total)
        self.unstretched = Unstretched(plain := primal + losses, worst)
        if problems.has_margin:
            # When the classes are separated, a stretch to a least margin of 1 leaves no loss.
            stretched = xp.where(worst < 1, primal / (1 - worst) ** 2, np.inf)
            primal = stretched if hard else xp.minimum(stretched, plain)
            size = xp.minimum(primal, abs(gain))
        else:
            size = abs(primal := plain)
        touching &= (worst >= 1) if hard else problems.has_total
        return decision, Figures(products, products / size, primal, gain - cost, 1.0 * touching)

    def _step(self, complementarity: Array, alive: Array) -> None:
        xp, variables, system = self.device.xp, self.variables, self.system
        step, capped = variables.factorise(system.factorise, alive), variables.capped
        predictor = variables.blocks(step(False)[0])
        second, steepest = variables.totals(steps.max_step, 2, predictor, 0, capped)
        length = 1 / xp.maximum(steepest, 1)
        left = 1 - length + length**2 * second / complementarity
        aims = left**3 * complementarity / self._pairs
        variables.launch(steps.corrector, predictor, capped, aims)

        d_beta, d_v = step(True)
        _, steepest = variables.totals(steps.max_step, 2, variables.blocks(d_beta), 1, capped)
        length = xp.where(alive, 1 / xp.maximum(steepest / TO_BOUNDARY, 1), 0.0)
        variables.launch(steps.advance, variables.blocks(d_beta), capped, length)
        system.v = xp.where(alive[:, None], system.v + length[:, None] * d_v, system.v)

    def follow(self, most_steps: int) -> Progress:
        """Step until each problem is solved or stuck, and go back to its best iterate."""
        device, xp, count = self.device, self.device.xp, len(self.problems)
        iterate = self.variables.state[: steps.ITERATE]
        best, best_v = iterate.copy(), self.system.v.copy()
        primal, dual, gap = np.full(count, np.inf), np.zeros(count), np.full(count, np.inf)
        taken, idle = np.zeros(count, int), np.zeros(count, int)
        alive, touching, closely = np.ones(count, bool), np.zeros(count, bool), False
        history = []
        for _ in range(most_steps):
            _, on_device = self.measure(closely)
            now = Figures._make(device.get(xp.stack(on_device)))
            gap_now, touches = relative_gap(np, now.primal, now.dual), alive & (now.touching > 0)
            improved = (alive & (gap_now < gap)) | touches
            for kept, new in (primal, now.primal), (dual, now.dual), (gap, gap_now):
                kept[improved] = new[improved]
            touching |= touches
            idle = np.where(improved | (now.share > NEARLY_DONE) | (not closely), 0, idle + 1)
            history.append(now.complementarity)
            stuck = ((now.share < EXHAUSTED) & closely) | (idle >= IDLE_STEPS)
            stuck |= ~np.isfinite(now.complementarity + now.dual)
            if len(history) > CRAWL and self.problems.loss != Loss.HARD:
                stuck |= now.complementarity > 0.9 * history[-CRAWL]
            alive &= (gap > FINAL_GAP) & ~stuck & ~touching
            closely = bool((alive & (now.share < NEARLY_DONE) & (gap_now > 10 * now.share)).any())
            flags = device.put(np.stack([improved, alive]))
            if improved.all():  # a plain copy is several times as quick
                best[...], best_v[...] = iterate, self.system.v
            elif improved.any():
                xp.copyto(best, iterate, where=flags[0, :, None, None])
                xp.copyto(best_v, self.system.v, where=flags[0, :, None])
            if not alive.any():
                break
            try:
                self._step(on_device.complementarity, flags[1])
            except np.linalg.LinAlgError:
                break
            taken += alive
        iterate[...], self.system.v = best, best_v
        return Progress(primal, dual, taken, touching)
