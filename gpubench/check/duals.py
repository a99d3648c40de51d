"""The form that the dual of every task has, in signed coefficients beta:

maximise  targets.beta - epsilon |beta|_1 - ridge |beta|^2 / 2 - beta' K beta / 2
where     lower <= beta <= upper  and  sum(beta) = total
"""

from dataclasses import dataclass

import numpy as np

from gpubench.check.entries import Entries

AT_BOUND = 1 - 1e-6  # a float32 backend's beta can stop a rounding error short of its bound


@dataclass(frozen=True)
class Dual:
    """The duals of all functions. Their arrays, and beta, have a value for each entry."""

    entries: Entries
    targets: np.ndarray
    lower: np.ndarray | float
    upper: np.ndarray | float
    total: float = 0.0
    epsilon: float = 0.0
    ridge: np.ndarray | float = 0.0

    def values(self, beta: np.ndarray, norms: np.ndarray) -> np.ndarray:
        """`norms` are each beta' K beta. Only a feasible beta gives a bound on the optimum."""
        slope = self.targets - self.epsilon * np.sign(beta) - self.ridge / 2 * beta
        return self.entries.sum(slope * beta) - norms / 2

    def feasible(self, beta: np.ndarray) -> np.ndarray:
        """Return beta put back inside its constraints, which a good fit misses only by rounding."""
        entries, beta = self.entries, np.minimum(np.maximum(beta, self.lower), self.upper)
        excess = entries.sum(beta) - self.total
        # Shrink the coefficients that have the sign of the excess. Failing those, raise them all.
        room = np.maximum(beta * entries.repeat(np.sign(excess)), 0)
        if (stuck := (entries.sum(room) == 0) & (excess != 0)).any():
            room = np.where(entries.repeat(stuck), self.upper - beta, room)
        return beta - entries.repeat(np.where(excess == 0, 0, excess / entries.sum(room))) * room

    def violation(self, beta: np.ndarray, decisions: np.ndarray) -> float:
        """Return the worst breach of the KKT conditions: a slope that beta is free to climb."""
        slope = self.targets - decisions - self.ridge * beta
        upwards = slope - np.where(beta >= 0, self.epsilon, -self.epsilon)
        downwards = np.where(beta > 0, self.epsilon, -self.epsilon) - slope
        outside, size = map(self.entries.sum, (abs(beta - self.feasible(beta)), abs(beta)))
        breaches = [
            np.max(upwards, where=beta < AT_BOUND * self.upper, initial=0),
            np.max(downwards, where=beta > AT_BOUND * self.lower, initial=0),
            np.max(outside / np.where(size == 0, 1, size)),
        ]
        return float(np.max(breaches))
