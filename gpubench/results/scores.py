"""Each fit's score under one name, whichever metric its task is judged by."""

import numpy as np
import pandas as pd

from gpubench.results.settings import grouped
from gpubench.study.metrics import METRICS, Metric
from gpubench.study.tasks import TASKS

# They stand for a metric's own `columns`.
SCORES = ["score", "train_score", "baseline"]


def with_scores(frame: pd.DataFrame) -> pd.DataFrame:
    """Add the columns `metric`, `score`, `train_score` and `baseline`.

    Parameters
    ----------
    frame : DataFrame
        Results. If it has a column `metric` already, that names the metric to use.

    Returns
    -------
    DataFrame
        Each dataset goes by the first metric of its task that has a value on it. So test rows
        with no outlier, which give no ROC AUC, go by the false alarm rate.
    """
    names, scores = np.full(len(frame), None), np.full((len(frame), len(SCORES)), np.nan)
    for (task, _), rows in grouped(frame, ["task", "data"]).indices.items():
        if not (metrics := TASKS[task].metrics):
            continue
        if "metric" in frame:
            metric = METRICS[frame["metric"].iloc[rows[0]]]
        else:
            valued = (metric for metric in metrics if frame[metric.name].iloc[rows].notna().any())
            metric = next(valued, metrics[0])
        names[rows] = metric.name
        scores[rows] = frame[list(metric.columns)].iloc[rows].astype(float)
    return frame.assign(metric=names, **dict(zip(SCORES, scores.T, strict=True)))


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
