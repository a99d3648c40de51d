"""From the decision values of class pairs, (pairs, rows), to a figure for each class.

A pair's value is positive for its first class.
"""

from typing import Any

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device
from gpubench.engine.problems.coefficients import Coefficients


class Ballot:
    def __init__(self, device: Device, classes: int) -> None:
        self._device, self._classes = device, classes
        own, other = np.nonzero(~np.eye(classes, dtype=bool))
        first, second = np.minimum(own, other), np.maximum(own, other)
        pairs = first * (2 * classes - first - 3) // 2 + second - 1
        entries = map(device.put, (own, pairs, np.where(own < other, 1.0, -1.0)))
        self._signs = Coefficients(device, (classes, len(own) // 2), *entries)
        self._sums: dict[Any, Any] = {
            real: self._signs.multiplier([0, len(own) // 2], real)
            for real in (np.float32, np.float64)
        }

    def votes(self, decisions: Array) -> Array:
        """Return each class's wins. As in LIBSVM, 0 is a win for the second class."""
        lead = self._sums[np.float32]([(decisions > 0).astype(np.float32)])
        return lead + self._device.xp.arange(self._classes, dtype=np.float32)[:, None]

    def scores(self, decisions: Array) -> Array:
        """Return scikit-learn's "ovr" scores: the votes, with ties broken by confidence."""
        confidence = self._sums[np.float64]([decisions])
        return self.votes(decisions) + confidence / (3 * (abs(confidence) + 1))
