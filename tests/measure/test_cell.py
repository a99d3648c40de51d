"""Cells measured in this process. The references are scikit-learn scripts."""

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gpubench import Study
from gpubench.backends.registry import BACKENDS
from gpubench.data.split import split
from gpubench.measure.cell import Measurement
from gpubench.measure.inputs import InputCache
from gpubench.measure.record import COLUMNS, agreement, new_record
from gpubench.measure.stages import Rules
from gpubench.study.plan import make_plan

X = np.random.default_rng(0).normal(size=(200, 4))
y = X[:, 0] + X[:, 1] + 0.5 * np.random.default_rng(1).normal(size=200) > 0


def plan_of(**axes):
    defaults = {"data": (X, y), "normalization": "none", "kernel": "rbf", "gamma": "auto"}
    plan = make_plan(Study(**defaults | axes), ["sklearn"])
    (dataset,) = plan.datasets.values()
    return plan.cells, dataset


def measure(adapter=None, timeout=30, **axes):
    (cell,), dataset = plan_of(**axes)
    record = new_record(cell, timeout, 1e-3)
    adapter = adapter or BACKENDS[cell.backend].load()
    inputs = InputCache(dataset).inputs(cell)
    Measurement(adapter, inputs, Rules(timeout), record, lambda stage: None).take(cell)
    return record


def test_a_record_has_the_figures_of_a_plain_script():
    axes = {"data": "wine", "normalization": "standard", "gamma": 0.5}
    record = measure(**axes)
    rows = split(plan_of(**axes)[1], "all", 0)
    model = make_pipeline(StandardScaler(), SVC(gamma=0.5)).fit(rows.X_train, rows.y_train)
    predicted = model.predict(rows.X_test)
    assert record["status"] == "ok"
    assert record["accuracy"] == np.mean(predicted == rows.y_test)
    assert record["balanced_accuracy"] == pytest.approx(
        balanced_accuracy_score(rows.y_test, predicted)
    )
    assert record["train_accuracy"] == model.score(rows.X_train, rows.y_train)
    assert record["majority_accuracy"] == np.mean(rows.y_test == 1)
    assert record["n_support"] == len(model[-1].support_)
    assert agreement(record["predictions"], "".join(map(str, predicted))) == 1
    assert record["fit_s"] == np.median(record["fit_samples"])
    assert record.keys() <= set(COLUMNS)


def test_a_short_fit_is_repeated_within_the_budget():
    assert len(measure()["fit_samples"]) == 5
    assert len(measure(timeout=1e-6)["fit_samples"]) == 1


def test_the_check_overrules_a_backend_that_stops_early():
    class Hasty(type(BACKENDS["sklearn"].load())):
        def fit(self, X, y, problem):
            return SVC(**problem.arguments() | {"tol": 1.5}).fit(X, y)

    record = measure(Hasty())
    assert record["status"] == "unconverged"
    assert record["duality_gap"] > 0.01


@pytest.mark.parametrize(
    ("axes", "status"),
    [
        ({"kernel": "sigmoid", "C": "inf"}, "unsupported"),
        ({"kernel": "linear", "C": "inf", "backend": "numpy"}, "inseparable"),
    ],
)
def test_a_problem_without_an_answer_says_why(axes, status):
    record = measure(**axes)
    assert record["status"] == status
    assert record["message"]


@pytest.mark.parametrize("backend", ["sklearn", "numpy"])
def test_a_kernel_matrix_records_its_error(backend):
    record = measure(task="kernel-matrix", dtype="float32", backend=backend)
    assert (record["status"], record["compute_dtype"]) == ("ok", "float32")
    assert 1e-9 < record["kernel_error"] < 1e-5


@pytest.mark.parametrize(
    ("rows", "gamma", "words"),
    [
        (X * 1000, "auto", "identity"),
        (np.column_stack([X, np.full(200, 2024)]), "scale", "5' lies far"),
        (np.ones_like(X), "scale", "do not differ"),
    ],
)
def test_a_one_class_predictor_is_flagged_with_its_reason(rows, gamma, words):
    record = measure(data=(rows, y), gamma=gamma)
    assert record["n_predicted_classes"] == 1
    assert "predicts one class" in record["message"]
    assert words in record["message"]
    assert np.isfinite(record["gamma_value"])


def test_a_cast_that_erases_the_data_is_named():
    assert "float32 lost the data" in measure(data=(X + 1e8, y), dtype="float32")["message"]


def test_an_input_cache_never_serves_the_arrays_of_another_cell():
    cells, dataset = plan_of(seed=[0, 1], size=[50, 100], scale=[1, 2], dtype="float32,float64")
    cache = InputCache(dataset)
    for cell in cells:
        served, fresh = cache.inputs(cell), InputCache(dataset).inputs(cell)
        np.testing.assert_array_equal(served.X_train, fresh.X_train, strict=True)
