"""The page of one run or several."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from gpubench.measure.status import Status
from gpubench.report.cell_listing import cell_listing
from gpubench.report.contents import Contents, read_contents
from gpubench.report.document import Document
from gpubench.report.findings import findings
from gpubench.report.recommendation import RECOMMENDATION
from gpubench.report.references import shown_speedups
from gpubench.report.runs import days
from gpubench.report.sections import sections
from gpubench.report.summary import detail_tables, overview_tables
from gpubench.report.tables.runs import run_tables
from gpubench.report.wording import Finding, count, listed, span, value_text
from gpubench.results.runs import commits
from gpubench.results.settings import comparable, hardware_models
from gpubench.study.axes import AXES
from gpubench.study.tasks import TASKS

NOTEBOOK_WIDTH = 120  # in characters, by which the columns of a table are chosen


def write_report(directory: str | Path) -> Path:
    """Write a run's findings and figures as one page.

    Parameters
    ----------
    directory : path
        A run directory.

    Returns
    -------
    Path
        Of `report.html` in that directory.
    """
    return write_page(read_contents([directory]), Path(directory) / "report.html")


def write_page(contents: Contents, path: Path) -> Path:
    frame, headers = contents.frame, list(contents.headers.values())
    pairs = shown_speedups(frame, contents.reference, contents.reference_run)
    study = _in_common([header["study"] for header in headers])
    found = findings(frame, contents.reference, contents.reference_run)
    document = replace(
        _opening(frame, found, study.get("name")),
        description=study.get("description", ""),
        tables=[*overview_tables(frame, pairs)],
        sections=sections(frame, pairs),
        listing=cell_listing(frame, chain.from_iterable(found.values())),
        machine=_in_common([header["machine"] for header in headers]),
    )
    return document.write(path)


def notebook_view(frame: pd.DataFrame) -> str:
    """The findings and scores of some results as HTML, and below them the table itself."""
    table = pd.DataFrame._repr_html_(frame) or ""
    if frame.empty or not {*AXES, "status"} <= {*frame}:  # it was changed in place
        return table
    frame = comparable(frame)
    tables = detail_tables(frame, shown_speedups(frame), NOTEBOOK_WIDTH)
    document = replace(_opening(frame, findings(frame)), tables=tables)
    return f"{document.fragment()}<details><summary>The DataFrame</summary>{table}</details>"


def _opening(
    frame: pd.DataFrame, found: dict[str, list[Finding]], name: str | None = None
) -> Document:
    """What ran and what was found. A study with no name goes by its data."""
    data, advised = listed(frame["data"].unique()), found.get(RECOMMENDATION, [])
    return Document(
        name or data,
        facts=[data if name else "", *_facts(frame)],
        answer=[replace(each, subject="") if each.subject == data else each for each in advised],
        runs=[*run_tables(frame)],
        findings={heading: own for heading, own in found.items() if heading != RECOMMENDATION},
    )


def _facts(frame: pd.DataFrame) -> list[str]:
    runs, ok = frame["run"].nunique(), (frame["status"] == Status.OK).sum()
    threads = frame["threads"].dropna()
    return [
        count(runs, "run") if runs > 1 else "",
        listed(TASKS[task].title for task in frame["task"].unique()),
        f"{count(len(frame), 'cell')}, {ok:,} ok",
        listed(frame["backend"].unique()),
        *hardware_models(frame).dropna().unique(),
        f"threads {span(threads, value_text)}" if len(threads) else "",
        days(frame["date"]),
        *(f"commit {commit}" for commit in commits(frame).dropna().unique() if runs == 1),
    ]


def _in_common(mappings: list[dict[str, Any]]) -> dict[str, Any]:
    first, *others = mappings
    return {key: value for key, value in first.items() if all(o.get(key) == value for o in others)}
