"""The command for a GPU host, rehearsed on the emulator."""

import os
import runpy
import subprocess
import sys
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

import gpubench
from tests.emulator.settings import CARD_NAME, ROOT

pytestmark = pytest.mark.emulator

SCRIPT = ROOT / "scripts/check_gpu.py"


def check_gpu(*arguments, **variables):
    command = [sys.executable, SCRIPT, "--rehearse", *arguments]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def test_a_rehearsal_runs_every_stage_and_says_what_it_is(tmp_path):
    done = check_gpu("--out", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    summary = (tmp_path / "summary.txt").read_text()
    assert summary in done.stdout and summary.startswith("REHEARSAL")
    for line in ("TFLOP/s", "2 passed, 0 failed", "tune, 110 settings", "0.15 s", "2 s, 4 GB"):
        assert line in summary
    targets, peers = (gpubench.load(tmp_path / stage) for stage in ("targets", "peers"))
    assert set(targets.status) == set(peers.status) == {"ok"}
    assert set(targets.task) == {"kernel-matrix", "svm", "svr", "one-class"}
    assert set(targets.hardware) == {CARD_NAME}
    assert set(peers.backend) == {"numpy", "sklearn", *["cuml"] * bool(find_spec("cuml"))}


def test_a_failed_stage_shows_its_error_and_the_next_one_runs(tmp_path):
    done = check_gpu("card", "tests", "--out", tmp_path, CUDA_VISIBLE_DEVICES="")
    assert done.returncode == 1
    for line in ("card: FAILED", "tests: FAILED", "No GPU can be used"):
        assert line in done.stdout


@pytest.mark.parametrize(
    ("backend", "task", "size", "status", "fails"),
    [
        ("cuml", "svm", 100_000, "out-of-memory", True),
        ("cupy", "svm", 100_000, "out-of-memory", True),
        ("cuml", "kernel-matrix", 5_000, "out-of-memory", True),
        ("cuml", "kernel-matrix", 50_000, "out-of-memory", False),  # 10 GB, on a card of 4
        ("cupy", "kernel-matrix", 50_000, "out-of-memory", False),
        ("cuml", "svm", 100_000, "timeout", False),
        ("cupy", "svm", 100_000, "timeout", True),
        ("cuml", "svm", 100_000, "failed", True),
    ],
)
def test_only_what_cannot_fit_may_run_out_of_memory(backend, task, size, status, fails):
    cell = SimpleNamespace(
        backend=backend, task=task, size=size, status=status, dtype="float32", device="gpu"
    )
    assert runpy.run_path(SCRIPT)["is_failure"](cell) == fails
