"""Rounds of the working-set method, until the KKT violation is within a tolerance.

A round picks rows that violate optimality (`selection`), optimises them (`smo`), and brings the
whole gradient up to date with one product by K. Rows that look settled are shrunk away, and their
gradient catches up in one product when the rest is done. All problems of a batch advance together.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.batches import chunked, padded, take_rows
from gpubench.engine.devices.device import lowest_first
from gpubench.engine.devices.routines import MAX_SET
from gpubench.engine.kernels.row_cache import RowCache
from gpubench.engine.problems.program import Problems
from gpubench.engine.solvers.working_sets import selection, smo
from gpubench.engine.solvers.working_sets.selection import FALLING, FREE, RISING

ROUNDS_A_REVIEW = 3  # between looks at what can be shrunk away
WORTH_SHRINKING = 0.75  # a problem is shrunk when at most this share of it stays active
CALLS_A_ROUND = 60  # array operations
PASSES_A_ROUND = 20  # over the active rows
# A small set makes cheap steps. But it should hold the free rows with room to spare, and be large
# enough, up to a point, to pay for the round's passes over all rows.
FREE_FACTOR = 1.5
WIDTH_FACTOR = 24


class Rows(NamedTuple):
    """The state of some rows of some problems; each array is (problems, width)."""

    rows: Array
    beta: Array
    lower: Array
    upper: Array
    ridge: Array
    gradient: Array
    kept: Array  # whether the row was in the last set


@dataclass(frozen=True)
class Shrinking:
    """`whole` as it was before, and flat indexes of the rows that stayed active and the others."""

    whole: Rows
    ids: np.ndarray
    active: Array
    inactive: Array


class Rounds:
    """A descent that can be paused, and that counts its nominal cost."""

    def __init__(
        self, cache: RowCache, state: Rows, problems: Problems, shrinking: bool, max_steps: int
    ) -> None:
        self.device, self.cache, self.state = cache.points.device, cache, state
        self.cost = 0.0
        self.steps = np.zeros(len(state.beta), int)
        self._epsilon, self._two_sided = float(problems.epsilon), int(problems.two_sided)
        self._shrinks, self._max_steps = shrinking, max_steps
        self._ids = np.arange(len(state.beta))  # of the problems that are active
        self._levels = self.device.xp.zeros(len(state.beta))
        self._shrinkings: list[Shrinking] = []
        self._random = np.random.default_rng(0)

    def descend(self, tolerances: np.ndarray, budget: float) -> None:
        """Work until each problem is within its tolerance, or the cost so far reaches `budget`."""
        device, rounds = self.device, 0
        while True:
            survey = self._survey()
            tolerance = tolerances[self._ids]
            seen = device.get(survey).reshape(len(tolerance), -1, selection.COLUMNS)
            unsolved = seen[:, :, RISING].max(axis=1) + seen[:, :, FALLING].max(axis=1) > tolerance
            unsolved &= self.steps[self._ids] < self._max_steps
            if not unsolved.any() or self.cost >= budget:
                if not self._shrinkings:
                    return
                while self._shrinkings:
                    self._unshrink()
                rounds = ROUNDS_A_REVIEW
                continue
            if self._shrinks and (rounds >= ROUNDS_A_REVIEW or unsolved.mean() < WORTH_SHRINKING):
                rounds = 0
                if self._shrink(survey, np.flatnonzero(unsolved)):
                    continue
            free = seen[unsolved, :, FREE].sum() / unsolved.sum()
            self._rounds(survey, self._set_size(free), tolerance)
            rounds += device.rounds_per_sync

    def add_changes(self, rows: Array, change: Array, targets: Array, gradient: Array) -> None:
        """Add what a change of beta on some rows does to the gradient of others."""
        xp, before = self.device.xp, self.cache.cost
        if count := int((change != 0).sum(axis=1).max()):
            moved = xp.argsort(change == 0, axis=1, kind="stable")[:, :count]
            self.cache.add_sums(
                take_rows(xp, rows, moved), take_rows(xp, change, moved), targets, gradient
            )
        self.cost += self.cache.cost - before

    def _launch_on_rows(self, routine: Any, *arguments: Any) -> None:
        state = self.state
        arrays = state.beta, state.lower, state.upper, state.gradient, state.kept
        arguments = *map(chunked, arrays), self._levels, self._epsilon, *arguments
        self.device.launch(routine, len(arguments[0]), *arguments, values=2 * state.beta.size)

    def _survey(self) -> Array:
        """Return (blocks, the columns of `selection.survey_rows`)."""
        survey = self.device.xp.empty((len(chunked(self.state.beta)), selection.COLUMNS))
        self._launch_on_rows(selection.survey_rows, survey)
        return survey

    def _set_size(self, free: float) -> int:
        width = self.state.beta.shape[1]
        if self.cache.stored_at_once and width <= MAX_SET:  # no value of a set is then computed
            return width
        wanted = max(
            self.device.working_set, FREE_FACTOR * free, min(width / WIDTH_FACTOR, MAX_SET / 2)
        )
        size = min(-(-int(wanted) // 64) * 64, MAX_SET)
        return width if width <= min(1.3 * size, MAX_SET) else size

    def _rounds(self, survey: Array, size: int, tolerance: np.ndarray) -> None:
        device, state, rates = self.device, self.state, self.device.rates
        allowed = self._max_steps - self.steps[self._ids]
        # One upload for both. A count of steps is exact in float64.
        tolerance, steps_left = device.put(np.stack([tolerance, allowed]))
        before = self.cache.cost
        for number in range(device.rounds_per_sync):
            self._round(self._survey() if number else survey, size, tolerance, steps_left)
            self.cost += CALLS_A_ROUND * rates.call
            self.cost += PASSES_A_ROUND * state.beta.size * rates.element
            self.cost += len(allowed) * size**2 * self.cache.value_cost
        taken = allowed - device.get(steps_left).astype(int)
        self.steps[self._ids] += taken
        step = size * rates.pair_step * self.cache.points.offsets.itemsize / 4
        in_series = taken.max() if device.name == "gpu" else taken.sum()
        self.cost += self.cache.cost - before + in_series * step

    def _round(self, survey: Array, size: int, tolerance: Array, steps_left: Array) -> None:
        device, xp, state, points = self.device, self.device.xp, self.state, self.cache.points
        chosen, movable, sources = self._choose(survey, size)
        change = xp.empty(chosen.shape)
        self.cache.expect(sources)
        keeps = self.cache.keeps_blocks or (self.cache.stored_at_once and len(chosen) == 1)
        whole = keeps and sources is state.rows and not self._shrinkings
        # SMO adds any ridge to its blocks.
        blocks = self.cache.kept_blocks if whole and not state.ridge.any() else self.cache.blocks

        def optimise(span: slice) -> None:
            device.launch(
                smo.optimise_sets,
                span.stop - span.start,
                blocks(sources[span]),
                chosen[span],
                movable[span],
                state.beta[span],
                state.lower[span],
                state.upper[span],
                state.ridge[span],
                state.gradient[span],
                state.kept[span],
                self._levels[span],
                tolerance[span],
                steps_left[span],
                change[span],
                self._epsilon,
                self._two_sided,
                real=points.real,
            )

        device.each(optimise, device.set_spans(len(chosen), size))
        self.cache.add_sums(sources, change, state.rows, state.gradient)

    def _choose(self, survey: Array, size: int) -> tuple[Array, Array, Array]:
        """Return each set's places, which of them are not just filler, and their training rows."""
        device, xp, state = self.device, self.device.xp, self.state
        count, width = state.beta.shape
        if size == width:
            return xp.tile(xp.arange(width), (count, 1)), state.lower < state.upper, state.rows
        ranks = xp.empty((2, count, width), np.float32)
        spin = self._random.random()
        self._launch_on_rows(selection.rank_rows, survey, size, spin, *map(chunked, ranks))
        ranks = ranks.reshape(-1, width)
        best = lowest_first(device, ranks, size // 2)
        chosen, movable, sources = (xp.empty((count, size), kind) for kind in (int, bool, int))
        arrays = best, ranks, state.rows, chosen, movable, sources
        device.launch(selection.gather_sets, count, *arrays, values=8 * chosen.size)
        return chosen, movable, sources

    def _shrink(self, survey: Array, unsolved: np.ndarray) -> bool:
        """Set aside solved problems, and rows at a bound that no other row could pair with."""
        device, xp, state = self.device, self.device.xp, self.state
        inactive, counts = xp.empty(state.beta.shape, bool), xp.empty(len(chunked(state.beta)))
        self._launch_on_rows(selection.mark_inactive, survey, chunked(inactive), counts)
        active = device.get(counts).reshape(len(inactive), -1).sum(axis=1)
        width = padded(max(int(active[unsolved].max()), 1))
        if len(unsolved) * width > WORTH_SHRINKING * state.beta.size:
            return False
        problems = device.put(unsolved)
        order = xp.argsort(inactive[problems], axis=1, kind="stable")
        order += problems[:, None] * inactive.shape[1]
        shrinking = Shrinking(state, self._ids, active=order[:, :width], inactive=order[:, width:])
        self._shrinkings.append(shrinking)
        self.state = Rows._make(array.take(shrinking.active) for array in state)
        self._ids, self._levels = self._ids[unsolved], self._levels[problems]
        return True

    def _unshrink(self) -> None:
        xp, shrinking, active = self.device.xp, self._shrinkings.pop(), self.state
        whole = shrinking.whole
        if count := shrinking.inactive.shape[1]:
            # Repeating the last row pads the width; every copy gets the same gradient.
            places = xp.minimum(xp.arange(padded(count)), count - 1)
            inactive = shrinking.inactive.take(places, axis=1)
            gradient = whole.gradient.take(inactive)
            change = active.beta - whole.beta.take(shrinking.active)
            self.add_changes(active.rows, change, whole.rows.take(inactive), gradient)
            whole.gradient.put(inactive, gradient)
        for name in ("beta", "gradient", "kept"):
            getattr(whole, name).put(shrinking.active, getattr(active, name))
        levels = xp.zeros(len(shrinking.ids))
        levels[self.device.put(np.searchsorted(shrinking.ids, self._ids))] = self._levels
        self.state, self._ids, self._levels = whole, shrinking.ids, levels
