"""What the scores say: which normalization to use, and which fits learnt nothing."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from gpubench.measure.status import Status
from gpubench.report.wording import (
    NAMED,
    Finding,
    capitalized,
    count,
    describe,
    duration,
    listed,
    score_gap,
    score_text,
    shared,
    span,
    titled_score,
)
from gpubench.results.accuracy import CONTEST, TUNABLE, best_normalization
from gpubench.results.collapse import SOME_SKILL, collapses
from gpubench.results.scores import metric_of, signs, skills, with_scores
from gpubench.results.settings import CONDITIONS, SETTING, grouped, varying, without
from gpubench.study.metrics import Metric
from gpubench.study.tasks import TASKS
from gpubench.terminal import printable


def normalization_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    subject, tuned = {"kernel", *varying(frame, CONTEST)}, varying(frame, TUNABLE)
    order = list(frame["normalization"].unique())
    for _, ranking in grouped(best_normalization(frame), CONTEST):
        metric, (leader, *rivals) = metric_of(ranking), ranking.to_dict("records")
        unit = "Percentage points" if metric.in_percent else capitalized(metric.title)
        evidence = (
            f"{leader['normalization']} scores {titled_score(leader['score'], metric)} "
            f"({describe(leader, [*tuned, 'n_train'])}){_cost(frame, leader)}. "
            f"{unit} behind it: {', '.join(_behind(rival, metric) for rival in rivals)}. "
            f"{_basis(ranking)}"
        )
        yield Finding(describe(leader, subject), _verdict(ranking, order), evidence)
    yield from _without_advice(frame)


def _verdict(ranking: pd.DataFrame, order: list[str]) -> str:
    leader = ranking.iloc[0]
    guessing = TASKS[leader["task"]].guessing
    if metric_of(ranking).sign * (leader["score"] - leader["baseline"]) <= 0:
        return f"No normalization beats {guessing}."
    tied = list(ranking.loc[~ranking["clearly_worse"], "normalization"])
    best = "the data as it is (none)" if tied[0] == "none" else tied[0]
    if len(tied) == 1:
        choice = f"Use {best}."
    elif len(tied) == len(ranking):
        choice = f"No clear difference between {listed(sorted(tied, key=order.index))}."
    else:
        choice = f"Use {best}; no clear difference from {listed(tied[1:])}."
    is_weak = skills(ranking).iloc[0] <= SOME_SKILL
    return f"{choice} Even the best barely beats {guessing}." if is_weak else choice


def _cost(frame: pd.DataFrame, setting: dict[Any, Any]) -> str:
    same = frame["status"] == Status.OK
    for axis in SETTING:
        if pd.notna(setting[axis]):
            same &= frame[axis] == setting[axis]
    solver = ["backend", *varying(frame, CONDITIONS)]
    times = grouped(frame[same], solver)["fit_s"].median().reset_index().nsmallest(1, "fit_s")
    return "".join(
        f" and fits in {duration(best['fit_s'])} with {best['backend']}"
        + "".join(f", {describe(best, [axis])}" for axis in solver[1:])
        for best in times.to_dict("records")
    )


def _behind(rival: dict[Any, Any], metric: Metric) -> str:
    name = rival["normalization"]
    if pd.isna(rival["behind"]):
        return f"{name} unknown (no seed in common)"
    behind, low, high = (score_gap(rival[key], metric) for key in ("behind", "low", "high"))
    if rival["clearly_worse"] and rival["low"] <= 0:
        return f"{name} {behind} (below the baseline)"
    if math.isinf(rival["low"]):
        return f"{name} {behind} (too few test rows for an interval)"
    return f"{name} {behind} ({low} to {high})"


def _basis(ranking: pd.DataFrame) -> str:
    if ranking["seeds"].max() == 1:
        return "95% intervals from the test rows of one seed."
    return f"95% intervals from {span(ranking['seeds'], str)} paired seeds."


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
            )


def collapse_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    axes = {"kernel", *varying(frame, without(NAMED, *CONDITIONS))}
    groups = grouped(collapses(frame), ["task", "data", "kernel", "reason"])
    for (task, *_, reason), fits in sorted(groups, key=lambda group: -len(group[1])):
        metric, worst = metric_of(fits), fits.loc[(signs(fits) * fits["score"]).idxmin()]
        tally = [
            f"{count(n, 'fit')} {'' if 'baseline' in symptom else 'predicting '}{symptom}"
            for symptom, n in fits["symptom"].value_counts().items()
        ]
        evidence = (
            f"{listed(tally)}. The worst scores {titled_score(worst['score'], metric)} against a "
            f"{TASKS[task].baseline} of {score_text(worst['baseline'], metric)} "
            f"({describe(worst, axes)})."
        )
        yield Finding(shared(fits, axes), f"{capitalized(printable(reason))}.", evidence)


def erased_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    axes = {"normalization", "dtype", *varying(frame, NAMED)}
    erased = frame[frame["erased_features"].notna()]
    for (_, dtype, columns), cells in grouped(erased, ["data", "dtype", "erased_features"]):
        yield Finding(
            shared(cells, axes),
            f"The cast to {dtype} erased {printable(columns)} in {count(len(cells), 'cell')}.",
            "They take no part in the advice. Normalize the data, or use float64.",
        )
