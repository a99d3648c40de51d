"""Coordinate steps, against scikit-learn and against a certificate of textbook formulas."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import make_blobs
from threadpoolctl import threadpool_limits

from gpubench import SVC, SVR
from gpubench.engine.solvers.coordinate_steps import method
from gpubench.engine.solvers.costs import Costs
from tests.engine.certificate import certify
from tests.engine.inputs import noisy_classes, values

FORMS = {
    "dense": lambda X: X,
    "columns": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "far": lambda X: X + 1000,
    "mostly-zero": lambda X: np.pad(X, ((0, 0), (30, 30))),
    "sparse": lambda X: sparse.csr_array(np.pad(X * (abs(X) > 0.3), ((0, 0), (300, 300)))),
}


@pytest.fixture(autouse=True)
def coordinate_steps_first(monkeypatch):
    monkeypatch.setattr(Costs, "suits_coordinate_steps", property(lambda costs: costs.can_sweep))
    monkeypatch.setattr(Costs, "interior_in_sweeps", np.inf)


def fitted(model, X, y, weights=None):
    model.set_params(kernel="linear", device="cpu").fit(X, y, weights)
    assert (model.method_, model.converged_) == ("coordinate-steps", True)
    return model


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "model",
    [
        SVC(decision_function_shape="ovo"),
        SVC(loss="squared-hinge", decision_function_shape="ovo"),
        SVR(epsilon=0.3),
        SVR(epsilon=0),
    ],
    ids=repr,
)
def test_the_fit_is_the_optimum_with_repeated_and_weighted_rows(model, form):
    X, y = noisy_classes(0, 150, classes=3)
    rng = np.random.default_rng(0)
    rows, weights = rng.integers(150, size=300), rng.choice([0, 0.5, 1, 3], 300)
    X, y = FORMS[form](X[rows]), np.where(rng.random(300) < 0.1, 0, y[rows])  # some twins disagree
    certify(fitted(model, X, y, weights), X, y, weights)


@pytest.mark.parametrize(("ours", "theirs"), [(SVC, svm.SVC), (SVR, svm.SVR)])
@pytest.mark.parametrize(("tol", "error"), [(1e-3, 2e-2), (1e-5, 2e-3)])
def test_the_intercept_is_free_as_in_libsvm(ours, theirs, tol, error):
    X, y = noisy_classes(1, 600)
    X += 20  # a penalised intercept would be far off
    expected = theirs(kernel="linear", tol=1e-6).fit(X - 20, y)
    model = fitted(ours(tol=tol), X, y)
    np.testing.assert_allclose(values(model, X), values(expected, X - 20), atol=error)


def test_with_no_free_row_the_intercept_is_libsvms():
    X = np.random.default_rng(0).exponential(size=(400, 2))
    y = X[:, 0] > np.median(X[:, 0])
    expected = svm.SVC(kernel="linear", C=1e-4).fit(X, y)
    assert fitted(SVC(C=1e-4), X, y).intercept_ == pytest.approx(expected.intercept_, abs=1e-6)


def test_repeats_of_a_row_cost_no_more_visits_than_its_weight():
    X, y = noisy_classes(2, 2000, features=30)
    weighted = fitted(SVC(C=0.01), X, y, np.full(2000, 30))
    repeated = fitted(SVC(C=0.01), np.tile(X, (30, 1)), np.tile(y, 30))
    assert repeated.objective_ == pytest.approx(weighted.objective_, rel=1e-3)
    assert repeated.n_iter_[0] < 8 * weighted.n_iter_[0]


def test_separable_wide_rows_need_few_sweeps_whatever_c(monkeypatch):
    monkeypatch.setattr(method, "SPARE_VISITS", 0)
    X, y = noisy_classes(3, 100, features=1500)
    model = fitted(SVC(C=1e6), X, y)
    certify(model, X, y)
    assert model.n_iter_[0] < 100 * len(y)


def test_the_threads_do_not_change_the_result():
    X, y = noisy_classes(4, 1500, classes=6)
    with threadpool_limits(1):
        alone = fitted(SVC(), X, y)
    np.testing.assert_array_equal(fitted(SVC(), X, y).dual_coef_, alone.dual_coef_)


@pytest.mark.parametrize("scale", [1e5, 1e60])
def test_another_method_finishes_what_they_cannot(scale):
    X, y = noisy_classes(5, 300)
    X[:, 0] *= scale
    model = SVC(kernel="linear", device="cpu")
    if scale > 1e30:  # float32 cannot even hold these rows
        X[:, 1:] *= scale
        model.C = scale**-2
    model.fit(X, y)
    assert model.converged_ and model.method_ != "coordinate-steps"
    assert model.score(X, y) > 0.75


@pytest.mark.parametrize("seed", range(5))
def test_many_overlapping_rows_of_two_features_settle_although_few_are_free(seed):
    X, y = make_blobs(4000, centers=[[-0.4, -0.4], [0.4, 0.4]], random_state=seed)
    model, expected = fitted(SVC(), X, y), svm.SVC(kernel="linear", tol=1e-5).fit(X, y)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=2e-3)
    assert model.n_iter_[0] < 40 * len(y)
