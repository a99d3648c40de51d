"""One definition, put into a copy of the package, is all that an axis or a metric needs."""

import inspect
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gpubench
from gpubench.check.tasks import TASKS as CHECKED_TASKS
from gpubench.study.axes import axes_of
from gpubench.study.options import Role
from gpubench.study.tasks import TASKS

TOY_AXIS = """\
    shade: Axis[int] = Axis(
        values.whole("shade", 1, 9), "How dark the toy is.", default=4, phrase="shade no. {}"
    )
"""
TOY_METRIC = """\
    Metric(
        "first_share",
        "share of the first class",
        {Target.CLASSES},
        lambda rows: float(np.mean(rows.predicted == 0)),
        format=".1%",
    ),
"""
STUDY = "--size 40 --test-size 100 --normalization none,standard --kernel linear --backend sklearn"


def insert(path, definition, before):
    source = path.read_text()
    assert source.count(before) == 1
    path.write_text(source.replace(before, definition + before))


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copy")
    package = shutil.copytree(Path(gpubench.__file__).parent, folder / "gpubench")
    insert(package / "study/axes.py", TOY_AXIS, before="    dtype: Axis")
    insert(package / "study/metrics.py", TOY_METRIC, before="]\nMETRICS")
    return folder


@pytest.fixture(scope="module")
def python(copy, pytestconfig):
    """Runs Python on the copy, and returns what it printed."""

    def call(*arguments, code=0):
        path = os.pathsep.join([str(copy), str(pytestconfig.rootpath)])
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=copy,
            env=os.environ | {"PYTHONPATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr

    return call


@pytest.fixture(scope="module")
def summary(python):
    return python("-m", "gpubench", "run", *STUDY.split(), "--shade", "2,7", "--out", "run")


def test_both_are_in_the_help(python):
    text = python("-m", "gpubench", "run", "--help")
    assert re.search(r"--shade LIST +How dark the toy is. \[default: 4\]", text)
    assert "accuracy, balanced_accuracy, f1, roc_auc, first_share" in text


def test_the_axis_is_validated(python):
    refusal = python("-m", "gpubench", "run", "--shade", "10", code=2)
    assert "shade cannot be 10. Give a whole number from 1 to 9" in refusal


def test_both_are_in_the_records(copy, summary):
    records = [json.loads(line) for line in (copy / "run/records.jsonl").read_text().splitlines()]
    assert sorted(record["shade"] for record in records) == [2, 2, 7, 7]
    for record in records:
        assert record["first_share"] == pytest.approx(
            record["predictions"].count("0") / 100, abs=0.011
        )
        assert record["baseline_first_share"] == 1  # the classes tie, and the first is guessed


def test_both_are_in_the_summary_and_the_report(copy, summary):
    assert "standard, shade no. 7" in summary
    page = (copy / "run/report.html").read_text()
    assert re.search(r'"name":"shade".*"name":"share of the first class"', page)
    assert "shade no. 7" in page
    assert re.search(r"share of the first class \d+\.\d%", page)


def test_older_runs_have_the_default_and_asv_keeps_its_history(python, pytestconfig):
    from benchmarks.grid import views

    old_run = pytestconfig.rootpath / "tests/store/format-1"
    printed = python(
        "-c",
        "import gpubench; from benchmarks.grid import views\n"
        f"print(*gpubench.load({str(old_run)!r})['shade'].astype(int).unique())\n"
        "print(views(gpubench.Study())['svm'].version)\n"
        "print(views(gpubench.Study(shade=[1, 2]))['svm'].axes['shade'])",
    )
    assert printed.splitlines() == ["4", views(gpubench.Study())["svm"].version, "[1, 2]"]


def test_every_task_with_a_model_has_a_primal_and_known_axes():
    assert {name for name, task in TASKS.items() if task.target} == set(CHECKED_TASKS)
    assert {axis for task in TASKS.values() for axis in task.axes} == set(axes_of(Role.TASK))


def test_study_shows_every_option_with_its_type_and_meaning():
    parameters = inspect.signature(gpubench.Study).parameters
    documented = re.findall(r"^([\w, ]+) : ", inspect.getdoc(gpubench.Study), re.MULTILINE)
    assert ", ".join(documented).split(", ") == list(parameters)
    assert parameters["timeout"].annotation == float | None
