"""`gpubench gate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpubench.cli import verdict
from gpubench.cli.axes import Option, takes_study
from gpubench.cli.stopping import stopped_like_ctrl_c
from gpubench.errors import InputError
from gpubench.results.tolerances import Tolerances
from gpubench.study.model import Study

if TYPE_CHECKING:
    from gpubench.results.outcome import Outcome


@takes_study(metric=Option("NAME", verdict.METRIC_HELP))
def gate(
    study: Study,
    old: Annotated[
        str | None, typer.Option(metavar="PYTHON", help="The environment to compare with.")
    ] = None,
    old_ref: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Or build it from this commit of the repository here."),
    ] = None,
    new: Annotated[
        str | None,
        typer.Option(metavar="PYTHON", help="The environment to judge. [default: this one]"),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Store the runs old and new here. [default: runs/TIME]"),
    ] = None,
    threshold: verdict.Threshold = Tolerances.threshold,
    accuracy_drop: verdict.AccuracyDrop = Tolerances.accuracy_points,
    allow_missing: verdict.AllowMissing = False,
    everything: verdict.Everything = False,
    markdown: verdict.Markdown = False,
    json_file: verdict.JsonFile = None,
    junit_file: verdict.JunitFile = None,
) -> None:
    """Measure a study in an old and a new environment in turns, and find what got worse.

    Exits with 0 for no regression, 1 for a regression, and 2 if it could not judge.
    """

    def judge() -> "Outcome":
        from rich.console import Console

        from gpubench.gate import environments, run
        from gpubench.gate.reference import from_reference
        from gpubench.runner.progress import Progress

        tolerances = Tolerances(threshold, accuracy_drop, study.metric)
        after = environments.current() if new is None else environments.named(new)
        with stopped_like_ctrl_c(), Progress(Console(stderr=True)) as progress:
            if old is not None and old_ref is None:
                before = environments.named(old)
            elif old_ref is not None and old is None:
                before = from_reference(old_ref, progress.say)
            else:
                raise InputError("give either --old PYTHON or --old-ref REF.")
            return run.gate(study, before, after, out, tolerances, progress)

    verdict.conclude(judge, allow_missing, everything, markdown, json_file, junit_file)
