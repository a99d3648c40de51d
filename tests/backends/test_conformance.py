"""The built-in backends on the conformance cases, and closer to references than those demand.

The references are scikit-learn's LIBSVM, its kernel functions, and a direct minimization.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC, SVR, LinearSVC, OneClassSVM
from sklearn.utils.class_weight import compute_sample_weight

from gpubench import check_backend
from gpubench.backends.adapter import Unsupported, kernel_arguments
from gpubench.backends.registry import BACKENDS
from gpubench.measure.cases import cases
from gpubench.measure.conformance import run_case

CASES = {case.name: case for case in cases()}
BINARY = CASES["svm, linear, 2 classes"]
LIBSVM = {"svm": partial(SVC, decision_function_shape="ovo"), "svr": SVR, "one-class": OneClassSVM}
LINEAR_LACKS = ["poly", "rbf", "sigmoid", "one-class", "hard margin", "kernel-matrix"]
# A backend must call a case unsupported if, and only if, its name has one of these words.
LACKS = {
    "sklearn": [],
    "numpy": [],
    "sklearnex": ["one-class", "linear, squared-hinge"],
    "liblinear": LINEAR_LACKS,
    "cupy": [],
    "cuml": ["one-class"],
    "cuml-linear": [*LINEAR_LACKS, "sparse"],
}


@pytest.fixture(
    params=[
        pytest.param(name, marks=[pytest.mark.gpu] * (backend.device == "gpu"))
        for name, backend in BACKENDS.items()
    ]
)
def name(request):
    pytest.importorskip({"liblinear": "sklearn", "cuml-linear": "cuml"}.get(*[request.param] * 2))
    return request.param


@pytest.fixture
def adapter(name):
    return BACKENDS[name].load()


def reference(case):
    """The decision values and the count of support vectors, or the kernel matrix."""
    X, y, problem = case.rows, case.y, case.problem
    if problem.task == "kernel-matrix":
        kernel = problem.kernel
        return pairwise_kernels(X, metric=kernel.name, **kernel_arguments(kernel)), None
    if problem.parameters.get("loss") == "squared-hinge" and math.isfinite(problem.parameters["C"]):
        weights = compute_sample_weight(problem.parameters.get("class_weight"), y)

        def primal(v):
            slack = np.maximum(0, 1 - np.where(y == 0, 1, -1) * (X @ v[1:] + v[0]))
            return v[1:] @ v[1:] / 2 + problem.parameters["C"] * weights * slack @ slack

        best = minimize(primal, np.zeros(1 + X.shape[1])).x
        return (X @ best[1:] + best[0])[:, None], None
    model = LIBSVM[problem.task](**problem.arguments()).fit(X, y)
    values = getattr(model, "decision_function", model.predict)(X).reshape(len(X), -1)
    return values * (-1 if problem.n_classes == 2 else 1), len(model.support_)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_case(name, adapter, case):
    status, message, values, fitted = run_case(adapter, case)
    if any(word in case.name for word in LACKS[name]):
        assert (status, bool(message)) == ("unsupported", True)
        return
    is_primal = name in ("liblinear", "cuml-linear")
    if is_primal and case.problem.n_classes > 2:
        assert (status, "ovr" in message) == ("approximate", True)
        return
    assert status == "ok", message
    expected, n_support = reference(case)
    if case.problem.task == "kernel-matrix":
        assert values.dtype == case.form
        np.testing.assert_allclose(values, expected, atol=1e-4 if case.form == "float32" else 1e-10)
    elif is_primal:
        np.testing.assert_allclose(values, expected, atol=0.1 * abs(expected).max())
    elif case.problem.kernel.convex:
        close = 0.02 if case.problem.n_classes else 0.01 * abs(expected).max()
        np.testing.assert_allclose(values, expected, atol=close)
        assert case.problem.n_classes or fitted.n_support == pytest.approx(n_support, abs=3)


def test_untimed_predictions_of_many_rows_are_the_timed_ones(adapter):
    X = np.random.default_rng(0).normal(size=(1500, 2))
    put, y = adapter.device.put, (X[:300, 0] * X[:300, 1] + X[:300, 0] > 0).astype(int)
    model = adapter.fit(put(X[:300]), put(y), BINARY.problem)
    rows = put(np.tile(X, (8, 1)) if adapter.device.name == "cpu" else X)
    np.testing.assert_array_equal(
        adapter.recall(model, rows), adapter.device.get(model.predict(rows))
    )


def test_a_task_that_a_backend_lacks_is_unsupported(adapter):
    for task in {"svm", "svr", "one-class", "ranking"} - set(adapter.tasks):
        with pytest.raises(Unsupported, match=task):
            adapter.fit(*BINARY.arrays(), replace(BINARY.problem, task=task))


def test_device_memory_is_reported_only_on_a_gpu(adapter):
    X, y = map(adapter.device.put, BINARY.arrays())
    adapter.reset_peak()
    adapter.fit(X, y, BINARY.problem).predict(X)
    peak = adapter.peak_bytes()
    assert peak is None if adapter.device.name == "cpu" else peak >= X.nbytes


def test_sklearnex_never_passes_off_a_fit_of_scikit_learn(monkeypatch):
    module = pytest.importorskip("gpubench.backends.sklearnex", exc_type=ImportError)
    monkeypatch.setitem(module.ESTIMATORS, "svm", SVC)
    with pytest.raises(Unsupported, match="handed this fit to scikit-learn"):
        module.Sklearnex().fit(*BINARY.arrays(), BINARY.problem)


@pytest.mark.parametrize(
    ("backend", "task"), [("SVC", "svm"), ("SVR", "svr"), ("OneClassSVM", "one-class")]
)
def test_scikit_learns_classes_conform_as_they_are(backend, task):
    status = check_backend(f"sklearn.svm:{backend}").set_index("case")["status"]
    own = status.index.str.startswith(task)
    assert set(status[~own]) == {"unsupported"}
    others = status[own & (status != "ok")].to_dict()
    squared = "svm, linear, squared-hinge", "svm, linear, squared-hinge, 2 classes, balanced"
    assert others == dict.fromkeys(squared if task == "svm" else (), "approximate")


class Scribbler(LinearSVC):
    def fit(self, X, y):
        super().fit(X, y)
        X *= 2


class Backwards(LinearSVC):
    def predict(self, X):
        return 1 - super().predict(X)


class Constant:
    def fit(self, X, y):
        pass

    def predict(self, X):
        return [0] * X.shape[0]


@pytest.mark.parametrize(
    ("backend", "status", "words"),
    [
        (Scribbler, "failed", "wrote to the arrays"),
        (Backwards, "failed", "do not follow from the decision values"),
        (Constant, "failed", "no better than a constant"),
        (partial(SVC, tol=1.5), "unconverged", "duality gap"),
    ],
)
def test_a_backend_that_breaks_a_rule_does_not_conform(backend, status, words):
    outcome = check_backend(backend).set_index("case").loc[BINARY.name]
    assert outcome["status"] == status
    assert words in outcome["message"]
