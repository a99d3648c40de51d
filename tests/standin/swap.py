"""Puts the stand-in in CuPy's place within this process. Other processes use PYTHONPATH."""

import sys
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

FOLDER = Path(__file__).parent
_BOUND_TO_CUPY = ("gpubench.engine.devices.gpu", "gpubench.engine.devices.gpu_compiler")
_standin_modules = {}


def _exchange(modules):
    names = [n for n in sys.modules if n.split(".")[0] in ("cupy", "cupyx") or n in _BOUND_TO_CUPY]
    taken = {name: sys.modules.pop(name) for name in names}
    sys.modules.update(modules)
    for name in _BOUND_TO_CUPY:  # `from gpubench.engine.devices import gpu` looks here first
        package, _, module = name.rpartition(".")
        vars(import_module(package)).pop(module, None)
    return taken


@contextmanager
def standin():
    """Yield the stand-in's ledger, which starts empty."""
    real = _exchange(_standin_modules)
    sys.path.insert(0, str(FOLDER))
    try:
        ledger = import_module("cupy._ledger").ledger
        ledger.restart()
        with threadpool_limits(1, "blas"):  # its many small products only lose by threads
            yield ledger
    finally:
        sys.path.remove(str(FOLDER))
        _standin_modules.update(_exchange(real))
