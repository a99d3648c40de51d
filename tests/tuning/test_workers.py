"""Searches in real worker processes, with faults planted in the engine by `faults`."""

import os
import signal
import subprocess
import sys

import pandas as pd
import psutil
import pytest

import gpubench
from gpubench.errors import InputError
from gpubench.report.tuned import document
from gpubench.runner.nodes import local_nodes
from gpubench.tuning import halving
from gpubench.tuning.contest import search_on
from gpubench.tuning.search import WORKER_MODULES
from tests.runner.processes import has_ended, wait_until
from tests.tuning import in_process
from tests.tuning.fault_values import KILLED, KILLED_ONCE, LIMIT_S, RAISE, STALL, STALL_AT_LAST


@pytest.fixture(scope="module")
def nodes():
    modules = *WORKER_MODULES, "tests.tuning.faults"
    with local_nodes(False, False, print, modules=modules) as nodes:
        yield nodes


def study(C, kernel="rbf"):
    axes = {"normalization": "standard", "gamma": 0.1, "backend": "numpy", "threads": 2}
    return gpubench.Study(data="iris", kernel=kernel, C=C, timeout=LIMIT_S, **axes)


def test_a_worker_that_is_killed_once_changes_no_score(nodes):
    axes, shares = ([0.1, KILLED_ONCE, 10], "linear,rbf"), []
    result = search_on(nodes, study(*axes), 3, advance=shares.append)
    pd.testing.assert_frame_equal(result.scores, in_process.tune(study(*axes), 3).scores)
    assert sum(shares) == pytest.approx(1)


@pytest.mark.parametrize(
    ("fault", "kernel", "status", "words"),
    [
        (STALL, "linear", "timeout", f"The fit did not end within {LIMIT_S} s"),
        (KILLED, "rbf", "out-of-memory", "killed twice"),
        (RAISE, "rbf", "failed", "RuntimeError: planted"),
    ],
)
def test_a_fault_costs_its_setting_and_those_with_a_larger_c(nodes, fault, kernel, status, words):
    shares = []
    result = search_on(nodes, study([0.1, fault, 10], kernel), 2, advance=shares.append)
    alone = in_process.tune(study(0.1, kernel), 2)
    assert result.scores["status"].tolist() == ["ok", status, "skipped"]
    assert result.scores["fold_accuracies"][0] == alone.scores["fold_accuracies"][0]
    assert result.scores["accuracy"][1:].isna().all() and result.test_score == alone.test_score
    assert words in result.scores["message"][1] and words in document(result).fragment()
    assert sum(shares) == pytest.approx(1)


def test_a_winner_that_stalls_on_all_training_rows_gives_way(nodes):
    assert in_process.tune(study([0.01, STALL_AT_LAST]), 2).best["C"] == STALL_AT_LAST
    result = search_on(nodes, study([0.01, STALL_AT_LAST]), 2)
    assert result.best["C"] == result.model[-1].C == 0.01
    assert "on all training rows did not end" in result.scores["message"][1]


def test_halving_does_with_fewer_rows_where_the_leader_has_no_time(nodes, monkeypatch):
    monkeypatch.setattr(halving, "FIRST_ROWS", 60)
    shares = []
    result = search_on(nodes, study([STALL_AT_LAST]), 20, "halving", advance=shares.append)
    assert result.scores["n_train"].tolist() == [60] and len(result.train_rows) == 60
    page = document(result).fragment()
    assert "The leader got no score on 106 rows" in page and "fitted on only 60 rows" in page
    assert "size=60" in result.pipeline and sum(shares) == pytest.approx(1)
    assert result.model[-1].shape_fit_ == (60, 4)


def test_a_search_with_no_fit_names_the_cause(nodes):
    with pytest.raises(InputError, match=r"did not end within 200 s\. Give a higher --timeout"):
        search_on(nodes, study([STALL, 10]), 2)


def test_a_refusal_in_a_worker_reaches_the_caller(nodes):
    axes = {"distortion": "offset:1:1e12", "dtype": "float32", "normalization": "none"}
    with pytest.raises(InputError, match="lost the data"):
        search_on(nodes, gpubench.Study(data="iris", backend="numpy", **axes), 2)


def test_ctrl_c_ends_the_command_and_every_worker(tmp_path):
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from gpubench.cli import main; main()"
    )
    options = f"tune --data moons --size 200k --threads 2 --backend numpy --out {tmp_path}/out"
    command = [sys.executable, "-c", program, *options.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        try:
            wait_until(lambda: len(psutil.Process(process.pid).children(recursive=True)) >= 3)
            family = psutil.Process(process.pid).children(recursive=True)
            os.killpg(process.pid, signal.SIGINT)
            errors = process.communicate(timeout=120)[1]
        finally:
            process.kill()
    assert process.returncode == 130 and "Stopped" in errors and "Traceback" not in errors
    wait_until(lambda: all(map(has_ended, family)))
    assert not (tmp_path / "out").exists()


@pytest.mark.gpu
def test_a_gpus_worker_gives_the_scores_of_the_cpu_and_a_model():
    axes = {"data": "moons", "size": 90, "normalization": "standard", "kernel": "rbf"}
    axes |= {"C": [1, 10], "gamma": [0.1, 1], "timeout": 600}
    result = gpubench.tune(gpubench.Study(**axes, backend="cupy"), 2)
    expected = in_process.tune(gpubench.Study(**axes, backend="numpy"), 2)
    assert result.device == "gpu"
    pd.testing.assert_frame_equal(result.scores, expected.scores)
    assert result.model.score(result.split.X_test, result.split.y_test) == result.test_score
