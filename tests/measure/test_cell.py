"""Cells measured in this process. The references are scikit-learn scripts."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import (
    balanced_accuracy_score,
    f1_score,
    mean_absolute_error,
    r2_score,
    roc_auc_score,
    root_mean_squared_error,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, OneClassSVM

from gpubench import Study
from gpubench.backends.registry import BACKENDS
from gpubench.backends.sklearn import Sklearn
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
    record = new_record(cell, timeout)
    adapter = adapter or BACKENDS[cell.backend].load()
    inputs = InputCache(dataset).inputs(cell)
    Measurement(adapter, inputs, Rules(timeout), record, lambda stage: None).take(cell)
    return record


@pytest.mark.parametrize("rare", [0, 1])
@pytest.mark.parametrize("backend", ["sklearn", "numpy"])
def test_a_rare_class_with_weights_has_scikit_learns_scores(backend, rare):
    copied = np.r_[0:200, 0:40]
    data = X[copied], np.where(X[:, 0] + X[:, 1] ** 2 > 2.5, rare, 1 - rare)[copied]
    record = measure(data=data, class_weight="balanced", backend=backend, C=0.1)
    rows = split(plan_of(data=data)[1], "all", 0)
    model = SVC(C=0.1, gamma="auto", class_weight="balanced").fit(rows.X_train, rows.y_train)
    truth, predicted = rows.y_test, model.predict(rows.X_test)
    is_new = ~np.isin(rows.X_test[:, 0], rows.X_train[:, 0])
    expected = {
        "balanced_accuracy": balanced_accuracy_score(truth, predicted),
        "f1": f1_score(truth, predicted, pos_label=rare),
        "baseline_f1": f1_score(truth, np.full_like(truth, rare), pos_label=rare),
        "roc_auc": roc_auc_score(truth, model.decision_function(rows.X_test)),
        "unseen_accuracy": model.score(rows.X_test[is_new], truth[is_new]),
        "repeated_share": 1 - is_new.mean(),
        "majority_share": np.mean(data[1] != rare),
        "test_share": 0.25,
    }
    assert record["status"] == "ok"
    assert {name: record[name] for name in expected} == pytest.approx(expected, abs=0.003)
    assert record["unseen_accuracy"] != record["accuracy"]


@pytest.mark.parametrize("loss", ["hinge", "squared-hinge"])
def test_a_backend_that_ignores_the_class_weights_is_not_ok(loss):
    class Unweighted(Sklearn):
        def fit(self, X, y, problem):
            return super().fit(X, y, replace(problem, parameters={"C": 1.0, "loss": loss}))

    axes = {"data": (X, X[:, 0] + y > 1.5), "loss": loss, "class_weight": "balanced"}
    assert measure(**axes)["status"] == "ok"
    assert measure(Unweighted(), **axes)["status"] == "unconverged"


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


def test_a_regression_has_the_figures_of_a_plain_script():
    axes = {"data": "diabetes", "task": "svr", "normalization": "standard", "epsilon": 0.3, "C": 2}
    record = measure(**axes)
    rows = split(plan_of(**axes)[1], "all", 0)
    pipeline = make_pipeline(StandardScaler(), SVR(gamma="auto", C=2, epsilon=0.3))
    model = TransformedTargetRegressor(pipeline, transformer=StandardScaler())
    predicted = model.fit(rows.X_train, rows.y_train).predict(rows.X_test)
    expected = {
        "r2": r2_score(rows.y_test, predicted),
        "rmse": root_mean_squared_error(rows.y_test, predicted),
        "mae": mean_absolute_error(rows.y_test, predicted),
        "train_r2": model.score(rows.X_train, rows.y_train),
        "baseline_mae": np.abs(rows.y_test - rows.y_train.mean()).mean(),
    }
    assert record["status"] == "ok"
    assert {name: record[name] for name in expected} == pytest.approx(expected, rel=1e-3)
    assert record.keys() <= set(COLUMNS) - {"accuracy"}


def test_an_outlier_detector_has_the_figures_of_a_plain_script():
    axes = {"data": "breast_cancer", "task": "one-class", "normalization": "standard", "nu": 0.2}
    record = measure(**axes)
    rows = split(plan_of(**axes)[1], "all", 0)
    model = make_pipeline(StandardScaler(), OneClassSVM(gamma="auto", nu=0.2)).fit(rows.X_train)
    flagged = model.predict(rows.X_test) == -1
    expected = {
        "roc_auc": roc_auc_score(rows.y_test, -model.decision_function(rows.X_test)),
        "detection_rate": flagged[rows.y_test == 1].mean(),
        "false_alarm_rate": flagged[rows.y_test == 0].mean(),
        "baseline_roc_auc": 0.5,
    }
    assert record["status"] == "ok"
    assert {name: record[name] for name in expected} == pytest.approx(expected)
    assert record["train_false_alarm_rate"] == pytest.approx(0.2, abs=0.02)
    assert agreement(record["predictions"], "".join(map(str, flagged.astype(int)))) == 1


def test_decision_values_that_are_not_the_models_are_not_ok():
    class Flipped(type(BACKENDS["sklearn"].load())):
        def decisions(self, model, X):
            return -super().decisions(model, X)

    assert measure(Flipped(), task="one-class")["status"] == "unconverged"


def test_a_tube_that_holds_every_target_predicts_one_value():
    record = measure(data=(X, X[:, 0]), task="svr", epsilon=10)
    assert (record["status"], record["n_support"]) == ("ok", 0)
    assert "predicts one value" in record["message"]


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
        ({"task": "svr", "data": "diabetes", "C": "inf"}, "unsupported"),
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


@pytest.mark.parametrize("task", ["svm", "svr", "one-class"])
def test_a_cast_that_erases_the_data_is_named(task):
    record = measure(data=(X + np.array([0, 0, 1e8, 0]), 1 * y), dtype="float32", task=task)
    assert "float32 lost the data" in record["message"]
    assert record["erased_features"] == "'x3'"


def test_an_input_cache_never_serves_the_arrays_of_another_cell():
    cells, dataset = plan_of(seed=[0, 1], size=[50, 100], scale=[1, 2], dtype="float32,float64")
    cache = InputCache(dataset)
    for cell in cells:
        served, fresh = cache.inputs(cell), InputCache(dataset).inputs(cell)
        np.testing.assert_array_equal(served.X_train, fresh.X_train, strict=True)
