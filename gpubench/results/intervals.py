"""How large a difference in score the luck of the rows can explain.

A margin is half the width of an interval that holds at the one-sided confidence `level`.
"""

import math
from statistics import fmean
from typing import Any, assert_never

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from gpubench.study.metrics import Interval, Metric

# Another draw of training rows, or a solver's tolerance, moves a score by about this share of it,
# and on all test rows alike, so that no jackknife over those sees it.
LEAST_MARGIN = 0.005


def paired_margin(metric: Metric, one: pd.DataFrame, other: pd.DataFrame, level: float) -> float:
    """For the mean difference between two settings. Each has a row a seed, in the same order."""
    if one.empty:
        return math.nan
    over_seeds = _seed_margin(one["score"] - other["score"], one["test_share"], level)
    # The test rows are a sample too, so seeds that share them and agree exactly prove no more than
    # the rows do.
    match metric.interval:
        case Interval.MCNEMAR:
            margin = _mcnemar(one, other, level)
        case Interval.JACKKNIFE if _is_resplit(one):  # the seeds show the test rows' luck
            margin = LEAST_MARGIN * abs(one["score"].mean())
        case Interval.JACKKNIFE:
            margin = _jackknife(metric, one, other, level)
        case None:
            margin = math.inf
        case unknown:
            assert_never(unknown)
    return max(margin, over_seeds)


def score_error(metric: Metric, fits: pd.DataFrame) -> float:
    """The standard error of one setting's mean score. It has a row a seed. NaN if unknown."""
    if _is_resplit(fits):
        return _seed_error(fits["score"], fits["test_share"])
    if metric.interval is Interval.MCNEMAR:
        score = fits["score"].mean()
        return math.sqrt(score * (1 - score) / fits["n_test"].min())
    return float(standard_errors(metric, fits).mean())


def _is_resplit(fits: pd.DataFrame) -> bool:
    """Whether there are several seeds, and each has other test rows out of the same stored ones."""
    return len(fits) > 1 and bool(fits["test_share"].notna().all())


def _seed_margin(values: pd.Series, test_share: pd.Series, level: float) -> float:
    if len(values) < 2:
        return 0.0
    return stdtrit(len(values) - 1, level) * _seed_error(values, test_share)


def _seed_error(values: pd.Series, test_share: pd.Series) -> float:
    """Splits of the same rows overlap, so this has Nadeau and Bengio's correction for those."""
    share = test_share.astype(float).fillna(0).mean()
    return float(values.std()) * math.sqrt(1 / len(values) + share / (1 - share))


def standard_errors(metric: Metric, fits: pd.DataFrame) -> pd.Series:
    """Of each fit's score, from the jackknife. NaN where the test rows were too few for one."""
    stored = (_replicates(metric, jackknife) for jackknife in fits["jackknife"])
    errors = [_jackknife_error(values) if len(values) else math.nan for values in stored]
    return pd.Series(errors, fits.index, float)


def _mcnemar(one: pd.DataFrame, other: pd.DataFrame, level: float) -> float:
    """Only rows that just one of the fits gets right count."""
    difference, n_test = (one["score"] - other["score"]).mean(), other["n_test"].min()
    seen = _discordant(one.iloc[0], other.iloc[0]) if len(one) == 1 else 0
    discordant = max(abs(difference), seen, 1 / n_test)
    return ndtri(level) * np.sqrt((discordant - difference**2) / n_test)


def _discordant(one: pd.Series, other: pd.Series) -> float:
    """At most this share of the test rows is right in one fit and wrong in the other."""
    errors = min(2 - one["score"] - other["score"], 1)
    if not (isinstance(one["predictions"], str) and isinstance(other["predictions"], str)):
        return errors
    rows = zip(one["predictions"], other["predictions"], strict=True)
    return min(errors, fmean(a != b or a == " " for a, b in rows))


def _jackknife(metric: Metric, one: pd.DataFrame, other: pd.DataFrame, level: float) -> float:
    """The mean over seeds comes first, so it narrows the margin only if their test rows differ."""
    ours, theirs = ([_replicates(metric, r) for r in fits["jackknife"]] for fits in (one, other))
    groups, *others = {len(replicates) for replicates in (*ours, *theirs)}
    if others or not groups:
        return ndtri(level) * math.sqrt(2) * _largest_error(metric, one)
    error = _jackknife_error(np.mean(ours, axis=0) - np.mean(theirs, axis=0))
    return max(stdtrit(groups - 1, level) * error, LEAST_MARGIN * abs(one["score"].mean()))


def _largest_error(metric: Metric, fits: pd.DataFrame) -> float:
    """A bound on the standard error, for fits with no jackknife, as those of older runs are."""
    if metric.name != "balanced_accuracy" or (fits["n_classes"] != 2).any():
        return math.inf
    share, rows = fits["majority_accuracy"].mean(), fits["n_test"].min()
    # Each of the two recalls varies most at 50%.
    return 0.25 / math.sqrt(rows * share * (1 - share)) if 0 < share < 1 else math.inf


def _replicates(metric: Metric, jackknife: Any) -> np.ndarray:
    return np.array(jackknife.get(metric.name, []) if isinstance(jackknife, dict) else [])


def _jackknife_error(replicates: np.ndarray) -> float:
    return math.sqrt(len(replicates) - 1) * float(replicates.std())
