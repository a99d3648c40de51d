"""Waits for a worker's messages, and meanwhile looks at its state and its memory."""

import select
from multiprocessing.connection import Connection
from time import monotonic
from typing import Any

import psutil

from gpubench import host

INTERVAL_MS = 100
PAUSE_S = 0.5  # between two looks; only a job that was suspended misses so many
STOPPED_LOOKS = 30  # after which a worker that was stopped alone is given up
MEMORY_SHARE = 0.95  # of what is left for it; beyond that the host starts to swap or to kill


class Watch:
    """Over one piece of work. If that was `paused`, its times and its time limit mean nothing."""

    def __init__(self) -> None:
        self.paused = False
        self._stopped_looks = 0
        self._last_look: float | None = None

    def receive(self, pid: int, channel: Connection) -> Any:
        """Return the next message. Raise EOFError if none will come, or MemoryError."""
        arrival = select.poll()  # `Connection.poll` builds a selector, for each of the messages
        arrival.register(channel, select.POLLIN)
        self._note_time()
        while not arrival.poll(INTERVAL_MS):
            self._note_time()
            process = psutil.Process(pid)
            if (status := process.status()) == psutil.STATUS_ZOMBIE and not arrival.poll(0):
                raise EOFError  # a child of the worker holds the pipe open
            if status == psutil.STATUS_STOPPED:
                self.paused, self._stopped_looks = True, self._stopped_looks + 1
                if self._stopped_looks > STOPPED_LOOKS:
                    raise EOFError
            used = process.memory_info().rss
            if used > MEMORY_SHARE * (used + host.free_bytes(process)):
                raise MemoryError(f"ran out of host memory at {used / 2**30:.1f} GiB")
        self._note_time()
        return channel.recv()

    def _note_time(self) -> None:
        now = monotonic()
        self.paused |= now - (self._last_look or now) > PAUSE_S
        self._last_look = now
