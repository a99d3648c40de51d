"""The CPU device: NumPy, Numba and a pool of threads.

The threads share out cache-sized pieces of work, each a matrix product and what follows it, so BLAS
itself is held to one thread meanwhile. They sleep when idle, and the pool survives a fork.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack
from threadpoolctl import ThreadpoolController

from gpubench import host
from gpubench.engine.devices import routines
from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.cpu_compiler import compiled
from gpubench.engine.devices.device import PIECES_A_THREAD, Rates, even_spans

TILE_VALUES = 2**19  # a few megabytes: in the last cache, and long beside Python's overhead
THREAD_VALUES = 2**17  # less work than this does not pay for waking a thread
CACHE_LINE = 64  # bytes
THREADED_CHOLESKY = 700  # the size from which BLAS's own threads pay


class Cpu:
    name = "cpu"
    xp: Any = np
    rates = Rates(multiply_add=1.5e-11, double=2, element=4e-10, pair_step=8e-10, call=3e-6)
    working_set = 256
    rounds_per_sync = 1

    def __init__(self) -> None:
        self._blas = ThreadpoolController().select(user_api="blas")
        self._start()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._start)

    def _start(self) -> None:
        self._pool = ThreadPoolExecutor(os.cpu_count(), "gpubench")
        self._local = threading.local()
        self._lock = threading.Lock()
        self._users = 0
        self._threads = 1

    def __reduce__(self) -> tuple[Any, ...]:
        return the_cpu, ()

    def put(self, array: Array) -> Array:
        return array

    get = put

    def synchronize(self) -> None:
        pass

    def free_bytes(self) -> int:
        return host.free_bytes()

    def tile_values(self) -> int:
        return TILE_VALUES

    @contextmanager
    def busy(self) -> Iterator[None]:
        """Take over BLAS's threads, so that a limit on them also limits the engine."""
        with self._lock:
            if not self._users:
                # `limit` would describe the libraries first, for longer than a small prediction.
                self._before = {each: each.num_threads for each in self._blas.lib_controllers}
                self._threads = min([host.cores(), *self._before.values()])
                for library in self._before:
                    _set_threads(library, 1)
            self._users += 1
        try:
            with np.errstate(all="ignore"):
                yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    for library, threads in self._before.items():
                        _set_threads(library, threads)
                    self._threads = 1

    def _idle_threads(self) -> int:
        return 1 if getattr(self._local, "sharing", False) else self._threads

    def threads_for(self, values: float) -> int:
        """Return how many threads should share work on so many values."""
        return max(1, min(self._idle_threads(), int(values // THREAD_VALUES)))

    def spans(self, count: int, values_each: float) -> list[slice]:
        values = count * values_each
        threads = self.threads_for(values)
        return even_spans(count, threads * (int(values / threads // TILE_VALUES) + 1))

    def set_spans(self, count: int, size: int) -> list[slice]:
        return self.spans(count, size**2)

    def each(self, work: Callable[[Any], Any], pieces: Iterable[Any]) -> list[Any]:
        results = list(pieces)
        threads = min(self._idle_threads(), len(results))
        if threads < 2:
            return [work(piece) for piece in results]
        queue = list(enumerate(results))[::-1]

        def drain() -> None:
            self._local.sharing = True
            try:
                with np.errstate(all="ignore"):
                    while (taken := _pop(queue)) is not None:
                        results[taken[0]] = work(taken[1])
            finally:
                queue.clear()  # after an error or Ctrl-C the other threads stop too
                self._local.sharing = False

        helpers: list[Future[None]] = []
        with suppress(RuntimeError):  # once the main thread has returned, no pool takes work
            helpers += (self._pool.submit(drain) for _ in range(threads - 1))
        drain()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return results

    def launch(
        self,
        routine: Callable[..., None],
        blocks: int,
        *arguments: Any,
        values: float = 0,
        real: Any = np.float64,
        formula: Callable[..., Any] = routines.formula,
    ) -> None:
        function = compiled(routine, real, formula)
        if values < 2 * THREAD_VALUES or self._idle_threads() == 1:
            function(0, blocks, *arguments)
            return
        spans = self.spans(
            blocks, min(values, PIECES_A_THREAD * self._threads * TILE_VALUES) / blocks
        )
        self.each(lambda span: function(span.start, span.stop, *arguments), spans)

    def cholesky(self, matrices: Array) -> Callable[[Array], Array]:
        if matrices.shape[1] < THREADED_CHOLESKY:
            factors = [_factorise(matrix) for matrix in matrices]
        else:
            with self._blas.limit(limits=self._idle_threads()):
                factors = [_factorise(matrix) for matrix in matrices]

        def solve(sides: Array) -> Array:
            pairs = zip(factors, sides, strict=True)
            return np.array([lapack.dpotrs(factor, side, lower=True)[0] for factor, side in pairs])

        return solve

    def solve_lower(self, triangle: Array, columns: Array) -> Array:
        return blas.dtrsm(1.0, triangle.T, columns.T, side=1).T


@cache
def the_cpu() -> Cpu:
    """Return the one CPU device, whose threads all fits share."""
    return Cpu()


def aligned(count: int, dtype: Any, boundary: int = CACHE_LINE) -> np.ndarray:
    """Return an empty array that starts on a multiple of so many bytes."""
    size = count * np.dtype(dtype).itemsize
    room = np.empty(size + boundary, np.uint8)
    start = -room.ctypes.data % boundary
    return room[start : start + size].view(dtype)


def _set_threads(library: Any, threads: int) -> None:
    """threadpoolctl lets only one thread at a time set OpenBLAS's limit, and any thread may fit."""
    release = getattr(library, "clear_controlling_thread", lambda force: None)
    release(force=True)
    library.set_num_threads(threads)
    release(force=True)


def _pop(queue: list[Any]) -> Any:
    try:
        return queue.pop()
    except IndexError:
        return None


def _factorise(matrix: Array) -> Array:
    factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return factor
