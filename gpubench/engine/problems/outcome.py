"""What a method found: for one batch of problems, and for all batches of a fit."""

from dataclasses import dataclass, fields, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.kernels.factors import Factor
from gpubench.engine.problems.duality import relative_gap
from gpubench.engine.problems.program import Problems


class Method(StrEnum):
    COORDINATE_STEPS = "coordinate-steps"
    THIN_FACTOR = "thin-factor"
    WORKING_SETS = "working-sets"
    WHOLE_KERNEL = "whole-kernel"


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """Each array has an entry or a row for each problem. The first four are on the device."""

    beta: Array  # exactly 0 outside the support
    intercept: Array
    weights: Array | None = None  # w, when it predicts through a factor
    sums: Array | None = None  # K beta, from a method that keeps it
    objective: np.ndarray
    dual: np.ndarray
    steps: np.ndarray
    solved: np.ndarray
    # The two classes' convex hulls touch, or the one class's hull holds the origin, so w = 0.
    touching: np.ndarray
    drift: np.ndarray  # how far the values behind `objective` were seen to be from the model's
    mismatch: np.ndarray  # how far K beta + b is from the model's values

    @property
    def gap(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            return relative_gap(np, self.objective, self.dual)

    def times(self, device: Device, factors: np.ndarray) -> Self:
        """Return the outcome with each model multiplied by its factor. The figures stay."""
        if (factors == 1).all():
            return self
        column = device.put(factors)[:, None]
        arrays = {name: getattr(self, name) for name in ("beta", "weights", "sums")}
        scaled = {name: array * column for name, array in arrays.items() if array is not None}
        return replace(self, intercept=self.intercept * column[:, 0], **scaled)

    def __getitem__(self, span: slice | np.ndarray) -> Self:
        arrays = {name: array for name, array in vars(self).items() if array is not None}
        return replace(self, **{name: array[span] for name, array in arrays.items()})

    @classmethod
    def joined(cls, xp: Any, parts: list[Self]) -> Self:
        def join(name: str) -> Array:
            arrays = [getattr(part, name) for part in parts]
            if any(array is None for array in arrays):
                return None
            if len(arrays) == 1:
                return arrays[0]
            return (np if isinstance(arrays[0], np.ndarray) else xp).concatenate(arrays)

        return cls(**{field.name: join(field.name) for field in fields(cls)})

    @classmethod
    def gathered(cls, xp: Any, parts: list[tuple[np.ndarray, Self]]) -> Self:
        """Return the outcome of a batch from parts, each with its ascending places in the batch."""
        places, outcomes = zip(*parts, strict=True)
        joined = cls.joined(xp, list(outcomes))
        return joined if len(parts) == 1 else joined[np.argsort(np.concatenate(places))]


class Start(NamedTuple):
    """A feasible beta for each problem of a batch, and K beta if that is known."""

    beta: Array
    sums: Array | None = None


@dataclass(frozen=True)
class Fit:
    batches: list[Problems]
    outcomes: list[Outcome]
    method: Method
    real: type = np.float64
    factor: Factor | None = None
    withheld: frozenset[int] = frozenset()  # ids of problems whose K beta + b is not the model
    cost: float = 0.0  # the nominal seconds that working sets have counted

    def each(self, name: str) -> np.ndarray:
        """Return a host field of the outcomes, in the order of the problems' ids."""
        return np.concatenate([getattr(outcome, name) for outcome in self.outcomes])[self.order]

    @cached_property
    def order(self) -> np.ndarray:
        return np.argsort(np.concatenate([batch.ids for batch in self.batches]))

    @property
    def solved(self) -> bool:
        return all(outcome.solved.all() for outcome in self.outcomes)

    @property
    def objective(self) -> float:
        objective = float(self.each("objective").sum())
        return objective if np.isfinite(objective) else np.inf

    def unsolved_where_touching(self) -> Self:
        """Return the fit without its claims that hulls touch."""
        outcomes = [
            replace(own, solved=own.solved & ~own.touching, touching=np.zeros_like(own.touching))
            for own in self.outcomes
        ]
        return replace(self, outcomes=outcomes)

    @classmethod
    def chained(cls, fits: list[Self]) -> Self:
        """Return fits without a factor as one, with the ids of each after those of the last."""
        batches, first = [], 0
        for fit in fits:
            batches += [replace(batch, ids=batch.ids + first) for batch in fit.batches]
            first += len(fit.order)
        outcomes = [outcome for fit in fits for outcome in fit.outcomes]
        return replace(fits[-1], batches=batches, outcomes=outcomes)

    def part(self, start: int, stop: int) -> Self:
        """Return the fit of the problems with ids from `start` to `stop`, numbered from 0."""
        batches, outcomes = [], []
        for batch, outcome in zip(self.batches, self.outcomes, strict=True):
            span = slice(*map(int, np.searchsorted(batch.ids, [start, stop])))
            if span.start < span.stop:
                batches.append(replace(batch[span], ids=batch.ids[span] - start))
                outcomes.append(outcome[span])
        withheld = frozenset(k - start for k in self.withheld if start <= k < stop)
        return replace(self, batches=batches, outcomes=outcomes, withheld=withheld)
