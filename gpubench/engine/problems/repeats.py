"""Equal rows with equal targets as one row, which carries their summed cost.

That leaves the optimum as it is, and spares their kernel values. Tables of categories have many.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.batches import padded
from gpubench.engine.problems.outcome import Fit
from gpubench.engine.problems.program import Loss, Problems

FEWEST_ROWS, LEAST_SHARE = 4000, 0.05  # for which merging saves more than it costs


@dataclass(frozen=True)
class Repeats:
    """Of one problem on the CPU. `groups` has each row's place in the `merged` problem."""

    whole: Problems
    merged: Problems
    groups: np.ndarray

    @classmethod
    def of(cls, X: Array, problem: Problems) -> Self | None:
        """Return None if too few rows repeat."""
        size = int(problem.sizes[0])
        if len(problem) > 1 or size < FEWEST_ROWS or problem.loss != Loss.HINGE or problem.trivial:
            return None
        rows, target = problem.rows[0, :size], problem.target[0, :size]
        direction = np.random.default_rng(0).random(X.shape[1]).astype(X.dtype)
        keys = (X @ direction)[rows] + np.pi * target
        if np.count_nonzero(np.diff(np.sort(keys)) == 0) < LEAST_SHARE * size:
            return None
        _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        leaders = firsts[groups]
        later = np.flatnonzero(leaders != np.arange(size))
        differs = np.asarray((X[rows[later]] != X[rows[leaders[later]]]).sum(axis=1)).ravel() > 0
        clashes = later[differs | (target[later] != target[leaders[later]])]
        leaders[clashes] = clashes
        kept, groups = np.unique(leaders, return_inverse=True)
        merged = replace(
            problem,
            rows=problem.rows.take(kept, axis=1),
            target=problem.target.take(kept, axis=1),
            sign=problem.sign.take(kept, axis=1),
            cost=np.bincount(groups, problem.cost[0, :size])[None],
            sizes=np.array([len(kept)]),
        )
        return cls(problem, merged.widened(np, padded(len(kept))), groups)

    def shared_out(self, fit: Fit) -> Fit:
        """Return the whole problem's fit. A group's rows fill up in turn, for a small support."""
        (outcome,), groups = fit.outcomes, self.groups
        order = np.argsort(groups, kind="stable")
        groups, cost = groups[order], self.whole.cost[0, order]
        total, cap = outcome.beta[0, groups], self.merged.cost[0, groups]
        share = np.divide(cost, cap, out=np.zeros_like(cost), where=cap > 0)
        # Shares of the group's cap keep their precision in a running sum, whatever the weights.
        before = np.cumsum(share) - share
        before -= before[np.searchsorted(groups, groups)]
        own = np.where(abs(total) == cap, cost, np.clip(abs(total) - before * cap, 0, cost))
        beta = np.zeros(self.whole.rows.shape)
        beta[0, order] = np.sign(total) * own
        return replace(fit, batches=[self.whole], outcomes=[replace(outcome, beta=beta, sums=None)])
