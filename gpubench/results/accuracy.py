"""Scores by setting, and which kernel and normalization are best.

The score is the metric that the results are judged by. Every table here has it as `score`, and also
under the metric's name.
"""

from collections.abc import Callable

import pandas as pd

from gpubench.measure.status import Status
from gpubench.results.ranking import RANKED, rank
from gpubench.results.scores import SCORES, metric_of, recorded_metrics, with_scores
from gpubench.results.settings import (
    PROBLEM,
    SETTING,
    at_largest_size,
    comparable,
    grouped,
    in_order,
    without,
)

# A fit with one of these statuses has a score. The first is the one to rely on most.
SCORED = [Status.OK, Status.UNCHECKED, Status.UNCONVERGED]
FELL_SHORT = [Status.TIMEOUT, Status.UNCONVERGED]
# Normalizations compete only on the same task and rows, distorted alike, with the same kernel.
CONTEST = ["task", "data", "distortion", "kernel"]
TUNABLE = without(SETTING, *CONTEST, "normalization", "size")
OVERALL = without(CONTEST, "kernel")
RISK = 0.05  # that some interval of a contest misses


def answers(frame: pd.DataFrame) -> pd.DataFrame:
    """One row for each problem: the fit nearest to its optimum, whichever backend made it.

    So a problem that was solved again, in another run or with another tolerance, counts once. An
    approximate fit answers another problem, and takes no part.
    """
    frame = with_scores(comparable(frame))
    frame = frame[frame["metric"].notna() & (frame["status"] != Status.APPROXIMATE)]
    trust = frame["status"].map({status: place for place, status in enumerate(SCORED)})
    frame = frame.assign(problem=grouped(frame, PROBLEM).ngroup(), trust=trust.astype(float))
    # Sigmoid has many local optima and no gap, so one backend answers for all of its settings.
    gap = frame["duality_gap"].mask(frame["kernel"] == "sigmoid")
    ranked = frame.assign(gap=gap).sort_values(["problem", "trust", "gap", "backend", "tol"])
    return in_order(ranked.drop_duplicates("problem").drop(columns=["problem", "trust", "gap"]))


def accuracy_by_setting(frame: pd.DataFrame) -> pd.DataFrame:
    """Average each setting's scores over its seeds, and over nothing else.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.

    Returns
    -------
    DataFrame
        A row for each setting. It has every metric of its task, with the training score, the
        baseline and the standard deviation (`accuracy_std`, `r2_std`). `status` is `ok` only if
        it is for every seed.
    """
    fits = answers(frame)
    fits = fits.assign(trouble=fits["status"].mask(fits["status"] == Status.OK))
    settings, metrics = grouped(fits, SETTING), recorded_metrics(fits)
    facts = settings.agg(
        n_train=("n_train", "max"),
        metric=("metric", "first"),
        seeds=("score", "count"),
        status=("trouble", "first"),
        erased_features=("erased_features", "first"),
    )
    means = settings[[*SCORES, *(c for metric in metrics for c in metric.columns), "n_support"]]
    spreads = settings[["score", *(metric.name for metric in metrics)]].std().add_suffix("_std")
    facts["status"] = facts["status"].astype(object).fillna(Status.OK.value)
    return pd.concat([facts, means.mean(), spreads], axis="columns").reset_index()


def best_normalization(frame: pd.DataFrame) -> pd.DataFrame:
    """Rank the normalizations for each task, dataset, distortion and kernel, the leader first.

    Each normalization competes with its best scale, C, gamma and so on, at the largest size. Only
    `ok` fits take part, and none on data that the cast to float32 erased. A `constant` classifier,
    which predicts one class on half of its seeds or more, ranks below every other.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.

    Returns
    -------
    DataFrame
        A row for each normalization, with that setting and its scores. `behind` is the leader's
        advantage on the `seeds` that both have, and `low` to `high` its 95% interval.
        `clearly_worse` says that the interval excludes 0, or that the setting is below the
        baseline while the leader is clearly above it, or that only it is constant. `error` is the
        standard error of `score`, and `cells` are the positions of its fits in `frame`. A
        `scarce` setting was `ok` on fewer than half of the seeds.
    """
    # The leader was picked by looking, so the intervals must hold for all pairs at once.
    fits = answers(frame).assign(stalls=False)
    ranking = _ranking(fits, CONTEST, ["normalization"], lambda k: 1 - RISK / (k * (k - 1)))
    has_rivals = grouped(ranking, CONTEST)["score"].transform("size") > 1
    return ranking[has_rivals].drop(columns="stalls").reset_index(drop=True)


def best_settings(frame: pd.DataFrame) -> pd.DataFrame:
    """Rank each pair of a kernel and a normalization, for each task, dataset and distortion.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.

    Returns
    -------
    DataFrame
        As from `best_normalization`, with a row for each pair. With 95% confidence, the best pair
        is among those that are not `clearly_worse`. A setting on which some backend `stalls`
        does not lead if one on which none does is within a standard error of it.
    """
    fits = answers(frame)
    fits["stalls"] = _stalls(comparable(frame)).loc[fits.index]
    return _ranking(fits, OVERALL, ["kernel", "normalization"], lambda k: 1 - RISK / (k - 1))


def _stalls(frame: pd.DataFrame) -> pd.Series:
    """For each cell, whether a backend fell short on its setting, and was ok at no size."""
    setting = without(SETTING, "size")
    status = frame["status"]
    frame = frame.assign(short=status.isin(FELL_SHORT), ok=status == Status.OK)
    ever = grouped(frame, [*setting, "backend"])[["short", "ok"]].transform("any")
    frame = frame.assign(stalls=ever["short"] & ~ever["ok"])
    return grouped(frame, setting)["stalls"].transform("any")


def _ranking(
    fits: pd.DataFrame, contest: list[str], entrant: list[str], confidence: Callable[[int], float]
) -> pd.DataFrame:
    own = [c for metric in recorded_metrics(fits) for c in (metric.name, metric.baseline_column)]
    averaged = ["score", "baseline", "unseen_score", "repeated_share", *own]
    sound = (fits["status"] == Status.OK) & fits["erased_features"].isna() & fits["score"].notna()
    rows = [
        row
        for _, part in grouped(at_largest_size(fits[sound], contest), contest)
        if metric_of(part).interval
        for row in rank(part, entrant, averaged, confidence)
    ]
    return pd.DataFrame(rows, columns=[*SETTING, "n_train", "metric", *averaged, *RANKED])
