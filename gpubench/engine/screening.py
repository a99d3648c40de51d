"""Solves a tall hinge problem on a thin factor through much shorter ones.

A sample gives a rough boundary. Rows far outside its margin are left out, and those far inside are
merged into one mean row for each class, which carries their summed cost. That problem is a
relaxation: if its solution leaves every such row on its side, it solves the whole problem exactly.
Portnoy and Koenker do the same for quantile regression.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gpubench.engine.device import Device, long_product
from gpubench.engine.kernels import Array
from gpubench.engine.problems import Outcome, Problems, padded

MIN_SAVING = 6  # the problem must be this many times as tall as its short ones
ATTEMPTS = 4

Solve = Callable[[Problems, Array], Outcome]


def screened(device: Device, problems: Problems, features: Array, solve: Solve) -> Outcome:
    """Return what `solve(problems, features)` would."""
    xp, n = device.xp, problems.width
    # The sample's error and the band of rows that must be kept balance at about this size.
    size = int(((len(features) + 2) * n) ** (2 / 3))
    if len(problems) > 1 or problems.loss != "hinge" or n < MIN_SAVING * size:
        return solve(problems, features)
    rows, y, cost = problems.rows[0], problems.y[0], problems.cost[0]

    def margins(outcome: Outcome) -> Array:
        return y * ((outcome.weights @ features)[0, rows] + outcome.intercept)

    sample = device.put(np.random.default_rng(0).choice(n, size, replace=False))
    if float(y[sample].min() * y[sample].max()) >= 0:
        return solve(problems, features)
    outcome = solve(*_short(xp, features[:, rows[sample]], y[sample], cost[sample] * n / size))
    margin, near, steps = margins(outcome), xp.zeros(n, bool), outcome.steps
    for attempt in range(ATTEMPTS):
        distance = xp.where(y != 0, abs(margin - 1), np.inf)
        reach = xp.sort(distance[sample])[size * size // n]
        if not attempt or int(near.sum()) > 2 * size:
            near |= distance <= reach
        if int(near.sum()) > n // 3:
            break
        kept, inside = xp.flatnonzero(near), ~near & (margin < 1) & (y != 0)
        shares = xp.stack([cost * (inside & (y > 0)), cost * (inside & (y < 0))])
        totals, spread = shares.sum(axis=1), xp.zeros((features.shape[1] + 1, 2))
        shares /= xp.maximum(totals, 1e-300)[:, None]
        spread[xp.where(y != 0, rows, -1)] = shares.T
        means = long_product(device, features[None], spread[None, :-1])[0]
        outcome = solve(
            *_short(
                xp,
                xp.concatenate([means, features[:, rows[kept]]], axis=1),
                xp.concatenate([(totals > 0) * device.put(np.array([1.0, -1.0])), y[kept]]),
                xp.concatenate([totals, cost[kept]]),
            )
        )
        margin, steps = margins(outcome), steps + outcome.steps
        wrong = ~near & (y != 0) & (inside != (margin < 1))
        if outcome.solved.all() and not bool(wrong.any()):
            beta, supports = outcome.beta[0, :2] @ shares, inside
            own = slice(2, 2 + len(kept))
            beta[kept], supports[kept] = outcome.beta[0, own], outcome.supports[0, own]
            return replace(outcome, beta=beta[None], supports=supports[None], steps=steps)
        near |= wrong
    return solve(problems, features)


def _short(xp: Array, features: Array, y: Array, cost: Array) -> tuple[Problems, Array]:
    size = len(y)
    rows = xp.minimum(xp.arange(padded(size)), size - 1)
    used = xp.arange(len(rows)) < size
    rows, y, cost = (array[None] for array in (rows, y[rows] * used, cost[rows] * used))
    return Problems(rows, y, cost, "hinge", np.array([size]), np.zeros(1, int)), features
