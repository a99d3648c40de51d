"""A worker's side of the limits on time and memory.

The timer's signal has no handler, so the kernel ends the process even in the middle of a solver's
native code.
"""

import signal
from contextlib import suppress
from pathlib import Path

from gpubench.engine.devices.cpu_compiling import compile_watch
from gpubench.measure.stages import WARM_UP_LIMIT_S
from gpubench.measure.status import Status

# cuML reports a failed allocation in the text of a RuntimeError.
OUT_OF_MEMORY_SIGNS = ("out_of_memory", "out of memory", "bad_alloc", "alloc_failed")
LONGEST_MESSAGE = 400


class Limits:
    """Makes this process one that is ended when its time is up, or memory runs out."""

    def __init__(self) -> None:
        self._left_s = 0.0  # of the limit, while Numba is at work
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
        with suppress(OSError):  # when memory runs out, Linux shall take this process
            Path("/proc/self/oom_score_adj").write_text("1000")
        compile_watch.on_change = self._excuse_compiling

    def start_timer(self, seconds: float) -> None:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, seconds)

    def stop_timer(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)

    def _excuse_compiling(self, busy: bool) -> None:
        """Stop the timer while Numba compiles or loads, which has the warm-up's limit."""
        if busy:
            self._left_s, _ = signal.setitimer(signal.ITIMER_REAL, WARM_UP_LIMIT_S)
        else:
            signal.setitimer(signal.ITIMER_REAL, self._left_s)


def brief(error: BaseException) -> str:
    return " ".join(str(error).split())[:LONGEST_MESSAGE]


def classify(error: BaseException, place: str = "") -> tuple[Status, str]:
    """The status that an error stands for, and the end of a sentence on it."""
    text = brief(error)
    if isinstance(error, MemoryError) or any(s in text.lower() for s in OUT_OF_MEMORY_SIGNS):
        return Status.OUT_OF_MEMORY, f"ran out of memory: {text}".removesuffix(": ")
    return Status.FAILED, f"raised {type(error).__name__}{place}: {text}"
