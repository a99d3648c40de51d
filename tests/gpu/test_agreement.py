"""The GPU gives what the CPU, scikit-learn and the textbook formulas give."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.metrics.pairwise import pairwise_kernels

from gpubench import SVC, SVR, OneClassSVM, kernel_matrix
from gpubench.backends.adapter import Problem
from gpubench.check.optimality import check
from gpubench.engine.devices.choice import get_device
from gpubench.engine.devices.device import long_product
from gpubench.engine.kernels.formulas import KERNELS, Kernel
from gpubench.engine.problems.solution import InseparableError
from tests.gpu.cases import CASES, SETS, THIN, WHOLE, clouds, documents, use_only

TASKS = {SVC: ("svm", "C", "loss"), SVR: ("svr", "C", "epsilon"), OneClassSVM: ("one-class", "nu")}


def decisions(model, X):
    return model.predict(X) if isinstance(model, SVR) else model.decision_function(X)


def problem_of(model):
    task, *names = TASKS[type(model)]
    kernel = Kernel(model.kernel, model._gamma, model.degree)
    parameters = {name: getattr(model, name) for name in names}
    return Problem(task, kernel, model.tol, parameters, len(getattr(model, "classes_", ())))


@pytest.mark.parametrize("case", CASES)
def test_a_fit_agrees_with_the_cpu_and_passes_the_check_on_both(gpu, case, monkeypatch):
    estimator, method, (X, y), options = CASES[case]
    options = {"tol": 1e-4, **options}
    if estimator is SVC:
        options["decision_function_shape"] = "ovo"
    reference = estimator(**options, device="cpu").fit(X, y)
    use_only(method, monkeypatch)
    model = estimator(**options, device="gpu").fit(gpu.put(X), gpu.put(y))
    assert (model.method_, model.converged_) == (method, True)
    assert model.objective_ == pytest.approx(reference.objective_, rel=3e-3)

    rows = X[:300].copy()
    expected, values = decisions(reference, rows), gpu.get(decisions(model, gpu.put(rows)))
    np.testing.assert_allclose(values, expected, rtol=0.01, atol=0.01)
    clear = abs(expected).reshape(rows.shape[0], -1).min(axis=1) > 0.02
    predictions = model.predict(rows)[clear], reference.predict(rows)[clear]
    np.testing.assert_allclose(*predictions, atol=0.01)

    if model.kernel != "precomputed":  # which no study has
        devices = gpu, get_device("cpu")
        here, there = (check(X, y, problem_of(model), model.solution_, d) for d in devices)
        assert here.optimal and there.optimal
        assert here.objective == pytest.approx(there.objective, rel=1e-5)


def test_working_sets_that_stall_hand_over_to_an_interior_point(gpu, monkeypatch):
    # At this price one round spends the budget.
    monkeypatch.setattr(type(gpu), "rates", replace(gpu.rates, pair_step=1e-6))
    monkeypatch.setattr(type(gpu), "rounds_per_sync", 1)
    X, y = clouds(150, 4, apart=0.5)
    model = SVC(C=1e7, gamma=0.1).fit(gpu.put(X), gpu.put(y))
    assert model.converged_ and model.method_ != SETS
    assert check(X, y, problem_of(model), model.solution_, gpu).optimal


@pytest.mark.parametrize("method", [THIN, SETS, WHOLE])
@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_are_those_of_the_cpu(gpu, method, classes, monkeypatch):
    X, y = clouds(90, 3, classes)
    options = {"kernel": "linear", "C": 0.1, "tol": 1e-5, "probability": True, "random_state": 0}
    expected = SVC(**options, device="cpu").fit(X, y).predict_proba(X)
    use_only(method, monkeypatch)
    model = SVC(**options).fit(gpu.put(X), gpu.put(y))
    assert model.method_ == method
    np.testing.assert_allclose(model.predict_proba(gpu.put(X)).get(), expected, atol=0.01)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_check_on_the_device_rejects_a_spoilt_fit(gpu, kernel):
    X, y = clouds(200, 4)
    solution = SVC(kernel=kernel, gamma=1, device="cpu").fit(X, y).solution_
    spoilt = [each._replace(intercept=each.intercept + 0.5) for each in solution.expansions]
    problem = Problem("svm", Kernel(kernel), 1e-3, {"C": 1.0, "loss": "hinge"}, 2)
    assert not check(X, y, problem, replace(solution, expansions=spoilt), gpu).optimal


def test_weights_and_fitted_attributes_are_those_of_scikit_learn(gpu):
    X, y = clouds(300, 4, 3)
    weights, y = np.random.default_rng(0).uniform(0.5, 2, 300), 10 * y
    options = {"kernel": "linear", "class_weight": {0: 1, 10: 3, 20: 0.5}, "tol": 1e-6}
    model = SVC(**options).fit(gpu.put(X), gpu.put(y), gpu.put(weights))
    reference = svm.SVC(**options).fit(X, y, weights)
    for name in ("coef_", "intercept_", "support_", "support_vectors_", "dual_coef_"):
        np.testing.assert_allclose(getattr(model, name).get(), getattr(reference, name), atol=0.01)
    np.testing.assert_array_equal(model.predict(gpu.put(X)).get(), reference.predict(X))


def test_host_data_with_text_labels_gives_host_results_and_pickles(gpu):
    X, y = clouds(200, 4, 3)
    names = np.array(["ash", "elm", "oak"])[y]
    model = pickle.loads(pickle.dumps(SVC(break_ties=True, device="gpu").fit(X, names)))
    reference = svm.SVC(break_ties=True).fit(X, names)
    assert isinstance(model.dual_coef_, np.ndarray)
    assert (model.predict(X) == reference.predict(X)).mean() >= 0.99
    np.testing.assert_allclose(model.decision_function(X).max(), 2.3, atol=0.1)


def test_a_sparse_model_takes_dense_rows_and_the_reverse(gpu):
    X, y = documents(100)
    expected = svm.SVC(tol=1e-6).fit(X.toarray(), y).decision_function(X.toarray())
    for train, test in [(X, X.toarray()), (X.toarray(), X)]:
        values = SVC().fit(gpu.put(train), y).decision_function(gpu.put(test))
        np.testing.assert_allclose(values.get(), expected, atol=0.01)


def test_bad_input_on_the_device_is_refused(gpu):
    X, y = clouds(60, 2)
    with pytest.raises(ValueError, match="NaN"):
        SVC().fit(gpu.put(np.where(X > 2, np.nan, X)), y)
    with pytest.raises(ValueError, match="data is on the GPU"):
        SVC(device="cpu").fit(gpu.put(X), y)
    with pytest.raises(InseparableError, match="cannot separate"):
        SVC(np.inf, "linear").fit(gpu.put(X), y)
    for rows in (X, documents(60)[0]):
        with pytest.raises(InseparableError, match="equal but of different classes"):
            SVC(np.inf).fit(gpu.put(rows[np.r_[:60, 0]]), np.append(y, 1 - y[0]))


@pytest.mark.parametrize("form", [np.float32, np.float64, sparse.csr_array])
@pytest.mark.parametrize("kernel", KERNELS)
def test_kernel_matrix(gpu, kernel, form):
    X = documents(301)[0].toarray()
    options = {"gamma": 0.02, "degree": 4, "coef0": -0.5}
    for Y in (None, X[:1], X[:70]):
        K = kernel_matrix(
            *(A if A is None else gpu.put(form(A)) for A in (X, Y)), kernel, **options
        )
        expected = pairwise_kernels(X, Y, kernel, filter_params=True, **options)
        assert K.dtype == form(X).dtype
        np.testing.assert_allclose(K.get(), expected, atol=1e3 * np.finfo(K.dtype).eps)


@pytest.mark.parametrize("length", [100, 4096, 7001])
def test_a_long_product_is_the_plain_one(gpu, length):
    A = np.random.default_rng(0).normal(size=(2, 3, length))
    product = long_product(gpu, gpu.put(A), gpu.put(A).transpose(0, 2, 1))
    np.testing.assert_allclose(product.get(), A @ A.transpose(0, 2, 1), atol=1e-9)


@pytest.mark.parametrize("count", [1, 3])
def test_cholesky_solves_or_raises(gpu, count):
    A = np.random.default_rng(0).normal(size=(count, 5, 9))
    matrices, sides = A @ A.transpose(0, 2, 1), A[:, :, 0].copy()
    solved = gpu.cholesky(gpu.put(matrices))(gpu.put(sides)).get()
    np.testing.assert_allclose(solved, np.linalg.solve(matrices, sides[:, :, None])[:, :, 0])
    matrices[-1, 2, 2] = -1
    with pytest.raises(np.linalg.LinAlgError):
        gpu.cholesky(gpu.put(matrices))
