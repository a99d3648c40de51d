"""Outside backends through real workers."""

import shutil
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import psutil
import pytest
from typer.testing import CliRunner

from gpubench import Study, run
from gpubench.backends.outside import find_outside
from gpubench.cli.app import app
from gpubench.errors import InputError
from gpubench.measure.stages import Rules
from gpubench.runner.pool import WorkerPool
from gpubench.store.reader import read_header
from gpubench.study.plan import make_plan
from tests.runner.processes import has_ended, wait_until

CELL = {"size": 100, "test_size": 100, "normalization": "standard", "kernel": "linear"}
EXPECTED = {
    "solvers.py:weights": ("ok", ""),
    "solvers.py:Full": ("ok", ""),
    "solvers.py:nystroem": ("approximate", "shows no coefficients"),
    "solvers.py:picky": ("unsupported", "It is too picky ?."),
    "solvers.py:nothing": ("failed", "it returned None, not an estimator"),
    "solvers.py:needy": ("failed", "it needs alpha"),
    "solvers.py:instance": ("failed", "must be a class or a function"),
    "solvers.py:absent": ("failed", "has no attribute 'absent'"),
    "solvers.py:OnlyPredicts": ("ok", ""),
    "solvers.py:Exits": ("failed", "raised SystemExit at line"),
    "solvers.py:Strangers": ("failed", "predict returned 7"),
    "solvers.py:Scribbles": ("failed", "wrote to the arrays"),
    "gone.py:solver": ("failed", "Cannot read gone.py"),
    "raises.py:solver": ("failed", "Loading it raised ZeroDivisionError at line 2"),
    "ends.py:solver": ("failed", "Loading it ended its worker process"),
    "no_such_module:solver": ("failed", "No module named 'no_such_module'"),
    "sklearn.svm:SVC": ("ok", ""),
    "sklearn": ("ok", ""),
}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """A run of a study file, from another folder."""
    folder = tmp_path_factory.mktemp("outside")
    shutil.copy(Path(__file__).with_name("solvers.py"), folder)
    (folder / "raises.py").write_text("import os\n1 / 0\n")
    (folder / "ends.py").write_text("import os\nos._exit(0)\n")
    (folder / "study.toml").write_text(f"backend = {list(EXPECTED)}\n")
    frame = run(Study.load(folder / "study.toml", **CELL), folder / "run", quiet=True)
    return folder, frame.set_index("backend")


@pytest.mark.parametrize("backend", EXPECTED)
def test_each_backend_gets_its_own_status_and_reason(directory, backend):
    record, (status, words) = directory[1].loc[backend], EXPECTED[backend]
    assert record["status"] == status
    assert words in record["message"]


def test_an_approximate_fit_has_scores_and_times_but_no_gap(directory):
    fit, exact = (directory[1].loc[name] for name in ("solvers.py:nystroem", "sklearn"))
    assert fit["accuracy"] == pytest.approx(exact["accuracy"], abs=0.05)
    assert fit["fit_s"] > 0
    assert fit[["duality_gap", "objective"]].isna().all()


def test_the_command_never_imports_the_code(directory):
    assert "solvers" not in sys.modules


@pytest.fixture
def project(tmp_path, monkeypatch):
    """mine.py imports a neighbour and a library inside a function, and leaves a mark."""
    monkeypatch.chdir(tmp_path)
    Path("neighbour.py").write_text("from sklearn.svm import SVC\n")
    Path("mine.py").write_text(
        "open('imported', 'w').close()\n"
        "def solver(kernel, C):\n"
        "    import neighbour, threadpoolctl\n"
        "    return neighbour.SVC(kernel=kernel, C=C)\n"
    )
    return Study(**CELL, backend="mine.py:solver,sklearn")


