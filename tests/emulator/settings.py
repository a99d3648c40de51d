"""What the environment says about the emulated machine. Child processes inherit it."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
STARTUP = Path(__file__).parent / "startup"
CACHE = Path(os.environ.get("EMULATOR_CACHE", ROOT / ".emulator_cache"))
CARD_NAME = "Emulated on the CPU (not a GPU)"


def is_emulated():
    """Whether `import cupy` gives this process the emulator's cards."""
    return "tests.emulator.imports" in sys.modules


def search_path():
    """Return the PYTHONPATH under which a Python, and each one that it starts, is emulated."""
    paths = [STARTUP, ROOT, os.environ.get("PYTHONPATH")]
    return os.pathsep.join(str(path) for path in paths if path)


def visible_cards():
    """Return the numbers of the cards. There are two unless CUDA_VISIBLE_DEVICES says otherwise."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES", "0,1")
    return [int(number) for number in listed.split(",") if number]


def card_bytes():
    return int(float(os.environ.get("EMULATOR_BYTES", 4e9)))


def float64_slowdown():
    """How many times as fast as float64 the cards say that float32 is. An H100 says 2."""
    return int(os.environ.get("EMULATOR_FLOAT64_SLOWDOWN", 2))


def exclusive_folder():
    """Where the cards' locks are, if each card takes only one process at a time, or else None."""
    folder = os.environ.get("EMULATOR_EXCLUSIVE")
    return Path(folder) if folder else None
