"""Each fit's score under one name, whichever metric its task is judged by."""

import numpy as np
import pandas as pd

from gpubench.errors import InputError
from gpubench.results.settings import complete, grouped
from gpubench.study import values
from gpubench.study.metrics import METRICS, Metric
from gpubench.study.tasks import TASKS, Task

# They stand for a metric's own `columns`, and for its `unseen_column`.
SCORES = ["score", "train_score", "baseline", "unseen_score"]


def judged_by(frame: pd.DataFrame, metric: str | None) -> pd.DataFrame:
    """Choose the metric that advice, figures and comparisons of these results go by.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.
    metric : str or None
        A value of ``--metric``. None keeps the choice of the study.

    Returns
    -------
    DataFrame
        The results, with the metric in the column `metric`. Tasks and datasets that have no value
        of it keep their default.

    Raises
    ------
    gpubench.errors.InputError
        If the results have scores, and none of this metric.
    """
    if metric is None:
        return frame
    chosen = METRICS[values.metric(metric)]
    valued = [m for m in METRICS.values() if m.name in frame and frame[m.name].notna().any()]
    if valued and chosen not in valued:
        others = ", ".join(m.flag for m in valued if m.choosable) or "none to choose"
        raise InputError(f"these results have no {chosen.title}. They have: {others}.")
    return frame.assign(metric=chosen.name)


def with_scores(frame: pd.DataFrame) -> pd.DataFrame:
    """Fill the column `metric`, and add `score`, `train_score`, `baseline` and `unseen_score`.

    Parameters
    ----------
    frame : DataFrame
        Results. If it has a column `metric` already, that names the metric to use.

    Returns
    -------
    DataFrame
        Each task and dataset goes by one metric: the chosen one, or else the default, or else the
        first that has a value. So test rows with no outlier, which give no ROC AUC, go by the
        false alarm rate.
    """
    names, scores = np.full(len(frame), None), np.full((len(frame), len(SCORES)), np.nan)
    frame = complete(frame)
    for (task, _), rows in grouped(frame, ["task", "data"]).indices.items():
        if not TASKS[task].metrics:
            continue
        metric = _metric_for(TASKS[task], frame, rows)
        names[rows], own = metric.name, [*metric.columns, metric.unseen_column]
        scores[rows] = frame.reindex(columns=own).iloc[rows].astype(float)
    return frame.assign(metric=names, **dict(zip(SCORES, scores.T, strict=True)))


def _metric_for(task: Task, frame: pd.DataFrame, rows: np.ndarray) -> Metric:
    def known(column: str) -> pd.Series:
        return frame[column].iloc[rows].dropna()

    # Older records have only the majority's share of the test rows.
    shares = known("majority_share") if len(known("majority_share")) else known("majority_accuracy")
    chosen = [metric for name in known("metric").unique() if (metric := METRICS.get(name))]
    wanted = [metric for metric in chosen if metric in task.metrics]
    wanted += [task.default_metric(shares.max()), *task.metrics]
    return next((metric for metric in wanted if len(known(metric.name))), wanted[0])


def metric_of(scored: pd.DataFrame) -> Metric:
    """The metric of results that share one."""
    return METRICS[scored["metric"].iloc[0]]


def signs(scored: pd.DataFrame) -> pd.Series:
    """For each row 1, or -1 where a lower score is better."""
    return scored["metric"].map({name: m.sign for name, m in METRICS.items()}).astype(float)


def skills(scored: pd.DataFrame) -> pd.Series:
    """Each score as a share of the way from its baseline to a perfect one. They share a metric."""
    return (scored["score"] - scored["baseline"]) / (metric_of(scored).perfect - scored["baseline"])


def recorded_metrics(frame: pd.DataFrame) -> list[Metric]:
    """The metrics of the tasks in the results."""
    recorded = {metric.name for task in frame["task"].unique() for metric in TASKS[task].metrics}
    return [metric for name, metric in METRICS.items() if name in recorded]
