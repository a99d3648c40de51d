"""Two-class problems, padded into batches, and what solving a batch gives.

With y = +1 or -1 and the coefficients beta = y alpha, each problem is

    minimise  beta' (K + diag(ridge)) beta / 2 - y' beta
    where     sum(beta) = 0  and  0 <= alpha <= cap.

The hinge loss has cap = cost and no ridge. The squared hinge has no cap and ridge = 1 / (2 cost),
which is not part of prediction. A hard margin has neither.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.batches import padded
from gpubench.engine.devices.device import Device

SIMILAR_SIZE = 0.6  # problems share a batch down to this share of its largest
BATCH_VALUES = 2**22  # bounds the memory of a batch of many problems
GOOD_GAP = 2e-3  # a relative duality gap at which a problem counts as solved


@dataclass(frozen=True)
class Problems:
    """A batch. Arrays on the device are (problems, width), with y = 0 and cost = 0 as padding."""

    rows: Array
    y: Array
    cost: Array  # C times the row's weight; 1 under a hard margin
    loss: str  # "hinge", "squared-hinge" or "hard"
    sizes: np.ndarray  # rows before the padding, on the host
    ids: np.ndarray  # the caller's number for each problem, on the host

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, span: slice) -> Self:
        names = "rows", "y", "cost", "sizes", "ids"
        return replace(self, **{name: getattr(self, name)[span] for name in names})

    @property
    def width(self) -> int:
        return int(self.rows.shape[1])

    @cached_property
    def ridge(self) -> Array:
        squared = (self.cost > 0) & (self.loss == "squared-hinge")
        return squared / (2 * self.cost + ~squared)


def single_problem(xp: Any, y: Array, cost: Array, loss: str) -> Problems:
    """Return a batch of one problem, on the rows 0, 1, ..."""
    place = xp.arange(padded(len(y)))
    rows, used = xp.minimum(place, len(y) - 1), place < len(y)
    arrays = rows[None], (y[rows] * used)[None], (cost[rows] * used)[None]
    return Problems(*arrays, loss, np.array([len(y)]), np.zeros(1, int))


@dataclass(frozen=True)
class Outcome:
    """The best that a method found for a batch. The last five are on the host."""

    beta: Array  # unrounded
    supports: Array  # which rows count as support vectors
    intercept: Array
    weights: Array | None  # (problems, rank), when it predicts through a factor
    objective: np.ndarray
    gap: np.ndarray
    steps: np.ndarray
    solved: np.ndarray
    inseparable: np.ndarray

    def __getitem__(self, span: slice) -> Self:
        arrays = {name: array for name, array in vars(self).items() if array is not None}
        return replace(self, **{name: array[span] for name, array in arrays.items()})

    @classmethod
    def joined(cls, xp: Any, parts: list[Self]) -> Self:
        def join(name: str) -> Array:
            arrays = [getattr(part, name) for part in parts]
            if len(arrays) == 1 or arrays[0] is None:
                return arrays[0]
            return (np if isinstance(arrays[0], np.ndarray) else xp).concatenate(arrays)

        return cls(*(join(field.name) for field in fields(cls)))


def pair_problems(
    device: Device, labels: Array, C: np.ndarray, loss: str, weights: Array | None = None
) -> list[Problems]:
    """Return the one-vs-one problems for labels 0..k-1, for each C in turn.

    A problem's id is its place in that order. The first class of a pair has y = +1. The values of C
    are all finite or all infinite.
    """
    xp = device.xp
    counts = device.get(xp.bincount(labels))
    order = xp.argsort(labels, kind="stable") if len(counts) > 2 else None
    starts = np.cumsum(counts) - counts
    first, second = (np.tile(side, len(C)) for side in np.triu_indices(len(counts), 1))
    sizes, hard = counts[first] + counts[second], bool(np.isinf(C).all())
    costs = np.repeat(np.ones(len(C)) if hard else C, len(sizes) // len(C))
    batches = []
    for ids in _similar_sizes(sizes):
        columns = starts[first[ids]], counts[first[ids]], starts[second[ids]], sizes[ids]
        start, count, second_start, size = device.put(np.stack(columns))[:, :, None]
        place = xp.arange(padded(int(sizes[ids].max())))
        used = place < size
        if order is None:  # two classes keep their order, so that rows are read in sequence
            rows = place * used
            positive = labels[rows] == 0
        else:
            positive = place < count
            rows = order[(place + xp.where(positive, start, second_start - count)) * used]
        cost = used * device.put(costs[ids])[:, None]
        if weights is not None:
            cost *= weights[rows]
        y = xp.where(positive, 1.0, -1.0) * (cost > 0)
        batches.append(Problems(rows, y, cost, "hard" if hard else loss, sizes[ids], ids))
    return batches


def _similar_sizes(sizes: np.ndarray) -> list[np.ndarray]:
    left, groups = np.argsort(-sizes, kind="stable"), []
    while len(left):
        largest = sizes[left[0]]
        count = min((sizes[left] >= SIMILAR_SIZE * largest).sum(), BATCH_VALUES // largest + 1)
        groups.append(np.sort(left[:count]))
        left = left[count:]
    return groups


def primal_value(
    xp: Any, problems: Problems, half_norm: Array, margin: Array, tight: Array
) -> Array:
    """Return each problem's objective, for the better of (w, b) and a stretched (w, b).

    The stretch brings the rows in `tight` out to a margin of 1. C magnifies their tiny shortfalls.
    """
    least = xp.where(tight & (problems.cost > 0), margin, 1.0).min(axis=1)
    stretch = xp.where(least > 0, 1 / least, 1.0)
    if problems.loss == "hard":
        return xp.where(least > 0, half_norm * stretch**2, np.inf)
    power = 1 if problems.loss == "hinge" else 2
    values = [
        half_norm * t**2 + (problems.cost * xp.maximum(1 - t[:, None] * margin, 0) ** power).sum(1)
        for t in (xp.ones_like(stretch), stretch)
    ]
    return xp.minimum(*values)


def relative_gap(xp: Any, primal: Array, dual: Array) -> Array:
    gap = 1 - dual / primal
    return xp.where(xp.isfinite(gap), abs(gap), np.inf)
