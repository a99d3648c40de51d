"""`gpubench tune`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpubench.cli.axes import LIST, OPTIONS, Option, takes_study
from gpubench.cli.stopping import stopped_like_ctrl_c

if TYPE_CHECKING:
    from gpubench.study.model import Study


@takes_study(
    size=Option("SIZE", OPTIONS["size"].help, "8k; all for stored data"),
    kernel=OPTIONS["kernel"]._replace(default="linear,rbf"),
    C=Option(LIST, "Penalty on errors.", "0.01 to 1000, in steps of ten"),
    gamma=OPTIONS["gamma"]._replace(default="0.0001 to 10, in steps of ten"),
    backend=Option("NAME", "numpy, cupy, or auto for the GPU if there is one.", "auto"),
    epsilon=OPTIONS["epsilon"]._replace(default="0.1,0.3"),
    nu=OPTIONS["nu"]._replace(default="0.01,0.03,0.1,0.3,0.5"),
    task=Option("NAME", "What to fit: any task below that has scores.", "svm"),
)
def tune(
    study: "Study",
    folds: Annotated[int, typer.Option(metavar="K", help="Folds, stratified for classes.")] = 5,
    search: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="exhaustive: all settings on all rows. halving: all on a sample, the best on more "
            "rows. auto halves above 8,000 rows, unless you give --C and --gamma.",
        ),
    ] = "auto",
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For the scores, page and pipeline. [default: runs/TIME]"),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Fit on this Dask cluster.")
    ] = None,
    all_gpus: Annotated[
        bool, typer.Option("--all-gpus", help="Use every visible GPU of this machine.")
    ] = False,
) -> None:
    """Find the best setting by cross-validation.

    It searches every combination of normalization, scale, kernel, gamma, degree, coef0 and the
    task's own axes, by --metric. A LIST is values separated by commas. The other axes take one
    value each.
    """
    from gpubench.report.tuning_files import PIPELINE, SCORES, require_room
    from gpubench.tuning.search import nodes_for

    require_room(out)
    # The workers take longest to load their libraries. So they start first, and meanwhile this
    # process loads all that it will need, for the page too.
    with (
        stopped_like_ctrl_c(),
        _told_if_stopped(),
        nodes_for(study, scheduler, all_gpus, lambda text: progress.notice(text)) as nodes,
    ):
        from rich.console import Console

        from gpubench.report.document import compile_templates
        from gpubench.report.tuned import print_tuning, write_tuning
        from gpubench.runner.progress import Progress, shares_shown
        from gpubench.tuning.contest import search_on

        compile_templates()
        progress = Progress(console := Console(stderr=True))
        with shares_shown(console) as advance:
            result = search_on(nodes, study, folds, search, progress.say, advance)

    print_tuning(result, Console())
    typer.echo(f"Page, beside {SCORES} and {PIPELINE}: {write_tuning(result, out)}")


@contextmanager
def _told_if_stopped() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        typer.echo("Stopped. Nothing was written.", err=True)
        raise
