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
from gpubench.report.wording import TIMES, count, describe, duration, listed, rounded, shared
from gpubench.results.comparison import VERDICTS, Comparison
from gpubench.results.settings import varying
from gpubench.study.axes import AXES
from gpubench.study.metrics import METRICS
from gpubench.terminal import printable

MOST_ROWS = 20
# Below this share of the fit time, waiting for a core is not worth a word.
BUSY_SHARE = 0.1
TITLES = {
    "worse": "Worse",
    "near the limit": "Too near the time limit to judge",
    "better": "Better",
    "same": "Within noise or tolerance",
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


def describe_changes(
    found: Comparison, facts: Mapping[str, tuple[str, str]], everything: bool = False
) -> list[Section]:
    """The verdict, then the changes worst first. `facts` is from `header_changes`."""
    most = None if everything else MOST_ROWS
    sections = [_verdict(found)]
    for verdict in VERDICTS if everything else VERDICTS[:-1]:
        rows = found.changes[found.changes["verdict"] == verdict]
        sections.append(_listing(TITLES[verdict], rows, _change, most))
    for side, cells in {"old": found.only_old, "new": found.only_new}.items():
        title = f"Only in the {side} run: {count(len(cells), 'cell')}"
        sections.append(_listing(title, cells, lambda cell: {"status": cell["status"]}, most))
    differences = [{"what": name, "old": old, "new": new} for name, (old, new) in facts.items()]
    sections.append(Section("Machine and libraries", [] if facts else ["No change."], differences))
    return [section for section in sections if section.lines or section.rows]


def _verdict(found: Comparison) -> Section:
    total, worse, allowed = found.cells(*VERDICTS), found.cells("worse"), found.tolerances
    cells = count(total, "common cell")
    title = f"Regression in {worse:,} of {cells}" if worse else f"No regression in {cells}"
    if len(found.only_old):
        title += f"; the new run lacks {count(len(found.only_old), 'cell')}"
    line = f"Allowed: {allowed.threshold:g}{TIMES} in time and memory"
    measures = set(found.changes["measure"])
    if scores := [metric.title for name, metric in METRICS.items() if name in measures]:
        line += f", {allowed.accuracy_points:g} in 100 of {listed(scores)}"
    return Section(title, [*_slower_groups(found), f"{line}.", *_busy(found)])


def _slower_groups(found: Comparison) -> Iterator[str]:
    for stage, shifts in found.shifts.items():
        for shift in shifts:
            where = {"n_train" if axis == "size" else axis: v for axis, v in shift.where.items()}
            yield (
                f"{describe(where, where)}: {stage} takes {shift.ratio:.2f}{TIMES} the time "
                f"(median of {len(shift.cells):,} cells)."
            )


def _busy(found: Comparison) -> Iterator[str]:
    if max(found.waiting) > BUSY_SHARE:
        yield (
            "Fits waited for a free core for {:.0%} of their time in the old run and {:.0%} in "
            "the new. The times here leave that out.".format(*found.waiting)
        )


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


def _change(row: Mapping[str, Any]) -> dict[str, str]:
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
