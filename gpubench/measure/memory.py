"""Peak host memory of one piece of work, whatever the process did before it.

Linux keeps the peak of resident memory and lets a process reset it. Elsewhere there is no figure.
"""

import ctypes
from pathlib import Path
from typing import Any

from scipy import sparse

_STATUS = Path("/proc/self/status")
_CLEAR_REFS = Path("/proc/self/clear_refs")
_RESET_PEAK = b"5"
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # only glibc has it


def reset_peak() -> int | None:
    """Start to watch the peak anew, and return the resident bytes that it starts from."""
    if _malloc_trim:
        # Work that reused what an earlier cell freed would otherwise seem to need nothing.
        _malloc_trim(0)
    try:
        _CLEAR_REFS.write_bytes(_RESET_PEAK)
    except OSError:
        return None
    return _peak_resident()


def peak_bytes(start: int | None, X: Any) -> int | None:
    """The rise since `reset_peak` returned `start`, plus the input `X` that was there before."""
    if start is None:
        return None
    parts = (X.data, X.indices, X.indptr) if sparse.issparse(X) else (X,)
    return max(0, _peak_resident() - start) + sum(part.nbytes for part in parts)


def _peak_resident() -> int:
    return 1024 * int(_STATUS.read_bytes().partition(b"VmHWM:")[2].split(maxsplit=1)[0])
