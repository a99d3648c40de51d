"""Backends from outside gpubench: FILE.py:NAME, MODULE:NAME, or the name of an entry point.

The command only finds them, and reads a file's bytes. Their code runs in `load`, in a worker.
"""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module, metadata
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self

from gpubench.backends.identity import code_hash, code_of, library_versions
from gpubench.backends.registry import BACKENDS

if TYPE_CHECKING:
    from gpubench.backends.adapter import Adapter

ENTRY_POINTS = "gpubench.backends"


@dataclass(frozen=True)
class Outside:
    """`name` is its value in the `backend` column, and `attribute` the NAME in `module`.

    `source` has the bytes of a file, so that every worker runs the same code, whatever becomes of
    the file and whether or not it can see it. The fields from `device` on are those that
    `inspected` fills in. `fault` says why the backend cannot be loaded.
    """

    name: str
    module: str
    attribute: str
    path: Path | None = None
    source: bytes = field(default=b"", repr=False)
    device: str = "cpu"
    code: str = ""
    versions: Mapping[str, str] = field(default_factory=dict)
    fault: str = ""

    def inspected(self) -> Self:
        """Import it, and find its device and what a run must record of it."""
        from gpubench.backends.estimator import device_of

        device, code = device_of(self._import()), code_of(self.module, self.source)
        return replace(self, device=device, code=code_hash(code), versions=library_versions(code))

    def load(self) -> "Adapter":
        from gpubench.backends.estimator import adapter_for

        found = self._import()
        if self.code and self.code != code_hash(code_of(self.module, self.source)):
            raise ImportError(f"the code of {self.name} has changed since the run began")
        return adapter_for(found)

    def _import(self) -> Any:
        if self.path:
            module = _run_file(self.module, self.path, self.source)
        else:
            sys.path.append(os.curdir)
            module = import_module(self.module)
        return attrgetter(self.attribute)(module)


def _run_file(name: str, path: Path, source: bytes) -> ModuleType:
    """Like a script, the file can import its neighbours. It replaces no module that is loaded."""
    sys.path.insert(0, str(path.parent))
    module = ModuleType(f"{name}_backend" if name in sys.modules else name)
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


def installed() -> dict[str, metadata.EntryPoint]:
    """The entry points of installed packages. None can take the name of a built-in backend."""
    points = metadata.entry_points(group=ENTRY_POINTS)
    return {point.name: point for point in points if point.name not in ("auto", *BACKENDS)}


def file_of(backend: str) -> Path | None:
    """The absolute path in FILE.py:NAME."""
    place = backend.rpartition(":")[0]
    return Path(os.path.expanduser(place)).resolve() if place.endswith(".py") else None  # noqa: PTH111


def names_of(backends: Iterable[str]) -> dict[str, str]:
    """The `backend` column for each. A file goes by its name, and by its path among namesakes."""
    files = {backend: file_of(backend) for backend in backends}
    namesakes = Counter(path.name for path in set(files.values()) if path)
    return {
        backend: f"{path.name}:{backend.rpartition(':')[2]}"
        if path and namesakes[path.name] == 1
        else backend
        for backend, path in files.items()
    }


def find_outside(backends: Iterable[str]) -> list[Outside]:
    """Those of the backends that are not built in."""
    by_name = {name: backend for backend, name in names_of(backends).items()}
    return [_find(name, b) for name, b in by_name.items() if b not in ("auto", *BACKENDS)]


def _find(name: str, backend: str) -> Outside:
    module, colon, attribute = backend.rpartition(":")
    if not colon:
        point = installed()[backend]
        fault = "" if point.attr else f"Its entry point must be MODULE:NAME, not {point.value}."
        return Outside(name, point.module, point.attr or "", fault=fault)
    if not (path := file_of(backend)):
        return Outside(name, module, attribute)
    try:
        return Outside(name, path.stem, attribute, path, path.read_bytes())
    except OSError as error:
        return Outside(name, path.stem, attribute, fault=f"Cannot read {module}: {error.strerror}.")
