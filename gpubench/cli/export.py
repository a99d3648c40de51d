"""`gpubench export`."""

from pathlib import Path
from typing import Annotated

import typer

from gpubench.errors import InputError


def export(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A run directory.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Ends in .csv, .parquet or .json.")],
) -> None:
    """Write a run's results as one table, a row a cell."""
    from gpubench.results.export import export as write
    from gpubench.results.store import HEADER, RECORDS, load

    frame = load(directory)
    if file.name == HEADER and file.with_name(RECORDS).exists():
        raise InputError(f"{file} is part of a run. Choose another name.")
    write(frame, file)
    typer.echo(f"Wrote {len(frame):,} rows to {file}")
