"""One screen of results for the terminal."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import pandas as pd
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.text import Text

from gpubench.report import advice, findings, standings
from gpubench.report.recommendation import (
    ABOUT_THE_DATA,
    RECOMMENDATION,
    data_findings,
    recommendations,
)
from gpubench.report.references import shown_speedups
from gpubench.report.runs import unpaired_findings
from gpubench.report.tables.approximate import approximate_tables
from gpubench.report.tables.cells import cell_table
from gpubench.report.tables.layout import MOST_ROWS, Table, for_terminal, heading
from gpubench.report.tables.means import mean_tables, thread_tables
from gpubench.report.tables.runs import run_tables
from gpubench.report.tables.scores import score_tables
from gpubench.report.tables.times import time_tables
from gpubench.report.wording import (
    Finding,
    count,
    score_text,
    span,
)
from gpubench.results.accuracy import best_settings
from gpubench.results.scores import metric_of, with_scores
from gpubench.results.settings import comparable, grouped
from gpubench.terminal import printable

MOST_FINDINGS = 4
MOST_WITH_EVIDENCE = 2  # recommendations; more than these get a line each


def print_summary(
    frame: pd.DataFrame,
    console: Console,
    reference: str | None = None,
    reference_run: str | None = None,
) -> None:
    """Print the recommendation, the cells or tables of their scores and times, and the findings."""
    frame = comparable(frame)
    statuses = ", ".join(f"{n:,} {name}" for name, n in frame["status"].value_counts().items())
    console.print(Text.assemble((count(len(frame), "cell"), "bold"), f": {printable(statuses)}"))
    if frame.empty:
        return
    pairs = shown_speedups(frame, reference, reference_run)
    tables = [*run_tables(frame), *detail_tables(frame, pairs, console.width)]
    if len(frame) > MOST_ROWS:
        tables += approximate_tables(frame)
    # With a cell for each backend, the table of cells has said it all.
    if frame["backend"].duplicated().any():
        tables += [*mean_tables(frame, pairs), *thread_tables(frame)]
    parts = [*_first_screen(frame), *(part for table in tables for part in for_terminal(table))]
    parts.append("")
    parts += _findings(standings.TITLE, standings.fastest_findings(frame))
    parts += _findings("Runs", unpaired_findings(frame, pairs, reference_run))
    parts += _findings("Normalization", advice.normalization_findings(frame))
    parts += _findings("Learnt nothing", advice.collapse_findings(frame), _baselines(frame))
    parts += _findings("Left out of the advice", advice.erased_findings(frame))
    if (frame["device"] == "gpu").any():
        parts += _findings("GPU", findings.crossover_findings(frame))
    parts += _findings("Not ok", [*_disagreements(frame), *_not_ok(frame)])
    for part in parts:
        console.print(part)


def _first_screen(frame: pd.DataFrame) -> Iterator[RenderableType]:
    rankings = best_settings(frame)
    advised = list(recommendations(frame, rankings))
    if 0 < len(advised) <= MOST_WITH_EVIDENCE:
        advised = [replace(each, verdict=f"{each.verdict} {each.evidence}") for each in advised]
    yield from _findings(RECOMMENDATION, advised)
    yield from _findings(ABOUT_THE_DATA, data_findings(frame, rankings))


def detail_tables(frame: pd.DataFrame, pairs: pd.DataFrame, width: int) -> list[Table]:
    """A few cells one by one, or many as tables of scores and time."""
    if len(frame) <= MOST_ROWS:
        return [cell_table(frame, pairs, width)]
    return [*score_tables(frame, width), *time_tables(frame, pairs[pairs["chosen"]])]


def overview_tables(frame: pd.DataFrame, pairs: pd.DataFrame) -> Iterator[Table]:
    yield from standings.fastest_tables(frame)
    yield from approximate_tables(frame)
    yield from mean_tables(frame, pairs)
    yield from thread_tables(frame)


def _disagreements(frame: pd.DataFrame) -> list[Finding]:
    """The pairs grow with the square of the backends, and would leave no room for the statuses."""
    found = list(findings.disagreement_findings(frame))
    if len(found) < MOST_FINDINGS:
        return found
    return [Finding(f"{len(found)} pairs of backends", "Disagree; the report says where.")]


def _not_ok(frame: pd.DataFrame) -> Iterator[Finding]:
    found = list(findings.status_findings(frame))
    for backend in dict.fromkeys(finding.subject for finding in found):
        own = [finding for finding in found if finding.subject == backend]
        example = [own[0].evidence] if len(own) == 1 else []
        yield Finding(backend, " ".join([finding.verdict for finding in own] + example))


def _baselines(frame: pd.DataFrame) -> str:
    """Such as "by accuracy, baseline 50.0%"."""
    scored = with_scores(frame).dropna(subset="baseline")
    return "; ".join(
        f"by {metric.title}, baseline {span(own['baseline'], partial(score_text, metric=metric))}"
        for _, own in grouped(scored, ["metric"])
        if (metric := metric_of(own))
    )


def _findings(title: str, found: Iterable[Finding], note: str = "") -> Iterator[RenderableType]:
    subjects: dict[str, list[str]] = {}
    for finding in found:
        subjects.setdefault(finding.verdict, []).append(finding.subject)
    if not subjects:
        return
    more = len(subjects) - MOST_FINDINGS
    notes = [note, f"{more} more in the report" if more > 0 else ""]
    yield heading(title, "; ".join(filter(None, notes)), gap="")
    for verdict, names in islice(subjects.items(), MOST_FINDINGS):
        line = Text.assemble((printable(" | ".join(names)) + ": ", "cyan"), printable(verdict))
        yield Padding.indent(line, 1)
