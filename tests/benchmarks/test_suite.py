"""The suite as asv's runner sees it. Running asv itself is a step of the CI script."""

import importlib
import json
import math
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import pytest
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC, OneClassSVM

from benchmarks import gpu_machine, grid, stored_statuses
from gpubench import Study
from gpubench.backends.availability import find_gpu
from gpubench.data.origin import Target
from gpubench.data.source import Source, read
from gpubench.data.split import split

pytest.importorskip("asv")

ROOT = Path(__file__).parents[2]
# LIBSVM does not finish the cubic kernel on raw blobs.
STALLING = """
size = [200, 400]
normalization = "none"
kernel = ["poly", "rbf"]
gamma = 0.0001
backend = ["sklearn", "cupy"]
timeout = 0.3

[[grid]]
scale = [1, 100]

[[grid]]
task = "kernel-matrix"

[[grid]]
task = "one-class"
kernel = "rbf"
"""


def load_suite(patch, profile):
    patch.setenv("GPUBENCH_PROFILE", str(profile))
    patch.delitem(sys.modules, "benchmarks.suite", raising=False)
    return importlib.import_module("benchmarks.suite")


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("asv")
    (folder / "my-study.toml").write_text(STALLING)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(grid, "PASSES", 2)
        suite = load_suite(patch, folder / "my-study.toml")
        cache = suite.setup_cache()

    def figure(name, *parameters):
        result = getattr(suite, f"track_{name}")(cache, *parameters)
        return result["samples"] if isinstance(result, dict) else result

    return SimpleNamespace(figure=figure, folder=folder)


def test_the_error_rate_is_scikit_learns(measured):
    rows = split(read(Source("blobs")), 400, 0)
    score = SVC(gamma=0.0001).fit(rows.X_train, rows.y_train).score(rows.X_test, rows.y_test)
    cell = 1, "none", "rbf", 400, "sklearn"
    assert measured.figure("error_rate", *cell) == pytest.approx([1 - score] * 2)
    assert measured.figure("status", *cell) == [1, 1]
    for name in ("fit_time", "predict_time", "kernel_matrix_time"):
        assert 0 < min(measured.figure(name, *cell)) < 0.3
    assert len(measured.figure("normalization_time", "none", 400)) == 2


def test_another_task_has_the_error_of_its_own_metric(measured):
    rows = split(read(Source("blobs", target=Target.OUTLIERS)), 400, 0)
    decisions = OneClassSVM(gamma=0.0001, nu=0.1).fit(rows.X_train).decision_function(rows.X_test)
    errors = measured.figure("one_class_error", 1, "none", "rbf", 400, "sklearn")
    assert errors == pytest.approx([roc_auc_score(rows.y_test, decisions)] * 2)


def test_a_stall_is_a_figure_that_asv_calls_worse(measured):
    stalled, skipped = ((100, "none", "poly", size, "sklearn") for size in (200, 400))
    assert measured.figure("fit_time", *stalled) == [0.3, 0.3]
    assert min(measured.figure("status", *stalled) + measured.figure("status", *skipped)) > 1


def test_the_cpu_fills_in_for_no_gpu(measured):
    if find_gpu({}).count:
        pytest.skip("there is a GPU")
    for name in ("fit_time", "error_rate", "peak_memory", "status", "kernel_matrix_time"):
        assert math.isnan(measured.figure(name, 1, "none", "rbf", 400, "cupy"))


