"""What `tune` returns."""

import pickle
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from sklearn.pipeline import Pipeline

    from gpubench.data.split import Fold, Split
    from gpubench.tuning.division import Rows


class Round(NamedTuple):
    """The settings that were scored on the same rows, best first, and those folds."""

    scores: "pd.DataFrame"
    folds: "list[Fold]"


@dataclass(frozen=True)
class Tuning:
    """The result of `tune`.

    Attributes
    ----------
    data, task, metric : str
        The dataset's name, the study's task, and the metric that it is searched by.
    scores : pandas.DataFrame
        A row for each setting, best first. It has the axes, ``converged``, ``status`` with its
        ``message``, and the metric's mean, standard deviation and list over the folds:
        ``accuracy``, ``accuracy_std`` and ``fold_accuracies``, or such as ``r2``, ``r2_std`` and
        ``fold_r2``. Those of the task's first metric are always there. Where rows repeat, such as
        ``unseen_accuracy`` leaves out the held-out rows that are copies of training rows.
        ``n_train`` and ``n_validation`` are the rows on each side of a fold, on average. After
        halving, a setting has the scores of its last round, and later rounds come first.
    rounds : list of (scores, folds)
        Each round's own table, and the positions in `rows` that it learnt and scored. An
        exhaustive search has one round.
    best : dict
        The first row's setting, without the axes that its kernel ignores.
    model : sklearn.pipeline.Pipeline
        That setting, fitted on all training rows. It takes rows as they are in the user's table,
        and gives the user's own labels.
    test_scores : dict
        Every metric of the task for that model, on test rows that the search never saw.
        `test_score` is that of `metric`.
    baseline_score, unseen_score : float
        The `metric` on the test rows for a model that learnt nothing, and that of `model` on those
        of them that are no copies of training rows.
    train_rows, test_rows : array or None
        The positions, from 0, of those rows in the user's table. The rows of any `test_data`
        count on after its last. None for a generator.
    pipeline : str
        Python source of the unfitted `model`, which as a program prints `test_score`.
    split : Split
        The training and test rows as numbers, before normalization.
    rows : (X, y)
        What the folds divide: the training rows, and for outlier detection the outliers too.
    folds : list of (train, held_out)
        Each fold's positions in `rows`. An outlier detector learns the normal rows of `train`.
    device : str
        Where the fits ran.
    notes : list of str
        What was read, and what was guessed or left out.
    shortfalls : list of str
        Where a time limit made halving, or the fit of `model`, do with fewer rows.
    converged : bool
        Whether the fit of `model` converged.
    pickled_model : bytes
        `model` as its worker sent it, ready to be written to a file.
    """

    data: str
    task: str
    metric: str
    scores: "pd.DataFrame" = field(repr=False)
    rounds: list[Round] = field(repr=False)
    best: dict[str, Any]
    test_scores: dict[str, float]
    baseline_score: float
    unseen_score: float = field(repr=False)
    train_rows: "np.ndarray | None" = field(repr=False)
    test_rows: "np.ndarray | None" = field(repr=False)
    pipeline: str = field(repr=False)
    split: "Split" = field(repr=False)
    rows: "Rows" = field(repr=False)
    folds: "list[Fold]" = field(repr=False)
    device: str
    notes: list[str] = field(repr=False)
    shortfalls: list[str] = field(repr=False)
    converged: bool = field(repr=False)
    pickled_model: bytes = field(repr=False)

    @cached_property
    def model(self) -> "Pipeline":
        """The winner. It comes from a worker, and loads the engine only when it is asked for."""
        return pickle.loads(self.pickled_model)

    @property
    def test_score(self) -> float:
        """The best setting's `metric` on the test rows."""
        return self.test_scores[self.metric]

    @property
    def test_accuracy(self) -> float:
        """The best classifier's accuracy on the test rows."""
        if "accuracy" not in self.test_scores:
            raise AttributeError(f"The task {self.task} has no accuracy. Use test_score.")
        return self.test_scores["accuracy"]
