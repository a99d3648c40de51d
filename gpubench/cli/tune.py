"""`gpubench tune`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpubench.cli.axes import takes_study

if TYPE_CHECKING:
    from gpubench.study.model import Study


@takes_study
def tune(
    study: "Study",
    folds: Annotated[int, typer.Option(metavar="K", help="Stratified folds.")] = 5,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For the scores, map and pipeline. [default: runs/TIME]"),
    ] = None,
) -> None:
    """Find the best normalization, kernel, C, gamma and degree by cross-validation.

    Unless they are given, the kernels are linear and rbf, C goes from 0.01 to 1000 and gamma from
    0.0001 to 10, in steps of ten.
    """
    from rich.console import Console
    from rich.progress import Progress as Bar

    from gpubench.report.tuned import print_tuning, require_room, write_tuning
    from gpubench.runner.progress import Progress
    from gpubench.tuning import search

    require_room(out)
    console = Console(stderr=True)
    with Bar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Tuning", total=1)
        say, advance = Progress(console).say, lambda share: bar.advance(task, share)
        result = search.tune(study, folds, say=say, advance=advance)
    print_tuning(result, Console())
    typer.echo(f"C x gamma map: {write_tuning(result, out)}")
