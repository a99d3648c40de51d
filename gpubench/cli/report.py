"""`gpubench report`."""

from pathlib import Path
from typing import Annotated

import typer


def report(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A run directory.")],
) -> None:
    """Write DIR/report.html, with findings and figures."""
    from gpubench.report.page import write_report

    typer.echo(f"Report: {write_report(directory)}")
