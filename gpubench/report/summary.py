"""One screen of results for the terminal."""

from collections.abc import Iterable, Iterator
from itertools import islice

import pandas as pd
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.text import Text

from gpubench.report import advice, findings
from gpubench.report.tables.cells import cell_table
from gpubench.report.tables.layout import MOST_ROWS, heading
from gpubench.report.tables.scores import score_tables
from gpubench.report.tables.times import time_tables
from gpubench.report.wording import (
    Finding,
    count,
)
from gpubench.results.settings import comparable
from gpubench.terminal import printable

MOST_FINDINGS = 4


def print_summary(frame: pd.DataFrame, console: Console) -> None:
    """Print a few cells one by one, or many as tables of scores and time; then the findings."""
    frame = comparable(frame)
    statuses = ", ".join(f"{n:,} {name}" for name, n in frame["status"].value_counts().items())
    console.print(Text.assemble((count(len(frame), "cell"), "bold"), f": {statuses}"))
    if frame.empty:
        return
    if len(frame) <= MOST_ROWS:
        parts = [*cell_table(frame, console.width)]
    else:
        parts = [*score_tables(frame, console.width), *time_tables(frame)]
    parts.append("")
    parts += _findings("Normalization", advice.normalization_findings(frame))
    parts += _findings("Learnt nothing", advice.collapse_findings(frame))
    parts += _findings("Left out of the advice", advice.erased_findings(frame))
    if (frame["device"] == "gpu").any():
        parts += _findings("GPU", findings.crossover_findings(frame))
    parts += _findings("Not ok", [*findings.disagreement_findings(frame), *_not_ok(frame)])
    for part in parts:
        console.print(part)


def _not_ok(frame: pd.DataFrame) -> Iterator[Finding]:
    found = list(findings.status_findings(frame))
    for backend in dict.fromkeys(finding.subject for finding in found):
        own = [finding for finding in found if finding.subject == backend]
        example = [own[0].evidence] if len(own) == 1 else []
        yield Finding(backend, " ".join([finding.verdict for finding in own] + example))


def _findings(title: str, found: Iterable[Finding]) -> Iterator[RenderableType]:
    subjects: dict[str, list[str]] = {}
    for finding in found:
        subjects.setdefault(finding.verdict, []).append(finding.subject)
    if not subjects:
        return
    more = len(subjects) - MOST_FINDINGS
    yield heading(title, f"{more} more in the report" if more > 0 else "", gap="")
    for verdict, names in islice(subjects.items(), MOST_FINDINGS):
        line = Text.assemble((" | ".join(names) + ": ", "cyan"), printable(verdict))
        yield Padding.indent(line, 1)
