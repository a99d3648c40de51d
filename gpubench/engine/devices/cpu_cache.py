"""Keeps the machine code of routines on disk, for later processes.

Numba's own cache would write into the install, miss a change to what a routine calls, and raise on
a damaged file. Its shared index also mixes up what two processes compile at the same time.
"""

import hashlib
import os
import pickle
import shutil
import sys
import time
import uuid
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, serialize


def digest(files: Iterable[Path]) -> str:
    versions = repr([sys.version, numba.__version__, np.__version__]).encode()
    return hashlib.sha256(versions + b"".join(map(Path.read_bytes, files))).hexdigest()[:16]


# Taken on import, since an upgrade may replace the files under a running process.
ENGINE = digest(sorted(Path(__file__).parents[1].rglob("*.py")))

KEPT_UNUSED_S = 30 * 24 * 3600  # another install may still use its folder now and then

for_this_run: Path | None = None  # where the runner's workers share code that cannot be kept


@cache
def lasting_folder() -> Path | None:
    """Return the folder for this very engine and these libraries, if one can be written."""
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir())
    own = root / "gpubench" / ENGINE
    with suppress(OSError):
        own.mkdir(parents=True, exist_ok=True)
        os.utime(own)
        _remove_unused(own.parent)
    return own if os.access(own, os.W_OK) else None


def _remove_unused(root: Path) -> None:
    """Each upgrade of the engine, Numba, NumPy or Python leaves a folder behind."""
    for folder in root.glob("[0-9a-f]" * len(ENGINE)):
        if time.time() - folder.stat().st_mtime > KEPT_UNUSED_S:
            shutil.rmtree(folder, ignore_errors=True)


class MachineCode(caching.NullCache):
    """A file for each signature of a routine and each kind of CPU. zlib adds a checksum."""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._name = folder, name

    def _path(self, signature: Any, context: Any) -> Path:
        key = f"{[str(kind) for kind in signature]} {context.codegen().magic_tuple()}"
        return self._folder / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = zlib.decompress(self._path(signature, context).read_bytes())
        except (OSError, zlib.error):
            return None
        context.refresh()
        return compiler.CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: Any, result: Any) -> None:
        draft = self._folder / f"{uuid.uuid4().hex}.new"
        with suppress(OSError):  # a full disk only costs the next process its time
            draft.write_bytes(zlib.compress(serialize.dumps(result._reduce()), 1))
            draft.replace(self._path(signature, result.target_context))
