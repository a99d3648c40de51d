"""The quadratic program that every task becomes, in padded batches.

Each training row has a signed coefficient beta, and the decision function is f = K beta + b.

    minimise  beta' (K + diag(ridge)) beta / 2 - target' beta + epsilon |beta|_1
    where     lower <= beta <= upper  and  sum(beta) = total

That is the dual. A row's `sign` says which way its beta may go, and so on which side of the target
f costs something. With shortfall = sign (target - f) - epsilon, the primal is

    minimise  |w|^2 / 2 + total b + sum of cost max(shortfall, 0)

A sign of 0 allows both ways, as in regression. It stands for the two variables that LIBSVM gives
such a row, so no kernel value is needed twice. `tasks` has the rest.

The hinge loss caps |beta| at the cost, and has no ridge. The squared hinge has no cap and a ridge
of 1 / (2 cost), which is no part of prediction. A hard margin has neither.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.batches import padded

UNCAPPED = 1e300  # infinity would turn products with 0 into NaN


class Loss(StrEnum):
    HINGE = "hinge"
    SQUARED_HINGE = "squared-hinge"
    HARD = "hard"


@dataclass(frozen=True, kw_only=True)
class Problems:
    """A batch of problems on the same training set. Device arrays are (problems, width)."""

    rows: Array  # into the training set
    target: Array
    sign: Array
    cost: Array  # the row's weight, times C if that is finite; 0 for padding
    total: Array  # one a problem
    sizes: np.ndarray  # rows before the padding, on the host
    ids: np.ndarray  # the caller's number for each problem, on the host
    loss: Loss = Loss.HINGE
    epsilon: float = 0.0
    two_sided: bool = False  # whether any sign is 0
    has_total: bool = False  # whether any total is not 0
    trivial: bool = False  # whether the first feasible point is the solution

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, span: slice | np.ndarray) -> Self:
        names = "rows", "target", "sign", "cost", "total", "sizes", "ids"
        return replace(self, **{name: getattr(self, name)[span] for name in names})

    @property
    def width(self) -> int:
        return int(self.rows.shape[1])

    @property
    def has_margin(self) -> bool:
        """Whether it separates classes, so that a multiple of f predicts what f does."""
        return not (self.two_sided or self.has_total)

    @cached_property
    def live(self) -> Array:
        """The mask of the rows that take part: neither padding, nor of weight 0."""
        return self.cost > 0

    @cached_property
    def ridge(self) -> Array:
        squared = self.live & (self.loss == Loss.SQUARED_HINGE)
        return squared / (2 * self.cost + ~squared)

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        """The lower and the upper bound of beta."""
        cap = self.cost if self.loss == Loss.HINGE else UNCAPPED * self.live
        return -cap * (self.sign <= 0), cap * (self.sign >= 0)

    def mean(self, values: Array) -> Array:
        """Return each problem's mean over its live rows."""
        return (values * self.live).sum(axis=1) / self.live.sum(axis=1)

    def unit(self, intercept: Array) -> Array:
        """Return the size of a decision value that counts as large, for each problem."""
        if self.has_total:
            return abs(intercept)
        if self.two_sided:
            return self.mean(abs(self.target - self.mean(self.target)[:, None])) + self.epsilon
        return self.total + 1

    def on_rows(self, xp: Any, target: Array, sign: Array, cost: Array) -> Self:
        """Return problems like these, but on other rows, which each numbers from 0."""
        count, size = cost.shape
        rows, sizes = xp.tile(xp.arange(size), (count, 1)), np.full(count, size)
        bare = replace(self, rows=rows, target=target, sign=sign, cost=cost, sizes=sizes)
        return bare.widened(xp, padded(size))

    def widened(self, xp: Any, width: int) -> Self:
        """Return the same problems, padded with copies of their last row at no cost."""
        place = xp.arange(width)
        own = xp.minimum(place, self.width - 1)
        arrays = self.rows, self.target, self.sign, self.cost
        rows, target, sign, cost = (array.take(own, axis=1) for array in arrays)
        return replace(self, rows=rows, target=target, sign=sign, cost=cost * (place < self.width))

    def has_interior(self) -> bool:
        """Return whether every problem can meet its total with no beta at a bound."""
        lower, upper = self.bounds
        return bool(((lower.sum(axis=1) < self.total) & (self.total < upper.sum(axis=1))).all())
