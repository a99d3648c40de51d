"""Solves a tall problem through short ones, starting from a rough solution.

Rows that are far from costing anything are left out. Under the hinge loss those that clearly do
cost are merged into one mean row for each sign, which carries their summed cost. That problem is a
relaxation: if its solution leaves every such row on its side, it solves the whole problem exactly,
and otherwise the rows on the wrong side join it. Portnoy and Koenker do the same for quantile
regression.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.problems.duality import shortfall
from gpubench.engine.problems.outcome import Outcome
from gpubench.engine.problems.program import Loss, Problems

ATTEMPTS = 60
FEWEST_ADDED = 150  # a short problem of this size costs little more than its overhead
PROGRESS = 0.005  # while the objective grows by this share, rows a unit from costing go out again
ON_THE_MARGIN = 1e-6  # in units of the decision values; a row this close to it is on either side
TRUSTED_GAP = 0.5  # a rougher solution does not know which rows cost
MERGED = 2  # the mean rows, which come first in a short problem


class Space(Protocol):
    """Where the rows of one problem live: among features, or behind a kernel."""

    def solve_short(self, short: Problems, shares: Array, kept: Array) -> Outcome:
        """Solve on the rows `shares @ rows`, followed by `rows[kept]`."""

    def decisions(self, outcome: Outcome) -> Array:
        """Return the decision value of each row, without the intercept."""


def settle(
    device: Device,
    problem: Problems,
    space: Space,
    rough: Outcome,
    near: Callable[[Array], Array],
    limit: int,
) -> Outcome | None:
    """Return the problem's outcome, or None if it takes more than `limit` rows.

    `near` gives the first rows to keep, from each row's distance to the rough margin.
    """
    xp, live, steps, reached = device.xp, problem.live[0], rough.steps, -np.inf
    decision = space.decisions(rough) + rough.intercept
    short = shortfall(xp, problem, decision)[0]
    merges = problem.loss == Loss.HINGE and rough.gap[0] < TRUSTED_GAP
    side = problem.sign[0]
    if problem.two_sided:
        side = xp.where(problem.target[0] > decision, 1.0, -1.0)
    merged = (short > 0) & live & bool(merges)
    kept = near(xp.where(live, abs(short), np.inf)) & live
    for _ in range(ATTEMPTS):
        merged &= ~kept
        if len(rows := xp.flatnonzero(kept)) > limit:
            return None
        if (outcome := _solve_short(device, problem, space, merged * side, rows)) is None:
            return None
        outcome = replace(outcome, steps=(steps := steps + outcome.steps))
        if not outcome.solved.all():
            # Its figures are those of the short problem, and say nothing of the whole.
            return replace(outcome, objective=np.full(1, np.inf))
        if outcome.touching.all():  # w = 0 is feasible for the whole too, and nothing is lower
            return outcome
        decision = space.decisions(outcome) + outcome.intercept
        short, unit = shortfall(xp, problem, decision)[0], problem.unit(outcome.intercept)
        past = side * (decision - problem.target[0]) + problem.epsilon
        astray = xp.where(merged, past, short) * (~kept & live)
        if not (wrong := int((astray > ON_THE_MARGIN * unit).sum())):
            return replace(outcome, drift=outcome.drift + max(float(astray.max()), 0))
        # A wild solution puts most rows on the wrong side, and a few of them are enough to tame it.
        objective = outcome.objective[0]
        if objective - reached > PROGRESS * abs(objective):  # or rows could go out and in for ever
            kept &= short > -unit
        reached = objective
        kept[xp.argsort(-astray)[: min(wrong, int(kept.sum()) // 2 + FEWEST_ADDED)]] = True
    return None


def _solve_short(
    device: Device, problem: Problems, space: Space, merged: Array, rows: Array
) -> Outcome | None:
    """Solve on the `rows`, and on a mean row for each sign in `merged`. Give every row its beta."""
    xp, cost, signs = device.xp, problem.cost[0], device.put(np.array([1.0, -1.0]))
    costs = xp.stack([cost * (merged > 0), cost * (merged < 0)])
    totals = costs.sum(axis=1)
    divisors = xp.where(totals > 0, totals, 1.0)
    shares = costs / divisors[:, None]
    targets = signs if problem.has_margin else shares @ problem.target[0]
    short = problem.on_rows(
        xp,
        target=xp.concatenate([targets, problem.target[0, rows]]),
        sign=xp.concatenate([signs, problem.sign[0, rows]]),
        cost=xp.concatenate([totals, cost[rows]]),
    )
    if not short.has_interior():
        return None
    outcome = space.solve_short(short, shares, rows)
    beta = (outcome.beta[0, :MERGED] / divisors) @ costs  # exactly the cost, where it is capped
    beta[rows] = outcome.beta[0, MERGED : MERGED + len(rows)]
    return replace(outcome, beta=beta[None])
