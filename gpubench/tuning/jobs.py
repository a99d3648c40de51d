"""What a search asks of the runner's workers. `fitting` has their side, and loads the engine."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpubench.data.split import Fold, Split
from gpubench.measure.stages import Rules
from gpubench.study.cells import Cell
from gpubench.study.metrics import Metric, Predictions
from gpubench.tuning.division import Division

FITTING = "gpubench.tuning.fitting"
SCORE_TRIALS, REFIT = f"{FITTING}:score_trials", f"{FITTING}:refit"


@dataclass(frozen=True, eq=False)
class Search:
    """What all jobs of a search share. `metric` is a name.

    `n_train` and `n_validation` are the rows that a fold learns and is scored on, on average.
    """

    division: Division
    folds: list[Fold]
    metric: str
    device: str
    rules: Rules
    n_train: int
    n_validation: int


class Trial(NamedTuple):
    """Settings that differ only in C or nu, in ascending order, on one fold.

    `path` numbers those settings. They are fitted a few at a time, unless `singly`.
    """

    path: int
    fold: int
    cells: list[Cell]
    singly: bool = False


class Score(NamedTuple):
    """Of a setting on a fold. `unseen` is on the rows that are no copies of training rows.

    `usual` is the task's first metric, whichever one `value` is.
    """

    value: float
    unseen: float
    usual: float
    converged: bool


def unseen_score(metric: Metric, rows: Split, predictions: Predictions) -> float:
    return math.nan if rows.repeated.all() else metric.score(predictions.at(~rows.repeated))


class Fitted(NamedTuple):
    """The winner as a pickled pipeline, and what it says of the test rows, as a backend would."""

    model: bytes
    output: np.ndarray
    decisions: np.ndarray | None
    converged: bool
