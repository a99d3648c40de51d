"""`gpubench compare`."""

from pathlib import Path
from typing import Annotated

import typer

from gpubench.results.tolerances import Tolerances


def compare(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The run directory to hold against.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The run directory to judge.")],
    threshold: Annotated[
        float,
        typer.Option(
            metavar="RATIO", help="Time and memory may rise this much: 1.1 or 0.1 for 10%."
        ),
    ] = Tolerances.threshold,
    accuracy_drop: Annotated[
        float,
        typer.Option(
            metavar="POINTS",
            help="Accuracy, R\N{SUPERSCRIPT TWO} or ROC AUC may fall by this many points in 100.",
        ),
    ] = Tolerances.accuracy_points,
    everything: Annotated[
        bool, typer.Option("--all", help="List every figure of every cell, changed or not.")
    ] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown.")] = False,
) -> None:
    """Find cells that are slower, score lower, are larger or are no longer ok.

    Exits with 0 for no regression, 1 for a regression, and 2 if the runs cannot be compared.
    """
    from rich.console import Console

    from gpubench.report.changes import as_markdown, describe_changes, print_changes
    from gpubench.results import comparison
    from gpubench.store.reader import load, read_header

    tolerances = Tolerances(threshold + 1 if 0 <= threshold < 1 else threshold, accuracy_drop)
    headers = read_header(old), read_header(new)
    found = comparison.compare(load(old), load(new), tolerances, comparison.changed_data(*headers))
    sections = describe_changes(found, comparison.header_changes(*headers), everything)
    if markdown:
        typer.echo(as_markdown(sections))
    else:
        print_changes(sections, Console())
    raise typer.Exit(1 if found.cells("worse") else 0)
