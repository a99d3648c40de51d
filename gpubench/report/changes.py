"""A comparison of two runs, for the terminal and as Markdown."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gpubench.report.tables.markdown import escaped, pipe_table
from gpubench.report.wording import (
    TIMES,
    count,
    describe,
    duration,
    listed,
    rounded,
    shared,
    typical,
)
from gpubench.results.changes import Verdict
from gpubench.results.comparison import Comparison
from gpubench.results.outcome import ExitCode, Outcome
from gpubench.results.settings import varying
from gpubench.results.waiting import BUSY_SHARE
from gpubench.study.axes import AXES
from gpubench.study.metrics import METRICS
from gpubench.terminal import printable

MOST_ROWS = 20
TITLES = {
    Verdict.WORSE: "Worse",
    Verdict.UNCONFIRMED: "Suspects that were neither confirmed nor cleared",
    Verdict.WITHIN_NOISE: "Over the threshold or the time limit, but within noise",
    Verdict.BETTER: "Better",
    Verdict.SAME: "Within tolerance",
}
# `describe` reads out the rows of a cell, and a cell that never ran has only its size.
NAMED_AXES = ["n_train" if axis == "size" else axis for axis in AXES]


@dataclass(frozen=True)
class Section:
    title: str
    lines: list[str] = field(default_factory=list)
    rows: list[dict[str, str]] = field(default_factory=list)
    more: int = 0

    @property
    def rest(self) -> str:
        return f"{self.more:,} more with --all" if self.more else ""


def describe_changes(outcome: Outcome, everything: bool = False) -> list[Section]:
    """The verdict, then the changes worst first, what was not judged, and what was compared."""
    found, most = outcome.found, None if everything else MOST_ROWS
    sections = [Section(headline(outcome), list(_remarks(outcome)))]
    for verdict, title in TITLES.items():
        if everything or verdict is not Verdict.SAME:
            rows = found.changes[found.changes["verdict"] == verdict]
            sections.append(_listing(title, rows, change_texts, most))
    unmeasured = found.common[~found.common["measured"]]
    title = f"Without a result in both runs: {count(len(unmeasured), 'cell')}"
    sections.append(_listing(title, unmeasured, _statuses, most))
    for side, cells in {"old": found.only_old, "new": found.only_new}.items():
        title = f"Only in the {side} run: {count(len(cells), 'cell')}"
        sections.append(_listing(title, cells, lambda cell: {"status": cell["status"]}, most))
    facts = [*outcome.sides.items(), *outcome.differences.items()]
    table = [{"what": name, "old": old, "new": new} for name, (old, new) in facts]
    unchanged = [] if outcome.differences else ["The machine and the libraries are the same."]
    sections.append(Section("What was compared", unchanged, table))
    return [section for section in sections if section.lines or section.rows]


def headline(outcome: Outcome) -> str:
    found = outcome.found
    match outcome.exit_code:
        case ExitCode.REGRESSION:
            cells = count(len(found.common), "common cell")
            return f"Regression in {found.cells(Verdict.WORSE):,} of {cells}"
        case ExitCode.COULD_NOT_JUDGE:
            return f"Could not judge: {'; '.join(outcome.obstacles)}"
    title = f"No regression in {count(found.common['measured'].sum(), 'measured cell')}"
    if doubtful := found.cells(Verdict.WITHIN_NOISE):
        title += f"; {doubtful:,} over the threshold, but within noise"
    return "; ".join([title, *outcome.gaps, *["both sides have the same code"] * outcome.same_code])


def _remarks(outcome: Outcome) -> Iterator[str]:
    found = outcome.found
    if outcome.exit_code is ExitCode.REGRESSION and outcome.gaps:
        yield f"Also, {'; '.join(outcome.gaps)}."
    elif outcome.obstacles and outcome.obstacles == outcome.gaps:
        yield "To judge only the cells that both runs have, give --allow-missing."
    yield from _slower_groups(found)
    line = f"Allowed: {found.tolerances.threshold:g}{TIMES} in time and memory"
    measures = set(found.changes["measure"])
    if scores := [metric.title for name, metric in METRICS.items() if name in measures]:
        line += f", {found.tolerances.accuracy_points:g} in 100 of {listed(scores)}"
    yield f"{line}."
    if outcome.rounds:
        again = f", and suspects up to {outcome.rounds} times" * (outcome.rounds > 1)
        yield f"Each cell was measured on both sides in turns{again}."
    else:
        yield from _blind_spots(found)
    if max(found.waiting) > BUSY_SHARE:
        line = "Fits waited for a core for {:.0%} of their time in the old run, {:.0%} in the new. "
        if found.busy:
            line += "The times here leave out what other jobs have caused."
        else:
            line += "That counts as their time, since a library with too many threads waits too."
        yield line.format(*found.waiting)


def _slower_groups(found: Comparison) -> Iterator[str]:
    for stage, shifts in found.shifts.items():
        for shift in shifts:
            yield (
                f"{describe(shift.where, shift.where)}: {stage} takes {shift.ratio:.2f}{TIMES} the "
                f"time (median of {len(shift.rows):,} cells)."
            )


def _blind_spots(found: Comparison) -> Iterator[str]:
    """How large a slowdown the noise of two stored runs can hide."""
    for stage, groups in found.groups.items():
        unseen = found.changes.loc[found.changes["measure"] == stage, "unseen"]
        if len(unseen):
            line = f"Could have missed, in {stage} time: {typical(unseen, _times)} in one cell"
            if groups:
                line += f", {_times(max(group.unseen for group in groups))} in a whole kernel"
            yield f"{line}."
    if found.cells(Verdict.WITHIN_NOISE):
        yield "To settle the cells that are within noise, use gpubench gate."


def _times(factor: float) -> str:
    return rounded(factor, 3) + TIMES


def _statuses(cell: Mapping[str, Any]) -> dict[str, str]:
    message = cell["message"] if isinstance(cell["message"], str) else ""
    return {"old": str(cell["old"]), "new": str(cell["new"]), "message": message}


def _listing(
    title: str, cells: pd.DataFrame, figures: Callable[[Any], dict[str, str]], most: int | None
) -> Section:
    if cells.empty:
        return Section(title)
    cells = cells.assign(n_train=cells["size"])
    apart = varying(cells, NAMED_AXES) or ["kernel", "backend"]
    rows = [
        {"cell": describe(c, apart) + " (approximate)" * c.get("approximate", False), **figures(c)}
        for c in cells[:most].to_dict("records")
    ]
    common = shared(cells, [axis for axis in NAMED_AXES if axis not in apart])
    return Section(title, [f"With {common}."], rows, len(cells) - len(rows))


def change_texts(row: Mapping[str, Any]) -> dict[str, str]:
    text: Callable[[Any], str]
    change = f"{row['change']:.2f}{TIMES}"
    match row["measure"]:
        case "status":
            text, change = str, ""
        case name if name in METRICS and METRICS[name].in_percent:
            text, change = "{:.2%}".format, f"{100 * row['change']:+.2f}"
        case name if name in METRICS:
            text, change = "{:z.4g}".format, f"{row['change']:+.3g}"
        case "fit" | "predict":
            text = duration
        case _:
            text = _mebibytes
    return {"what": row["measure"], "old": text(row["old"]), "new": text(row["new"]), "by": change}


def _mebibytes(size: float) -> str:
    return f"{rounded(size / 2**20, 3)} MiB"


def print_changes(sections: list[Section], console: Console) -> None:
    """Every string goes in as `Text`, so that Rich reads no markup in a user's names."""
    for number, section in enumerate(sections):
        console.print(Text("\n" * bool(number) + section.title, "bold"), soft_wrap=True)
        for line in section.lines:
            console.print(Text(printable(line)), soft_wrap=True)
        if section.rows:
            table = Table(
                box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True, caption=section.rest
            )
            for name in section.rows[0]:
                table.add_column(name, overflow="fold", no_wrap=name == "by")
            for row in section.rows:
                table.add_row(*(Text(printable(text)) for text in row.values()))
            console.print(table)


def as_markdown(sections: list[Section]) -> str:
    blocks = []
    for number, section in enumerate(sections):
        blocks += [f"{'###' if number else '##'} {section.title}", *map(escaped, section.lines)]
        if section.rows:
            blocks += [pipe_table(pd.DataFrame(section.rows)), section.rest]
    return "\n\n".join(filter(None, blocks))
