"""The command as a user starts it."""

import json
import signal
import subprocess
import sys

import pandas as pd
import psutil
import pytest

from gpubench import Study, load
from tests.runner.processes import has_ended, stored_lines, wait_until

GPUBENCH = [sys.executable, "-m", "gpubench"]


@pytest.mark.parametrize(
    ("arguments", "cause", "remedy"),
    [
        ("--kernel cubic", "cubic", "linear, poly, rbf, sigmoid"),
        ("--C -1", "C cannot be -1", "above 0"),
        ("--data absent.csv --backend sklearn", "absent.csv", "blobs"),
        ("study.toml", "'kernal'", "Did you mean 'kernel'"),
        ("--backend cupy", "cupy cannot run", "Leave out --backend"),
        ("--all-gpus", "needs a GPU", "Remedy"),
        ("--kernel \x1b[2J", r"\x1b[2J", "Choose from"),
    ],
)
def test_bad_input_is_one_message_and_writes_nothing(command, tmp_path, arguments, cause, remedy):
    (tmp_path / "study.toml").write_text('kernal = "rbf"')
    code, out, err = command("run", *arguments.split())
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert remedy in err
    assert [path.name for path in tmp_path.iterdir()] == ["study.toml"]


def test_a_copied_preset_is_listed_in_the_help_and_runs_dry(command, tmp_path):
    assert "quickstart" in command("run", "--help")[1]
    (tmp_path / "mine.toml").write_text(command("preset", "quickstart")[1])
    code, out, _ = command("run", "mine.toml", "--seed", "0", "--seed", "1", "--dry-run")
    assert code == 0
    assert "blobs: generated" in out
    assert "only the CPU" in out
    assert f"{3 * 3 * 3 * 7 * 2 * 2} cells" in out
    assert [path.name for path in tmp_path.iterdir()] == ["mine.toml"]


def test_help_lists_the_names_and_only_the_options_that_apply(command):
    run, tune = (" ".join(command(name, "--help")[1].split()) for name in ("run", "tune"))
    assert "linear, poly, rbf, sigmoid" in run and "--timeout" in run
    assert "linear,rbf" in tune and "--timeout" in tune
    assert "{" not in run + tune


def test_export_does_not_replace_the_data_of_the_run(command, tmp_path):
    (tmp_path / "mine.csv").write_text("a,b")
    header = {"format": 1, "study": Study(data="mine.csv").stored(), "data": {}, "machine": {}}
    (tmp_path / "run.json").write_text(json.dumps(header))
    code, _, err = command("export", ".", "mine.csv")
    assert (code, (tmp_path / "mine.csv").read_text()) == (2, "a,b")
    assert "would be lost" in err


def test_doctor_has_a_line_for_each_backend(command):
    code, out, _ = command("doctor")
    assert code == 0
    assert "numpy ready on" in " ".join(out.split())
    assert "cupy cannot run" in " ".join(out.split())


def test_the_published_accuracies_of_the_libsvm_guide(command, real_data):
    code, out, err = command(
        *("run", "--data", real_data / "svmguide1", "--test-data", real_data / "svmguide1.t"),
        *["--normalization", "none,minmax-symmetric", "--kernel", "rbf", "--gamma", "auto"],
        *("--timeout", 8, "--out", "guide"),
    )
    assert code == 0
    assert err.index("3,089") < err.index("1/4 cells")
    assert "report.html" in out
    assert command("export", "guide", "guide.csv")[0] == 0
    table = pd.read_csv("guide.csv")
    assert table["accuracy"].tolist() == pytest.approx([0.66925] * 2 + [0.9615] * 2, abs=5e-4)
    assert set(table["status"]) == {"ok"}


def test_a_run_that_is_stopped_leaves_no_worker_and_loses_no_cell(command, tmp_path):
    # Every second cell stalls, so that the signal meets a worker inside LIBSVM.
    study = "run --size 500 --normalization minmax --scale 1,300 --kernel poly --gamma 1"
    arguments = [*study.split(), "--backend", "sklearn", "--out", "out"]
    for seed, (stop, code) in enumerate([(signal.SIGKILL, -9), (signal.SIGTERM, 130)]):
        process = psutil.Popen(
            [*GPUBENCH, *arguments, "--seed", str(seed), "--timeout", "600"],
            stderr=subprocess.PIPE,
            text=True,
        )
        try:
            wait_until(lambda: stored_lines(tmp_path / "out") > seed)  # noqa: B023
            workers = process.children(recursive=True)
        finally:
            process.send_signal(stop)
        said = process.communicate()[1]
        assert "Traceback" not in said
        assert seed == 0 or "Compiling" not in said
        assert process.returncode == code
        assert len(workers) == 2
        wait_until(lambda: all(map(has_ended, workers)))  # noqa: B023

    code, _, err = command(*arguments, "--seed", "0,1", "--timeout", "0.2")
    assert code == 0
    assert "4 cells, 2 reused, 2 to run" in err
    assert load("out")["status"].tolist() == ["ok", "ok", "timeout", "timeout"]
    assert stored_lines(tmp_path / "out") == 4


def test_a_script_needs_no_main_guard_and_the_import_is_light(tmp_path):
    (tmp_path / "script.py").write_text(
        "import sys, gpubench, gpubench.cli.app\n"
        "assert not {'numba', 'cupy', 'plotly', 'sklearn', 'numpy'} & sys.modules.keys()\n"
        "from sklearn.datasets import load_iris\n"
        "study = gpubench.Study(data=load_iris(return_X_y=True), kernel='linear',\n"
        "                       normalization='standard', backend='sklearn')\n"
        "print(*gpubench.run(study)['status'])\n"
    )
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "ok\n", done.stderr
    assert len(load(next((tmp_path / "runs").iterdir()))) == 1


def test_a_run_whose_cells_all_failed_is_no_success(command, tmp_path):
    (tmp_path / "solver.py").write_text("def make(C):\n    raise OSError('planted')\n")
    code, _, error = command("run", "--data=moons", "--size=50", "--backend=solver.py:make")
    assert code == 1
    assert "no cell could be measured" in error
