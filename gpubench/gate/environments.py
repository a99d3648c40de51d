"""Where a side of a gate is measured: in this Python, or in one that the user names."""

import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gpubench.backends.outside import file_of
from gpubench.errors import InputError


@dataclass(frozen=True)
class Checkout:
    """A commit of `repository`, in the folder `source`, with the `packages` that it installs."""

    repository: Path
    commit: str
    source: Path
    packages: list[str] = field(default_factory=list)

    def counterpart(self, path: Path) -> Path:
        """The same file at this commit. Any path outside the working tree stays as it is."""
        if not is_source_in(self.repository, path):
            return path
        return self.source / path.relative_to(self.repository)


@dataclass(frozen=True)
class Environment:
    """How to start a side. `title` names it for the user."""

    title: str
    python: str
    variables: Mapping[str, str]
    folder: Path | None = None
    checkout: Checkout | None = None
    is_current: bool = False

    def backend(self, backend: str) -> str:
        """The backend as this side knows it: a file of the repository is that of its commit."""
        if self.checkout and (path := file_of(backend)):
            return f"{self.checkout.counterpart(path)}:{backend.rpartition(':')[2]}"
        return backend


def is_source_in(repository: Path, path: Path) -> bool:
    """Whether the path is in the working tree, and not in an environment that is kept there."""
    apart = {".git", "site-packages", "dist-packages"}
    if not path.is_relative_to(repository):
        return False
    prefixes = (Path(prefix).resolve() for prefix in (sys.prefix, sys.base_prefix))
    kept_there = [prefix for prefix in prefixes if not repository.is_relative_to(prefix)]
    return apart.isdisjoint(path.relative_to(repository).parts) and not any(
        map(path.is_relative_to, kept_there)
    )


def current() -> Environment:
    """The environment of this process, which imports just what this process would."""
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    return Environment(sys.executable, sys.executable, variables, is_current=True)


def named(python: str | os.PathLike[str]) -> Environment:
    """Another Python, or the one in an environment's folder.

    It imports what is installed in it. Neither ``PYTHONPATH`` nor the current folder comes first,
    or both sides would get the code that is there.
    """
    given = Path(python).expanduser()
    found = shutil.which(given / "bin/python" if given.is_dir() else os.path.expanduser(python))  # noqa: PTH111
    if not found:
        raise InputError(
            f"{os.fspath(python)!r} is no Python that can be run. Give one such as old/bin/python. "
            "A git reference goes after --old-ref, and stored runs go to `gpubench compare`."
        )
    path = str(Path(found).absolute())  # not resolved: a link is what makes it the environment's
    # The commit of the current folder says nothing about its code, and is kept out of its run.
    return Environment(path, path, own_variables() | {"GIT_DIR": os.devnull})


def own_variables() -> dict[str, str]:
    """This process's variables, less those that would hand its code to another Python."""
    return {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
