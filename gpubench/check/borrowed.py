"""Kernel sums of large cells: the engine's, once they have been verified.

This is the only arithmetic that the check borrows. The engine gets the rows in a random order, so a
fault that depends on a row's place does not strike where it struck in the fit. Its sums are then
compared with the textbook's on the host, at random rows and at those that round worst. If any
differs, all of them are thrown away, and the textbook computes them.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gpubench.check import textbook
from gpubench.check.sampling import generator_for, spot_rows
from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.estimators.inputs import placed
from gpubench.engine.kernels import factors, products
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.kernels.points import Points, centre_for

# One target in fifty is verified, within these limits. The most find a fault in 2% of the rows
# with a probability of 0.99. The fewest are for the hundreds of small sums of many classes.
SPOT_SHARE, FEWEST_SPOTS, MOST_SPOTS = 0.02, 16, 256
ROUNDING = 64 * textbook.EPS  # of a sum's absolute terms; two honest sums differ by less
BORROW_FROM = 2**16  # kernel values; fewer take less time than their verification
FEWEST_TARGETS = 4 * FEWEST_SPOTS  # likewise
FACTOR_FROM = 2**22  # kernel values; fewer take no longer than the search for a thin factor
MAX_RANK = 128  # a wider factor is no quicker than the sums themselves


@dataclass(frozen=True)
class VerifiedSums:
    """`textbook.kernel_sums` at the engine's speed. An error below `tolerance` is harmless."""

    device: Device
    kernel: Kernel
    tolerance: float

    def __call__(self, sources: Array, weights: Array, targets: Array) -> np.ndarray:
        if targets.shape[0] < FEWEST_TARGETS or sources.shape[0] * targets.shape[0] < BORROW_FROM:
            return textbook.kernel_sums(self.kernel, sources, weights, targets)
        random = generator_for(weights.sum(axis=1))
        (left, source_of), (right, target_of) = (_distinct(X, random) for X in (sources, targets))
        rows = np.arange(len(source_of))
        merged = sparse.csr_array((np.ones(len(rows)), (source_of, rows))) @ weights
        sums = self._by_engine(sources[left], merged, targets[right])[target_of]
        if self._verified(sources, weights, targets, sums, random):
            return sums
        return textbook.kernel_sums(self.kernel, sources, weights, targets)

    def _verified(
        self,
        sources: Array,
        weights: Array,
        targets: Array,
        sums: np.ndarray,
        random: np.random.Generator,
    ) -> bool:
        count = int(np.clip(SPOT_SHARE * len(sums), FEWEST_SPOTS, MOST_SPOTS))
        extremes = [sums.min(axis=1).argmin(), sums.max(axis=1).argmax()]  # or the first NaN
        spots = np.append(spot_rows(targets, count, random), extremes)
        exact = textbook.kernel_sums(self.kernel, sources, weights, targets[spots])
        terms = np.outer(
            textbook.lengths(self.kernel, targets[spots]),
            textbook.lengths(self.kernel, sources) @ abs(weights),
        )
        return bool((abs(sums[spots] - exact) <= self.tolerance + ROUNDING * terms).all())

    def _by_engine(self, sources: Array, weights: Array, targets: Array) -> np.ndarray:
        device, count = self.device, weights.shape[0]
        if not sparse.issparse(sources) and _mostly_zeros(sources):
            sources, targets = sparse.csr_array(sources), sparse.csr_array(targets)
        stack = sparse.vstack if sparse.issparse(sources) else np.vstack
        X = placed(device, stack([sources, targets]))
        if (Z := self._thin_factor(X, weights)) is not None:
            return device.get(Z[:, count:].T @ (_put_rows(device, weights) @ Z[:, :count].T).T)
        points = Points.of(device, self.kernel, X, centre_for(self.kernel, X))
        return device.get(_sums(device, points[:count], weights, points[count:]))

    def _thin_factor(self, X: Array, weights: Array) -> Array | None:
        """Return Z with K = Z' Z, near enough for the tolerance, if that saves time."""
        values = weights.shape[0] * (X.shape[0] - weights.shape[0])
        if values < FACTOR_FROM or not textbook.FORMULAS[self.kernel.name].radial:
            return None
        residual = self.tolerance / abs(weights).sum(axis=0).max()
        found = factors.pivoted_factor(self.device, self.kernel, X, residual, MAX_RANK)
        return found[1] if found else None


def _distinct(X: Array, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct rows in a random order, and the place of each row of X among them.

    Tables of categories have many equal rows, which a random projection makes neighbours.
    """
    rows = np.arange(X.shape[0])
    _, firsts, groups = np.unique(
        X @ random.random(X.shape[1]), return_index=True, return_inverse=True
    )
    originals = firsts[groups]
    copies = np.flatnonzero(originals != rows)
    differ = copies[np.ravel((X[copies] != X[originals[copies]]).sum(axis=1)) > 0]
    originals[differ] = differ
    kept = random.permutation(np.flatnonzero(originals == rows))
    places = np.empty_like(rows)
    places[kept] = np.arange(len(kept))
    return kept, places[originals]


def _mostly_zeros(X: np.ndarray) -> bool:
    sample = X[:MOST_SPOTS]
    return bool(np.count_nonzero(sample) < textbook.DENSE_SHARE * sample.size)


def _put_rows(device: Device, weights: Array) -> Array:
    """Return the columns of weights as rows on the device: the side on which sparse is quick."""
    return device.put(weights.T.tocsr() if sparse.issparse(weights) else weights.T)


def _sums(device: Device, sources: Points, weights: Array, targets: Points) -> Array:
    if weights.shape[1] == 1:
        return products.kernel_sums(sources, device.put(weights[:, 0]), targets)[:, None]
    rows = _put_rows(device, weights)
    parts = device.each(
        lambda span: (rows @ products.kernel_values(sources, targets[span])).T,
        device.spans(len(targets), len(sources)),
    )
    return device.xp.concatenate(parts)
