"""Shares many small jobs between this process and others.

A small fit is mostly Python, so threads would only wait for each other.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from threadpoolctl import threadpool_info, threadpool_limits

Job = TypeVar("Job")


def results_of(work: Callable[[Job], Any], jobs: Sequence[Job]) -> Iterator[Any]:
    """Yield each job's result, the last first, on as many cores as BLAS may use."""
    from loky import get_reusable_executor

    blas = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
    cores = min(blas, default=1)
    if not 1 < cores <= len(jobs):
        yield from map(work, reversed(jobs))
        return
    pool = get_reusable_executor(cores - 1, initializer=_one_thread)
    futures = [pool.submit(work, job) for job in jobs]
    try:
        # The others start from the first job. Until they have finished it they may still be
        # starting up, and are not waited for.
        for job, future in zip(reversed(jobs), reversed(futures), strict=True):
            if future.cancel() or not (futures[0].done() or future.done()):
                with threadpool_limits(1):
                    result = work(job)
            else:
                result = future.result()
            yield result
    finally:
        for future in futures:
            future.cancel()


def _one_thread() -> None:
    import scipy.linalg  # noqa: F401 (loads NumPy's and SciPy's BLAS, so that both are limited)

    threadpool_limits(1)
