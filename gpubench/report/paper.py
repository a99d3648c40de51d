"""The summary's tables as a file for a paper or a slide, for every dataset."""

from collections.abc import Iterator
from pathlib import Path

from gpubench.report.contents import Contents, writing_to
from gpubench.report.references import shown_speedups
from gpubench.report.summary import detail_tables, overview_tables
from gpubench.report.tables.latex import as_latex
from gpubench.report.tables.layout import Table
from gpubench.report.tables.markdown import as_markdown
from gpubench.report.tables.runs import run_tables
from gpubench.results.settings import grouped

WIDTH = 100  # in characters, by which a table's columns are chosen
FORMATS = {".md": as_markdown, ".tex": as_latex}


def write_tables(contents: Contents, path: Path) -> Path:
    text = FORMATS[path.suffix.lower()](_tables(contents))
    with writing_to(path):
        path.write_text(text, encoding="utf-8")
    return path


def _tables(contents: Contents) -> Iterator[Table]:
    frame = contents.frame
    pairs = shown_speedups(frame, contents.reference, contents.reference_run)
    yield from run_tables(frame)
    for (data,), own in grouped(frame, ["data"]):
        yield from detail_tables(own, pairs[pairs["data"] == data], WIDTH)
    yield from overview_tables(frame, pairs)
