"""Count what the GPU path would do: launches, waits, kernel values and their trips to memory.

It needs no GPU and times nothing. The engine runs on the tests' stand-in for CuPy, and each array
operation or routine counts as one launch. To count for another checkout, start it from that one:

    python benchmarks/speed/gpu_counts.py [fit] [matrix] [tune] [--rows N]
"""

import argparse
import functools
import inspect
import sys
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np

NO_LAUNCH = {"empty", "asarray", "get", "reshape", "transpose", "get_default_memory_pool"}
FULL_CARD = 128  # problems in one SMO launch, each of which takes one multiprocessor
GRID = {"C": 2.0 ** np.arange(-5, 16, 2), "gamma": 2.0 ** np.arange(-15, 4, 2)}


def _tile(counts, values, read):
    """A routine that works on a tile, which a matrix product has written."""
    counts.update({"kernel values": values, "values written": values, "values read": read * values})


def _count_routine(counts, name, given):
    """Add what one launch does with kernel values. `given` has its arguments by name."""
    if name == "apply_kernel":
        _tile(counts, given["tiles"].size, read=1)
        counts["values written"] += given["tiles"].size
    elif name == "weigh_tiles":
        _tile(counts, given["tiles"].size, read=1)
        counts["values written for sums"] += given["tiles"].size
    elif name == "write_values":
        _tile(counts, given["values"].size, read=0)
    elif name == "add_sums":
        counts["kernel values"] += int(given["counts"]._values.sum()) * given["targets"].shape[1]
    elif name == "optimise_sets":
        counts["SMO launches"] += 1
        counts[f"SMO launches of {FULL_CARD} problems or more"] += len(given["blocks"]) >= FULL_CARD


def _counted(counts, function, launches=lambda *arguments: True):
    @functools.wraps(function)
    def call(*arguments, **options):
        counts["launches"] += bool(launches(*arguments))
        return function(*arguments, **options)

    return call


def _counted_routines(counts, launch):
    def call(function, *rest):
        given = dict(zip(inspect.signature(function).parameters, rest[-1], strict=True))
        launch(function, *rest)
        counts["launches"] += 1
        _count_routine(counts, function.__name__, given)

    return call


@contextmanager
def counting():
    """Make the stand-in the GPU. Yield a function that returns the counts of the work so far."""
    from tests.standin.swap import standin

    with standin() as ledger, ExitStack() as stack:
        import cupy
        from cupyx import jit

        def replace(owner, name, wrap, *more):
            stack.enter_context(
                patch.object(owner, name, wrap(counts, getattr(owner, name), *more))
            )

        def gathers(array, key):
            return any(isinstance(k, cupy.ndarray) for k in (key if type(key) is tuple else [key]))

        counts, ledger.capacity = Counter(), 80 * 2**30
        for owner in (cupy, cupy.linalg, cupy.ndarray):
            for name, member in list(vars(owner).items()):
                if inspect.isfunction(member) and name[0] != "_" and name not in NO_LAUNCH:
                    replace(owner, name, _counted)
        replace(cupy.ufunc, "__call__", _counted)
        replace(cupy.ndarray, "__setitem__", _counted)
        replace(cupy.ndarray, "__getitem__", _counted, gathers)
        replace(jit, "_launch", _counted_routines)

        def so_far():
            return Counter({**counts, "waits": ledger.counts["syncs"]})

        yield so_far


def _rows(count):
    from gpubench.data.generators import generate

    X, y = generate("classification:20", count, seed=0)
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def fit(rows=100_000):
    import gpubench

    X, y = _rows(rows)
    with counting() as so_far:
        assert gpubench.SVC(gamma="auto", device="gpu").fit(X, y).converged_
        return {"fit": so_far()}


def matrix(rows=10_000):
    import gpubench

    X = _rows(rows)[0].astype(np.float32)
    with counting() as so_far:
        gpubench.kernel_matrix(X, device="gpu")
        return {"matrix": so_far()}


def tune(rows=2_000):
    import gpubench
    from tests.tuning import in_process  # the stand-in is the GPU of this process alone

    axes = {"normalization": "standard", "kernel": "rbf", "backend": "auto", **GRID}
    study, moments = gpubench.Study(data="classification:20", size=rows, **axes), []
    with counting() as so_far:
        result = in_process.tune(study, folds=5, advance=lambda share: moments.append(so_far()))
        assert result.device == "gpu" and result.scores["converged"].all()
        search = moments[-1]  # the last piece of it is done, and the winner not yet fitted
        return {"tune: the search": search, "tune: its winner": so_far() - search}


if __name__ == "__main__":
    WORK = {work.__name__: work for work in (fit, matrix, tune)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", nargs="*", help=f"any of {', '.join(WORK)} (default: all)")
    parser.add_argument("--rows", type=int, help="instead of 100,000, 10,000 and 2,000")
    options = parser.parse_args()
    sys.path.insert(0, str(Path.cwd()))
    for name in options.work or WORK:
        for part, counts in WORK[name](*filter(None, [options.rows])).items():
            lines = (f"  {count:>17,}  {what}" for what, count in sorted(counts.items()))
            print(part, *lines, sep="\n", flush=True)
