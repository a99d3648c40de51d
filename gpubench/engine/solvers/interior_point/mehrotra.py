"""Mehrotra's primal-dual interior-point method, for a batch of problems.

Its number of steps hardly depends on the scale of the data, where that of SMO explodes. The linear
algebra is in `newton` and the work on each row in `steps`.
"""

from typing import Any

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.batches import chunked
from gpubench.engine.devices.device import Device
from gpubench.engine.problems.program import GOOD_GAP, Outcome, Problems, relative_gap
from gpubench.engine.solvers.interior_point import steps as rows
from gpubench.engine.solvers.interior_point.newton import System

FINAL_GAP = 1e-9  # small enough to tell the support vectors from the other rows
MAX_STEPS = 300
ON_THE_MARGIN = 1e-7  # a surplus under which a row is a support vector, however small its alpha
CRAWL = 15  # steps that must take a tenth off the complementarity
TO_BOUNDARY = 0.995  # the share of the longest possible step that is taken
# Complementarity, as a share of the primal value. Under the first, rounding can matter to the gap.
# Under the second, further steps only drift away.
NEARLY_DONE = 1e-5
EXHAUSTED = 1e-15
PATIENCE = 4  # steps without a better gap, once nearly done


def interior_point(device: Device, problems: Problems, system: System) -> Outcome:
    return _Path(device, problems, system).follow()


