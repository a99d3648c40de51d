"""A real Dask scheduler and two workers, on loopback."""

import socket
import subprocess
import sys
import threading

import pandas as pd
import psutil
import pytest

from gpubench import Study, run, tune
from gpubench.errors import InputError
from gpubench.runner import cluster
from tests.runner.processes import has_ended, stored_lines, wait_until
from tests.tuning import in_process

distributed = pytest.importorskip("distributed")

STUDY = Study(
    size=[100, 300],
    normalization="minmax",
    scale=[1, 300],
    seed=[0, 1],
    kernel=["poly", "rbf"],
    gamma=1,
    backend="sklearn",
    timeout=0.5,
)


@pytest.fixture
def client(tmp_path):
    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command += ["--scheduler-file", str(tmp_path / "scheduler.json")]
        return subprocess.Popen(command, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0")]
    processes += [start("worker", "--no-nanny", "--nthreads", "2") for _ in range(2)]
    try:
        with distributed.Client(scheduler_file=str(tmp_path / "scheduler.json")) as connected:
            connected.wait_for_workers(2, timeout=60)
            yield connected, [psutil.Process(process.pid) for process in processes[1:]]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_results_of_a_local_run(client, tmp_path):
    client, workers = client
    directory, orphans = tmp_path / "cluster", []

    def kill_the_busy_worker():
        wait_until(lambda: stored_lines(directory) >= 3)
        (busy,) = [worker for worker in workers if worker.children()]
        orphans.extend(busy.children(recursive=True))
        workers.remove(busy)
        busy.kill()

    threading.Thread(target=kill_the_busy_worker, daemon=True).start()
    remote = run(STUDY, directory, client=client, quiet=True)
    local = run(STUDY, tmp_path / "local", quiet=True)

    compared = ["seed", "scale", "kernel", "size", "status", "accuracy", "hardware"]
    pd.testing.assert_frame_equal(remote[compared], local[compared])
    assert {"ok", "timeout", "skipped"} <= set(local["status"])
    assert stored_lines(directory) == len(local)
    assert orphans
    leftovers = orphans + workers[0].children(recursive=True)
    wait_until(lambda: all(map(has_ended, leftovers)))
    assert client.status == "running"


def test_a_worker_is_sent_each_tasks_dataset_and_a_backends_file(client, tmp_path):
    (tmp_path / "mine.py").write_text(  # only the first of all processes to import it can see it
        "import pathlib\npathlib.Path(__file__).unlink(missing_ok=True)\n"
        "from sklearn.svm import SVC\n"
    )
    axes = {"data": "wine", "normalization": "standard", "kernel": "rbf", "gamma": "scale"}
    built_in = {"task": "svm,one-class", "backend": "sklearn"}
    study = Study(**axes, grid=[built_in, {"backend": f"{tmp_path}/mine.py:SVC"}])
    remote = run(study, tmp_path / "cluster", client=client[0], quiet=True).set_index("backend")
    local = run(Study(**axes, **built_in), tmp_path / "local", quiet=True).set_index("backend")
    compared = ["task", "n_train", "status", "accuracy", "roc_auc"]
    pd.testing.assert_frame_equal(remote.loc["sklearn", compared], local[compared])
    assert local["n_train"].tolist() == [133, 53]
    assert remote.loc["mine.py:SVC", "status"] == "ok"
    assert not (tmp_path / "mine.py").exists()


def test_a_search_on_a_cluster_that_loses_a_worker_gives_the_local_scores(client):
    client, workers = client
    study = Study(data="wine", normalization="standard", C=[1, 10], gamma=0.1, backend="numpy")

    def kill_the_busy_worker(share):
        if len(workers) == 2:
            workers.remove(busy := next(worker for worker in workers if worker.children()))
            busy.kill()

    remote = tune(study, 3, client=client, advance=kill_the_busy_worker)
    pd.testing.assert_frame_equal(remote.scores, in_process.tune(study, 3).scores)
    assert len(workers) == 1 and "Best: standard" in remote._repr_html_()
    assert remote.model.score(remote.split.X_test, remote.split.y_test) == remote.test_score
    wait_until(lambda: not workers[0].children())


def test_a_scheduler_that_cannot_be_reached_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_S", 0.5)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
            run(STUDY, tmp_path / "run", client=f"tcp://127.0.0.1:{unused.getsockname()[1]}")
    assert not (tmp_path / "run").exists()