def test_reading_a_figure_imports_no_heavy_library(measured):
    program = (
        f"import sys; sys.path.insert(0, {str(ROOT)!r}); import benchmarks.suite; "
        "sys.exit('numpy' in sys.modules or 'gpubench' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=measured.folder).returncode == 0


@pytest.mark.parametrize(("profile", "largest"), [("quick", 1000), ("large", 1_000_000)])
def test_profiles_give_the_grid_under_their_own_names(monkeypatch, profile, largest):
    benchmark = load_suite(monkeypatch, profile).track_fit_time
    assert benchmark.benchmark_name == f"{profile}.track_fit_time"
    assert benchmark.param_names == ["scale", "normalization", "kernel", "size", "backend"]
    assert max(benchmark.params[3]) == largest
    assert {"cupy", "cuml"} < set(benchmark.params[4])


@pytest.mark.parametrize(
    ("profile", "svm", "kernel_matrix", "normalization"),
    [
        ("quick", "daeed3c99e579727", "b310317bb6f44612", "bb3649f15737691b"),
        ("large", "a03be270c9d4b974", "03bbfd6e43594b34", "0ee3f7574b631313"),
        ("smoke", "a93a428b174bbf61", "d6969efe7e97274d", "6169ad24ee418749"),
    ],
)
def test_the_benchmarks_of_the_first_release_keep_their_history(
    monkeypatch, profile, svm, kernel_matrix, normalization
):
    """asv files results under a name, a version and parameters. These are gpubench 0.1.0's."""
    suite = load_suite(monkeypatch, profile)
    versions = {
        **dict.fromkeys(["fit_time", "predict_time", "error_rate", "peak_memory", "status"], svm),
        **dict.fromkeys(["kernel_matrix_time", "kernel_matrix_status"], kernel_matrix),
        "normalization_time": normalization,
    }
    for name, version in versions.items():
        benchmark = getattr(suite, f"track_{name}")
        assert benchmark.benchmark_name == f"{profile}.track_{name}"
        assert benchmark.version == f"{2 if name.endswith('status') else 1}-{version}"
    assert suite.track_status.param_names == ["scale", "normalization", "kernel", "size", "backend"]
    assert suite.track_normalization_time.param_names == ["normalization", "size"]
    assert suite.track_svr_error.unit == "1 - r2"


def test_any_axis_that_varies_becomes_a_parameter():
    view = grid.views(Study(kernel="linear,rbf", gamma=[1, 2], backend="numpy"))["svm"]
    linear = {axis: values[0] for axis, values in view.axes.items()} | {"gamma": None}
    found = grid.by_parameters(view, [[linear | {"task": "svm", "status": "ok"}]])
    assert list(found) == list(product([1], ["none"], ["linear"], [500], ["numpy"], [1, 2]))


def test_history_ends_only_when_a_hidden_setting_changes():
    def version(**axes):
        return grid.views(Study(**axes))["svm"].version

    assert version(size=[100, 200]) == version(size=300, description="reworded")
    assert len({version(), version(C=2), version(data="moons"), version(timeout=1)}) == 4
    assert len({grid.views(Study(task="svr", epsilon=e))["svr"].version for e in (0.1, 1)}) == 2


def test_each_gpu_is_a_machine_of_its_own(monkeypatch, tmp_path):
    from asv.machine import Machine

    cards = {1: "NVIDIA L4", "GPU-7a": "NVIDIA H100 80GB"}
    monkeypatch.setattr("pynvml.nvmlInit", lambda: None)
    monkeypatch.setattr("pynvml.nvmlDeviceGetHandleByIndex", cards.get)
    monkeypatch.setattr("pynvml.nvmlDeviceGetHandleByUUID", cards.get)
    monkeypatch.setattr("pynvml.nvmlDeviceGetName", str)

    def machine_with(visible):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        gpu_machine.setup()
        return Machine.load()

    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(Machine, "hardcoded_machine_name", None)
    first, second = machine_with("1,0"), machine_with("GPU-7a")
    assert first.machine.endswith("-NVIDIA-L4")
    assert second.machine.endswith("-NVIDIA-H100-80GB")
    assert second.gpu == "NVIDIA H100 80GB"
    assert ".benchmarks.gpu_machine" in json.loads((ROOT / "asv.conf.json").read_text())["plugins"]


def test_an_existing_environment_with_other_code_is_refused(monkeypatch, tmp_path):
    stale = shutil.copytree(
        ROOT / "gpubench", tmp_path / "gpubench", ignore=lambda *_: ["__pycache__"]
    )
    monkeypatch.setattr(
        grid, "find_spec", lambda name: SimpleNamespace(origin=stale / "__init__.py")
    )
    assert load_suite(monkeypatch, "smoke").VIEWS
    (stale / "errors.py").write_text("")
    with pytest.raises(RuntimeError, match="which is not the code in"):
        load_suite(monkeypatch, "smoke")
    monkeypatch.setenv("ASV_ENV_DIR", str(tmp_path))  # asv has installed another commit there
    assert load_suite(monkeypatch, "smoke").VIEWS


def test_stored_statuses_are_read_on_a_scale_that_has_ratios(monkeypatch, tmp_path):
    from asv.results import Results
    from asv.runner import BenchmarkResult

    results = Results({"machine": "m"}, {}, "f" * 40, 0, "3.11", "env", {})
    for name in ("quick.track_status", "quick.track_error_rate"):
        benchmark = {"name": name, "params": [["1", "2", "3"]], "version": "1-abc"}
        measured = BenchmarkResult([0, 4, None], [[0, 0], [4, 4], None], [1] * 3, 0, "", None)
        results.add_result(benchmark, measured, record_samples=True)
    results.save(tmp_path)
    monkeypatch.setattr(Results, "load", vars(Results)["load"])
    stored_statuses.setup()
    results.load_data(tmp_path)  # as a run that adds to the file does
    results.save(tmp_path)
    loaded = Results.load(str(next((tmp_path / "m").glob("*.json"))))
    values = [loaded.get_result_value(name, [["1", "2", "3"]]) for name in loaded.benchmark_version]
    assert values == [[1, 8, None], [0, 4, None]]
    assert list(loaded.benchmark_version.values()) == ["2-abc", "1-abc"]
