"""The interior point on the whole K: of all rows, or of those near a rough solution's margin."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.batches import lowest_mask, take_rows
from gpubench.engine.kernels.points import Points
from gpubench.engine.kernels.products import add_kernel_sums, kernel_blocks
from gpubench.engine.problems.outcome import Outcome
from gpubench.engine.problems.program import Loss, Problems
from gpubench.engine.solvers.interior_point.crossover import interior_point
from gpubench.engine.solvers.interior_point.mehrotra import MAX_STEPS
from gpubench.engine.solvers.interior_point.newton import WholeSystem
from gpubench.engine.solvers.interior_point.screening import MERGED, settle

THREADED_WIDTH = 1500  # a K this wide is factorised on all threads, one problem at a time
# The first short problem has this many times the rough solution's free rows, and a few more.
FREE_FACTOR, SPARE_ROWS = 1.5, 60
# A hard RBF margin that float64 can hold takes up to about 40 steps. No sign shows that one is
# beyond it: beta only keeps growing.
HARD_RBF_STEPS = 55


def solve_whole(points: Points, batch: Problems) -> Outcome:
    return _solve(points, batch, lambda span: kernel_blocks(points, batch.rows[span]))


def finish(points: Points, batch: Problems, rough: Outcome, limit: int) -> Outcome | None:
    """Solve what `rough` left unsolved, on at most `limit` rows each; None if that is too few."""
    device, xp = points.device, points.device.xp
    solved, unsolved = np.flatnonzero(rough.solved), np.flatnonzero(~rough.solved)
    free = (rough.beta != 0) & (abs(rough.beta) != batch.cost)
    counts = (FREE_FACTOR * device.get(free.sum(axis=1))).astype(int) + SPARE_ROWS
    counts = np.minimum(counts, batch.width)
    if counts[unsolved].max(initial=0) > limit:
        return None
    # A GPU would mostly wait on a single problem. Elsewhere a batch would only add padding.
    values = batch.width * points.width if points.fuses else device.tile_values()
    parts = [(solved, rough[solved])] if len(solved) else []
    for span in device.spans(len(unsolved), values):
        places = unsolved[span]

        def near(distance: Array, places: np.ndarray = places) -> Array:
            return free[places] | lowest_mask(xp, distance, device.put(counts[places]))

        problems = batch[places]
        space = _Rows(points[problems.rows.reshape(-1)])
        problems = replace(problems, rows=xp.arange(len(space.points)).reshape(len(places), -1))
        if (settled := settle(device, problems, space, rough[places], near, limit)) is None:
            return None
        parts.append((places, settled))
    return Outcome.gathered(xp, parts)


def _solve(points: Points, batch: Problems, blocks: Callable[[slice], Array]) -> Outcome:
    """`blocks` gives the K of some of the problems."""
    device, radial = points.device, points.kernel.definition.radial
    most_steps = HARD_RBF_STEPS if radial and batch.loss == Loss.HARD else MAX_STEPS

    def solve(span: slice) -> Outcome:
        system = WholeSystem(device, batch[span], blocks(span), radial)
        return interior_point(device, batch[span], system, most_steps)

    spans = device.spans(len(batch), batch.width**2)
    threaded = batch.width >= THREADED_WIDTH or len(spans) == 1
    return Outcome.joined(
        device.xp, list(map(solve, spans)) if threaded else device.each(solve, spans)
    )


@dataclass(frozen=True)
class _Rows:
    points: Points

    def solve_short(self, whole: Problems, short: Problems, shares: Array, kept: Array) -> Outcome:
        xp = self.points.device.xp
        places = take_rows(xp, xp.concatenate([kept[:, :1]] * MERGED + [kept], axis=1), short.rows)
        rows = take_rows(xp, whole.rows, places)
        means = [self._sums(whole, shares[:, m].copy()) for m in range(MERGED)]
        edge = xp.stack([take_rows(xp, mean, places) for mean in means], axis=1)
        edge[:, :, :MERGED] = xp.stack(means, axis=1) @ shares.transpose(0, 2, 1)

        def blocks(span: slice) -> Array:
            K = kernel_blocks(self.points, rows[span])
            K[:, :, :MERGED], K[:, :MERGED] = edge[span].transpose(0, 2, 1), edge[span]
            return K

        return _solve(self.points, short, blocks)

    def decisions(self, whole: Problems, outcome: Outcome) -> Array:
        return self._sums(whole, outcome.beta)

    def _sums(self, whole: Problems, weights: Array) -> Array:
        sums = self.points.device.xp.zeros(weights.shape)
        add_kernel_sums(self.points, whole.rows, weights, self.points, whole.rows, sums)
        return sums
