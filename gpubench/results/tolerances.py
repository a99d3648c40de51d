"""How much worse a run may be before `compare` or `gate` calls it a regression."""

from dataclasses import dataclass

from gpubench.errors import InputError


@dataclass(frozen=True)
class Tolerances:
    """What is still no regression.

    Parameters
    ----------
    threshold : float
        The ratio by which time and memory may rise.
    accuracy_points : float
        The hundredths by which a score may fall. For RMSE and MAE, those of the baseline's error.
    metric : str, optional
        The column of the one score to judge, in the tasks that have it. By default all count.
    """

    threshold: float = 1.25
    accuracy_points: float = 1.0
    metric: str | None = None

    def __post_init__(self) -> None:
        if not self.threshold >= 1:
            raise InputError(
                f"the threshold cannot be {self.threshold:g}. "
                "Give a ratio of 1 or more, such as 1.1 for 10% slower."
            )
        if not self.accuracy_points >= 0:
            raise InputError(
                f"the accuracy drop cannot be {self.accuracy_points:g}. Give 0 or more points."
            )
