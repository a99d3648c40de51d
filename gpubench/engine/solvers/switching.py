"""When a method of small steps should go on, hand over to another, or give up."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpubench.engine.solvers.coordinate_steps.sweeps import FAR_GAP

CLOSING_GAP = 0.02  # working sets that have just got below it are given one more budget
# So are those whose gap has just fallen by the first factor, or by the second to under FAR_GAP.
LEAP, STRIDE = 100, 4
PROGRESS = 0.9  # of the least gap so far
# They give up after this many budgets without progress: the first number at first, and the second
# once the whole K has failed too.
IDLE_BUDGETS, LAST_IDLE_BUDGETS = 9, 2
FIRST_STAGE, LONGEST_FIRST_STAGE = 10, 2000  # times the expected sweeps, and sweeps
SWEEPS_SHARE, PATIENCE_SHARE = 0.8, 0.22  # of the cost of the best other method
# Under CLOSING_GAP, a stage that divides the gap by the first figure earns the second times the
# sweeps so far.
CLOSING_PACE, CLOSING_ROOM = 4, 1.5


@dataclass
class Switching:
    budget: float = 0  # nominal seconds; an interior point that costs no more is tried
    about_to_finish: bool = False  # whether working sets are likely to, within one more budget
    least_gap: float = np.inf
    idle: int = 0
    allowed_idle: int = IDLE_BUDGETS
    spent: float = 0  # by working sets, which may go up to `allowed_cost`
    allowed_cost: float = np.inf

    @property
    def given_up(self) -> bool:
        return self.spent >= self.allowed_cost or self.idle > self.allowed_idle

    def whole_kernel_failed(self, last_resort: float) -> None:
        """Working sets are then all that is left, and get this much more."""
        self.allowed_idle, self.allowed_cost = LAST_IDLE_BUDGETS, self.spent + last_resort

    def budget_spent(self, gap: float, spent: float) -> None:
        """Take note of the gap that working sets have reached, and double the budget.

        Rounds are not cut short, so on a hard problem they may have `spent` more than that.
        """
        just_got_close = gap < CLOSING_GAP <= self.least_gap
        factor = STRIDE if gap < FAR_GAP else LEAP
        leapt = np.isfinite(self.least_gap) and gap < self.least_gap / factor
        self.about_to_finish = just_got_close or leapt
        self.idle = 0 if gap < PROGRESS * self.least_gap else self.idle + 1
        self.least_gap, self.budget = min(gap, self.least_gap), max(2 * self.budget, spent)
        self.spent = spent


@dataclass
class Stages:
    """The sweeps of coordinate steps, in stages that double while the gap keeps falling.

    A budget counts sweeps of all problems, so those that are left can use what the others saved.
    """

    wanted: float  # by the next stage, for each unsolved problem
    budget: float
    patience: float  # the part of the budget after which the gap must be under FAR_GAP
    spent: float = 0
    unsolved: float = 1  # their share of all rows
    least_gap: float = np.inf

    @classmethod
    def within(cls, expected: float, other: float) -> Self:
        """`other` is the cost of the best other method, in sweeps."""
        return cls(
            min(FIRST_STAGE * expected, LONGEST_FIRST_STAGE),
            SWEEPS_SHARE * other,
            PATIENCE_SHARE * other,
        )

    @property
    def going(self) -> bool:
        return self.spent < self.budget

    @property
    def limits(self) -> tuple[float, float]:
        """The next stage's sweeps and patience, for each unsolved problem."""
        sweeps, patience = (
            (most - self.spent) / self.unsolved for most in (self.budget, self.patience)
        )
        return min(self.wanted, sweeps), patience

    def ended(self, gap: float, spent: float, unsolved: float) -> None:
        if not gap < PROGRESS * self.least_gap or (gap > FAR_GAP and spent >= self.patience):
            self.budget = 0
        elif gap < min(CLOSING_GAP, self.least_gap / CLOSING_PACE):
            self.budget = max(self.budget, CLOSING_ROOM * spent)
        self.wanted, self.spent, self.unsolved, self.least_gap = (
            2 * self.wanted,
            spent,
            unsolved,
            gap,
        )
