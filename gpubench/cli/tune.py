"""`gpubench tune`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpubench.cli.axes import LIST, OPTIONS, Option, takes_study

if TYPE_CHECKING:
    from gpubench.study.model import Study


@takes_study(
    size=Option("SIZE", OPTIONS["size"].help, "8k; all for stored data"),
    kernel=OPTIONS["kernel"]._replace(default="linear,rbf"),
    C=Option(LIST, "Price of slack.", "0.01 to 1000, in steps of ten"),
    gamma=OPTIONS["gamma"]._replace(default="0.0001 to 10, in steps of ten"),
    backend=Option("NAME", "numpy, cupy, or auto for the GPU if there is one.", "auto"),
    epsilon=OPTIONS["epsilon"]._replace(default="0.1,0.3"),
    nu=OPTIONS["nu"]._replace(default="0.01,0.03,0.1,0.3,0.5"),
    task=Option("NAME", "What to fit: any task below that has scores.", "svm"),
    timeout=None,
)
def tune(
    study: "Study",
    folds: Annotated[int, typer.Option(metavar="K", help="Folds, stratified for classes.")] = 5,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For the scores, map and pipeline. [default: runs/TIME]"),
    ] = None,
) -> None:
    """Find the best setting by cross-validation.

    It searches every combination of normalization, scale, kernel, gamma, degree, coef0 and the
    task's own axes, by the first of the task's scores. A LIST is values separated by commas. The
    other axes take one value each.
    """
    from rich.console import Console
    from rich.progress import Progress as Bar

    from gpubench.report.tuned import print_tuning, require_room, write_tuning
    from gpubench.runner.progress import Progress
    from gpubench.study.tasks import TASKS
    from gpubench.tuning import search
    from gpubench.tuning.space import strength_axis

    require_room(out)
    console = Console(stderr=True)
    with Bar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Tuning", total=1)
        say, advance = Progress(console).say, lambda share: bar.advance(task, share)
        if any("timeout" in grid.given() for grid in study.grids()):
            say("The timeout does not apply: tune lets every fit finish.")
        result = search.tune(study, folds, say=say, advance=advance)
    print_tuning(result, Console())
    typer.echo(f"{strength_axis(TASKS[result.task])} x gamma map: {write_tuning(result, out)}")
