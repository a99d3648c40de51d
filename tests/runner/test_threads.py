"""A worker keeps to its cell's threads, whatever the environment says."""

import os
from importlib.util import find_spec

import psutil
import pytest

from gpubench import Study, run
from gpubench.measure.stages import Rules
from gpubench.runner.pool import WorkerPool
from gpubench.study.plan import make_plan

REPORTER = """
import gpubench, numba, os, threadpoolctl

def reporter(tol, n_jobs):
    pools = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
    counts = {n_jobs, *pools, numba.get_num_threads(), int(os.environ["MKL_NUM_THREADS"])}
    raise gpubench.Unsupported(f"{tol} {sorted(counts)}")
"""


@pytest.mark.parametrize(
    ("variable", "axes", "expected"),
    [
        ("MKL_NUM_THREADS", {}, [(1e-3, 1)]),
        ("OMP_NUM_THREADS", {"threads": "3,1", "tol": "1,2"}, [(1, 1), (2, 1), (1, 3), (2, 3)]),
    ],
)
def test_every_library_has_the_recorded_count(tmp_path, monkeypatch, variable, axes, expected):
    monkeypatch.setenv(variable, "1")
    (tmp_path / "reporter.py").write_text(REPORTER)
    cell = {"size": 20, "normalization": "none", "kernel": "linear"}
    study = Study(**cell, **axes, backend=f"{tmp_path}/reporter.py:reporter")
    frame = run(study, tmp_path / "run", quiet=True)
    assert list(zip(frame["tol"], frame["threads"], strict=True)) == expected
    assert frame["message"].tolist() == [f"{float(tol)} [{n}]." for tol, n in expected]


@pytest.fixture(scope="module")
def pool():
    with WorkerPool({"NUMBA_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}) as pool:
        yield pool


def busy_threads(pool, backend, task, threads):
    """Those of the worker that work during a cell. CPU seconds alone look fine on a busy host."""
    axes = {"data": "classification:200", "normalization": "none", "kernel": "rbf", "gamma": 0.01}
    axes |= {"size": 3000, "test_size": 100, "backend": backend, "task": task, "threads": threads}
    plan = make_plan(Study(**axes), [])

    def measure():
        record = pool.measure(plan.cells[0], *plan.datasets.values(), Rules())
        assert record["status"] == "ok"
        worker = psutil.Process(pool._workers[backend].pid)
        return {thread.id: thread.user_time + thread.system_time for thread in worker.threads()}

    before, after = measure(), measure()
    return sum(seconds - before.get(thread, 0) > 0.025 for thread, seconds in after.items())


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="counts threads as Linux does")
@pytest.mark.parametrize("backend", ["numpy", "sklearnex"])
def test_one_thread_works_where_two_could(pool, backend):
    if not find_spec(backend) or len(os.sched_getaffinity(0)) < 2:
        pytest.skip(f"needs {backend} and two cores")
    assert busy_threads(pool, backend, "kernel-matrix", threads=1) == 1
    assert busy_threads(pool, backend, "kernel-matrix", threads=2) > 1
