"""When working sets should go on, hand over to an interior point, or give up."""

from dataclasses import dataclass

import numpy as np

CLOSING_GAP = 0.02  # working sets that have just got below it are given one more budget
LEAP = 100  # as are those whose gap fell by this factor in the last one
PROGRESS = 0.9  # of the least gap so far
# They give up after this many budgets without progress: the first number at first, and the second
# once the whole K has failed too.
IDLE_BUDGETS, LAST_IDLE_BUDGETS = 9, 2


@dataclass
class Switching:
    budget: float  # nominal seconds; an interior point that costs no more is tried
    about_to_finish: bool  # whether working sets are likely to, within one more budget
    least_gap: float = np.inf
    idle: int = 0
    allowed_idle: int = IDLE_BUDGETS

    @property
    def given_up(self) -> bool:
        return self.idle > self.allowed_idle

    def whole_kernel_failed(self) -> None:
        self.allowed_idle = LAST_IDLE_BUDGETS

    def budget_spent(self, gap: float, spent: float) -> None:
        """Take note of the gap that working sets have reached, and double the budget.

        Rounds are not cut short, so on a hard problem they may have `spent` more than that.
        """
        just_got_close = gap < CLOSING_GAP <= self.least_gap
        leapt = np.isfinite(self.least_gap) and gap < self.least_gap / LEAP
        self.about_to_finish = just_got_close or leapt
        self.idle = 0 if gap < PROGRESS * self.least_gap else self.idle + 1
        self.least_gap, self.budget = min(gap, self.least_gap), max(2 * self.budget, spent)
