"""Solves a tall problem through short ones, starting from a rough boundary.

Rows far outside its margin are left out. Under the hinge loss those far inside are merged into one
mean row for each class, which carries their summed cost. That problem is a relaxation: if its
solution leaves every such row on its side, it solves the whole problem exactly, and otherwise the
rows on the wrong side join it. Portnoy and Koenker do the same for quantile regression.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.problems.program import Outcome, Problems, single_problem

ATTEMPTS = 60
FEWEST_ADDED = 150  # a short problem of this size costs little more than its overhead
# While the objective grows by this factor, rows past this margin are left out again.
PROGRESS, FAR_OUTSIDE = 1.005, 2.0
ON_THE_MARGIN = 1e-6  # a row this close to it is on either side
TRUSTED_GAP = 0.5  # a rougher solution does not know which rows are inside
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
    xp, y, cost, steps = device.xp, problem.y[0], problem.cost[0], rough.steps
    margin = y * (space.decisions(rough) + rough.intercept)
    merges = problem.loss == "hinge" and rough.gap[0] < TRUSTED_GAP
    inside = (margin < 1) & (y != 0) & bool(merges)
    kept = near(xp.where(y != 0, abs(margin - 1), np.inf)) & (y != 0)
    reached = 0.0
    for _ in range(ATTEMPTS):
        inside &= ~kept
        if len(rows := xp.flatnonzero(kept)) > limit:
            return None
        shares = xp.stack([cost * (inside & (y > 0)), cost * (inside & (y < 0))])
        totals = shares.sum(axis=1)
        shares /= xp.where(totals > 0, totals, 1.0)[:, None]
        short_y = xp.concatenate([(totals > 0) * device.put(np.array([1.0, -1.0])), y[rows]])
        if not float(short_y.min() * short_y.max()) < 0:
            return None
        short = single_problem(xp, short_y, xp.concatenate([totals, cost[rows]]), problem.loss)
        outcome = _spread(space.solve_short(short, shares, rows), shares, rows, steps)
        if not outcome.solved.all():
            # Its figures are those of the short problem, and say nothing of the whole.
            return replace(outcome, objective=np.full(1, np.inf), gap=np.full(1, np.inf))
        margin, steps = y * (space.decisions(outcome) + outcome.intercept), outcome.steps
        off = xp.where(inside, margin - 1, 1 - margin) * (~kept & (y != 0))
        if not (wrong := int((off > ON_THE_MARGIN).sum())):
            return outcome
        # A wild solution puts most rows on the wrong side, and a few of them are enough to tame it.
        if outcome.objective[0] > reached * PROGRESS:  # or rows could go out and in for ever
            kept &= margin < FAR_OUTSIDE
        reached = outcome.objective[0]
        kept[xp.argsort(-off)[: min(wrong, int(kept.sum()) // 2 + FEWEST_ADDED)]] = True
    return None


def _spread(short: Outcome, shares: Array, rows: Array, steps: np.ndarray) -> Outcome:
    beta, supports = short.beta[0, :MERGED] @ shares, shares.any(axis=0)
    own = slice(MERGED, MERGED + len(rows))
    beta[rows], supports[rows] = short.beta[0, own], short.supports[0, own]
    return replace(short, beta=beta[None], supports=supports[None], steps=short.steps + steps)
