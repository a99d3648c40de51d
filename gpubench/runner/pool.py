"""Measure cells and do jobs on this machine, in worker processes that can be killed."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.reduction import send_handle
from typing import Any, Self, TypeVar

import psutil

from gpubench.backends.availability import child_environment
from gpubench.backends.outside import Outside
from gpubench.backends.registry import BACKENDS, Backend
from gpubench.data.dataset import Dataset
from gpubench.measure.record import Record, new_record
from gpubench.measure.stages import Rules, Stage, cut_short
from gpubench.measure.status import Status
from gpubench.runner.job import Attempt, Order
from gpubench.runner.watch import Watch
from gpubench.study.cells import Cell

MOST_ATTEMPTS = 6  # at work that is suspended again and again
SUSPENDED = f"The job was suspended in each of {MOST_ATTEMPTS} attempts."
FOR_MEASURING = ("gpubench.runner.worker", "gpubench.backends.engine", "gpubench.backends.sklearn")

Outcome = TypeVar("Outcome")


@dataclass
class _Worker:
    pid: int
    channel: Connection
    threads: int | None
    given: object = None  # the dataset, or what jobs share, that it was last sent
    exclusive: bool = False  # whether it keeps every other process off the GPU, even when stopped


class WorkerPool:
    """A worker for each backend, of which one runs at a time. Or workers for jobs, all at once.

    `environment` changes variables for the workers; None unsets one. `notify` gets their notices.
    The `modules` are imported once for all of them.

    Examples
    --------
    >>> with WorkerPool() as pool:  # doctest: +SKIP
    ...     record = pool.measure(cell, dataset, Rules(timeout=5))
    """

    def __init__(
        self,
        environment: Mapping[str, str | None] | None = None,
        notify: Callable[[str], None] = lambda text: None,
        modules: Sequence[str] = FOR_MEASURING,
    ) -> None:
        self._environment = child_environment(environment or {})
        self._notify, self._modules = notify, modules
        self._control_lock = threading.Lock()
        self._backends: dict[str, Backend | Outside] = dict(BACKENDS)
        self._closed = False
        self._awake = ""
        self._start_fork_server()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Kill every process. A `measure` that waits in another thread raises."""
        self._closed = True
        self._kill_all()

    def inspect(self, backend: Outside, rules: Rules) -> Outside:
        """Have a worker import an outside backend. From then on the pool can measure its cells."""
        if backend.fault:
            return backend
        self._backends[backend.name] = backend
        try:
            worker = self._wake(backend.name, None)
            worker.channel.send((None, rules, None))
            Watch().receive(worker.pid, worker.channel)  # that it has begun
            found = Watch().receive(worker.pid, worker.channel)[1]
            self._reap(backend.name)
        except (MemoryError, EOFError, OSError, psutil.NoSuchProcess):
            reason = _cause_of_death(self._reap(backend.name), rules.limit(Stage.LOAD))[1]
            found = replace(backend, fault=f"{Stage.LOAD} {reason}")
        self._backends[backend.name] = found
        return found

    def measure(self, cell: Cell, dataset: Dataset, rules: Rules) -> Record:
        """The cell's record, whatever becomes of the worker."""
        attempt = partial(self._attempt, cell, dataset, rules)
        record, spoilt = _undisturbed(attempt, lambda record: True)
        if spoilt:  # as a failure, it runs again when the run is continued
            record = new_record(cell, rules.timeout, device=record["device"])
            record.update(status=Status.FAILED, message=SUSPENDED)
        return record

    def _attempt(
        self, cell: Cell, dataset: Dataset, rules: Rules, watch: Watch
    ) -> tuple[Record, bool]:
        device = self._backends[cell.backend].device
        stage, record = Stage.WARM_UP, new_record(cell, rules.timeout, device=device)
        try:
            worker = self._wake(cell.backend, cell.threads)
            worker.channel.send((cell, rules, None if worker.given is dataset else dataset))
            worker.given = dataset
            while True:
                kind, content = watch.receive(worker.pid, worker.channel)
                if kind == "notice":
                    self._notify(content)
                elif kind == "exclusive":
                    worker.exclusive = content
                elif kind == "stage":
                    stage, record = content
                else:
                    record, sound = content
                    if not sound:
                        self._reap(cell.backend)
                    return record, False
        except MemoryError as error:
            self._reap(cell.backend)
            return cut_short(record, stage, Status.OUT_OF_MEMORY, str(error)), False
        except (EOFError, OSError, psutil.NoSuchProcess):
            status, reason = _cause_of_death(self._reap(cell.backend), rules.limit(stage))
            return cut_short(record, stage, status, reason), status != Status.TIMEOUT

    def perform(self, order: Order, shared: object) -> Attempt:
        """What came of a job, whatever becomes of the worker. Each worker takes one thread."""
        attempt = partial(self._try, order, shared)
        return _undisturbed(attempt, lambda outcome: outcome.status != Status.OK)[0]

    def _try(self, order: Order, shared: object, watch: Watch) -> tuple[Attempt, bool]:
        name, stage, limit_s = f"for jobs {order.worker}", None, 0.0
        results: list[Any] = []
        try:
            worker = self._workers.get(name) or self._fork(name, None, None)
            worker.channel.send((order, None if worker.given is shared else shared))
            worker.given = shared
            while True:
                kind, content = watch.receive(worker.pid, worker.channel)
                if kind == "notice":
                    self._notify(content)
                elif kind == "stage":
                    stage, limit_s = content
                elif kind == "result":
                    results.append(content)
                elif kind == "refused":
                    raise content
                else:
                    if content[0] != Status.OK:  # a CUDA error stays with its context
                        self._reap(name)
                    return Attempt(results, stage, *content), False
        except MemoryError as error:
            self._reap(name)
            return Attempt(results, stage, Status.OUT_OF_MEMORY, str(error)), False
        except (EOFError, OSError, psutil.NoSuchProcess):
            status, reason = _cause_of_death(self._reap(name), limit_s)
            return Attempt(results, stage, status, reason), status != Status.TIMEOUT

    def _wake(self, backend: str, threads: int | None) -> _Worker:
        """Let only this backend's worker run: idle thread pools spin for a while after work."""
        if backend in self._workers and self._workers[backend].threads != threads:
            self._reap(backend)
        if self._backends[backend].device == "gpu":
            self._free_the_gpu(backend)
        for name, other in self._workers.items():
            if name == self._awake != backend:
                os.kill(other.pid, signal.SIGSTOP)
        if backend not in self._workers:
            self._fork(backend, self._backends[backend], threads)
        else:
            os.kill(self._workers[backend].pid, signal.SIGCONT)
        self._awake = backend
        return self._workers[backend]

    def _fork(self, name: str, backend: Backend | Outside | None, threads: int | None) -> _Worker:
        ours, theirs = Pipe()
        with self._control_lock:
            with theirs:
                self._request("fork", pickle.dumps((backend, threads)))
                send_handle(self._control, theirs.fileno(), self._fork_server.pid)
            worker = self._workers[name] = _Worker(self._control.recv(), ours, threads)
        return worker

    def _free_the_gpu(self, backend: str) -> None:
        for name, worker in list(self._workers.items()):
            if worker.exclusive and name != backend:
                self._reap(name)

    def _reap(self, name: str) -> int | None:
        """End a worker. Return its exit code, or None if it went with its fork server."""
        with self._control_lock:
            worker = self._workers.pop(name, None)
            with suppress(EOFError, OSError):
                self._request("reap", worker and worker.pid)
                return self._control.recv()
            self._kill_all()
            if self._closed:
                raise RuntimeError("the worker pool is closed")
            self._start_fork_server()
            return None

    def _request(self, *request: object) -> None:
        self._fork_server.send_signal(signal.SIGCONT)  # stopped, it would never answer
        self._control.send(request)

    def _start_fork_server(self) -> None:
        # Not `multiprocessing`, whose children import the user's script again.
        program = "from gpubench.runner.fork_server import main; main()"
        self._control, theirs = Pipe()
        scratch = ""
        with suppress(OSError):  # only a GPU's workers need one
            scratch = tempfile.mkdtemp(prefix="gpubench-")
        arguments = str(theirs.fileno()), scratch, *self._modules
        with theirs:
            self._fork_server = subprocess.Popen(
                [sys.executable, "-P", "-c", program, *arguments],
                env=self._environment,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._kill_all = weakref.finalize(self, _kill_group, self._fork_server, scratch)
        self._workers: dict[str, _Worker] = {}


def _undisturbed(
    attempt: Callable[[Watch], tuple[Outcome, bool]], spoilt: Callable[[Outcome], bool]
) -> tuple[Outcome, bool]:
    """Return an attempt's outcome, and whether pauses have `spoilt` every one.

    A worker that has crashed, perhaps by another's hand, gets a second chance.
    """
    crashes = 0
    for _ in range(MOST_ATTEMPTS):
        outcome, crashed = attempt(watch := Watch())
        if watch.paused and spoilt(outcome):
            continue
        crashes += crashed
        if not crashed or crashes > 1:
            return outcome, False
    return outcome, watch.paused


def _cause_of_death(exit_code: int | None, limit_s: float) -> tuple[Status, str]:
    if exit_code == -signal.SIGALRM:
        return Status.TIMEOUT, f"did not end within {limit_s:g} s"
    if exit_code == -signal.SIGKILL:
        return Status.OUT_OF_MEMORY, "was killed twice, which is how the system frees memory"
    if exit_code is not None and exit_code < 0:
        return Status.FAILED, f"crashed: {signal.strsignal(-exit_code)}"
    return Status.FAILED, "ended its worker process"


def _kill_group(fork_server: subprocess.Popen[bytes], scratch: str) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group that has ended
        os.killpg(fork_server.pid, signal.SIGKILL)
    fork_server.communicate()
    shutil.rmtree(scratch, ignore_errors=True)
