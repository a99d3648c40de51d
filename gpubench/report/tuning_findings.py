"""A search in words, which the terminal, the page and a notebook all show."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from gpubench.data.columns import quoted
from gpubench.data.facts import NOTABLE_REPEATS
from gpubench.data.origin import Target
from gpubench.measure.status import Status
from gpubench.report.figures.tuning import fine_score
from gpubench.report.wording import Finding, count, describe, listed, score_text
from gpubench.results.settings import varying
from gpubench.study.metrics import METRICS
from gpubench.study.tasks import TASKS
from gpubench.tuning.result import Tuning
from gpubench.tuning.space import searched_axes, strength_axis

FEW_TEST_ROWS = 10  # of a class; with fewer, each of them moves its recall by over ten points
FAULTS: dict[str, tuple[str, str]] = {
    Status.UNCONVERGED: ("Not converged in every fold", "Those that converged rank first."),
    Status.TIMEOUT: ("Out of time", "A higher --timeout may give a score."),
    Status.OUT_OF_MEMORY: ("Out of memory", "A smaller --size or fewer --threads needs less."),
    Status.FAILED: ("Failed", ""),
    Status.SKIPPED: ("Skipped, since a smaller {axis} ended early", ""),
}


def setting_text(result: Tuning, row: int) -> str:
    """The axes that say most, and any other that was searched."""
    task, scores = TASKS[result.task], result.scores
    named = {"normalization", "kernel", strength_axis(task), "gamma"}
    return describe(scores.iloc[row].to_dict(), named.union(varying(scores, searched_axes(task))))


def evidence(result: Tuning) -> list[str]:
    """Sentences on the winner's scores, and on the settings that do as well."""
    task, metric, best = TASKS[result.task], METRICS[result.metric], result.scores.iloc[0]
    mean, deviation, tested, baseline = (
        fine_score(value, metric)
        for value in (
            best[metric.name],
            best[f"{metric.name}_std"],
            result.test_score,
            result.baseline_score,
        )
    )
    guessing = task.guessing
    if metric.name == "f1" and len(result.split.classes) == 2:
        guessing = "always guessing the rare class"
    others = [
        f"{each.title} {score_text(score, each)}"
        for each in task.metrics
        if each is not metric and not math.isnan(score := result.test_scores[each.name])
    ]
    rows = count(len(result.split.y_test), "test row")
    lines = [
        f"Its {metric.title} is {mean} over the folds (standard deviation {deviation}), "
        f"{folds_text(result.scores)}.",
        f"The {rows} all have one label, so it is not defined for them."
        if math.isnan(result.test_score)
        else f"It is {tested} on {rows} that the search never saw, where {guessing} gives "
        f"{baseline}.",
        f"Also on those rows: {listed(others)}." if others else "",
        _ties(result),
        _rounds(result),
    ]
    return list(filter(None, lines))


def folds_text(scores: pd.DataFrame) -> str:
    """On how many rows the first of these scores was measured."""
    first = scores.iloc[0]
    return f"each with {first['n_train']:,} training and {first['n_validation']:,} validation rows"


def _rounds(result: Tuning) -> str:
    first, *later = (scores for scores, _ in result.rounds)
    rest = "".join(f", then {len(scores):,} on {scores['n_train'][0]:,}" for scores in later)
    return rest and (
        f"Halving tried {count(len(first), 'setting')} on {first['n_train'][0]:,} training rows a "
        f"fold{rest}. --search exhaustive tries all on the whole folds."
    )


def like_the_best(result: Tuning) -> pd.Series:
    """Which rows can be ranked against the first: on as many rows, and converged if that is."""
    kinds = result.scores[["converged", "n_train"]]
    return (kinds == kinds.iloc[0]).all(axis=1)


def close_to_the_best(result: Tuning) -> np.ndarray:
    """The rows within one standard error of the first: the folds cannot tell them apart."""
    scores, name = result.scores, result.metric
    error = scores[f"{name}_std"][0] / math.sqrt(max(len(result.folds) - 1, 1))
    return np.flatnonzero(like_the_best(result) & ((scores[name] - scores[name][0]).abs() <= error))


