"""Hold a process to a number of threads, in the libraries that it has loaded and those to come."""

import os

import numba.np.ufunc.parallel
from threadpoolctl import threadpool_limits

from gpubench.measure.machine import THREAD_VARIABLES

# Those of Apple's BLAS, BLIS, NumExpr, Rust's Rayon, and joblib when it is asked for all cores.
OTHER_VARIABLES = (
    "VECLIB_MAXIMUM_THREADS",
    "BLIS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)


def hold_to(threads: int) -> None:
    """For a new worker: many libraries read their variable only once.

    The engine follows BLAS. The process is not tied to particular cores, since two runs on one
    machine would then choose the same ones.
    """
    os.environ.update(dict.fromkeys([*THREAD_VARIABLES, *OTHER_VARIABLES], str(threads)))
    threadpool_limits(threads)
    numba.config.reload_config()
    numba.np.ufunc.parallel.NUM_THREADS = threads  # which it has read on import
