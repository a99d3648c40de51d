"""Rank the entrants of one contest, each by its best setting, and say how sure the order is."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from gpubench.data.origin import Target
from gpubench.results.intervals import paired_margin, score_error, standard_errors
from gpubench.results.scores import metric_of, signs
from gpubench.results.settings import SETTING, grouped
from gpubench.study.metrics import Metric
from gpubench.study.tasks import TASKS

CLEAR_ERRORS = 3  # standard errors by which a score is beyond doubt above the baseline
# What `rank` adds to the columns of a setting.
RANKED = [
    *("seeds", "scarce", "stalls", "error", "constant", "cells"),
    *("behind", "low", "high", "clearly_worse"),
]


def rank(
    contest: pd.DataFrame,
    entrant: Sequence[str],
    averaged: list[str],
    confidence: Callable[[int], float],
) -> list[dict[str, Any]]:
    """A row for each value of the `entrant` axes, the leader first.

    `confidence` gives, for a number of entrants, the one-sided confidence of each interval.
    """
    metric, entries = metric_of(contest), _best_setting_of_each(contest, entrant)
    level = confidence(max(len(entries), 2))
    entries.insert(0, entries.pop(_leader(metric, entries, level)))
    return [
        entry.iloc[0].to_dict()
        | entry[averaged].astype(float).mean().to_dict()
        | {"error": score_error(metric, entry), "cells": tuple(entry["cell"])}
        | _against(metric, entries[0], entry, level)
        for entry in entries
    ]


def _best_setting_of_each(contest: pd.DataFrame, entrant: Sequence[str]) -> list[pd.DataFrame]:
    """The fits, one a seed, of each entrant's best setting; the best first."""
    is_classifier = TASKS[contest["task"].iloc[0]].target is Target.CLASSES
    contest = contest.assign(
        cell=contest.index,
        setting=grouped(contest, SETTING).ngroup(),
        merit=contest["score"] * signs(contest),
        constant=(contest["n_predicted_classes"] == 1) & is_classifier,
    )
    seeds = contest.groupby("setting")["seed"].transform("size")
    # A setting that finished on fewer seeds must not win by having missed the hard ones.
    ease = contest[seeds == seeds.max()].groupby("seed")["merit"].median()
    contest["merit"] -= contest["seed"].map(ease).fillna(ease.mean())
    means = contest.groupby("setting")[["merit", "constant"]].transform("mean")
    contest = contest.assign(
        constant=means["constant"] >= 0.5,
        scarce=2 * seeds < seeds.max(),
        lack=-means["merit"].round(12),
    )
    best = contest.sort_values(["constant", "scarce", "lack"], kind="stable")
    chosen = best.drop_duplicates(list(entrant))["setting"]
    return [contest[contest["setting"] == setting].set_index("seed") for setting in chosen]


def _leader(metric: Metric, entries: list[pd.DataFrame], level: float) -> int:
    """The best, unless a backend `stalls` on it and not on one within its standard error."""
    best = entries[0]
    if not best["stalls"].iloc[0]:
        return 0
    for place, entry in enumerate(entries):
        if not entry[["stalls", "constant", "scarce"]].iloc[0].any():
            found = _against(metric, best, entry, level)
            near = found["behind"] <= score_error(metric, best) and not found["clearly_worse"]
            return place if near else 0
    return 0


def _against(
    metric: Metric, leader: pd.DataFrame, entry: pd.DataFrame, level: float
) -> dict[str, Any]:
    only_it_is_constant = entry["constant"].iloc[0] and not leader["constant"].iloc[0]
    leader, entry = leader.align(entry, join="inner", axis="index")
    behind = metric.sign * (leader["score"] - entry["score"]).mean()
    margin = paired_margin(metric, leader, entry, level)
    low, high = behind - margin, behind + margin
    is_bounded = metric.in_percent and margin < float("inf")
    is_worse = only_it_is_constant or behind > margin or _only_leader_learnt(metric, leader, entry)
    return {
        "seeds": len(entry),
        "behind": behind,
        "low": max(low, -1.0) if is_bounded else low,
        "high": min(high, 1.0) if is_bounded else high,
        "clearly_worse": bool(is_worse),
    }


def _only_leader_learnt(metric: Metric, leader: pd.DataFrame, entry: pd.DataFrame) -> bool:
    """A few wild predictions can ruin a score and make its interval so wide that it seems tied."""
    gain = metric.sign * (leader["score"] - leader["baseline"])
    rival_gain = metric.sign * (entry["score"] - entry["baseline"])
    on_each_seed = (gain > CLEAR_ERRORS * standard_errors(metric, leader)) & (rival_gain < 0)
    return bool(len(on_each_seed) and on_each_seed.all())
