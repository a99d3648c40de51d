"""The interior point on a thin factor, for a batch of problems."""

from dataclasses import dataclass, replace

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device, long_product
from gpubench.engine.problems.duality import GOOD_GAP
from gpubench.engine.problems.outcome import Outcome
from gpubench.engine.problems.program import Loss, Problems
from gpubench.engine.solvers.interior_point.crossover import interior_point
from gpubench.engine.solvers.interior_point.newton import ThinSystem
from gpubench.engine.solvers.interior_point.screening import MERGED, settle

MIN_SAVING = 6  # a problem is screened when it is this many times as tall as its short ones


def solve_thin(device: Device, batch: Problems, features: Array, residual: Array | None) -> Outcome:
    """`features` is Z transposed, and `residual` the diagonal of K - Z Z'."""
    spans = device.spans(len(batch), (len(features) + 12) * batch.width)
    parts = device.each(lambda span: _screened(device, batch[span], features), spans)
    outcome = Outcome.joined(device.xp, parts)
    if residual is None:
        return outcome
    # The dual is lower by beta' E beta / 2, and K beta differs from Z w by E beta.
    roots = residual[batch.rows] ** 0.5
    length, widest = device.get(device.xp.stack([(abs(outcome.beta) * roots).sum(1), roots.max(1)]))
    dual, mismatch = outcome.dual - length**2 / 2, outcome.mismatch + length * widest
    outcome = replace(outcome, dual=dual, mismatch=mismatch)
    return replace(outcome, solved=outcome.gap <= GOOD_GAP)


def _solve(device: Device, problems: Problems, features: Array) -> Outcome:
    plain = interior_point(device, problems, ThinSystem(device, problems, features, False))
    if plain.gap.max() < GOOD_GAP / 100 or plain.touching.any():
        return plain
    again = interior_point(device, problems, ThinSystem(device, problems, features, True))
    return again if again.gap.max() < plain.gap.max() or again.touching.any() else plain


def sample_size(problems: Problems, rank: Array) -> Array:
    """Return the rows from which screening starts, or all of them if it does not pay."""
    # The sample's error and the band of rows that must be kept balance at about this size.
    size = ((rank + 2.0) * problems.width) ** (2 / 3)
    applies = len(problems) == 1 and problems.loss == Loss.HINGE
    return np.where(applies & (problems.width >= MIN_SAVING * size), size, problems.width)


def _screened(device: Device, problems: Problems, features: Array) -> Outcome:
    """A sample of a very tall problem gives the rough solution that `screening` starts from."""
    xp, n = device.xp, problems.width
    if (size := int(sample_size(problems, len(features)))) < n:
        sample = device.put(np.random.default_rng(0).choice(n, size, replace=False))
        cost = problems.cost[:, sample] * n / size
        small = problems.on_rows(xp, problems.target[:, sample], problems.sign[:, sample], cost)
        if small.has_interior():
            rough = _solve(device, small, features[:, problems.rows[0, sample]])

            def near(distance: Array) -> Array:
                return distance <= xp.sort(distance[0, sample])[size * size // n]

            outcome = settle(device, problems, _Features(device, features), rough, near, n // 3)
            if outcome and outcome.solved.all():
                return outcome
    return _solve(device, problems, features)


@dataclass(frozen=True)
class _Features:
    """The space of a single problem."""

    device: Device
    features: Array

    def solve_short(self, whole: Problems, short: Problems, shares: Array, kept: Array) -> Outcome:
        xp, rows = self.device.xp, whole.rows[0]
        spread = xp.zeros((self.features.shape[1] + 1, MERGED))
        spread[xp.where(whole.live[0], rows, -1)] = shares[0].T  # padding goes to a spare row
        means = long_product(self.device, self.features[None], spread[None, :-1])[0]
        features = xp.concatenate([means, self.features[:, rows[kept[0]]]], axis=1)
        return _solve(self.device, short, features)

    def decisions(self, whole: Problems, outcome: Outcome) -> Array:
        return (outcome.weights @ self.features).take(whole.rows)
