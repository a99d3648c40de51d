"""Real worker processes, with faults planted in scikit-learn by `faults/sitecustomize.py`."""

import os
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from gpubench import Study
from gpubench.measure.stages import Rules
from gpubench.runner.pool import WorkerPool
from gpubench.study.plan import make_plan
from tests.runner.processes import has_ended, wait_until

CRASH, CRASH_ONCE, KILLED, NO_MEMORY, RAISE = range(101, 106)
SLOW_PREDICT, SLOW_CHECK, HUNGRY, SLOW, SLOW_BUT_ENDING, SLOW_MESH = range(106, 112)


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    path = os.pathsep.join([str(Path(__file__).parent / "faults"), *sys.path])
    with WorkerPool(
        {"PYTHONPATH": path, "FAULT_FOLDER": str(tmp_path_factory.mktemp("faults"))}
    ) as b:
        yield b


def measure(pool, timeout=30, stage_timeout=None, draw=False, **axes):
    defaults = {"size": 60, "normalization": "minmax", "kernel": "rbf", "gamma": 1}
    plan = make_plan(Study(**defaults | axes), ["sklearn"])
    return pool.measure(
        plan.cells[0],
        plan.datasets["blobs"],
        Rules(timeout, stage_timeout=stage_timeout, draw=draw),
    )


def test_a_fit_that_libsvm_never_ends_is_killed_and_the_next_one_runs(pool):
    record = measure(pool, timeout=0.2, size=500, scale=300, kernel="poly")
    assert (record["status"], record["n_train"]) == ("timeout", 500)
    assert "fit_s" not in record
    assert measure(pool)["status"] == "ok"


def test_the_limit_is_for_the_fit_alone(pool):
    assert measure(pool, timeout=0.1, C=SLOW)["status"] == "timeout"
    record = measure(pool, timeout=1, C=SLOW_BUT_ENDING)
    assert record["status"] == "ok"
    assert record["predict_s"] > 1


@pytest.mark.parametrize(("fault", "kept"), [(SLOW_PREDICT, "fit_s"), (SLOW_CHECK, "accuracy")])
def test_a_slow_later_stage_keeps_what_was_measured(pool, fault, kept):
    record = measure(pool, stage_timeout=0.5, C=fault)
    assert record["status"] == "unchecked"
    assert "did not end within 0.5 s" in record["message"]
    assert record[kept] > 0


def test_a_boundary_that_takes_too_long_is_left_out_and_the_fit_stands(pool):
    assert "boundary" in measure(pool, draw=True)
    record = measure(pool, stage_timeout=0.5, draw=True, C=SLOW_MESH)
    assert (record["status"], "boundary" in record) == ("ok", False)
    assert "Drawing the boundary did not end within 0.5 s" in record["message"]


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        (CRASH, "failed", "The fit crashed"),
        (CRASH_ONCE, "ok", ""),
        (KILLED, "out-of-memory", "killed twice"),
        (NO_MEMORY, "out-of-memory", "Unable to allocate"),
        (RAISE, "failed", "RuntimeError: planted"),
    ],
)
def test_a_fault_is_a_record(pool, fault, status, words):
    record = measure(pool, C=fault)
    assert record["status"] == status
    assert words in record["message"]


def test_a_worker_that_takes_the_last_memory_is_stopped(pool, monkeypatch):
    measure(pool)
    full = psutil.virtual_memory()._replace(available=2**20)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: full)
    assert measure(pool, C=SLOW)["status"] == "out-of-memory"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can reset the peak")
def test_peak_memory_is_the_cells_own(pool):
    hungry, modest = measure(pool, timeout=5, C=HUNGRY), measure(pool)
    assert hungry["peak_memory_bytes"] == pytest.approx(200 * 2**20, rel=0.05)
    assert 0 < modest["peak_memory_bytes"] < 5 * 2**20


def test_only_one_worker_is_awake_and_a_lost_fork_server_is_replaced(pool):
    assert measure(pool, backend="numpy")["status"] == measure(pool)["status"] == "ok"
    fork_server = psutil.Process(pool._fork_server.pid)
    workers = fork_server.children()
    assert sorted(worker.status() == psutil.STATUS_STOPPED for worker in workers) == [False, True]
    fork_server.kill()
    assert measure(pool, C=CRASH)["status"] == "failed"
    assert measure(pool)["status"] == "ok"
    assert all(map(has_ended, workers))


def test_the_workers_temporary_files_go_even_if_the_run_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with WorkerPool() as pool:
        assert measure(pool)["status"] == "ok"
        (folder,) = tmp_path.glob("*/*")
        (folder / "headers").touch()
        pool._fork_server.stdin.close()  # as the system does when a process is killed
        pool._fork_server.stdin = None
        wait_until(lambda: not list(tmp_path.iterdir()))
