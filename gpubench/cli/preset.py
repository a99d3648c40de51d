"""`gpubench preset`."""

from typing import Annotated

import typer

from gpubench.study.files import PRESETS, preset_descriptions
from gpubench.study.values import one_of


def preset(name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None) -> None:
    """List the presets, or print one as a study file to edit."""
    if name is None:
        typer.echo(_table())
    else:
        typer.echo(PRESETS[one_of("preset", PRESETS)(name)].read_text(encoding="utf-8"), nl=False)


def listing() -> str:
    """The presets for a help page, where \\b keeps a paragraph's lines apart."""
    return f"\b\nPresets (copy one with: gpubench preset NAME > study.toml):\n{_table()}"


def _table() -> str:
    width = max(map(len, PRESETS))
    return "\n".join(f"  {name:{width}}  {text}" for name, text in preset_descriptions().items())
