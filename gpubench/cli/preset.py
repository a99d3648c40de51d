"""`gpubench preset`."""

from typing import Annotated

import typer


def preset(name: Annotated[str | None, typer.Argument(metavar="NAME")] = None) -> None:
    """List the presets, or print one as a study file to edit."""
    from gpubench.study.files import PRESETS, preset_table
    from gpubench.study.values import one_of

    if name is None:
        typer.echo(preset_table())
    else:
        typer.echo(
            PRESETS[one_of("preset", PRESETS.keys)(name)].read_text(encoding="utf-8"), nl=False
        )
