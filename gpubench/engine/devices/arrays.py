"""What can be said of an array without knowing its library."""

from typing import Any, TypeAlias

Array: TypeAlias = Any  # of NumPy or of CuPy; dense unless said otherwise


def is_sparse(X: Array) -> bool:
    return hasattr(X, "tocsr")


def on_gpu(array: Array) -> bool:
    return type(array).__module__.partition(".")[0] in ("cupy", "cupyx")
