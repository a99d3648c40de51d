"""The parent of the workers, in a process group of its own.

It imports the libraries once and forks a worker whenever the run asks, so that replacing a killed
one is cheap. It starts no thread and never touches CUDA: neither survives a fork. When the
run's end of the socket closes, however that came about, it kills the whole group.
"""

import gc
import os
import signal
import sys
import traceback
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle

import numba

import gpubench.backends.engine
import gpubench.backends.sklearn  # noqa: F401
from gpubench.engine.device import get_device
from gpubench.runner.worker import Worker


def keep(control: Connection) -> None:
    """Answer ("fork", backend) with a process id, and ("reap", process id) with its exit code."""
    get_device("cpu")
    numba.njit(lambda: 0)()  # Numba builds its tables on first use
    gc.freeze()  # the workers' collections need not walk through the libraries
    try:
        while True:
            request, subject = control.recv()
            if request == "fork":
                control.send(_fork(control, subject))
            else:
                os.kill(subject, signal.SIGKILL)  # changes nothing for one that has ended
                control.send(os.waitstatus_to_exitcode(os.waitpid(subject, 0)[1]))
    finally:
        os.killpg(0, signal.SIGKILL)


def _fork(control: Connection, backend: str) -> int:
    with Connection(recv_handle(control)) as channel:
        if pid := os.fork():
            return pid
        try:
            control.close()
            Worker(backend, channel).serve()
        except (EOFError, ConnectionError):
            pass  # the run has ended
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)


def main() -> None:
    keep(Connection(int(sys.argv[1])))
