"""Work that the host has not waited for.

The emulator does all work at once. But a card may take any time, so its stream counts as busy from
a launch until the host next waits for it. There is one stream for each card.
"""

import time
from ctypes import c_float, c_uint64
from itertools import count

from tests.emulator.cuda.cards import current_card
from tests.emulator.cuda.faults import Status
from tests.emulator.cuda.tables import ignore, replaces, write

_busy_cards = set()
_recorded_s = {}  # by event
_new_events = count(1)


def enqueue():
    _busy_cards.add(current_card())


@replaces("cudaDeviceSynchronize", "cudaStreamSynchronize", "cudaEventSynchronize")
def wait(*stream_or_event):
    _busy_cards.discard(current_card())


@replaces("cudaStreamQuery")
def _query(stream):
    if current_card() in _busy_cards:
        raise Status(600, "cudaErrorNotReady")


@replaces("cudaStreamIsCapturing")
def _is_capturing(stream, status):
    write(status, False)


@replaces("cudaEventCreate", "cudaEventCreateWithFlags")
def _create_event(event, flags=0):
    write(event, next(_new_events), c_uint64)


@replaces("cudaEventRecord")
def _record(event, stream):
    _recorded_s[event] = time.perf_counter()


@replaces("cudaEventElapsedTime")
def _elapsed(milliseconds, start, end):
    """The time that the emulator took, which says nothing about a card."""
    write(milliseconds, 1000 * (_recorded_s[end] - _recorded_s[start]), c_float)


@replaces("cudaEventDestroy")
def _destroy_event(event):
    _recorded_s.pop(event, None)


ignore("cudaEventQuery", "cudaStreamWaitEvent")
