"""`gpubench report`."""

from pathlib import Path
from typing import Annotated

import typer

from gpubench.cli.axes import MetricOption
from gpubench.errors import InputError


def report(
    directories: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="One run directory or several.")
    ],
    out: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="The page (.html), or the summary's tables as Markdown (.md) or LaTeX (.tex). "
            "May be repeated. [default: DIR/report.html]",
        ),
    ] = None,
    svg: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write every figure here as SVG.")
    ] = None,
    reference: Annotated[
        str | None,
        typer.Option(
            metavar="BACKEND", help="Give speed-ups over this backend. [default: sklearn]"
        ),
    ] = None,
    reference_run: Annotated[
        str | None,
        typer.Option(
            metavar="DIR",
            help="Give speed-ups over --reference in this run, or else over each backend itself.",
        ),
    ] = None,
    metric: MetricOption = None,
) -> None:
    """Write the findings, tables and figures of one run, or of several side by side."""
    from rich.console import Console

    from gpubench.report.contents import read_contents
    from gpubench.report.page import write_page
    from gpubench.report.paper import FORMATS, write_tables
    from gpubench.report.summary import print_summary
    from gpubench.report.svg import write_svgs

    writers = {".html": write_page, ".htm": write_page, **dict.fromkeys(FORMATS, write_tables)}
    files = out or ([] if svg else [directories[0] / "report.html"])
    for file in files:
        if file.suffix.lower() not in writers:
            raise InputError(f"cannot tell the format of {file}. End it in .html, .md or .tex.")
    contents = read_contents(directories, reference, reference_run, metric)
    several = len(contents.headers) > 1
    if several and not (out or svg):
        raise InputError("a report of several runs belongs to none of them. Give --out FILE.html.")
    if several or reference or reference_run or metric:  # `run` has printed the plain summary
        print_summary(contents.frame, Console(), contents.reference, contents.reference_run)
    for file in files:
        typer.echo(f"Report: {writers[file.suffix.lower()](contents, file)}")
    if svg:
        typer.echo(f"Figures: {len(write_svgs(contents, svg))} in {svg}")