def _ties(result: Tuning) -> str:
    values = result.scores[result.metric].iloc[close_to_the_best(result)[1:]]
    tied, axis = int((values == result.scores[result.metric][0]).sum()), _along(result)
    parts = [
        f"Tied with it: {count(tied, 'setting')}, none with a smaller {axis}." * bool(tied),
        f"Within one standard error of it: {len(values) - tied:,} more." * (len(values) > tied),
    ]
    return " ".join(filter(None, parts))


def _along(result: Tuning) -> str:
    return strength_axis(TASKS[result.task])


def cautions(result: Tuning) -> list[Finding]:
    """What a reader should know before relying on the winner."""
    return [*_on_the_test(result), *_on_copies(result), *_on_faults(result), *_on_edges(result)]


def _on_the_test(result: Tuning) -> Iterator[Finding]:
    metric, rows = METRICS[result.metric], result.split
    if metric.sign * (result.test_score - result.baseline_score) <= 0:
        yield Finding(
            "",
            "On the test rows the winner is no better than a model that learnt nothing.",
            "Check the label and the features, or try other values.",
        )
    for shortfall in result.shortfalls:
        yield Finding("", shortfall, "More rows need a higher --timeout, or more memory.")
    if not result.converged:
        yield Finding("", "The winner's fit on all training rows did not converge.")
    if rows.target is not Target.VALUES and metric.name != "accuracy":
        counts = np.bincount(rows.y_test, minlength=len(rows.classes))
        if counts.min() < FEW_TEST_ROWS:
            rarest = quoted(rows.classes[counts.argmin()])
            yield Finding(
                "",
                f"The test score is rough: the class {rarest} has "
                f"{count(int(counts.min()), 'test row')}.",
                "Another --seed may give another winner, and quite another score.",
            )


def _on_copies(result: Tuning) -> Iterator[Finding]:
    metric, repeated, scores = METRICS[result.metric], result.split.repeated, result.scores
    if repeated.mean() < NOTABLE_REPEATS:
        return
    rest = "" if math.isnan(result.unseen_score) else fine_score(result.unseen_score, metric)
    yield Finding(
        "",
        f"Test rows that are copies of training rows: {repeated.sum():,} of {len(repeated):,}.",
        rest and f"On the others its {metric.title} is {rest}.",
    )
    if metric.unseen_column not in scores:
        return
    unseen = scores[metric.unseen_column][scores["converged"] & like_the_best(result)].dropna()
    leader = int((metric.sign * unseen).idxmax()) if 0 in unseen else 0
    if leader not in close_to_the_best(result):
        theirs, ours = fine_score(unseen[leader], metric), fine_score(unseen[0], metric)
        yield Finding(
            "",
            f"Without such copies the folds favour {setting_text(result, leader)}.",
            f"It has {theirs} there, and the winner {ours}. For rows that are new, tune with "
            "--drop-duplicates.",
            cells=(0, leader),
        )


def _on_faults(result: Tuning) -> Iterator[Finding]:
    scores = result.scores
    for status, (words, remedy) in FAULTS.items():
        if rows := np.flatnonzero(scores["status"] == status).tolist():
            message = scores["message"][rows[0]].removesuffix(".")
            first = f"{setting_text(result, rows[0])}: {message}. " * bool(message)
            verdict = f"{words.format(axis=_along(result))}: {count(len(rows), 'setting')}."
            yield Finding("", verdict, (first and f"Such as {first}") + remedy, cells=tuple(rows))


def _on_edges(result: Tuning) -> Iterator[Finding]:
    for axis in (*TASKS[result.task].axes, "gamma"):
        tried = {value for value in result.scores[axis].dropna() if not isinstance(value, str)}
        if len(tried) > 2 and result.best.get(axis) in (min(tried), max(tried)):
            yield Finding(
                "", f"The best {axis} is at the edge of the grid.", "Try values beyond it."
            )
