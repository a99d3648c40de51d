"""Compiles C++ with g++, and keeps the libraries on disk for every process to share."""

import hashlib
import os
import subprocess
from pathlib import Path

from tests.emulator.settings import CACHE

FOLDER = Path(__file__).parent
# PTX's integers wrap, its memory has no types, and it fuses a product and a sum only when told.
PTX_SEMANTICS = ["-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off", "-mfma"]
SHARED_LIBRARY = ["-std=c++17", "-shared", "-fPIC", "-pipe", "-fno-plt", f"-I{FOLDER}"]
HEADERS = "".join(header.read_text() for header in sorted(FOLDER.glob("*.h")))


def cached_path(text, suffix):
    return CACHE / f"{hashlib.sha256(text.encode()).hexdigest()[:20]}{suffix}"


def build(source, options):
    """Return the path of the source's shared library."""
    command = ["g++", *SHARED_LIBRARY, *PTX_SEMANTICS, *options]
    library = cached_path(" ".join(options) + HEADERS + source, ".so")
    if not library.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = library.with_suffix(f".{os.getpid()}")
        done = subprocess.run(
            [*command, "-xc++", "-", "-o", partial], input=source, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"g++ failed:\n{done.stderr[:2000]}")
        partial.rename(library)
    return library


def build_runtime():
    source = "".join(path.read_text() for path in sorted(FOLDER.glob("*.cpp")))
    # A fortified longjmp refuses to change stacks, and a shadow stack would refuse to as well.
    switching = ["-U_FORTIFY_SOURCE", "-fcf-protection=none"]
    return build(source, ["-O2", "-fno-semantic-interposition", "-Wl,-Bsymbolic", *switching])


def build_kernels(source):
    # Linking to the standard libraries takes longer than compiling a small kernel. The few
    # functions that kernels call are in the process already.
    return build(source, ["-O1", "-w", "-nostdlib", "-fno-exceptions", "-fno-math-errno"])
