"""The GPU side of a run, with the emulator in the worker processes."""

import tempfile
from importlib.util import find_spec

import pytest

from gpubench import Study, run
from gpubench.measure.stages import Rules, Stage
from gpubench.runner.nodes import local_nodes
from gpubench.runner.pool import WorkerPool
from gpubench.runner.watch import Watch
from gpubench.store.reader import read_header
from gpubench.study.plan import make_plan
from tests.emulator.settings import CARD_NAME

pytestmark = pytest.mark.emulator
needs_cuml = pytest.mark.skipif(not find_spec("cuml"), reason="needs cuML")
NVML = """
from types import SimpleNamespace as Fields

NVMLError, USERS = LookupError, {3: [Fields(pid=77)], 9: [Fields(pid=78)]}
nvmlInit = lambda: None
nvmlSystemGetCudaDriverVersion = lambda: 13000
nvmlSystemGetDriverVersion = lambda: "580.1"
nvmlSystemGetProcessName = {77: "trainer", 78: "far"}.get
nvmlDeviceGetCount = lambda: 10
nvmlDeviceGetHandleByIndex = int
nvmlDeviceGetPciInfo = lambda card: Fields(busId=f"00000000:0{card}:00.0")
nvmlDeviceGetComputeRunningProcesses = lambda card: USERS[card]
"""


@pytest.fixture
def gpu_host(tmp_path, monkeypatch):
    """Cards 3 and 5, of 64 MiB, and a driver that reports other users on cards 3 and 9."""
    (tmp_path / "pynvml.py").write_text(NVML)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    monkeypatch.setenv("EMULATOR_BYTES", str(2**26))


def test_each_card_is_a_device_of_its_own(gpu_host):
    with local_nodes(with_gpu=True, all_gpus=True, notify=print) as nodes:
        first, second = nodes()
    assert [node.device_id("gpu")[1] for node in (first, second)] == [
        "0000:03:00.0",
        "0000:05:00.0",
    ]
    assert first.device_id("cpu") == second.device_id("cpu")
    assert first.machine.gpu.other_processes == ["trainer (process 77)"]
    assert second.machine.gpu.other_processes == []


def test_a_run_on_all_gpus(gpu_host, tmp_path, capsys, monkeypatch):
    reaped, reap = [], WorkerPool._reap
    monkeypatch.setattr(WorkerPool, "_reap", lambda b, name: reaped.append(name) or reap(b, name))
    study = Study(
        normalization="minmax",
        kernel="linear",
        backend="cupy",
        grid=[{"size": [50, 4000, 5000], "task": "kernel-matrix"}, {"size": 100}],
    )
    # Each card takes a series, and either may end first.
    frame = run(study, tmp_path / "run", all_gpus=True).sort_values(["task", "size"])
    assert frame["status"].tolist() == ["ok", "out-of-memory", "skipped", "ok"]
    assert set(frame["device"]) == {"gpu"}
    assert set(frame["hardware"]) == {CARD_NAME}

    after = frame.iloc[3]
    assert reaped == ["cupy"], "an error on the device ends its worker"
    assert after["transfer_s"] > 0
    assert after["peak_device_memory_bytes"] >= 100 * 2 * 8

    assert read_header(tmp_path / "run")["machine"]["driver"] == "580.1 CUDA 13.0"
    assert "also used by trainer (process 77), which" in capsys.readouterr().err


def test_an_outside_estimator_for_the_gpu_gets_cupy_arrays(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import cupy, sklearn.svm\n"
        "class Solver:\n"
        "    device = 'gpu'\n"
        "    def __init__(self, C):\n"
        "        self.host = sklearn.svm.SVC(kernel='linear', C=C)\n"
        "    def fit(self, X, y):\n"
        "        self.host.fit(X.get(), y.get())\n"
        "        self.coef_, self.intercept_ = cupy.array(self.host.coef_), self.host.intercept_\n"
        "    def predict(self, X):\n"
        "        return cupy.array(self.host.predict(X.get()))\n"
    )
    cell = {"size": 50, "normalization": "minmax", "kernel": "linear"}
    study = Study(**cell, backend=f"{tmp_path}/mine.py:Solver")
    (record,) = run(study, tmp_path / "run", quiet=True).to_dict("records")
    assert (record["status"], record["message"], record["hardware"]) == ("ok", "", CARD_NAME)
    assert record["transfer_s"] > 0


def measure(pool, backend):
    study = Study(task="kernel-matrix", size=20, normalization="minmax", kernel="linear")
    plan = make_plan(study, [backend])
    record = pool.measure(plan.cells[0], plan.datasets["blobs"], Rules())
    assert record["status"] == "ok", record["message"]


@needs_cuml
def test_a_worker_that_holds_an_exclusive_card_is_ended_for_the_next(tmp_path):
    with WorkerPool({"EMULATOR_EXCLUSIVE": str(tmp_path)}) as pool:
        measure(pool, "cuml")
        measure(pool, "sklearn")
        assert pool._workers.keys() == {"cuml", "sklearn"}  # the CPU does not need the card
        measure(pool, "cupy")
        assert pool._workers.keys() == {"cupy", "sklearn"}


@needs_cuml
def test_cuml_compiles_before_the_clock_starts(monkeypatch):
    stages, receive = [], Watch.receive

    def recorded(*arguments):
        kind, content = receive(*arguments)
        stages.extend(content[:1] if kind == "stage" else [])
        return kind, content

    monkeypatch.setattr(Watch, "receive", recorded)
    with WorkerPool() as pool:
        measure(pool, "cuml")
        assert not pool._workers["cuml"].exclusive
    assert stages.index(Stage.REHEARSE) < stages.index(Stage.FIT)


@needs_cuml  # which compiles far fewer kernels than the engine
def test_a_killed_worker_leaves_no_precompiled_headers(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with WorkerPool({"TMPDIR": str(scratch), "EMULATOR_CACHE": str(tmp_path / "empty")}) as pool:
        measure(pool, "cuml")
        assert list(scratch.rglob("*.pch"))
        pool._reap("cuml")
        assert not list(scratch.rglob("*.pch"))
    assert not list(scratch.iterdir())
