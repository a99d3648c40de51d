"""The `cupyx` of the stand-in."""

from contextlib import contextmanager as _contextmanager

from cupy.linalg import _errors


@_contextmanager
def errstate(*, linalg):
    before, _errors["linalg"] = _errors["linalg"], linalg
    try:
        yield
    finally:
        _errors["linalg"] = before
