"""The working-set method, for kernels of high rank.

A round picks rows that violate optimality, optimises them by SMO (`smo`), and brings every
error up to date with one product by K. Rows that look settled are parked, and their errors catch up
in one product when the rest is done. All problems of a batch advance together.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.batches import chunked, padded, take_rows
from gpubench.engine.devices.device import lowest
from gpubench.engine.devices.routines import LARGE, MAX_SET
from gpubench.engine.kernels.points import Points
from gpubench.engine.kernels.products import add_kernel_sums, kernel_blocks
from gpubench.engine.kernels.row_cache import RowCache
from gpubench.engine.problems.program import GOOD_GAP, Outcome, Problems, primal_value, relative_gap
from gpubench.engine.solvers.working_sets import smo
from gpubench.engine.solvers.working_sets.smo import FALLING, FREE, RISING

ROUNDS_A_REVIEW = 3  # between looks at what can be parked
WORTH_PARKING = 0.75  # rows are parked when at most this share stays in play
CALLS_A_ROUND = 60  # array operations
MIN_TOLERANCE = 1e-9
SPOT_ROWS = 32
MAX_NOISE = 1e-3  # in a decision value, however loose the tolerance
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
    error: Array
    kept: Array  # whether the row was in the last set


@dataclass(frozen=True)
class Parked:
    """What was set aside: `whole` as it was then, and flat indexes of what played on or rested."""

    whole: Rows
    ids: np.ndarray
    playing: Array
    resting: Array


class WorkingSets:
    """A solve that can be paused, and that counts its nominal cost."""

    def __init__(
        self, gram: RowCache, problems: Problems, tol: float, start: Array | None = None
    ) -> None:
        self.device, self.problems, self.gram = gram.points.device, problems, gram
        xp, y = self.device.xp, problems.y
        cap = problems.cost if problems.loss == "hinge" else xp.where(y != 0, LARGE, 0.0)
        beta = xp.zeros(y.shape) if start is None else start.copy()
        bounds = cap * xp.minimum(y, 0), cap * xp.maximum(y, 0)
        self.state = Rows(problems.rows, beta, *bounds, problems.ridge, -y, xp.zeros(y.shape, bool))
        self.cost = 0.0
        self.steps = np.zeros(len(problems), int)
        self._tol = tol
        self._tolerance = np.full(len(problems), tol)
        self._ids = np.arange(len(problems))
        self._middle = xp.zeros(len(problems))
        self._parked: list[Parked] = []
        self._random = np.random.default_rng(0)
        if start is not None:
            self.use(gram)

    def use(self, gram: RowCache) -> None:
        """Go on with another precision of K, from errors that are computed afresh."""
        self.gram, state = gram, self.state
        state.error[...] = state.ridge * state.beta - self.problems.y
        self._add_changes(state.rows, state.beta, state.rows, state.error)

    def run(self, budget: float, max_steps: float = np.inf) -> Outcome:
        """Work until every problem is solved or the cost so far reaches `budget`."""
        while True:
            self._descend(budget, max_steps)
            outcome, violation = self._outcome()
            loose = (violation <= self._tolerance) & ~outcome.solved
            if not loose.any() or self._tolerance.min() < MIN_TOLERANCE:
                return outcome
            self._tolerance[loose] /= 8

    def too_noisy(self, exact: Points) -> bool:
        """Return whether float32 has taken the errors further than the tolerance from the truth.

        If a generous estimate cannot rule it out, the errors of a few rows are computed again:
        those that round worst, and an even sample.
        """
        xp, state, limit = self.device.xp, self.state, min(self._tolerance.min(), MAX_NOISE)
        sizes = exact.sizes[state.rows] * (state.beta != 0)
        spread = ((state.beta * sizes) ** 2).sum(axis=1).max() ** 0.5
        if float(spread * exact.sizes.max()) * float(np.finfo(np.float32).eps) < limit:
            return False
        count, width = sizes.shape
        even = xp.tile(xp.arange(0, width, -(-width // SPOT_ROWS)), (count, 1))
        spots = xp.concatenate([xp.argsort(sizes, axis=1)[:, -SPOT_ROWS:], even], axis=1)
        off = take_rows(xp, state.ridge * state.beta - self.problems.y - state.error, spots)
        add_kernel_sums(exact, state.rows, state.beta, exact, take_rows(xp, state.rows, spots), off)
        return not float((off**2).mean(axis=1).max()) ** 0.5 < limit

    def _descend(self, budget: float, max_steps: float) -> None:
        device, rounds = self.device, 0
        while True:
            survey = self._survey()
            seen, tolerance = device.get(survey), self._tolerance[self._ids]
            unsolved = seen[:, RISING] + seen[:, FALLING] > tolerance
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
                if self._park(survey, np.flatnonzero(unsolved)):
                    continue
            self._rounds(survey, self._set_size(seen[unsolved, FREE].mean()), device.put(tolerance))
            rounds += device.rounds_per_sync

    def _launch_on_rows(self, routine: Any, *arguments: Any) -> None:
        state = self.state
        arrays = [
            chunked(a) for a in (state.beta, state.lower, state.upper, state.error, state.kept)
        ]
        values = 2 * state.beta.size
        self.device.launch(
            routine, len(arrays[0]), *arrays, self._middle, *arguments, values=values
        )

    def _survey(self) -> Array:
        """Return (problems, the columns of `smo.survey_rows`)."""
        xp = self.device.xp
        parts = xp.empty((len(chunked(self.state.beta)), smo.COLUMNS))
        self._launch_on_rows(smo.survey_rows, parts)
        if len(parts) == len(self._ids):
            return parts
        parts = parts.reshape(len(self._ids), -1, smo.COLUMNS)
        survey = parts.sum(axis=1)
        survey[:, :FREE] = parts[:, :, :FREE].max(axis=1)
        return survey

    def _set_size(self, free: float) -> int:
        width = self.state.beta.shape[1]
        wanted = max(
            self.device.working_set, FREE_FACTOR * free, min(width / WIDTH_FACTOR, MAX_SET / 2)
        )
        size = min(-(-int(wanted) // 64) * 64, MAX_SET)
        return width if width <= min(1.3 * size, MAX_SET) else size

    def _rounds(self, survey: Array, size: int, tolerance: Array) -> None:
        device, state, rates = self.device, self.state, self.device.rates
        steps, before = device.xp.zeros(len(state.beta), np.int64), self.gram.cost
        for number in range(device.rounds_per_sync):
            self._round(self._survey() if number else survey, size, tolerance, steps)
            self.cost += CALLS_A_ROUND * rates.call + 20 * state.beta.size * rates.element
            self.cost += len(steps) * size**2 * self.gram.value_cost
        taken = device.get(steps)
        self.steps[self._ids] += taken
        step = size * rates.pair_step * self.gram.points.offsets.itemsize / 4
        in_series = taken.max() if device.name == "gpu" else taken.sum()
        self.cost += self.gram.cost - before + in_series * step

    def _round(self, survey: Array, size: int, tolerance: Array, steps: Array) -> None:
        device, xp, state, points = self.device, self.device.xp, self.state, self.gram.points
        chosen, movable = self._choose(survey, size)
        sources, change = take_rows(xp, state.rows, chosen), xp.empty(chosen.shape)
        arrays = chosen, movable, *state[1:], self._middle, tolerance, change, steps

        def optimise(span: slice) -> None:
            blocks, parts = kernel_blocks(points, sources[span]), [a[span] for a in arrays]
            device.launch(smo.optimise_sets, len(blocks), blocks, *parts, real=points.real)

        device.each(optimise, device.spans(len(chosen), size**2))
        self.gram.add_sums(sources, change, state.rows, state.error)

    def _choose(self, survey: Array, size: int) -> tuple[Array, Array]:
        """Return the places of each problem's set, and which of them are not just filler."""
        xp, state = self.device.xp, self.state
        count, width = state.beta.shape
        if size == width:
            return xp.tile(xp.arange(width), (count, 1)), state.lower < state.upper
        ranks = xp.empty((2, count, width), np.float32)
        spin = self._random.random()
        self._launch_on_rows(smo.rank_rows, survey, size, spin, *map(chunked, ranks))
        ranks = ranks.reshape(-1, width)
        best = lowest(self.device, ranks, size // 2)
        movable = take_rows(xp, ranks, best) < LARGE / 2
        chosen, movable = (xp.concatenate([a[:count], a[count:]], axis=1) for a in (best, movable))
        return chosen, movable

    def _park(self, survey: Array, unsolved: np.ndarray) -> bool:
        """Set aside solved problems, and rows at a bound that no other row could pair with."""
        device, xp, state = self.device, self.device.xp, self.state
        problems = device.put(unsolved)
        in_play = (state.beta < state.upper) & (state.error <= survey[:, FALLING, None])
        in_play |= (state.beta > state.lower) & (state.error >= -survey[:, RISING, None])
        in_play = in_play[problems]
        width = padded(int(in_play.sum(axis=1).max()))
        if len(unsolved) * width > WORTH_PARKING * state.beta.size:
            return False
        order = xp.argsort(~in_play, axis=1, kind="stable") + problems[:, None] * in_play.shape[1]
        parked = Parked(state, self._ids, order[:, :width], order[:, width:])
        self._parked.append(parked)
        self.state = Rows(*(array.take(parked.playing) for array in state))
        self._ids, self._middle = self._ids[unsolved], self._middle[problems]
        return True

    def _unpark(self) -> None:
        xp, parked, played = self.device.xp, self._parked.pop(), self.state
        whole = parked.whole
        if count := parked.resting.shape[1]:
            # Repeating the last row pads the width; every copy gets the same error.
            resting = parked.resting.take(xp.minimum(xp.arange(padded(count)), count - 1), axis=1)
            error, change = whole.error.take(resting), played.beta - whole.beta.take(parked.playing)
            self._add_changes(played.rows, change, whole.rows.take(resting), error)
            whole.error.put(resting, error)
        for name in ("beta", "error", "kept"):
            getattr(whole, name).put(parked.playing, getattr(played, name))
        middle = xp.zeros(len(parked.ids))
        middle[self.device.put(np.searchsorted(parked.ids, self._ids))] = self._middle
        self.state, self._ids, self._middle = whole, parked.ids, middle

    def _add_changes(self, rows: Array, change: Array, targets: Array, error: Array) -> None:
        xp, before = self.device.xp, self.gram.cost
        if count := int((change != 0).sum(axis=1).max()):
            moved = xp.argsort(change == 0, axis=1, kind="stable")[:, :count]
            self.gram.add_sums(
                take_rows(xp, rows, moved), take_rows(xp, change, moved), targets, error
            )
        self.cost += self.gram.cost - before

    def _outcome(self) -> tuple[Outcome, np.ndarray]:
        device, xp, state, y = self.device, self.device.xp, self.state, self.problems.y
        survey, beta = self._survey(), state.beta
        # LIBSVM's intercept: the mean over free rows, or else the middle of the optimal interval.
        free = (beta > state.lower) & (beta < state.upper)
        mean = -(free * state.error).sum(axis=1) / survey[:, FREE]
        intercept = xp.where(
            survey[:, FREE] > 0, mean, (survey[:, RISING] - survey[:, FALLING]) / 2
        )

        decision = state.error + y - state.ridge * beta
        half_norm = (beta * decision).sum(axis=1) / 2
        dual = (beta * (y - state.ridge * beta / 2)).sum(axis=1) - half_norm
        margin, tight = y * (decision + intercept[:, None]), abs(beta) < state.upper - state.lower
        primal = primal_value(xp, self.problems, half_norm, margin, tight)
        figures = primal, relative_gap(xp, primal, dual), survey[:, :FREE].sum(axis=1)
        objective, gap, violation = device.get(xp.stack(figures))
        solved = (violation <= self._tol) & np.isfinite(objective)
        if self.gram.points.kernel.convex:
            solved &= gap <= GOOD_GAP
        details = objective, gap, self.steps.copy(), solved, np.zeros(len(gap), bool)
        return Outcome(beta.copy(), beta != 0, intercept, None, *details), violation
