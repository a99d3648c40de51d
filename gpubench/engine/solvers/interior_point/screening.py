"""Solves tall problems through short ones, starting from rough solutions.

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
from gpubench.engine.devices.batches import flat_places, lowest_mask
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
    """Where the rows of some problems live: among features, or behind a kernel."""

    def solve_short(self, whole: Problems, short: Problems, shares: Array, kept: Array) -> Outcome:
        """Solve each on the rows `shares @ rows`, followed by `rows[kept]`."""

    def decisions(self, whole: Problems, outcome: Outcome) -> Array:
        """Return the decision value of each row, without the intercept."""


def settle(
    device: Device,
    problems: Problems,
    space: Space,
    rough: Outcome,
    near: Callable[[Array], Array],
    limit: int,
) -> Outcome | None:
    """Return the problems' outcome, or None if one takes more than `limit` rows.

    `near` gives the first rows to keep, from each row's distance to the rough margin.
    """
    xp, places = device.xp, np.arange(len(problems))
    ended: list[tuple[np.ndarray, Outcome]] = []
    steps, reached = rough.steps, np.full(len(problems), -np.inf)
    decision = space.decisions(problems, rough) + rough.intercept[:, None]
    short = shortfall(xp, problems, decision)
    merges = (rough.gap < TRUSTED_GAP) & (problems.loss == Loss.HINGE)
    side = xp.where(problems.target > decision, 1.0, -1.0) if problems.two_sided else problems.sign
    merged = (short > 0) & problems.live & device.put(merges)[:, None]
    kept = near(xp.where(problems.live, abs(short), np.inf)) & problems.live
    for _ in range(ATTEMPTS):
        merged &= ~kept
        if (outcome := _solve_short(device, problems, space, merged * side, kept, limit)) is None:
            return None
        decision = space.decisions(problems, outcome) + outcome.intercept[:, None]
        short, unit = shortfall(xp, problems, decision), problems.unit(outcome.intercept)[:, None]
        past = side * (decision - problems.target) + problems.epsilon
        astray = xp.where(merged, past, short) * (~kept & problems.live)
        wrong = (astray > ON_THE_MARGIN * unit).sum(axis=1)
        any_wrong, worst = device.get(xp.stack([1.0 * (wrong > 0), astray.max(axis=1)]))
        # Where the hulls touch, w = 0 is feasible for the whole too, and nothing is lower.
        going = outcome.solved & ~outcome.touching & (any_wrong > 0)
        outcome = replace(
            outcome,
            steps=(steps := steps + outcome.steps),
            # The figures of a short problem that is unsolved say nothing of the whole.
            objective=np.where(outcome.solved, outcome.objective, np.inf),
            drift=outcome.drift + np.where(outcome.touching, 0, np.maximum(worst, 0)),
        )
        if not going.any():
            return Outcome.gathered(xp, [*ended, (places, outcome)])
        # A wild solution puts most rows on the wrong side, and a few of them are enough to tame it.
        # Rows go out only while the objective grows, or they could go out and in for ever.
        growing = outcome.objective - reached > PROGRESS * abs(outcome.objective)
        kept &= (short > -unit) | device.put(~growing)[:, None]
        kept |= lowest_mask(xp, -astray, xp.minimum(wrong, kept.sum(axis=1) // 2 + FEWEST_ADDED))
        reached = outcome.objective
        if not going.all():
            done, left = np.flatnonzero(~going), np.flatnonzero(going)
            ended.append((places[done], outcome[done]))
            problems, side, merged, kept = problems[left], side[left], merged[left], kept[left]
            places, steps, reached = places[left], steps[left], reached[left]
    return None


def _solve_short(
    device: Device, problems: Problems, space: Space, merged: Array, kept: Array, limit: int
) -> Outcome | None:
    """Solve on the `kept` rows and a mean row for each sign in `merged`. Give all their beta."""
    xp, cost = device.xp, problems.cost
    if (count := int(kept.sum(axis=1).max())) > limit:
        return None
    rows = xp.argsort(~kept, axis=1, kind="stable")[:, :count]
    places = flat_places(xp, cost, rows)
    costs = xp.stack([cost * (merged > 0), cost * (merged < 0)], axis=1)
    totals = costs.sum(axis=2)
    divisors = xp.where(totals > 0, totals, 1.0)
    shares = costs / divisors[:, :, None]
    signs = device.put(np.tile([1.0, -1.0], (len(problems), 1)))
    targets = signs if problems.has_margin else (shares @ problems.target[:, :, None])[:, :, 0]
    short = problems.on_rows(
        xp,
        target=xp.concatenate([targets, problems.target.take(places)], axis=1),
        sign=xp.concatenate([signs, problems.sign.take(places)], axis=1),
        cost=xp.concatenate([totals, cost.take(places) * kept.take(places)], axis=1),
    )
    if not short.has_interior():
        return None
    outcome = space.solve_short(problems, short, shares, rows)
    # This gives exactly the cost, where beta is capped.
    beta = ((outcome.beta[:, :MERGED] / divisors)[:, None] @ costs)[:, 0]
    beta.put(places, beta.take(places) + outcome.beta[:, MERGED : MERGED + count])
    return replace(outcome, beta=beta)
