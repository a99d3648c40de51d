"""Shares many small jobs among processes.

A small fit is mostly Python, so threads would only wait for each other. The processes are forked,
since starting a new Python and loading the engine takes as long as a small search. That is safe
only on Linux; elsewhere the jobs run in turn, each on all threads.
"""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import threadpool_info, threadpool_limits

Job = TypeVar("Job")


def results_of(work: Callable[[Job], Any], jobs: Sequence[Job]) -> Iterator[Any]:
    """Yield each job's result in order, on as many cores as BLAS may use."""
    blas = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
    cores = min(blas, default=1)
    can_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
    if not (can_fork and 1 < cores <= len(jobs)):
        yield from map(work, jobs)
        return
    yield work(jobs[0])  # loads what all of them need, before the fork
    with ProcessPoolExecutor(cores, multiprocessing.get_context("fork"), _start_worker) as pool:
        yield from pool.map(work, jobs[1:])


def _start_worker() -> None:
    threadpool_limits(1)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
