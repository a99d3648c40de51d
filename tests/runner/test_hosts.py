"""Jobs that are suspended, and hosts that lack what a laptop has."""

import errno
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time

import psutil
import pytest

from gpubench import Study, host, load, run
from gpubench.runner import watch
from gpubench.runner.pool import WorkerPool
from tests.runner.processes import wait_until
from tests.runner.test_pool import measure

STUDY = Study(data="iris", kernel="linear", normalization="none", backend="sklearn")
# Its first real fit waits for the test, and the others end at once.
WAITING = """
import time
from pathlib import Path
from sklearn.svm import SVC

class Waiting(SVC):
    def fit(self, X, y):
        if len(y) == 777 and not Path("in-fit").exists():
            Path("in-fit").touch()
            time.sleep(600)
        return super().fit(X, y)
"""


def test_a_suspension_beyond_the_time_limit_is_no_timeout(tmp_path):
    (tmp_path / "mine.py").write_text(WAITING)
    options = "--size 777 --kernel linear --normalization standard --backend mine.py:Waiting"
    command = [sys.executable, "-m", "gpubench", "run", *options.split(), "--timeout=2", "--out=r"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as job:
        wait_until((tmp_path / "in-fit").exists)
        tree = [psutil.Process(job.pid), *psutil.Process(job.pid).children(recursive=True)]
        for signal_number, seconds in (signal.SIGSTOP, 2.2), (signal.SIGCONT, 0):
            for process in tree:
                process.send_signal(signal_number)
            time.sleep(seconds)
    assert load(tmp_path / "r")["status"].tolist() == ["ok"]


def test_a_worker_that_is_stopped_for_good_is_replaced(monkeypatch):
    monkeypatch.setattr(watch, "STOPPED_LOOKS", 2)
    with WorkerPool() as pool:
        measure(pool)
        stopped = pool._workers["sklearn"].pid
        threading.Timer(0.3, os.kill, [stopped, signal.SIGSTOP]).start()
        record = measure(pool, timeout=1.5, size=500, scale=300, kernel="poly")
        assert record["status"] == "timeout" and not psutil.pid_exists(stopped)
        assert measure(pool)["status"] == "ok"


def test_a_cell_that_is_always_suspended_fails_and_has_no_time(monkeypatch):
    monkeypatch.setattr(watch, "PAUSE_S", -1)
    with WorkerPool() as pool:
        record = measure(pool)
    assert record["status"] == "failed" and "suspended" in record["message"]
    assert "fit_s" not in record


def test_a_run_needs_no_locks_and_no_temporary_folder(tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    monkeypatch.setattr(tempfile, "mkdtemp", refuse)
    assert run(STUDY, tmp_path, quiet=True)["status"].tolist() == ["ok"]


LOCAL_CLUSTER = """
import gpubench.runner.state
from distributed import Client, LocalCluster

def run(out, **options):
    study = gpubench.Study(data="iris", kernel="linear", normalization="none", backend="sklearn")
    print(*gpubench.run(study, out, quiet=True, **options).loc[0, ["threads", "status"]])

def spill(dask_worker):
    while dask_worker.data.fast:
        dask_worker.data.evict()

def spilling(state, *arguments, add=gpubench.runner.state.RunState.add):
    client.run(spill)
    add(state, *arguments)

if __name__ == "__main__":
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        with Client(cluster) as client:
            run("cluster", client=client)
            gpubench.runner.state.RunState.add = spilling
            study = gpubench.Study(data="iris", kernel="linear", backend="sklearn")
            print(*set(gpubench.run(study, "spilled", quiet=True, client=client)["status"]))
    gpubench.runner.state.RunState.add = spilling.__kwdefaults__["add"]
    run("after")
"""


def test_a_local_cluster_keeps_the_threads_and_survives_spilling(tmp_path):
    pytest.importorskip("distributed")
    (tmp_path / "script.py").write_text(LOCAL_CLUSTER)
    plain = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=plain, capture_output=True, text=True
    )
    local = f"{host.cores()} ok"
    assert done.stdout.splitlines() == [local, "ok", local], done.stderr
