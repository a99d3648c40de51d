"""The parent of the workers, in a process group of its own.

It imports the libraries once and forks a worker whenever the run asks, so that replacing a killed
one is cheap. It uses no thread pool and never touches CUDA: neither survives a fork. The run holds
its standard input open. When that closes, however the run ended, it kills the whole group.
"""

import colorsys
import gc
import os
import signal
import sys
import threading
import traceback
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle


def main() -> None:
    """Answer ("fork", backend) with a process id, and ("reap", process id) with its exit code."""
    threading.Thread(target=_end_with_the_run).start()
    control = Connection(int(sys.argv[1]))
    try:
        _load_libraries()
        while True:
            request, subject = control.recv()
            if request == "fork":
                control.send(_fork(control, subject))
            else:
                os.kill(subject, signal.SIGKILL)  # changes nothing for one that has ended
                control.send(os.waitstatus_to_exitcode(os.waitpid(subject, 0)[1]))
    except BaseException as error:
        _report(error)
    finally:
        os.killpg(0, signal.SIGKILL)


def _end_with_the_run() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGKILL)


def _load_libraries() -> None:
    import numba

    from gpubench.engine.devices.choice import get_device

    for module in ("runner.worker", "backends.engine", "backends.sklearn"):
        import_module(f"gpubench.{module}")
    get_device("cpu")
    # Numba builds its tables on first use. Compiling a function of ours would be announced.
    numba.njit(colorsys.rgb_to_yiq)(0.0, 0.0, 0.0)
    gc.freeze()  # the workers' collections need not walk through all this


def _fork(control: Connection, backend: str) -> int:
    from gpubench.runner.worker import Worker

    with Connection(recv_handle(control)) as channel:
        if pid := os.fork():
            return pid
        try:
            control.close()
            Worker(backend, channel).serve()
        except BaseException as error:
            _report(error)
        finally:
            os._exit(1)


def _report(error: BaseException) -> None:
    if not isinstance(error, EOFError | ConnectionError):  # those only mean that the run has ended
        traceback.print_exception(error)
