"""What `gpubench tune` prints and writes."""

from pathlib import Path

import pandas as pd
from rich.console import Console

from gpubench.measure.status import Status
from gpubench.report.document import Document, Section
from gpubench.report.figures.tuning import fine_score, tuning_map
from gpubench.report.listing import Column, Kind, Listing
from gpubench.report.tables.layout import Table
from gpubench.report.tuning_files import PAGE, PIPELINE, SCORES
from gpubench.report.tuning_findings import (
    cautions,
    close_to_the_best,
    evidence,
    folds_text,
    like_the_best,
    setting_text,
)
from gpubench.report.wording import Finding, count
from gpubench.store.writer import new_directory, writing
from gpubench.study.metrics import METRICS, Metric
from gpubench.study.tasks import TASKS
from gpubench.terminal import printable
from gpubench.tuning.result import Tuning
from gpubench.tuning.space import searched_axes

NEXT_BEST, RUNNERS_UP = "Next best, on the same folds", 4
MOST_PRINTED_LINES = 50  # of the source, which names every column and category


def print_tuning(result: Tuning, console: Console) -> None:
    others, found = _runners_up(result).itertuples(index=False), cautions(result)
    source = result.pipeline.splitlines()
    paragraphs = [
        [_verdict(result), *(f"  {sentence}" for sentence in evidence(result))],
        [f"  {score}  {setting}" for score, setting in others],
        [f"{finding.verdict} {finding.evidence}".strip() for finding in found],
        source if len(source) <= MOST_PRINTED_LINES else [],
    ]
    headings: list[list[str]] = [
        [],
        [f"{NEXT_BEST}:"],
        [],
        [f"The model, as in {PIPELINE}:", ""],
    ]
    for heading, lines in zip(headings, paragraphs, strict=True):
        if lines:
            text = "\n".join(map(printable, [*heading, *lines, ""]))
            console.print(text, markup=False, emoji=False, highlight=False, soft_wrap=True)


def document(result: Tuning) -> Document:
    """All that the terminal says, with the maps and every setting's score."""
    metric, scores, others = METRICS[result.metric], result.scores, _runners_up(result)
    close = tuple(close_to_the_best(result).tolist())
    findings = {
        "Before you rely on it": cautions(result),
        "About the data": [Finding("", "", note) for note in result.notes],
    }
    return Document(
        f"Tuning on {result.data}",
        facts=[
            TASKS[result.task].title,
            f"{count(len(scores), 'setting')} in {count(len(result.folds), 'fold')}",
            f"by {metric.title}",
            f"on the {result.device.upper()}",
        ],
        answer=[Finding("", _verdict(result), " ".join(evidence(result)), cells=close)],
        findings={heading: found for heading, found in findings.items() if found},
        tables=[Table(NEXT_BEST, "", others, ["setting"])] * bool(len(others)),
        sections=_maps(result),
        code={PIPELINE: result.pipeline},
        listing=_listing(result),
    )


def _maps(result: Tuning) -> list[Section]:
    """One for each round, from the last back to the first."""
    metric, sections = METRICS[result.metric], []
    for number, (scores, _) in enumerate(result.rounds, 1):
        star = "winner" if number == len(result.rounds) else "best on these rows"
        heading = f"Round {number}, on {scores['n_train'][0]:,} rows"
        caption = (
            f"Mean {metric.title}{', in percent,' * metric.in_percent} over the folds, "
            f"{folds_text(scores)}. The star is the {star}, and a score in brackets did not "
            "converge. Hover for the standard deviation."
        )
        chart = tuning_map(scores, result.task, metric.name)
        sections.append(Section(heading if result.rounds[1:] else "All scores", caption, [chart]))
    return sections[::-1]


def _verdict(result: Tuning) -> str:
    return f"Best: {setting_text(result, 0)}"


def _runners_up(result: Tuning) -> pd.DataFrame:
    metric, scores = METRICS[result.metric], result.scores
    values = scores[metric.name][like_the_best(result)].dropna().iloc[1 : 1 + RUNNERS_UP]
    rows = [(fine_score(value, metric), setting_text(result, row)) for row, value in values.items()]
    return pd.DataFrame(rows, columns=[metric.title, "setting"])


def _listing(result: Tuning) -> Listing:
    metric, scores = METRICS[result.metric], result.scores
    kind = _kind(metric)
    figures = {
        metric.name: metric.title,
        f"{metric.name}_std": "standard deviation",
        metric.unseen_column: "without copies",
    }
    usual = TASKS[result.task].metrics[0]
    columns = [
        Column("status", scores["status"], alarming={*scores["status"]} - {Status.OK}),
        *(Column(axis, scores[axis]) for axis in searched_axes(TASKS[result.task])),
        Column("training rows", scores["n_train"]),
        *(Column(title, scores[name], kind) for name, title in figures.items() if name in scores),
        *([] if usual is metric else [Column(usual.title, scores[usual.name], _kind(usual))]),
        Column("reason", scores["message"], Kind.NOTE),
    ]
    return Listing("setting", columns)


def _kind(metric: Metric) -> Kind:
    return Kind.PERCENT if metric.in_percent else Kind.NUMBER


def write_tuning(result: Tuning, directory: Path | None) -> Path:
    """Write the scores, the pipeline and the page, and return the page's path."""
    with writing(directory or Path.cwd()):
        directory = directory or new_directory()
        directory.mkdir(parents=True, exist_ok=True)
        result.scores.to_csv(directory / SCORES, index=False)
        (directory / PIPELINE).write_text(result.pipeline, encoding="utf-8")
        return document(result).write(directory / PAGE)
