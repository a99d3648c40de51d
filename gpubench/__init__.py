"""Accuracy and runtime of SVMs by data scale, normalization and kernel, on CPU and GPU."""

from importlib import import_module
from typing import Any

# Each name is imported on first use, so that `import gpubench` loads no heavy library.
_HOMES = {
    "SVC": "gpubench.engine.estimators.svc",
    "Study": "gpubench.study.model",
    "kernel_matrix": "gpubench.engine.estimators.matrix",
    "load": "gpubench.store.reader",
    "run": "gpubench.runner.run",
    "tune": "gpubench.tuning.search",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpubench' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
