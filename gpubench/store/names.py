"""What the runs of one table are called."""

import os
from collections.abc import Iterable
from pathlib import Path


def name_runs(directories: Iterable[str | os.PathLike[str]]) -> dict[str, Path]:
    """Each directory once, under the shortest end of its path that no other has.

    So `laptop/run` and `host/run` keep their parents, and `runs/a` and `runs/b` are `a` and `b`.
    """
    distinct: dict[Path, Path] = {}
    for directory in map(Path, directories):
        distinct.setdefault(directory.resolve(), directory)
    # A link such as `latest` keeps its own name, but `..` names nothing.
    paths = [real if ".." in path.parts else path.absolute() for real, path in distinct.items()]
    return {_name(path, paths): given for path, given in zip(paths, distinct.values(), strict=True)}


def _name(path: Path, paths: list[Path]) -> str:
    depth = 1
    while sum(other.parts[-depth:] == path.parts[-depth:] for other in paths) > 1:
        depth += 1
    # A file name need not be valid UTF-8, and a column's text must be.
    return os.fsencode(Path(*path.parts[-depth:])).decode(errors="backslashreplace")
