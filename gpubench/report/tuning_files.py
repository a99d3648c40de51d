"""The files of `gpubench tune`. It looks for them before it loads any library."""

from pathlib import Path

from gpubench.errors import InputError

SCORES, PIPELINE, PAGE = "scores.csv", "pipeline.py", "tuning.html"


def require_room(directory: Path | None) -> None:
    if directory and directory.is_file():
        raise InputError(f"{directory} is a file. Give a folder as --out.")
    for name in (SCORES, PIPELINE, PAGE):
        if directory and (directory / name).exists():
            raise InputError(f"{directory / name} exists and would be lost. Give another --out.")
