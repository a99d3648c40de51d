"""Accuracy by setting, and which normalization is best."""

from statistics import fmean

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from gpubench.results.settings import (
    PROBLEM,
    SETTING,
    at_largest_size,
    comparable,
    grouped,
    in_order,
    without,
)

# A fit with one of these statuses has an accuracy; the first is the most trustworthy.
SCORED = ["ok", "unchecked", "unconverged"]
# Normalizations compete only on the same rows, distorted alike, with the same kernel.
CONTEST = ["data", "distortion", "kernel"]
TUNABLE = without(SETTING, *CONTEST, "normalization", "size", "task")
CONFIDENCE = 0.95


def answers(frame: pd.DataFrame) -> pd.DataFrame:
    """One row for each SVM problem: its most trustworthy fit, whichever backend made it."""
    frame = comparable(frame)
    frame = frame[frame["task"] == "svm"]
    trust = frame["status"].map({status: rank for rank, status in enumerate(SCORED)})
    frame = frame.assign(problem=grouped(frame, PROBLEM).ngroup(), trust=trust.astype(float))
    # Sigmoid has many local optima and no gap, so one backend answers for all of its settings.
    gap = frame["duality_gap"].mask(frame["kernel"] == "sigmoid")
    ranked = frame.assign(gap=gap).sort_values(["problem", "trust", "gap", "backend"])
    return in_order(ranked.drop_duplicates("problem").drop(columns=["problem", "trust", "gap"]))


def accuracy_by_setting(frame: pd.DataFrame) -> pd.DataFrame:
    """One row for each setting, with its mean accuracy over seeds and nothing else averaged.

    `status` is `ok` only if it is for every seed.
    """
    fits = answers(frame)
    fits = fits.assign(trouble=fits["status"].mask(fits["status"] == "ok"))
    table = grouped(fits, SETTING).agg(
        n_train=("n_train", "max"),
        accuracy=("accuracy", "mean"),
        accuracy_std=("accuracy", "std"),
        train_accuracy=("train_accuracy", "mean"),
        majority_accuracy=("majority_accuracy", "mean"),
        n_support=("n_support", "mean"),
        seeds=("accuracy", "count"),
        status=("trouble", "first"),
    )
    return table.assign(status=table["status"].astype(object).fillna("ok")).reset_index()


def best_normalization(frame: pd.DataFrame) -> pd.DataFrame:
    """Rank the normalizations for each dataset, distortion and kernel, the leader first.

    Each normalization competes with its best scale, C, gamma and so on, at the largest size.
    Fits known not to have converged take no part.

    Returns
    -------
    DataFrame
        A row for each normalization, with that setting and its `accuracy`. `behind` is the
        leader's advantage on the `seeds` that both have, `low` to `high` its 95% interval, and
        `clearly_worse` says that the interval excludes 0.
    """
    fits = answers(frame)
    fits = fits[fits["status"].isin(["ok", "unchecked"]) & fits["accuracy"].notna()]
    rows = []
    for _, contest in grouped(at_largest_size(fits, CONTEST), CONTEST):
        entries = _best_setting_of_each(contest)
        if len(entries) > 1:
            rows += [_against(entries[0], entry, len(entries)) for entry in entries]
    columns = [*SETTING, "n_train", "accuracy", "majority_accuracy", "seeds"]
    return pd.DataFrame(rows, columns=[*columns, "behind", "low", "high", "clearly_worse"])


def _best_setting_of_each(contest: pd.DataFrame) -> list[pd.DataFrame]:
    """The fits, one a seed, of each normalization's best setting; the most accurate first."""
    settings = grouped(contest, SETTING)
    contest = contest.assign(
        setting=settings.ngroup(),
        seeds=settings["accuracy"].transform("size"),
        mean=settings["accuracy"].transform("mean"),
    )
    # A setting that finished on fewer seeds could win by having missed the hard ones.
    complete = contest[
        contest["seeds"] == contest.groupby("normalization")["seeds"].transform("max")
    ]
    best = complete.sort_values("mean", ascending=False, kind="stable")
    chosen = best.drop_duplicates("normalization")["setting"]
    return [contest[contest["setting"] == setting].set_index("seed") for setting in chosen]


def _against(leader: pd.DataFrame, entry: pd.DataFrame, entrants: int) -> dict:
    leader, paired = leader.align(entry, join="inner", axis="index")
    differences = leader["accuracy"] - paired["accuracy"]
    behind, seeds, n_test = differences.mean(), len(differences), entry["n_test"].min()
    # The leader was picked by looking, so the intervals must hold for all pairs at once.
    level = 1 - (1 - CONFIDENCE) / (entrants * (entrants - 1))
    # The test rows are a sample too, so seeds that share them and agree exactly prove no more than
    # the rows do. As in McNemar's test, only rows that just one of the fits gets right count.
    seen = _discordant(leader.iloc[0], paired.iloc[0]) if seeds == 1 else 0
    discordant = max(abs(behind), seen, 1 / n_test)
    margin = ndtri(level) * np.sqrt((discordant - behind**2) / n_test)
    if seeds > 1:
        margin = max(margin, stdtrit(seeds - 1, level) * differences.sem())
    return entry.iloc[0].to_dict() | {
        "accuracy": entry["accuracy"].mean(),
        "majority_accuracy": entry["majority_accuracy"].mean(),
        "seeds": seeds,
        "behind": behind,
        "low": max(behind - margin, -1.0),
        "high": min(behind + margin, 1.0),
        "clearly_worse": bool(behind > margin),
    }


def _discordant(one: pd.Series, other: pd.Series) -> float:
    """At most this share of the test rows is right in one fit and wrong in the other."""
    errors = min(2 - one["accuracy"] - other["accuracy"], 1)
    if not (isinstance(one["predictions"], str) and isinstance(other["predictions"], str)):
        return errors
    rows = zip(one["predictions"], other["predictions"], strict=True)
    return min(errors, fmean(a != b or a == " " for a, b in rows))
