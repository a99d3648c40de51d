"""The metrics, each defined once.

Every metric of a task is recorded for its test rows, for its training rows, and for a model that
learnt nothing. The formulas are written out, since scikit-learn's checks of their input take
longer than a small fit; the tests hold them to scikit-learn's values.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

import numpy as np

from gpubench.data.dataset import Dataset
from gpubench.data.origin import Target

# Where one class has this share of the rows, accuracy says little about the others.
UNBALANCED = 0.8


class Predictions(NamedTuple):
    """What a metric judges.

    `truth` and `predicted` are class indexes, or values in the target's own units, or 0 for a
    normal row and 1 for an outlier. `decisions` has a row of decision values for each, if a metric
    of the task asks for them. They are positive for the first of two classes, or for a normal row.
    `positive` is the rarer of two classes, and None where there are more.
    """

    truth: np.ndarray
    predicted: np.ndarray
    decisions: np.ndarray | None = None
    positive: int | None = None

    def at(self, rows: np.ndarray) -> "Predictions":
        decisions = None if self.decisions is None else self.decisions[rows]
        return Predictions(self.truth[rows], self.predicted[rows], decisions, self.positive)


class Interval(Enum):
    """How the luck of the test rows is allowed for, when two fits are compared."""

    MCNEMAR = auto()  # from the rows that only one of them gets right
    JACKKNIFE = auto()  # from the scores with one group of rows left out at a time


@dataclass(frozen=True)
class Metric:
    """A score of a model's predictions.

    Parameters
    ----------
    name : str
        Its column in the results.
    title : str
        Its name within a sentence.
    targets : set of Target
        Every task that predicts one of these records it.
    score : callable
        The formula. It returns NaN where the metric is not defined.
    higher_is_better : bool
        Its direction. A perfect score is then 1, and otherwise 0.
    format : str
        How a value is shown, in the notation of Python's `format`.
    interval : Interval, optional
        Without one it is recorded and shown, but no advice rests on it.
    needs_decisions : bool
        Whether `score` reads the decision values.
    baseline : str, optional
        The column for the score of a model that learnt nothing, if it is not ``baseline_NAME``.
    """

    name: str
    title: str
    targets: Collection[Target]
    score: Callable[[Predictions], float]
    _: KW_ONLY
    higher_is_better: bool = True
    format: str = ".3f"
    interval: Interval | None = None
    needs_decisions: bool = False
    baseline: str = ""

    @property
    def flag(self) -> str:
        """Its value of ``--metric``."""
        return self.name.replace("_", "-")

    @property
    def choosable(self) -> bool:
        """Whether ``--metric`` takes it."""
        return self.interval is not None

    @property
    def train_column(self) -> str:
        return f"train_{self.name}"

    @property
    def unseen_column(self) -> str:
        """For the score on the test rows that are no copies of training rows."""
        return f"unseen_{self.name}"

    @property
    def baseline_column(self) -> str:
        return self.baseline or f"baseline_{self.name}"

    @property
    def columns(self) -> tuple[str, str, str]:
        return self.name, self.train_column, self.baseline_column

    @property
    def sign(self) -> int:
        """Multiplied by this, more is better."""
        return 1 if self.higher_is_better else -1

    @property
    def perfect(self) -> float:
        """The score of predictions that are all right."""
        return 1.0 if self.higher_is_better else 0.0

    @property
    def in_percent(self) -> bool:
        return self.format.endswith("%")


def _accuracy(rows: Predictions) -> float:
    return _share(rows.predicted == rows.truth)


def _balanced_accuracy(rows: Predictions) -> float:
    counts = np.bincount(rows.truth)
    hits = np.bincount(rows.truth, weights=rows.predicted == rows.truth)
    return float(np.mean(hits[counts > 0] / counts[counts > 0]))


def _f1(rows: Predictions) -> float:
    """Of the positive class, or else the mean over the classes that occur or are predicted."""
    classes = max(rows.truth.max(), rows.predicted.max(), 1) + 1
    hits = np.bincount(rows.truth[rows.predicted == rows.truth], minlength=classes)
    totals = np.bincount(np.concatenate([rows.truth, rows.predicted]), minlength=classes)
    counted = np.flatnonzero(totals) if rows.positive is None else [rows.positive]
    if not totals[counted].all():
        return math.nan
    return float(np.mean(2 * hits[counted] / totals[counted]))


def _r2(rows: Predictions) -> float:
    if rows.truth.min() == rows.truth.max():
        return math.nan
    ratio = _rmse(rows) / _root_mean_square(rows.truth - rows.truth.mean())
    return 1 - ratio * ratio


def _rmse(rows: Predictions) -> float:
    return _root_mean_square(rows.predicted - rows.truth)


def _mae(rows: Predictions) -> float:
    return float(np.abs(rows.predicted - rows.truth).mean())


def _roc_auc(rows: Predictions) -> float:
    """The chance that a row of class 1 has a lower decision value than one of 0; a tie is half."""
    if rows.decisions is None or rows.decisions.shape[1] > 1:
        return math.nan
    values = rows.decisions[:, 0]
    zeros, ones = np.sort(values[rows.truth == 0]), np.sort(values[rows.truth == 1])
    if not (len(zeros) and len(ones)) or np.isnan(values).any():
        return math.nan
    below, not_above = ones.searchsorted(zeros), ones.searchsorted(zeros, "right")
    return float((below + not_above).mean()) / (2 * len(ones))


def _false_alarm_rate(rows: Predictions) -> float:
    return _share(rows.predicted[rows.truth == 0] == 1)


def _detection_rate(rows: Predictions) -> float:
    return _share(rows.predicted[rows.truth == 1] == 1)


def _share(mask: np.ndarray) -> float:
    return np.count_nonzero(mask) / len(mask) if len(mask) else math.nan


def _root_mean_square(values: np.ndarray) -> float:
    size = float(np.abs(values).max())  # taken out, so that no square overflows
    return size * math.sqrt(np.mean((values / size) ** 2)) if 0 < size < math.inf else size


# The first of a target's metrics is its default; see `Task.default_metric`.
_DEFINITIONS = [
    Metric(
        "accuracy",
        "accuracy",
        {Target.CLASSES},
        _accuracy,
        format=".1%",
        interval=Interval.MCNEMAR,
        baseline="majority_accuracy",
    ),
    Metric(
        "balanced_accuracy",
        "balanced accuracy",
        {Target.CLASSES},
        _balanced_accuracy,
        format=".1%",
        interval=Interval.JACKKNIFE,
    ),
    Metric("f1", "F1", {Target.CLASSES}, _f1, interval=Interval.JACKKNIFE),
    Metric("r2", "R\N{SUPERSCRIPT TWO}", {Target.VALUES}, _r2, interval=Interval.JACKKNIFE),
    Metric(
        "rmse",
        "RMSE",
        {Target.VALUES},
        _rmse,
        higher_is_better=False,
        format=",.6g",
        interval=Interval.JACKKNIFE,
    ),
    Metric(
        "mae",
        "MAE",
        {Target.VALUES},
        _mae,
        higher_is_better=False,
        format=",.6g",
        interval=Interval.JACKKNIFE,
    ),
    Metric(
        "roc_auc",
        "ROC AUC",
        {Target.CLASSES, Target.OUTLIERS},
        _roc_auc,
        interval=Interval.JACKKNIFE,
        needs_decisions=True,
    ),
    Metric(
        "false_alarm_rate",
        "false alarm rate",
        {Target.OUTLIERS},
        _false_alarm_rate,
        higher_is_better=False,
        format=".1%",
    ),
    Metric("detection_rate", "detection rate", {Target.OUTLIERS}, _detection_rate, format=".1%"),
]
METRICS = {metric.name: metric for metric in _DEFINITIONS}


@cache
def metrics_of(target: Target | None) -> tuple[Metric, ...]:
    """The metrics that score this target."""
    return tuple(metric for metric in METRICS.values() if target in metric.targets)


def majority_share(dataset: Dataset) -> float:
    """The share of all rows that the largest class has. NaN for another target."""
    if dataset.target is not Target.CLASSES:
        return math.nan
    if dataset.examples is None:
        return 1 / len(dataset.classes)
    return float(np.bincount(dataset.examples.y).max() / len(dataset.examples.y))


def is_unbalanced(dataset: Dataset) -> bool:
    return majority_share(dataset) >= UNBALANCED