class _Path:
    def __init__(self, device: Device, problems: Problems, system: System) -> None:
        self.device, self.problems, self.system = device, problems, system
        xp, live = device.xp, problems.cost > 0
        self.capped = int(problems.loss == "hinge")
        self.products = live.sum(axis=1) * (1 + self.capped)
        self.state = state = xp.zeros((rows.FIELDS, *live.shape))
        self.blocks = state.reshape(rows.FIELDS, *chunked(live).shape)
        state[rows.COST], state[rows.RIDGE] = problems.cost, problems.ridge
        state[rows.ALPHA] = xp.where(live, problems.cost / 2, 1.0)
        state[rows.ROOM] = state[rows.ALPHA] if self.capped else 1.0
        # Start with as much complementarity as the margins are off by. With less, it would run out
        # before the point is feasible.
        size = live * (1 + abs(system.evaluate(state[rows.ALPHA])[0]).max(axis=1, keepdims=True))
        state[rows.SURPLUS], state[rows.SLACK] = size, 2 * self.capped * size

    def _launch(self, routine: Any, *arguments: Any) -> None:
        count, values = self.blocks.shape[1], self.state.size
        self.device.launch(routine, count, self.blocks, *arguments, values=values)

    def _totals(self, routine: Any, count: int, *arguments: Any) -> tuple[Array, ...]:
        """Return a routine's results for each problem: sums, but the last is a maximum."""
        parts = self.device.xp.empty((self.blocks.shape[1], count))
        self._launch(routine, *arguments, parts)
        parts = parts.reshape(len(self.problems), -1, count)
        return *parts[:, :, :-1].sum(axis=1).T, parts[:, :, -1].max(axis=1)

    def _measure(self, closely: bool) -> tuple[Array, Array]:
        """Return the complementarity, alone and beside its share, primal, gap and "touching"."""
        xp, alpha, loss = self.device.xp, self.state[rows.ALPHA], self.problems.loss
        margin, half_norm = self.system.evaluate(alpha)
        squared = int(loss == "squared-hinge")
        products, losses, gain, worst = self._totals(rows.weigh, 4, chunked(margin), squared)
        cost, touching = self.system.dual_cost(alpha, closely or loss == "hard")
        # When the classes are separated, a stretch to a least margin of 1 leaves no loss.
        primal = xp.where(worst < 0, half_norm / worst**2, np.inf)
        if loss != "hard":
            primal = xp.minimum(primal, half_norm + losses)
        touching &= worst >= 0
        share = products / xp.minimum(primal, abs(gain))
        gap = relative_gap(xp, primal, gain - cost)
        return products, xp.stack([products, share, primal, gap, touching * float(loss == "hard")])

    def _step(self, products: Array, alive: Array) -> None:
        xp, state = self.device.xp, self.state
        direction = self.system.factorise(state[rows.WEIGHT], alive)
        trial = chunked(direction(state[rows.SIDE], False)[0])
        second, steepest = self._totals(rows.reach, 2, trial, 0, self.capped)
        length = 1 / xp.maximum(steepest, 1)
        left = 1 - length + length**2 * second / products
        self._launch(rows.aim, trial, self.capped, left**3 * products / self.products)

        d_alpha, d_v = direction(state[rows.SIDE], True)
        _, steepest = self._totals(rows.reach, 2, chunked(d_alpha), 1, self.capped)
        length = xp.where(alive, 1 / xp.maximum(steepest / TO_BOUNDARY, 1), 0.0)
        self._launch(rows.advance, chunked(d_alpha), self.capped, length)
        self.system.v = xp.where(
            alive[:, None], self.system.v + length[:, None] * d_v, self.system.v
        )

    def follow(self) -> Outcome:
        """Step until each problem is solved or stuck, and return its best iterate."""
        device, xp, count = self.device, self.device.xp, len(self.problems)
        variables = self.state[: rows.SLACK + 1]
        best, best_v = variables.copy(), self.system.v.copy()
        objective, gap = np.full(count, np.inf), np.full(count, np.inf)
        steps, idle = np.zeros(count, int), np.zeros(count, int)
        alive, inseparable, closely = np.ones(count, bool), np.zeros(count, bool), False
        history = []
        for _ in range(MAX_STEPS):
            products, figures = self._measure(closely)
            left, share, primal, now, touching = device.get(figures)
            improved = alive & (now < gap)
            objective[improved], gap[improved] = primal[improved], now[improved]
            idle = np.where(improved | (share > NEARLY_DONE) | (not closely), 0, idle + 1)
            inseparable |= alive & (touching > 0)
            stuck = ((share < EXHAUSTED) & closely) | (idle >= PATIENCE) | ~np.isfinite(share)
            history.append(left)
            if len(history) > CRAWL and self.problems.loss != "hard":
                stuck |= left > 0.9 * history[-CRAWL]
            alive &= (gap > FINAL_GAP) & ~stuck & ~inseparable
            closely = bool((alive & (share < NEARLY_DONE) & (now > 10 * share)).any())
            flags = device.put(np.stack([improved, alive]))
            if improved.any():
                xp.copyto(best, variables, where=flags[0, :, None])
                xp.copyto(best_v, self.system.v, where=flags[0, :, None])
            if not alive.any():
                break
            try:
                self._step(products, flags[1])
            except np.linalg.LinAlgError:
                break
            steps += alive
        self.system.v = best_v
        return Outcome(*self._solution(*best), objective, gap, steps, gap <= GOOD_GAP, inseparable)

    def _solution(
        self, alpha: Array, room: Array, surplus: Array, slack: Array
    ) -> tuple[Array, Array, Array, Array | None]:
        xp, y = self.device.xp, self.problems.y
        weights, intercept = self.system.predictor()
        # No variable reaches 0, so the larger of each complementary pair is the one that is not.
        size = (alpha * abs(y)).max(axis=1, keepdims=True)
        supports = ((alpha > surplus * size) | (surplus < ON_THE_MARGIN)) & (y != 0)
        if self.capped:
            # With no free row any intercept in an interval is optimal. LIBSVM takes its middle.
            bounded = room < slack * size
            error = y * (surplus - slack)
            rises, falls = (y > 0) != bounded, (y < 0) != bounded
            low = xp.where(rises & (y != 0), error, np.inf).min(axis=1)
            high = xp.where(falls & (y != 0), error, -np.inf).max(axis=1)
            interval = ~(supports & ~bounded).any(axis=1) & (low >= high) & xp.isfinite(low + high)
            intercept = intercept - xp.where(interval, (low + high) / 2, 0.0)
        return y * alpha, supports, intercept, weights
