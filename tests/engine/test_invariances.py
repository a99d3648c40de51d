"""Seeded comparisons with scikit-learn, and invariances that any exact SVM has."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.metrics import pairwise_kernels

from gpubench import SVC
from gpubench.engine.problems.solution import InseparableError
from tests.engine.inputs import BASE, LABELS, noisy_classes, verdict

CONVEX = ["linear", "poly", "rbf"]


def values(model, X, y, at=None, **fit):
    model.set_params(decision_function_shape="ovo").fit(X, y, **fit)
    return model.decision_function(X if at is None else at)


@pytest.mark.parametrize("seed", range(24))
def test_random_problems_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    X, y = noisy_classes(seed, rng.integers(40, 900), rng.choice([2, 7, 80]), rng.integers(2, 5))
    arguments = {
        "kernel": CONVEX[seed % 3],
        "C": 10 ** rng.uniform(-2, 1.5),
        "gamma": 10 ** rng.uniform(-1, 0) / X.shape[1],
        "degree": int(rng.integers(1, 5)),
        "coef0": float(rng.integers(2)),
        "class_weight": [None, "balanced", {0: 3}][rng.integers(3)],
    }
    weights = rng.uniform(0.2, 2, len(y)) if seed % 2 else None
    ours, theirs = SVC(**arguments, tol=1e-4, device="cpu"), svm.SVC(**arguments, tol=1e-5)
    expected = values(theirs, X, y, sample_weight=weights)
    np.testing.assert_allclose(values(ours, X, y, sample_weight=weights), expected, atol=2e-2)
    assert (ours.predict(X) == theirs.predict(X)).mean() >= 0.99


@pytest.mark.parametrize("kernel", CONVEX)
@pytest.mark.parametrize("seed", range(3))
def test_row_order_and_label_names_do_not_matter(kernel, seed):
    X, y = noisy_classes(seed)
    order, model = np.random.default_rng(seed).permutation(len(y)), SVC(kernel=kernel, tol=1e-4)
    renamed = np.array(["z", "a"])[y[order]]
    np.testing.assert_allclose(-values(model, X[order], renamed, X), values(model, X, y), atol=5e-3)


@pytest.mark.parametrize("scale", [1e-3, 50, 3e4])
def test_a_scale_is_undone_by_gamma_or_by_C(scale):
    X, y = noisy_classes(0, classes=3)
    for kernel, knob in [("rbf", "gamma"), ("poly", "gamma"), ("linear", "C")]:
        scaled = values(SVC(kernel=kernel, tol=1e-4, **{knob: 0.3 / scale**2}), X * scale, y)
        expected = values(SVC(kernel=kernel, tol=1e-4, **{knob: 0.3}), X, y)
        np.testing.assert_allclose(scaled, expected, atol=5e-3)


@pytest.mark.parametrize("kernel", CONVEX)
@pytest.mark.parametrize("max_iter", [-1, 10**7])
def test_the_squared_hinge_is_a_hard_margin_on_a_ridged_kernel(kernel, max_iter):
    K = pairwise_kernels(BASE, metric=kernel, filter_params=True, gamma=0.25, coef0=1)
    theirs = svm.SVC(kernel="precomputed", C=1e9, tol=1e-6).fit(K + np.eye(200) / 4, LABELS)
    ours = SVC(2, kernel, gamma=0.25, coef0=1, loss="squared-hinge", max_iter=max_iter)
    np.testing.assert_allclose(values(ours, BASE, LABELS), theirs.decision_function(K), atol=1e-2)
    assert verdict(ours, BASE, LABELS).optimal


def test_a_hard_margin_has_its_closed_form():
    X, y = np.array([[0.0, 0], [-1, 5], [4, 0], [7, -2]]), [0, 0, 1, 1]
    model = SVC(np.inf, "linear").fit(X, y)
    np.testing.assert_allclose(np.append(model.coef_, model.intercept_), [0.5, 0, -1], atol=1e-3)


def test_a_hard_margin_memorises_or_is_shown_impossible():
    model = SVC(np.inf, gamma=1).fit(BASE, LABELS)
    assert model.score(BASE, LABELS) == 1 and verdict(model, BASE, LABELS).optimal
    for kernel in ("linear", "poly"):
        with pytest.raises(InseparableError):
            SVC(np.inf, kernel).fit(BASE * 300, LABELS)
    with pytest.raises(InseparableError, match="rows 4 and 201"):
        SVC(np.inf).fit(np.vstack([BASE, BASE[3]]), np.append(LABELS, ~LABELS[3]))
    with pytest.raises(ValueError, match="undefined"):
        SVC(np.inf, "sigmoid").fit(BASE, LABELS)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("coef0", "degree"), [(1, 5), (0, 6)])
def test_a_margin_too_thin_for_float64_is_not_called_impossible(form, coef0, degree):
    X = np.random.default_rng(0).normal(size=(100, 8))
    y = np.arange(100) % 2
    even = svm.SVC(C=1e9, kernel="poly", degree=degree, coef0=coef0).fit(X, y)
    assert even.score(X, y) == 1  # and a change of units keeps the rows separable
    X = form(X * np.geomspace(1e-5, 1e4, 8))
    model = SVC(np.inf, "poly", degree=degree, gamma=0.01, coef0=coef0).fit(X, y)
    assert not model.converged_ or model.score(X, y) == 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_offset_that_another_column_could_take_off_hides_no_margin():
    X = np.column_stack([np.random.default_rng(0).normal(size=(200, 2)), np.ones(200)])
    y = X[:, 0] ** 3 > X[:, 1]  # which is a homogeneous cubic, with the column of ones
    model = SVC(np.inf, "poly").fit(X + np.array([1e8, 0, 0]), y)
    assert not model.converged_ or model.score(X + np.array([1e8, 0, 0]), y) == 1


def test_wide_rows_that_no_hyperplane_separates_are_shown_so():
    wide = BASE[:60] @ np.random.default_rng(0).normal(size=(BASE.shape[1], 1500))
    with pytest.raises(InseparableError, match="cannot separate"):
        SVC(np.inf, "linear").fit(wide, np.arange(60) % 2)


@pytest.mark.parametrize("kernel", [*CONVEX, "sigmoid"])
@pytest.mark.parametrize("cache_size", [0, 0.2, 100])
def test_wide_sparse_rows_stay_sparse_and_match_scikit_learn(kernel, cache_size):
    X = sparse.random_array((400, 5000), density=0.004, rng=0, format="csr")
    y = np.digitize(X @ np.random.default_rng(0).normal(size=5000), [-1, 1])
    arguments = {"kernel": kernel, "gamma": 0.05, "coef0": 0.1}
    ours = SVC(**arguments, cache_size=cache_size)
    np.testing.assert_allclose(values(ours, X, y), values(svm.SVC(**arguments), X, y), atol=5e-3)
    assert sparse.issparse(ours.support_vectors_) and verdict(ours, X, y).optimal
    assert (ours.predict(X[:20].toarray()) == ours.predict(X[:20])).all()
