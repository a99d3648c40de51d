"""The form that the dual of every task has, in signed coefficients beta:

maximise  targets.beta - epsilon |beta|_1 - ridge |beta|^2 / 2 - beta' K beta / 2
where     lower <= beta <= upper  and  sum(beta) = total
"""

from dataclasses import dataclass

import numpy as np

AT_BOUND = 1 - 1e-6  # a float32 backend's beta can stop a rounding error short of its bound


@dataclass(frozen=True)
class Dual:
    targets: np.ndarray
    lower: np.ndarray | float
    upper: np.ndarray | float
    total: float = 0.0
    epsilon: float = 0.0
    ridge: float = 0.0

    def value(self, beta: np.ndarray, norm: float) -> float:
        """`norm` is beta' K beta. Only a feasible beta gives a bound on the optimum."""
        penalty = self.epsilon * abs(beta).sum() + self.ridge * (beta @ beta) / 2
        return float(self.targets @ beta - penalty - norm / 2)

    def feasible(self, beta: np.ndarray) -> np.ndarray:
        """Return beta put back inside its constraints, which a good fit misses only by rounding."""
        beta = np.clip(beta, self.lower, self.upper)
        excess = beta.sum() - self.total
        if excess == 0:
            return beta
        # Shrink the coefficients that have the sign of the excess. Failing those, raise them all.
        room = np.where(beta * excess > 0, abs(beta), 0)
        if not room.any():
            room = self.upper - beta
        return beta - excess * room / room.sum()

    def violation(self, beta: np.ndarray, decisions: np.ndarray) -> float:
        """Return the worst breach of the KKT conditions: a slope that beta is free to climb."""
        slope = self.targets - decisions - self.ridge * beta
        upwards = slope - np.where(beta >= 0, self.epsilon, -self.epsilon)
        downwards = np.where(beta > 0, self.epsilon, -self.epsilon) - slope
        breaches = [
            np.max(upwards, where=beta < AT_BOUND * self.upper, initial=0),
            np.max(downwards, where=beta > AT_BOUND * self.lower, initial=0),
            abs(beta - self.feasible(beta)).sum() / (abs(beta).sum() or 1),
        ]
        return float(np.max(breaches))
