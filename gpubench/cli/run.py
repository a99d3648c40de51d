"""`gpubench run`."""

from pathlib import Path
from typing import Annotated

import typer

from gpubench.cli.axes import takes_study
from gpubench.cli.stopping import stopped_like_ctrl_c
from gpubench.measure.status import Status
from gpubench.study.model import Study


@takes_study()
def run(
    study: Study,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Start or continue a run here. [default: runs/TIME]"),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Measure on this Dask cluster.")
    ] = None,
    all_gpus: Annotated[
        bool, typer.Option("--all-gpus", help="Use every visible GPU of this machine.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what was read and count the cells.")
    ] = False,
) -> None:
    """Measure every combination of the axes.

    A LIST is values separated by commas, such as --kernel linear,rbf --scale 1,50,300.
    """
    from gpubench.runner import run as runner

    if dry_run:
        runner.dry_run(study, client=scheduler, all_gpus=all_gpus)
        return
    with stopped_like_ctrl_c():
        frame = runner.run(study, out, client=scheduler, all_gpus=all_gpus)

    from rich.console import Console

    from gpubench.report.page import write_report
    from gpubench.report.summary import print_summary

    print_summary(frame, Console())
    typer.echo(f"Report: {write_report(Path(frame.attrs['directory']))}")
    if (frame["status"] == Status.FAILED).any() and frame["fit_s"].isna().all():
        typer.echo("Error: no cell could be measured. The report says why each failed.", err=True)
        raise typer.Exit(1)
