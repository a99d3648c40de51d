"""Build an environment from a git reference of the repository that the command runs in.

It is a virtual environment on top of the current one. A commit that is a Python package is
installed into it, with whatever it needs that the current one lacks. It is kept in git's own
folder, so that the next gate against that commit neither builds nor compiles again.
"""

import hashlib
import shutil
import subprocess
import sys
import sysconfig
import time
import tomllib
import venv
from collections.abc import Callable
from dataclasses import replace
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from gpubench.errors import InputError
from gpubench.gate.environments import Checkout, Environment, own_variables

KEPT_UNUSED_S = 7 * 24 * 3600
LAST_WORDS = 15  # lines of a failed command's output


def from_reference(reference: str, notify: Callable[[str], None]) -> Environment:
    """Check out and install the commit, unless an earlier gate has."""
    repository = Path(_git("rev-parse", "--show-toplevel", task="--old-ref needs a git repository"))
    commit = _resolve(reference)
    title = (
        f"commit {commit[:7]}" if commit.startswith(reference) else f"{reference} ({commit[:7]})"
    )
    builds = Path(_git("rev-parse", "--absolute-git-dir")) / "gpubench"
    based_on = hashlib.sha256(repr((sys.prefix, sys.version)).encode()).hexdigest()[:8]
    build = builds / f"{commit[:12]}-{based_on}"
    checkout, done = Checkout(repository.resolve(), commit, build / "source"), build / "done"
    python, site = build / "venv/bin/python", _site_packages(build / "venv")
    try:
        if not done.exists():
            notify(f"Building {title} in {build}")
            shutil.rmtree(build, ignore_errors=True)
            _check_out(checkout)
            # An environment that uv made has no pip to lend.
            venv.create(build / "venv", symlinks=True, with_pip=not find_spec("pip"))
        _inherit_packages(python, site, checkout)
        if not done.exists() and _is_package(checkout.source):
            pip = python, "-I", "-m", "pip", "install", "--disable-pip-version-check"
            _call(*pip, checkout.source, task=f"cannot install {reference}")
        done.touch()
        _remove_unused(builds)
        (folder := checkout.counterpart(Path.cwd())).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot build {reference} in {build}: {error.strerror}.") from None
    checkout = replace(checkout, packages=_packages(site, checkout.source))
    return Environment(title, str(python), _variables(), folder, checkout)


def is_checked_out(checkout: Checkout) -> bool:
    return _git("rev-parse", "HEAD") == checkout.commit


def is_unchanged(checkout: Checkout) -> bool:
    """Whether the files that git tracks are those of the commit."""
    return not _git("-C", checkout.repository, "diff", "--name-only", checkout.commit, "--")


def _resolve(reference: str) -> str:
    try:
        return _git("rev-parse", "--verify", "--end-of-options", f"{reference}^{{commit}}")
    except InputError:
        remedy = "Give a branch, a tag or a commit, and fetch it first."
        if _git("rev-parse", "--is-shallow-repository") == "true":
            remedy = (
                "This clone is shallow. Fetch the commit first, as in "
                "`git fetch --depth 1 origin main`, and give --old-ref FETCH_HEAD."
            )
        raise InputError(f"this repository has no commit {reference!r}. {remedy}") from None


def _check_out(checkout: Checkout) -> None:
    """A repository of its own, so that the user's gets no worktree, and no hook of it runs."""
    _git("init", "--quiet", checkout.source)
    there = "-C", checkout.source
    _git(*there, "fetch", "--quiet", "--depth=1", checkout.repository, checkout.commit)
    _git(*there, "checkout", "--quiet", "--detach", checkout.commit)


def _site_packages(prefix: Path) -> Path:
    return Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))


def _inherit_packages(python: Path, site: Path, checkout: Checkout) -> None:
    """After its own packages come this process's, with the commit in place of the working tree."""
    # pip builds a package without the folders that a .pth file adds, so the standard library must
    # not be among them.
    listing = "import sys; print(*sys.path, sep='\\n')"
    standard = _call(python, "-I", "-S", "-c", listing, task="cannot start Python").splitlines()
    own = {Path(entry).resolve() for entry in standard}
    paths = (Path(entry).resolve() for entry in sys.path)
    folders = [str(checkout.counterpart(path)) for path in paths if path not in own]
    # Editable installs come last: they lead to the working tree.
    lines = [f"import sys; sys.path += {folders!a}"]
    lines += [f"import site; site.addsitedir({folder!a})" for folder in folders]
    (site / "current.pth").write_text("\n".join(lines))


def _is_package(source: Path) -> bool:
    """A `pyproject.toml` may hold only the settings of tools."""
    settings = source / "pyproject.toml"
    tables = tomllib.loads(settings.read_text("utf-8")) if settings.exists() else {}
    return (source / "setup.py").exists() or not {"project", "build-system"}.isdisjoint(tables)


def _packages(site: Path, source: Path) -> list[str]:
    """The top-level names that the commit has installed."""
    names = set()
    for distribution in metadata.distributions(path=[str(site)]):
        if source.as_uri() in (distribution.read_text("direct_url.json") or ""):
            names |= {file.parts[0].removesuffix(".py") for file in distribution.files or ()}
    return sorted(name for name in names if name.isidentifier() and name != "__pycache__")


def _remove_unused(builds: Path) -> None:
    for done in builds.glob("*/done"):
        if time.time() - done.stat().st_mtime > KEPT_UNUSED_S:
            shutil.rmtree(done.parent, ignore_errors=True)


def _variables() -> dict[str, str]:
    """In a git hook, these would turn the commands for the checkout on the user's repository."""
    of_repository = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
    return {name: value for name, value in own_variables().items() if name not in of_repository}


def _git(*arguments: str | Path, task: str = "git failed") -> str:
    return _call("git", *arguments, task=task)


def _call(*command: str | Path, task: str) -> str:
    try:
        done = subprocess.run(
            command, env=_variables(), capture_output=True, text=True, errors="surrogateescape"
        )
    except OSError as error:
        raise InputError(f"{task}: {command[0]}: {error.strerror}.") from None
    if done.returncode:
        raise InputError("\n".join([f"{task}:", *done.stderr.splitlines()[-LAST_WORDS:]]))
    return done.stdout.removesuffix("\n")
