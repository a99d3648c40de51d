"""The working-set method, for kernels of high rank.

A round picks the rows that violate optimality most, optimises them by SMO (`pair_steps`), and brings
every error up to date with one product by K. Rows that look settled are parked, and their errors
catch up in one product when the rest is done. All problems of a batch advance together.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gpubench.engine import pair_steps
from gpubench.engine.gram import Gram
from gpubench.engine.kernels import Array
from gpubench.engine.points import kernel_blocks
from gpubench.engine.problems import (
    GOOD_GAP,
    Outcome,
    Problems,
    chunked,
    padded,
    primal_value,
    relative_gap,
)
from gpubench.engine.team import LARGE

ROUNDS_A_REVIEW = 4  # between looks at what can be parked
WORTH_PARKING = 0.75  # rows are parked when at most this share stays in play
CALLS_A_ROUND = 60  # array operations
MIN_TOLERANCE = 1e-9


class Rows(NamedTuple):
    """The state of some rows of some problems; each array is (problems, width)."""

    rows: Array
    beta: Array
    lower: Array
    upper: Array
    ridge: Array
    error: Array
    kept: Array

    def __getitem__(self, index: tuple[Array, ...] | slice) -> Self:  # type: ignore[override]
        return type(self)(*(array[index] for array in self))


@dataclass(frozen=True)
class Parked:
    """What was set aside: `whole` as it was then, and which of its problems and rows played on."""

    whole: Rows
    ids: Array
    problems: Array
    playing: Array
    resting: Array


class WorkingSets:
    """A solve that can be paused, and that counts its nominal cost."""

    def __init__(
        self, gram: Gram, problems: Problems, tol: float, start: Array | None = None
    ) -> None:
        self.device, self.problems = gram.points.device, problems
        xp, y = self.device.xp, problems.y
        cap = problems.cost if problems.loss == "hinge" else xp.where(y != 0, LARGE, 0.0)
        beta = xp.zeros(y.shape) if start is None else start.copy()
        bounds = cap * xp.minimum(y, 0), cap * xp.maximum(y, 0)
        self.state = Rows(problems.rows, beta, *bounds, problems.ridge, -y, xp.zeros(y.shape, "f4"))
        self.cost = 0.0
        self.steps = np.zeros(len(problems), int)
        self._tol = tol
        self._tolerance = np.full(len(problems), tol)
        self._ids = np.arange(len(problems))
        self._parked: list[Parked] = []
        self.gram = gram
        if start is not None:
            self.use(gram)

    def use(self, gram: Gram) -> None:
        """Go on with another precision of K, from errors that are computed afresh."""
        self.gram, state = gram, self.state
        state.error[...] = state.ridge * state.beta - self.problems.y
        self._add_changes(state.rows, state.beta, state.rows, state.error)

    def run(self, budget: float, max_steps: float = np.inf) -> Outcome:
        """Work until every problem is solved or the cost so far reaches `budget`."""
        while True:
            self._descend(budget, max_steps)
            outcome, violation = self._outcome()
            met = violation <= self._tolerance
            loose = met & (outcome.gap > GOOD_GAP) & (self._tolerance > MIN_TOLERANCE)
            if not loose.any() or self.noise() > self._tolerance.min():
                return outcome
            self._tolerance[loose] /= 8

    def noise(self) -> float:
        """Return the typical rounding error in a decision value, at its worst row."""
        points, state = self.gram.points, self.state
        spread = ((state.beta * points.sizes[state.rows]) ** 2).sum(axis=1).max() ** 0.5
        return float(spread * points.sizes.max()) * float(np.finfo(points.real).eps) / 2

    def _descend(self, budget: float, max_steps: float) -> None:
        device, rounds = self.device, 0
        while True:
            extremes, tolerance = self._extremes(), self._tolerance[self._ids]
            unsolved = device.get(extremes).sum(axis=1) > tolerance
            unsolved &= self.steps[self._ids] < max_steps
            if not unsolved.any() or self.cost >= budget:
                if not self._parked:
                    return
                while self._parked:
                    self._unpark()
                rounds = ROUNDS_A_REVIEW
                continue
            if rounds >= ROUNDS_A_REVIEW or unsolved.mean() < WORTH_PARKING:
                rounds = 0
                if self._park(extremes, np.flatnonzero(unsolved)):
                    continue
            self._rounds(extremes, device.put(tolerance))
            rounds += device.rounds_per_sync

    def _extremes(self) -> Array:
        """Return each problem's (-lowest error that can rise, highest that can fall)."""
        state = self.state
        arrays = [chunked(a) for a in (state.beta, state.lower, state.upper, state.error)]
        extremes = self.device.xp.empty((len(arrays[0]), 2))
        self.device.launch(pair_steps.find_extremes, len(extremes), *arrays, extremes)
        return extremes.reshape(len(state.beta), -1, 2).max(axis=1)

    def _rounds(self, extremes: Array, tolerance: Array) -> None:
        device, state, rates = self.device, self.state, self.device.rates
        steps, before = device.xp.zeros(len(state.beta), np.int64), self.gram.cost
        for number in range(device.rounds_per_sync):
            extremes = self._extremes() if number else extremes
            size = self._round(extremes, tolerance, steps)
            self.cost += CALLS_A_ROUND * rates.call + 20 * state.beta.size * rates.element
            self.cost += 2 * len(steps) * size**2 * self.gram.value_cost
        taken = device.get(steps)
        self.steps[self._ids] += taken
        in_series = taken.max() if device.name == "gpu" else taken.sum()
        self.cost += self.gram.cost - before + in_series * rates.pair_step

    def _round(self, extremes: Array, tolerance: Array, steps: Array) -> int:
        device, xp, state, points = self.device, self.device.xp, self.state, self.gram.points
        chosen, movable = self._choose(extremes)
        sources, change = xp.take_along_axis(state.rows, chosen, axis=1), xp.empty(chosen.shape)

        def optimise(span: slice) -> None:
            _, *fields = state
            arrays = chosen, movable, *fields, extremes, tolerance, change, steps
            blocks = kernel_blocks(points, sources[span])
            routine = pair_steps.optimise_sets
            device.launch(
                routine, len(blocks), blocks, *(a[span] for a in arrays), real=points.real
            )

        device.each(optimise, device.spans(len(chosen), chosen.shape[1] ** 2))
        self.gram.add_sums(sources, change, state.rows, state.error)
        return int(chosen.shape[1])

    def _choose(self, extremes: Array) -> tuple[Array, Array]:
        """Return the places of each problem's working set, and which of them are not just filler."""
        device, xp, state = self.device, self.device.xp, self.state
        count, width = state.beta.shape
        size = device.working_set if count == 1 and width > 4000 else device.working_set // SMALL
        if width <= size:
            return xp.tile(xp.arange(width), (count, 1)), state.lower < state.upper
        ranks = xp.empty((2, count, width), np.float32)
        inputs = [
            chunked(a) for a in (state.beta, state.lower, state.upper, state.error, state.kept)
        ]
        device.launch(pair_steps.rank_rows, len(inputs[0]), *inputs, extremes, *map(chunked, ranks))
        best = xp.argpartition(ranks, size // 2, axis=2)[:, :, : size // 2]
        movable = xp.take_along_axis(ranks, best, axis=2) < LARGE / 2
        return xp.concatenate(list(best), axis=1), xp.concatenate(list(movable), axis=1)

    def _park(self, extremes: Array, unsolved: np.ndarray) -> bool:
        """Set aside solved problems, and rows at a bound that no other row could pair with."""
        device, xp, state = self.device, self.device.xp, self.state
        problems = device.put(unsolved)
        in_play = (state.beta < state.upper) & (state.error <= extremes[:, 1:])
        in_play |= (state.beta > state.lower) & (state.error >= -extremes[:, :1])
        in_play = in_play[problems]
        width = padded(int(in_play.sum(axis=1).max()))
        if len(unsolved) * width > WORTH_PARKING * state.beta.size:
            return False
        order = xp.argsort(~in_play, axis=1, kind="stable")
        parked = Parked(state, self._ids, problems[:, None], order[:, :width], order[:, width:])
        self._parked.append(parked)
        self.state, self._ids = state[parked.problems, parked.playing], self._ids[unsolved]
        return True

    def _unpark(self) -> None:
        xp, parked, played = self.device.xp, self._parked.pop(), self.state
        whole, playing = parked.whole, (parked.problems, parked.playing)
        if count := parked.resting.shape[1]:
            # Repeating the last row pads the width; every copy gets the same error.
            resting = (
                parked.problems,
                parked.resting[:, xp.arange(padded(count)).clip(0, count - 1)],
            )
            error = xp.ascontiguousarray(whole.error[resting])
            targets = xp.ascontiguousarray(whole.rows[resting])
            self._add_changes(played.rows, played.beta - whole.beta[playing], targets, error)
            whole.error[resting] = error
        whole.beta[playing], whole.error[playing] = played.beta, played.error
        whole.kept[playing] = played.kept
        self.state, self._ids = whole, parked.ids

    def _add_changes(self, rows: Array, change: Array, targets: Array, error: Array) -> None:
        xp, before = self.device.xp, self.gram.cost
        if count := int((change != 0).sum(axis=1).max()):
            moved = xp.argsort(change == 0, axis=1, kind="stable")[:, :count]
            rows, change = (xp.take_along_axis(a, moved, axis=1) for a in (rows, change))
            self.gram.add_sums(rows, change, targets, error)
        self.cost += self.gram.cost - before

    def _outcome(self) -> tuple[Outcome, np.ndarray]:
        device, xp, state, y = self.device, self.device.xp, self.state, self.problems.y
        extremes, beta = self._extremes(), state.beta
        # LIBSVM's intercept: the mean over free rows, or else the middle of the optimal interval.
        free = (beta > state.lower) & (beta < state.upper)
        middle = (extremes[:, 0] - extremes[:, 1]) / 2
        intercept = xp.where(free.any(axis=1), -(free * state.error).sum(1) / free.sum(1), middle)

        decision = state.error + y - state.ridge * beta
        half_norm = (beta * decision).sum(axis=1) / 2
        dual = (beta * (y - state.ridge * beta / 2)).sum(axis=1) - half_norm
        margin, tight = y * (decision + intercept[:, None]), abs(beta) < state.upper - state.lower
        primal = primal_value(xp, self.problems, half_norm, margin, tight)
        figures = primal, relative_gap(xp, primal, dual), extremes.sum(axis=1)
        objective, gap, violation = device.get(xp.stack(figures))
        if not self.gram.points.kernel.convex:  # there is no gap, only the violation
            gap = np.zeros(len(gap))
        gap = np.where(violation <= self._tol, gap, np.maximum(gap, np.nextafter(GOOD_GAP, 1)))
        gap[~np.isfinite(objective)] = np.inf
        details = objective, gap, self.steps.copy(), np.zeros(len(gap), bool)
        return Outcome(beta.copy(), beta != 0, intercept, None, *details), violation


SMALL = 2
