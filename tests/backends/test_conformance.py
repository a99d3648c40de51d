"""What every backend must do. scikit-learn's own SVC and NumPy formulas are the references."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC, SVR, OneClassSVM

from gpubench.backends.adapter import Problem, Unsupported, kernel_arguments
from gpubench.backends.registry import BACKENDS
from gpubench.check.optimality import Scored, check
from gpubench.engine.devices.choice import get_device
from gpubench.engine.kernels.formulas import KERNELS, Kernel

CONVEX = ["linear", "poly", "rbf"]


@pytest.fixture(
    params=[
        "sklearn",
        "numpy",
        "sklearnex",
        pytest.param("cupy", marks=pytest.mark.gpu),
        pytest.param("cuml", marks=pytest.mark.gpu),
    ]
)
def adapter(request):
    pytest.importorskip(request.param)
    return BACKENDS[request.param].load()


def rows(classes, spread=2.5):
    X, y = make_blobs(
        120, 4, centers=classes, cluster_std=spread, center_box=(-4, 4), random_state=1
    )
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def problem(kernel="rbf", classes=2, C=1.0, loss="hinge"):
    gamma, coef0 = (0.02, 0.0) if kernel == "sigmoid" else (0.3, 1.0)
    return Problem("svm", Kernel(kernel, gamma, 2, coef0), 1e-4, {"C": C, "loss": loss}, classes)


def fit(adapter, X, y, problem):
    """The model, and whether the independent check finds it optimal."""
    X_device = adapter.device.put(X)
    model = adapter.fit(X_device, adapter.device.put(y), problem)
    scored = Scored(
        X, adapter.device.get(model.predict(X_device)), adapter.decisions(model, X_device)
    )
    solution = adapter.read(model, y).solution
    return model, check(X, y, problem, solution, get_device("cpu"), scored)


def without_classes(adapter, task, kernel):
    """Rows, targets and a problem for regression or outlier detection."""
    if task not in adapter.tasks:
        pytest.skip(f"it has no {task}")
    X = np.maximum(rows(2)[0] + 1, 0)  # off the origin, and with some zeros
    y = np.sin(X[:, 0]) + X[:, 1] if task == "svr" else np.zeros(len(X))
    parameters = {"C": 2.0, "epsilon": 0.2} if task == "svr" else {"nu": 0.3}
    return X, y, replace(problem(kernel), task=task, parameters=parameters, n_classes=0)


def gram(X, kernel):
    return pairwise_kernels(X, metric=kernel.name, **kernel_arguments(kernel))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", CONVEX)
def test_solves_the_problem_that_libsvm_solves(adapter, kernel, classes):
    X, y = rows(classes)
    task = problem(kernel, classes)
    model, verdict = fit(adapter, X, y, task)
    assert verdict.optimal, verdict.message

    reference = SVC(**task.arguments(), decision_function_shape="ovo").fit(X, y)
    expected = reference.decision_function(X).reshape(len(X), -1) * (-1 if classes == 2 else 1)
    X_device = adapter.device.put(X)
    np.testing.assert_allclose(adapter.decisions(model, X_device), expected, atol=0.02)
    assert np.mean(adapter.device.get(model.predict(X_device)) == reference.predict(X)) >= 0.97


@pytest.mark.parametrize("form", [np.float64, np.float32, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("task", ["svr", "one-class"])
def test_regresses_and_detects_outliers_as_libsvm_does(adapter, task, kernel, form):
    X, y, posed = without_classes(adapter, task, kernel)
    model, verdict = fit(adapter, form(X), y, posed)
    assert verdict.optimal, verdict.message
    if kernel not in CONVEX:
        return

    reference = (SVR if task == "svr" else OneClassSVM)(**posed.arguments()).fit(X, y)
    expected = reference.predict(X) if task == "svr" else reference.decision_function(X)
    decisions = adapter.decisions(model, adapter.device.put(form(X)))
    np.testing.assert_allclose(decisions, expected[:, None], atol=0.01 * abs(expected).max())
    assert adapter.read(model, y).n_support == pytest.approx(len(reference.support_), abs=3)


def test_untimed_predictions_are_the_timed_ones(adapter):
    X = np.random.default_rng(0).normal(size=(1500, 2))
    put, y = adapter.device.put, (X[:300, 0] * X[:300, 1] > 0).astype(int)
    model = adapter.fit(put(X[:300]), put(y), problem("rbf"))
    rows = put(np.tile(X, (8, 1)) if adapter.device.name == "cpu" else X)
    np.testing.assert_array_equal(
        adapter.recall(model, rows), adapter.device.get(model.predict(rows))
    )


def test_a_task_that_a_backend_lacks_is_unsupported(adapter):
    for task in {"svm", "svr", "one-class", "ranking"} - set(adapter.tasks):
        with pytest.raises(Unsupported, match=task):
            adapter.fit(*rows(2), replace(problem(), task=task))


def test_sigmoid_meets_its_optimality_conditions(adapter):
    _, verdict = fit(adapter, *rows(2), problem("sigmoid"))
    assert verdict.optimal, verdict.message


@pytest.mark.parametrize("form", [sparse.csr_matrix, np.float32])
def test_sparse_and_float32_rows_give_the_same_objective(adapter, form):
    X, y = rows(3)
    X[X < 0] = 0
    task = problem(classes=3)
    _, verdict = fit(adapter, form(X), y, task)
    assert verdict.optimal, verdict.message
    assert verdict.objective == pytest.approx(fit(adapter, X, y, task)[1].objective, rel=1e-3)


def test_squared_hinge_matches_a_direct_minimization(adapter):
    X, y = rows(2)
    try:
        model, verdict = fit(adapter, X, y, problem("linear", C=0.5, loss="squared-hinge"))
    except Unsupported as reason:
        assert type(adapter).__name__ == "Sklearnex"
        assert "squared hinge" in str(reason)
        return

    def primal(v):
        slack = np.maximum(0, 1 - np.where(y == 0, 1, -1) * (X @ v[1:] + v[0]))
        return v[1:] @ v[1:] / 2 + 0.5 * slack @ slack

    best = minimize(primal, np.zeros(5))
    assert verdict.optimal
    assert verdict.objective == pytest.approx(best.fun, rel=1e-3)
    decisions = adapter.decisions(model, adapter.device.put(X))[:, 0]
    np.testing.assert_allclose(decisions, X @ best.x[1:] + best.x[0], atol=0.01)


@pytest.mark.parametrize("loss", ["hinge", "squared-hinge"])
def test_a_hard_margin_leaves_no_row_inside_it(adapter, loss):
    X, y = load_iris(return_X_y=True)
    X, y = X[:100], y[:100]
    model, verdict = fit(adapter, X, y, problem("linear", C=math.inf, loss=loss))
    margins = np.where(y == 0, 1, -1) * adapter.decisions(model, adapter.device.put(X))[:, 0]
    assert verdict.optimal
    assert margins.min() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", KERNELS)
def test_kernel_matrix(adapter, name, dtype):
    X = rows(2)[0]
    kernel = Kernel(name, gamma=0.3, degree=2, coef0=0.5)
    K = adapter.device.get(adapter.kernel_matrix(adapter.device.put(X.astype(dtype)), kernel))
    assert K.dtype == dtype
    np.testing.assert_allclose(K, gram(X, kernel), atol=1e-4 if dtype == "float32" else 1e-10)


def test_a_fit_leaves_its_input_alone_and_reports_device_memory_only_on_a_gpu(adapter):
    X, y = rows(2)
    X_device = adapter.device.put(X.copy())
    adapter.reset_peak()
    adapter.fit(X_device, adapter.device.put(y), problem()).predict(X_device)
    np.testing.assert_array_equal(adapter.device.get(X_device), X)
    peak = adapter.peak_bytes()
    assert peak is None if adapter.device.name == "cpu" else peak >= X.nbytes


def test_sklearnex_never_passes_off_a_fit_of_scikit_learn(monkeypatch):
    module = pytest.importorskip("gpubench.backends.sklearnex", exc_type=ImportError)
    monkeypatch.setitem(module.ESTIMATORS, "svm", SVC)
    with pytest.raises(Unsupported, match="handed this fit to scikit-learn"):
        module.Sklearnex().fit(*rows(2), problem())
