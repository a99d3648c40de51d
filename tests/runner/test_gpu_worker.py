"""The GPU side of a run, with the emulator in the worker processes."""

import os
import shutil

import pytest

from gpubench import Study, run
from gpubench.runner.nodes import local_nodes
from gpubench.runner.pool import WorkerPool
from gpubench.store.reader import read_header
from tests.emulator.settings import CARD_NAME

pytestmark = pytest.mark.emulator


@pytest.fixture
def gpu_host(tmp_path, monkeypatch):
    """Cards 3 and 5, of 64 MiB, and an nvidia-smi that reports other users on cards 3 and 9."""
    tool = tmp_path / "nvidia-smi"
    tool.write_text(
        f"#!{shutil.which('sh')}\n"
        'case "$1" in --query-gpu*) echo 580.1 ;;\n'
        '*) echo "00000000:03:00.0, 77, trainer"; echo "00000000:09:00.0, 78, far" ;; esac\n'
    )
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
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
    frame = run(study, tmp_path / "run", all_gpus=True)
    assert frame["status"].tolist() == ["ok", "out-of-memory", "skipped", "ok"]
    assert set(frame["device"]) == {"gpu"}
    assert set(frame["hardware"]) == {CARD_NAME}

    after = frame.iloc[3]
    assert reaped == ["cupy"], "an error on the device ends its worker"
    assert after["transfer_s"] > 0
    assert after["peak_device_memory_bytes"] >= 100 * 2 * 8

    assert read_header(tmp_path / "run")["machine"]["driver"] == "580.1 CUDA 13.0"
    assert "also used by trainer (process 77), which" in capsys.readouterr().err
