"""Makes the engine misbehave in workers that import this. The value of C picks the fault."""

import ctypes
import os
import signal
import tempfile
from pathlib import Path

from gpubench.engine.estimators.svc import SVC
from tests.tuning.fault_values import KILLED, KILLED_ONCE, LIMIT_S, RAISE, STALL, STALL_AT_LAST

real_problems = SVC._problems


def stall():
    """Native code that keeps the interpreter's lock. A running timer is hurried on."""
    if 0 < signal.getitimer(signal.ITIMER_REAL)[0] <= 6 * LIMIT_S:
        signal.setitimer(signal.ITIMER_REAL, 0.01)
        ctypes.PyDLL(None).sleep(600)
    raise RuntimeError("no timer runs")


def problems(self, training, strengths):
    mark = Path(tempfile.gettempdir()).parent / "killed"
    if STALL in strengths or (STALL_AT_LAST in strengths and len(training.X) > 100):
        stall()
    if KILLED in strengths or (KILLED_ONCE in strengths and not mark.exists()):
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    if RAISE in strengths:
        raise RuntimeError("planted")
    return real_problems(self, training, strengths)


SVC._problems = problems
