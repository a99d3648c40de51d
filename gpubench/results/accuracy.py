"""Scores by setting, and which normalization is best.

The score is each task's own metric: accuracy for classes, R² for a numeric target, and ROC AUC for
outliers. Every table here has it as `score`, and also under the metric's name.
"""

from typing import Any

import pandas as pd

from gpubench.measure.status import Status
from gpubench.results.intervals import paired_margin, standard_errors
from gpubench.results.scores import SCORES, metric_of, recorded_metrics, signs, with_scores
from gpubench.results.settings import (
    PROBLEM,
    SETTING,
    at_largest_size,
    comparable,
    grouped,
    in_order,
    without,
)
from gpubench.study.metrics import Metric

# A fit with one of these statuses has a score. The first is the one to rely on most.
SCORED = [Status.OK, Status.UNCHECKED, Status.UNCONVERGED]
# Normalizations compete only on the same task and rows, distorted alike, with the same kernel.
CONTEST = ["task", "data", "distortion", "kernel"]
TUNABLE = without(SETTING, *CONTEST, "normalization", "size")
CONFIDENCE = 0.95
CLEAR_ERRORS = 3  # standard errors by which a score is beyond doubt above the baseline


def answers(frame: pd.DataFrame) -> pd.DataFrame:
    """One row for each problem: the fit nearest to its optimum, whichever backend made it.

    So a problem that was solved again, in another run or with another tolerance, counts once. An
    approximate fit answers another problem, and takes no part.
    """
    frame = with_scores(comparable(frame))
    frame = frame[frame["metric"].notna() & (frame["status"] != Status.APPROXIMATE)]
    trust = frame["status"].map({status: rank for rank, status in enumerate(SCORED)})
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

    Each normalization competes with its best scale, C, gamma and so on, at the largest size. Fits
    that did not converge take no part, nor do those on data that the cast to float32 erased.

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
        baseline while the leader is clearly above it.
    """
    fits = answers(frame)
    own = [c for metric in recorded_metrics(fits) for c in (metric.name, metric.baseline_column)]
    averaged, rows = ["score", "baseline", *own], []
    for _, contest in grouped(at_largest_size(_entrants(fits), CONTEST), CONTEST):
        metric, entries = metric_of(contest), _best_setting_of_each(contest)
        if metric.interval and len(entries) > 1:
            rows += [
                entry.iloc[0].to_dict()
                | entry[averaged].mean().to_dict()
                | _against(metric, entries[0], entry, len(entries))
                for entry in entries
            ]
    columns = [*SETTING, "n_train", "metric", *averaged, "seeds"]
    return pd.DataFrame(rows, columns=[*columns, "behind", "low", "high", "clearly_worse"])


def _entrants(fits: pd.DataFrame) -> pd.DataFrame:
    """The fits that advice may rest on."""
    sound = fits["status"].isin([Status.OK, Status.UNCHECKED]) & fits["erased_features"].isna()
    return fits[sound & fits["score"].notna()]


def _best_setting_of_each(contest: pd.DataFrame) -> list[pd.DataFrame]:
    """The fits, one a seed, of each normalization's best setting; the best first."""
    settings = grouped(contest, SETTING)
    contest = contest.assign(
        setting=settings.ngroup(),
        seeds=settings["score"].transform("size"),
        merit=settings["score"].transform("mean") * signs(contest),
    )
    # A setting that finished on fewer seeds could win by having missed the hard ones.
    complete = contest[
        contest["seeds"] == contest.groupby("normalization")["seeds"].transform("max")
    ]
    best = complete.sort_values("merit", ascending=False, kind="stable")
    chosen = best.drop_duplicates("normalization")["setting"]
    return [contest[contest["setting"] == setting].set_index("seed") for setting in chosen]


def _against(
    metric: Metric, leader: pd.DataFrame, entry: pd.DataFrame, entrants: int
) -> dict[str, Any]:
    leader, entry = leader.align(entry, join="inner", axis="index")
    behind = metric.sign * (leader["score"] - entry["score"]).mean()
    # The leader was picked by looking, so the intervals must hold for all pairs at once.
    level = 1 - (1 - CONFIDENCE) / (entrants * (entrants - 1))
    margin = paired_margin(metric, leader, entry, level)
    low, high = behind - margin, behind + margin
    return {
        "seeds": len(entry),
        "behind": behind,
        "low": max(low, -1.0) if metric.in_percent else low,
        "high": min(high, 1.0) if metric.in_percent else high,
        "clearly_worse": bool(behind > margin) or _only_leader_learnt(metric, leader, entry),
    }


def _only_leader_learnt(metric: Metric, leader: pd.DataFrame, entry: pd.DataFrame) -> bool:
    """A few wild predictions can ruin a score and make its interval so wide that it seems tied."""
    gain = metric.sign * (leader["score"] - leader["baseline"])
    rival_gain = metric.sign * (entry["score"] - entry["baseline"])
    on_each_seed = (gain > CLEAR_ERRORS * standard_errors(metric, leader)) & (rival_gain < 0)
    return bool(len(on_each_seed) and on_each_seed.all())
