"""What the scores say: which normalization to use, and which fits learnt nothing."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from gpubench.report.recommendation import (
    by_evidence,
    has_copies,
    leader_without_copies,
    learnt_nothing,
    quickest,
)
from gpubench.report.wording import (
    NAMED,
    Finding,
    against_baseline,
    capitalized,
    count,
    describe,
    duration,
    guessing,
    listed,
    positions,
    score_gap,
    score_text,
    shared,
    span,
    spelt_out,
    value_text,
)
from gpubench.results.accuracy import CONTEST, TUNABLE, best_normalization
from gpubench.results.collapse import SOME_SKILL, collapsed_cells
from gpubench.results.scores import metric_of, signs, skills, with_scores
from gpubench.results.settings import CONDITIONS, alike, grouped, varying, without
from gpubench.study.metrics import Metric
from gpubench.study.tasks import TASKS
from gpubench.terminal import printable


def normalization_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    subject, tuned = {"kernel", *varying(frame, CONTEST)}, {"gamma", *varying(frame, TUNABLE)}
    order = list(frame["normalization"].unique())
    for _, ranking in grouped(best_normalization(frame), CONTEST):
        metric, (leader, *rivals) = metric_of(ranking), spelt_out(ranking).to_dict("records")
        contest = frame[alike(frame, leader, CONTEST)]
        unit = "Percentage points" if metric.in_percent else capitalized(metric.title)
        cost = quickest(contest, ranking.iloc[0].to_dict())
        evidence = (
            f"With {describe(leader, ['normalization', *tuned, 'n_train'])}, it has "
            f"{against_baseline(leader)}, and fits in {duration(cost['fit_s'])} with "
            f"{cost['solver']}. {unit} behind it: "
            f"{', '.join(_behind(rival, metric) for rival in rivals)}. "
            f"{_basis(ranking)}{_without_copies(ranking)}"
        )
        verdict = f"{_verdict(ranking, order)} {_scope(contest, ranking)}"
        yield Finding(describe(leader, subject), verdict, evidence, positions(*ranking["cells"]))
    yield from _without_advice(frame)


def _verdict(ranking: pd.DataFrame, order: list[str]) -> str:
    leader = ranking.iloc[0].to_dict()
    if leader["constant"]:
        return "It predicts one class with every normalization."
    if learnt_nothing(ranking):
        return f"No normalization beats {guessing(leader)}."
    judged, unjudged = by_evidence(ranking)
    tied = list(judged.loc[~judged["clearly_worse"], "normalization"])
    if len(tied) == 1:
        choice = f"Use {_name(tied[0])}."
    elif len(tied) == len(ranking):
        choice = f"No clear difference between {listed(map(_name, sorted(tied, key=order.index)))}."
    else:
        choice = f"Use {_name(tied[0])}; no clear difference from {listed(map(_name, tied[1:]))}."
    if len(unjudged):
        choice += f" Too few seeds to judge {listed(map(_name, unjudged['normalization']))}."
    if skills(ranking).iloc[0] <= SOME_SKILL:
        choice += f" Even the best barely beats {guessing(leader)}."
    if (other := leader_without_copies(ranking)) and other["clearly_worse"]:
        choice += f" Without the copied test rows, {_name(other['normalization'])} leads."
    return choice


def _name(normalization: str) -> str:
    return "the data as it is (none)" if normalization == "none" else value_text(normalization)


def _scope(contest: pd.DataFrame, ranking: pd.DataFrame) -> str:
    """The metric, its baseline, and the values of C or nu for which a verdict holds."""
    leader, metric = ranking.iloc[0].to_dict(), metric_of(ranking)
    strength = TASKS[leader["task"]].axes[0]
    best_of = "the best of " * (contest[strength].nunique() > 1)
    at = f"{best_of}{strength} {span(contest[strength], value_text)}"
    if leader["class_weight"] == "balanced":
        at += ", with balanced class weights"
    return f"By {metric.title} (baseline {score_text(leader['baseline'], metric)}), at {at}."


def _behind(rival: dict[Any, Any], metric: Metric) -> str:
    name = value_text(rival["normalization"])
    if pd.isna(rival["behind"]):
        return f"{name} unknown (no seed in common)"
    behind, low, high = (score_gap(rival[key], metric) for key in ("behind", "low", "high"))
    if rival["clearly_worse"] and rival["low"] <= 0:
        return f"{name} {behind} ({'one class' if rival['constant'] else 'below the baseline'})"
    if math.isinf(rival["low"]):
        return f"{name} {behind} (no interval: too few test rows, or an older run)"
    return f"{name} {behind} ({low} to {high})"


def _basis(ranking: pd.DataFrame) -> str:
    if ranking["seeds"].max() == 1:
        return "95% intervals from the test rows of one seed."
    return f"95% intervals from {span(ranking['seeds'], str)} paired seeds."


def _without_copies(ranking: pd.DataFrame) -> str:
    if not has_copies(ranking):
        return ""
    metric, rows = metric_of(ranking), spelt_out(ranking)[["normalization", "unseen_score"]]
    scores = (f"{value_text(name)} {score_text(score, metric)}" for name, score in rows.to_numpy())
    return f" On the test rows that copy no training row: {', '.join(scores)}."


def _without_advice(frame: pd.DataFrame) -> Iterator[Finding]:
    """The datasets on which a task's own metric has no value, though its fits ended."""
    scored = with_scores(frame).dropna(subset="score")
    for (task, _), fits in grouped(scored, ["task", "data"]):
        wanted, shown = TASKS[task].metrics[0], metric_of(fits)
        if shown.interval is None and fits["normalization"].nunique() > 1:
            yield Finding(
                shared(fits, ["data", *varying(frame, ["task"])]),
                f"No advice: {wanted.title} is not defined on these test rows.",
                f"The figures show the {shown.title}, which does not say which model is best.",
                positions(fits.index),
            )


def collapse_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    axes = {"kernel", *varying(frame, without(NAMED, *CONDITIONS))}
    groups = grouped(spelt_out(collapsed_cells(frame)), ["task", "data", "kernel", "reason"])
    for (*_, reason), fits in sorted(groups, key=lambda group: -len(group[1])):
        worst = fits.loc[(signs(fits) * fits["score"]).idxmin()]
        tally = [
            f"{count(n, 'fit')} {'' if 'baseline' in symptom else 'predicting '}{symptom}"
            for symptom, n in fits["symptom"].value_counts().items()
        ]
        evidence = (
            f"{listed(tally)}. The worst ({describe(worst, axes)}) has {against_baseline(worst)}."
        )
        verdict, cells = f"{capitalized(printable(reason))}.", positions(fits.index)
        yield Finding(shared(fits, axes), verdict, evidence, cells, mark="learnt nothing")


def erased_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    axes = {"normalization", "dtype", *varying(frame, NAMED)}
    erased = spelt_out(frame[frame["erased_features"].notna()])
    for (_, dtype, columns), cells in grouped(erased, ["data", "dtype", "erased_features"]):
        yield Finding(
            shared(cells, axes),
            f"The cast to {dtype} erased {printable(columns)} in {count(len(cells), 'cell')}.",
            "They take no part in the advice. Normalize the data, or use float64.",
            positions(cells.index),
            mark="column erased",
        )