def test_an_edit_stops_a_continued_run_and_reading_it_needs_no_file(project):
    assert set(run(project, "run", quiet=True)["status"]) == {"ok"}
    assert read_header("run")["machine"]["threadpoolctl"] == metadata.version("threadpoolctl")
    Path("mine.py").write_text(Path("mine.py").read_text() + "# edited\n")
    with pytest.raises(InputError, match=r"changed: the code of mine\.py:solver\."):
        run(project, "run", quiet=True)

    Path("imported").unlink()
    commands = [["report", "run"], ["compare", "run", "run"], ["export", "run", "table.csv"]]
    for _ in ("with the file", "without it"):
        for command in commands:
            assert CliRunner().invoke(app, command).exit_code == 0
        assert not Path("imported").exists()
        Path("mine.py").unlink(missing_ok=True)
    with pytest.raises(InputError, match=r"mine\.py:solver, which can no longer run"):
        run(project, "run", quiet=True)


@pytest.fixture(scope="module")
def pool():
    with WorkerPool() as pool:
        yield pool


def test_a_neighbours_code_counts_and_may_not_change_during_a_run(project, pool):
    Path("mine.py").write_text(Path("mine.py").read_text().partition("\n")[2])
    (backend,), plan = find_outside(["mine.py:solver"]), make_plan(project, [])
    before = pool.inspect(backend, Rules())
    assert pool.inspect(backend, Rules()) == before
    Path("neighbour.py").write_text("from sklearn.svm import NuSVC as SVC\n")
    record = pool.measure(plan.cells[0], plan.datasets["blobs"], Rules())
    assert "has changed since the run began" in record["message"]
    assert pool.inspect(backend, Rules()).code not in ("", before.code)


def test_a_fit_that_hangs_is_ended_with_its_children(tmp_path, pool):
    name = f"{shutil.copy(Path(__file__).with_name('solvers.py'), tmp_path)}:Forks"
    pool.inspect(*find_outside([name]), Rules())
    plan = make_plan(Study(**CELL, backend=name), [])
    assert pool.measure(plan.cells[0], plan.datasets["blobs"], Rules(1))["status"] == "timeout"
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(int((tmp_path / "child").read_text()))
        wait_until(lambda: has_ended(child))


def test_an_import_that_hangs_is_ended(tmp_path, pool):
    (tmp_path / "hangs.py").write_text("import ctypes\nctypes.PyDLL(None).sleep(600)\n")
    (backend,) = find_outside([f"{tmp_path}/hangs.py:solver"])
    found = pool.inspect(backend, Rules(stage_timeout=0.3))
    assert found.fault == "Loading it did not end within 0.3 s"


def test_a_study_with_no_backend_left_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no backend is left.*\n.*Cannot read gone\.py"):
        run(Study(backend="gone.py:solver"), tmp_path / "run", quiet=True)
    assert not (tmp_path / "run").exists()


def test_doctor_shows_entry_points_and_named_files(tmp_path, monkeypatch):
    (package := tmp_path / "plug-1.2.dist-info").mkdir()
    (package / "METADATA").write_text("Name: plug\nVersion: 1.2\n")
    (package / "top_level.txt").write_text("plug\n")
    (package / "entry_points.txt").write_text(
        "[gpubench.backends]\nPlug = plug:SVC\nunplugged = plug:absent\nnumpy = plug:SVC\n"
    )
    (tmp_path / "plug.py").write_text("from sklearn.svm import SVC\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert Study(backend="Plug").backend == ("Plug",)
    on_gpu = f"{Path(__file__).with_name('solvers.py')}:on_gpu"
    text = " ".join(CliRunner().invoke(app, ["doctor", "--backend", on_gpu]).output.split())
    assert "Plug ready on" in text
    assert "plug 1.2, scikit-learn" in text
    assert "unplugged cannot run: Loading it raised AttributeError" in text
    assert "solvers.py:on_gpu cannot run: It needs a GPU" in text
    assert text.count("numpy ready") == 1


def test_files_of_one_name_go_by_their_paths():
    study = Study(**CELL, backend="old/a.py:f,new/a.py:f,new/b.py:f,new/../new/b.py:f")
    cells = make_plan(study, []).cells
    assert [cell.backend for cell in cells] == ["old/a.py:f", "new/a.py:f", "b.py:f"]


@pytest.mark.parametrize("text", ["mine.py", "mine.py:", ":solver", "my-module:solver", "a.py:f()"])
def test_a_malformed_name_is_refused(text):
    with pytest.raises(InputError, match=r"Give FILE\.py:NAME"):
        Study(backend=text)
