"""The parent of the workers, in a process group of its own.

It imports the libraries once and forks a worker whenever the run asks, so that replacing a killed
one is cheap. It uses no thread pool and never touches CUDA: neither survives a fork. The run holds
its standard input open. When that closes, however the run ended, it kills the whole group.

Each worker has a temporary folder that goes when it does. A killed process cleans up nothing, and
CuPy's precompiled headers take 260 MB.
"""

import gc
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from pathlib import Path
from typing import Any

import psutil

_ending = threading.Lock()  # so that one thread does not kill the other halfway through


def main() -> None:
    """Answer ("fork", purpose) with a process id, and ("reap", id) with an exit code.

    The purpose is a pickle of a backend and its threads. Without a backend the worker is one for
    jobs. Without an id the answer is None. The arguments are the control's descriptor, the
    temporary folder if there is one, and the modules that the workers need.
    """
    control, scratch = Connection(int(sys.argv[1])), Path(sys.argv[2] or os.devnull)
    threading.Thread(target=_end_with_the_run, args=[scratch]).start()
    try:
        if sys.platform != "darwin":  # whose system libraries do not survive a fork
            _load_libraries(sys.argv[3:], scratch)
        while True:
            request, subject = control.recv()
            if request == "fork":
                control.send(_fork(control, scratch, subject))
            else:
                control.send(subject and _reap(subject, scratch))
    except BaseException as error:
        _report(error)
    finally:
        _end(scratch)


def _end_with_the_run(scratch: Path) -> None:
    os.read(sys.stdin.fileno(), 1)
    _end(scratch)


def _end(scratch: Path) -> None:
    with _ending:
        shutil.rmtree(scratch, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)


def _load_libraries(modules: list[str], scratch: Path) -> None:
    gc.disable()  # what the imports make all stays
    from numba.core.registry import cpu_target

    from gpubench.engine.devices import cpu_cache
    from gpubench.engine.devices.choice import get_device

    cpu_cache.for_this_run = scratch  # else each new worker would compile again
    for module in modules:
        import_module(module)
    get_device("cpu")
    cpu_target.target_context.refresh()  # Numba's tables, which each worker would build anew
    gc.freeze()  # the workers' collections need not walk through all this
    gc.enable()


def _fork(control: Connection, scratch: Path, purpose: bytes) -> int:
    with Connection(recv_handle(control)) as channel:
        if pid := os.fork():
            return pid
        try:
            control.close()
            with suppress(OSError):
                (own := scratch / str(os.getpid())).mkdir(parents=True, exist_ok=True)
                os.environ["TMPDIR"] = tempfile.tempdir = str(own)
            backend, threads = pickle.loads(purpose)
            _serve(backend, threads, channel)
        except BaseException as error:
            _report(error)
        finally:
            os._exit(1)


def _serve(backend: Any, threads: int | None, channel: Connection) -> None:
    if backend is None:
        from gpubench.runner.job_worker import JobWorker

        JobWorker(channel).serve()
    else:
        from gpubench.runner.worker import Worker

        Worker(backend, threads, channel).serve()


def _reap(pid: int, scratch: Path) -> int:
    os.kill(pid, signal.SIGKILL)  # changes nothing for one that has ended
    exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    shutil.rmtree(scratch / str(pid), ignore_errors=True)
    _kill_orphans()
    return exit_code


def _kill_orphans() -> None:
    """Processes that an ended worker had started would take cores from the cells that follow."""
    family = {os.getpid(), *(child.pid for child in psutil.Process().children(recursive=True))}
    for pid in set(psutil.pids()) - family:
        with suppress(OSError):
            if pid and os.getpgid(pid) == os.getpid():
                os.kill(pid, signal.SIGKILL)


def _report(error: BaseException) -> None:
    if not isinstance(error, EOFError | ConnectionError):  # those only mean that the run has ended
        traceback.print_exception(error)
