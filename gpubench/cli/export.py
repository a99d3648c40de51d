"""`gpubench export`."""

from pathlib import Path
from typing import Annotated

import typer


def export(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A run directory.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Ends in .csv, .parquet or .json.")],
    force: Annotated[
        bool, typer.Option("--force", help="Replace FILE even if it is not an earlier export.")
    ] = False,
) -> None:
    """Write a run's results as one table, a row a cell."""
    from gpubench.store.export import export as write
    from gpubench.store.export import refuse_inputs
    from gpubench.store.reader import load, read_header

    frame = load(directory)
    if not force:
        refuse_inputs(file, read_header(directory))
    write(frame, file, force)
    typer.echo(f"Wrote {len(frame):,} rows to {file}")
