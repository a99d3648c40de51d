"""`gpubench report`."""

from pathlib import Path
from typing import Annotated

import typer


def report(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A run directory.")],
) -> None:
    """Write DIR/report.html: findings, figures and every cell, in one offline page."""
    from gpubench.report.page import write_report

    typer.echo(f"Report: {write_report(directory)}")
