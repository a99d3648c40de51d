"""Fits that learnt nothing, and why."""

from typing import Any

import numpy as np
import pandas as pd

from gpubench.data.origin import Target
from gpubench.measure.causes import causes, origin_is_inside
from gpubench.measure.status import Status
from gpubench.results.accuracy import answers
from gpubench.results.intervals import standard_errors
from gpubench.results.scores import metric_of, signs, skills, with_scores
from gpubench.results.settings import comparable, grouped
from gpubench.study.metrics import METRICS, UNBALANCED, Interval
from gpubench.study.tasks import TASKS

# Standard errors of the test set within which a score is the baseline's.
NOISE = 2
# Of the way from the baseline to a perfect score, less than the first share is nothing however sure
# it is, and more than the second is something however unsure.
NO_SKILL, SOME_SKILL = 0.01, 0.1
# Predictions that vary by less than this share of the target's standard deviation are one value.
FLAT_RANGE = 1e-3
# RMSE is 1.25 times MAE for normal errors. From this ratio on, a few errors make up most of it.
WILD_RATIO = 3


def collapses(frame: pd.DataFrame) -> pd.DataFrame:
    """Find the problems whose fit is no better than the baseline.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.

    Returns
    -------
    DataFrame
        Their rows, with a `symptom` (`one class`, `one value`, `only noise`,
        `below the baseline` or `at the baseline`) and a `reason` in words.
    """
    return _collapsed(answers(frame))


def collapsed_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """As `collapses`, with a row for each backend's own fit. The index is that of `comparable`."""
    return _collapsed(with_scores(comparable(frame)))


def _collapsed(fits: pd.DataFrame) -> pd.DataFrame:
    fits = fits[fits["score"].notna()]
    symptom = pd.Series("", fits.index, object)
    for _, own in grouped(fits, ["task", "metric"]):
        symptom[own.index] = _symptoms(own)
    fits = fits.assign(symptom=symptom)[symptom != ""]
    return fits.assign(reason=[_reason(fit) for fit in fits.to_dict("records")])


def _symptoms(fits: pd.DataFrame) -> np.ndarray:
    """For fits of one task and metric. An outlier detector can rank well and flag nothing."""
    target, metric = TASKS[fits["task"].iloc[0]].target, metric_of(fits)
    gain = signs(fits) * (fits["score"] - fits["baseline"])
    flat = fits["decision_range"] <= (FLAT_RANGE if target is Target.VALUES else 0)
    tests = {
        "one class": (fits["n_predicted_classes"] == 1) & (target is Target.CLASSES),
        "one value": flat,
        "only noise": origin_is_inside(fits),
    }
    if metric.interval is not None:
        at_most = _within_noise(fits, gain)
        tests |= {"below the baseline": at_most & (gain < 0), "at the baseline": at_most}
    return np.select(list(tests.values()), list(tests), default="")


def _within_noise(fits: pd.DataFrame, gain: pd.Series) -> pd.Series:
    metric = metric_of(fits)
    if metric.interval is Interval.JACKKNIFE:
        unsure, skill = gain <= NOISE * standard_errors(metric, fits), skills(fits)
        return (skill <= NO_SKILL) | (unsure & (skill <= SOME_SKILL))
    noise = NOISE * (fits["baseline"] * (1 - fits["baseline"]) / fits["n_test"]) ** 0.5
    # With a rare class, a useful model can be no more accurate than the baseline.
    return (gain <= noise) & (fits["balanced_accuracy"] <= 1 / fits["n_classes"] + noise)


def _reason(fit: dict[Any, Any]) -> str:
    stopped_early = fit["status"] == Status.UNCONVERGED and not origin_is_inside(fit)
    found = ["the fit did not converge"] if stopped_early else []
    if found := found + causes(fit):
        return "; ".join(found)
    if fit["class_weight"] == "none" and fit["majority_accuracy"] >= UNBALANCED:
        return "without class weights the largest class prevails; use --class-weight balanced"
    if fit["kernel"] == "sigmoid":
        return "this kernel is indefinite and can do worse than guessing; try rbf"
    if TASKS[fit["task"]].target is Target.OUTLIERS:
        if fit["kernel"] != "rbf":
            return "this kernel only flags rows on the origin's side of the data; try rbf"
        return "to this kernel the outliers look as normal as the training rows"
    if fit["rmse"] > WILD_RATIO * fit["mae"] and fit["score"] < fit["baseline"]:
        return "a few rows far from the others get wild predictions; try rbf, or quantile"
    return _over_or_under(fit)


def _over_or_under(fit: dict[Any, Any]) -> str:
    perfect = METRICS[fit["metric"]].perfect
    # A score far below the baseline says no more about the fit than one at the baseline.
    errors = min(abs(perfect - fit["score"]), max(1, abs(perfect - fit["baseline"])))
    if abs(perfect - fit["train_score"]) < errors / 2:
        return "it overfits: the training rows score far higher"
    return "it underfits: the training rows score little better"
