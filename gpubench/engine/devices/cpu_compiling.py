"""Notices when Numba compiles or loads code, which each routine needs at its first use.

Whoever times a fit can so discard a sample that had such work in it, and excuse the time it took.
"""

import gc
import logging
import threading
from collections.abc import Callable
from time import perf_counter

from numba.core import event


class _Watch(event.Listener):
    """Numba holds one lock for both jobs. Its threads take it in turn, and again while inside."""

    def __init__(self) -> None:
        self.seconds = 0.0  # of compiling and loading so far
        self.on_change: Callable[[bool], None] = lambda busy: None
        self._lock, self._holders, self._start = threading.Lock(), 0, 0.0

    def on_start(self, started: event.Event) -> None:
        with self._lock:
            self._holders += 1
            if self._holders == 1:
                self._start = perf_counter()
                self.on_change(True)

    def on_end(self, ended: event.Event) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self.seconds += perf_counter() - self._start
                self.on_change(False)


class _Notice(event.Listener):
    """Says once that a routine of the engine is being compiled. Loading one is not worth a word."""

    def __init__(self) -> None:
        self.announce: Callable[[str], None] = logging.getLogger("gpubench").warning
        self.kept = True  # whether there is a folder for the machine code
        self._said = False

    def on_start(self, started: event.Event) -> None:
        if not self._said and _is_ours(started):
            self._said = True
            self.announce(
                "Compiling the parts of gpubench's engine that this needs. "
                + (
                    "They are kept for later runs."
                    if self.kept
                    else "To keep them for later runs, set NUMBA_CACHE_DIR to a writable folder."
                )
            )

    def on_end(self, ended: event.Event) -> None:
        pass


class _NoCollection(event.Listener):
    """Numba makes so many objects that looking for garbage adds a tenth to its time."""

    def __init__(self) -> None:
        self._paused_for: object = None

    def on_start(self, started: event.Event) -> None:
        if gc.isenabled() and _is_ours(started):
            self._paused_for = started.data["dispatcher"]
            gc.disable()

    def on_end(self, ended: event.Event) -> None:
        if ended.data["dispatcher"] is self._paused_for:
            self._paused_for = None
            gc.enable()


def _is_ours(compiling: event.Event) -> bool:
    return bool(compiling.data["dispatcher"].__module__.startswith("gpubench."))


compile_watch, compile_notice = _Watch(), _Notice()
event.register("numba:compiler_lock", compile_watch)
event.register("numba:compile", compile_notice)
event.register("numba:compile", _NoCollection())
