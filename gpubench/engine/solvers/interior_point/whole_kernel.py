"""The interior point on the whole K: of all rows, or of those near a rough solution's margin."""

from dataclasses import dataclass

from gpubench.engine.devices.arrays import Array
from gpubench.engine.kernels.points import Points
from gpubench.engine.kernels.products import kernel_blocks, kernel_sums
from gpubench.engine.problems.outcome import Outcome
from gpubench.engine.problems.program import Problems
from gpubench.engine.solvers.interior_point.crossover import interior_point
from gpubench.engine.solvers.interior_point.newton import WholeSystem
from gpubench.engine.solvers.interior_point.screening import MERGED, settle

THREADED_WIDTH = 1500  # a K this wide is factorised on all threads, one problem at a time
# The first short problem has this many times the rough solution's free rows, and a few more.
FREE_FACTOR, SPARE_ROWS = 1.5, 60


def solve_whole(points: Points, batch: Problems) -> Outcome:
    device = points.device

    def solve(span: slice) -> Outcome:
        return _solve(points, batch[span], kernel_blocks(points, batch.rows[span]))

    spans = device.spans(len(batch), batch.width**2)
    parts = device.each(solve, spans) if batch.width < THREADED_WIDTH else list(map(solve, spans))
    return Outcome.joined(device.xp, parts)


def finish(points: Points, batch: Problems, rough: Outcome, limit: int) -> Outcome | None:
    """Solve what `rough` left unsolved, on at most `limit` rows each; None if that is too few."""
    xp, parts = points.device.xp, []
    for p in range(len(batch)):
        problem, part = batch[p : p + 1], rough[p : p + 1]
        if not part.solved.all():
            free = (part.beta[0] != 0) & (abs(part.beta[0]) != problem.cost[0])
            count = min(int(FREE_FACTOR * int(free.sum())) + SPARE_ROWS, batch.width)
            if count > limit:
                return None

            def near(distance: Array, free: Array = free, count: int = count) -> Array:
                kept = free.copy()
                kept[xp.argsort(distance)[:count]] = True
                return kept

            rows = _Rows(points[problem.rows[0]])
            if (settled := settle(points.device, problem, rows, part, near, limit)) is None:
                return None
            part = settled
        parts.append(part)
    return Outcome.joined(xp, parts)


def _solve(points: Points, problems: Problems, K: Array) -> Outcome:
    system = WholeSystem(points.device, problems, K, points.kernel.definition.radial)
    return interior_point(points.device, problems, system)


@dataclass(frozen=True)
class _Rows:
    points: Points

    def solve_short(self, short: Problems, shares: Array, kept: Array) -> Outcome:
        xp = self.points.device.xp
        rows = xp.concatenate([kept[:1]] * MERGED + [kept])[short.rows]
        K, means = (
            kernel_blocks(self.points, rows),
            xp.stack([self._sums(share) for share in shares]),
        )
        K[0, :MERGED] = means[:, rows[0]]
        K[0, :, :MERGED] = means[:, rows[0]].T
        K[0, :MERGED, :MERGED] = means @ shares.T
        return _solve(self.points, short, K)

    def decisions(self, outcome: Outcome) -> Array:
        return self._sums(outcome.beta[0])

    def _sums(self, weights: Array) -> Array:
        used = self.points.device.xp.flatnonzero(weights)
        return kernel_sums(self.points[used], weights[used], self.points) if len(used) else weights
