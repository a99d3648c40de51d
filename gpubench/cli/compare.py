"""`gpubench compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpubench.cli import verdict
from gpubench.results.tolerances import Tolerances
from gpubench.study import values

if TYPE_CHECKING:
    from gpubench.results.outcome import Outcome


def compare(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The run directory to compare with.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The run directory to judge.")],
    threshold: verdict.Threshold = Tolerances.threshold,
    accuracy_drop: verdict.AccuracyDrop = Tolerances.accuracy_points,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help=verdict.METRIC_HELP)] = None,
    allow_missing: verdict.AllowMissing = False,
    everything: verdict.Everything = False,
    markdown: verdict.Markdown = False,
    json_file: verdict.JsonFile = None,
    junit_file: verdict.JunitFile = None,
) -> None:
    """Find cells of a stored run that are slower, score lower, are larger or are no longer ok.

    Exits with 0 for no regression, 1 for a regression, and 2 if it could not judge.
    """

    def judge() -> "Outcome":
        from gpubench.gate.stored import compare_runs

        column = None if metric is None else values.metric(metric)
        return compare_runs(old, new, Tolerances(threshold, accuracy_drop, column))

    verdict.conclude(judge, allow_missing, everything, markdown, json_file, junit_file)
