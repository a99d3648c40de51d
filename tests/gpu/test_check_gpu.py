"""The command for a GPU host, rehearsed on the stand-in."""

import os
import subprocess
import sys
from pathlib import Path

import gpubench

SCRIPT = Path(__file__).parents[2] / "scripts/check_gpu.py"


def check_gpu(*arguments, **variables):
    command = [sys.executable, SCRIPT, "--rehearse", *arguments]
    variables["OPENBLAS_NUM_THREADS"] = "1"  # the stand-in's small products only lose by threads
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def test_a_rehearsal_runs_every_stage_and_says_what_it_is(tmp_path):
    done = check_gpu("--out", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    summary = (tmp_path / "summary.txt").read_text()
    assert summary in done.stdout and summary.startswith("REHEARSAL")
    for line in ("TFLOP/s", "2 passed, 0 failed", "tune, 110 settings"):
        assert line in summary
    targets, peers = (gpubench.load(tmp_path / stage) for stage in ("targets", "peers"))
    assert list(targets.status) == ["ok"] * 5
    assert set(targets.hardware) == {"Stand-in (not a GPU)"}
    assert set(peers.backend) == {"numpy", "sklearn"}


def test_a_failed_stage_shows_its_error_and_the_next_one_runs(tmp_path):
    done = check_gpu("card", "tests", "--out", tmp_path, STANDIN_BYTES="0", CUDA_VISIBLE_DEVICES="")
    assert done.returncode == 1
    for line in ("card: FAILED", "OutOfMemoryError", "tests: FAILED", "No GPU can be used"):
        assert line in done.stdout
