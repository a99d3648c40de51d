import numpy as _np

from cupy import _array, _ledger

_errors = {"linalg": "ignore"}


def cholesky(a):
    """Failure is silent unless `cupyx.errstate` asks, and asking costs a synchronisation."""
    asked = _errors["linalg"] == "raise"
    _ledger.ledger.counts["syncs"] += asked
    try:
        return _array.wrap(_np.linalg.cholesky(_array.unwrap(a)))
    except _np.linalg.LinAlgError:
        if asked:
            raise
        return _array.wrap(_np.full(a.shape, _np.nan))


def qr(a, mode="reduced"):
    if mode == "reduced":
        return tuple(map(_array.wrap, _np.linalg.qr(_array.unwrap(a))))
    triangles = _np.linalg.qr(_array.unwrap(a), "r")
    return _array.wrap(triangles.swapaxes(-1, -2)).transpose(*range(a.ndim - 2), -1, -2)
