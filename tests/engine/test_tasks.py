"""`SVR` and `OneClassSVM`, by every method, beside scikit-learn and closed forms."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from sklearn import svm
from sklearn.datasets import load_diabetes

from gpubench import SVC, SVR, OneClassSVM
from gpubench.engine.solvers.interior_point import thin_factor
from gpubench.engine.solvers.working_sets import active_set
from tests.engine.certificate import certify
from tests.engine.inputs import values

ONLY_SETS = {"max_iter": 10**9}


def wavy(rows, features):
    rng = np.random.default_rng(rows)
    X = rng.normal(size=(rows, features)) + 1
    return X, X[:, 0] + np.sin(2 * X[:, -1]) + 0.3 * rng.normal(size=rows)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("kind", "shape", "arguments", "method"),
    [
        (SVR, (2500, 3), {"kernel": "linear", "C": 0.3}, "coordinate-steps"),
        (SVR, (900, 3), {"kernel": "linear", "C": 10}, "thin-factor"),
        (SVR, (1200, 2), {"kernel": "poly", "coef0": 1, "epsilon": 0}, "thin-factor"),
        (SVR, (1500, 6), {}, "working-sets"),
        (SVR, (200, 3), {"kernel": "linear", "epsilon": 0, **ONLY_SETS}, "working-sets"),
        (SVR, (120, 3), {"gamma": 0.3, "C": 3000}, "whole-kernel"),
        (SVR, (120, 3), {"gamma": 0.3, "C": 3000}, "working-sets"),
        (OneClassSVM, (2500, 3), {"kernel": "linear", "nu": 0.2}, "thin-factor"),
        (OneClassSVM, (1500, 6), {"nu": 0.1}, "working-sets"),
    ],
)
def test_each_method_gives_scikit_learns_model(
    kind, shape, arguments, method, weighted, monkeypatch
):
    if method == "whole-kernel":  # which pivots would forestall on a CPU
        monkeypatch.setattr(active_set, "MOST_FREE", -1)
    X, y = wavy(*shape)
    weights = np.random.default_rng(1).uniform(0.2, 2, len(y)) if weighted else None
    ours = kind(**arguments, tol=1e-4, device="cpu").fit(X, y, weights)
    theirs = getattr(svm, kind.__name__)(**arguments, tol=1e-5).fit(X, y, weights)
    assert (ours.method_, ours.converged_) == (method, True)
    np.testing.assert_allclose(values(ours, X), values(theirs, X), atol=0.01, rtol=1e-4)
    assert len(np.setxor1d(ours.support_, theirs.support_)) <= 0.01 * len(y)


def test_one_class_is_finished_on_the_whole_kernel():
    X = (wavy(600, 15)[0] - 1) * 300
    model = OneClassSVM(kernel="poly", gamma=1, nu=0.1, device="cpu").fit(X)
    assert model.method_ == "whole-kernel"
    certify(model, X)


@pytest.mark.parametrize("kind", [SVR, OneClassSVM])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_attributes_are_scikit_learns_on_dense_and_wide_sparse_rows(kind, kernel, device):
    X, y = wavy(90, 3)
    wide = sparse.hstack([X, sparse.random_array((90, 400), density=0.02, rng=0)], format="csr")
    for rows in (X, wide):
        arguments = {"kernel": kernel, "tol": 1e-6, "gamma": 0.3}
        ours = kind(**arguments, device=device).fit(rows, y)
        theirs = getattr(svm, kind.__name__)(**arguments).fit(rows, y)
        names = ["support_", "support_vectors_", "dual_coef_", "intercept_"]
        for name in names + ["coef_"] * (kernel == "linear") + ["offset_"] * (kind is OneClassSVM):
            one, other = getattr(ours, name), getattr(theirs, name)
            assert sparse.issparse(one) == sparse.issparse(other), name
            assert one.shape == other.shape and abs(one - other).max() < 5e-3, name
    assert ours.n_support_.tolist() == [len(theirs.support_)]
    if kind is OneClassSVM:
        np.testing.assert_allclose(ours.score_samples(rows), theirs.score_samples(rows), atol=1e-3)
        clear = abs(theirs.decision_function(rows)) > 1e-3
        np.testing.assert_array_equal(ours.predict(rows)[clear], theirs.predict(rows)[clear])


def test_badly_scaled_regression_is_the_linear_program_of_its_loss():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    model = SVR(kernel="linear", epsilon=5).fit(X * 1e5, y)  # |w|^2 is then next to nothing
    line, slack = np.column_stack([X, np.ones(len(y))]), -np.eye(len(y))
    best = linprog(
        np.r_[np.zeros(11), np.ones(len(y))],
        A_ub=np.block([[line, slack], [-line, slack]]),
        b_ub=np.r_[y + 5, 5 - y],
        bounds=[(None, None)] * 11 + [(0, None)] * len(y),
    )
    assert model.converged_ and model.objective_ == pytest.approx(best.fun, rel=1e-7)
    loss = np.maximum(abs(y - model.predict(X * 1e5)) - 5, 0).sum()
    assert loss == pytest.approx(best.fun, rel=1e-7)


@pytest.mark.parametrize("scale", [1e-8, 1e8])
@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_a_scale_only_multiplies_a_one_class_model(kernel, scale):
    X = wavy(400, 3)[0] + 1
    usual, scaled = (OneClassSVM(kernel=kernel, gamma=1).fit(X * s) for s in (1, scale))
    expected = usual.decision_function(X) / usual.offset_
    assert scaled.converged_
    np.testing.assert_allclose(
        scaled.decision_function(X * scale) / scaled.offset_, expected, atol=0.02
    )


@pytest.mark.parametrize("scale", [1, 300])
@pytest.mark.parametrize(("kernel", "rows"), [("linear", 50), ("linear", 5000), ("poly", 3000)])
def test_one_class_around_the_origin_is_exactly_the_function_0(kernel, rows, scale, device):
    rows = rows if device == "cpu" else min(rows, 300)  # what the emulator can afford
    X = np.random.default_rng(0).normal(size=(rows, 3)) * scale
    model = OneClassSVM(kernel=kernel, gamma=1, nu=0.1, device=device).fit(X)
    assert model.converged_ and model.objective_ == 0 and not model.decision_function(X).any()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_problems_that_need_no_step(kernel, device):
    X, y = wavy(3000, 2)
    flat = SVR(kernel=kernel, epsilon=20, device=device).fit(X, y)
    assert flat.converged_ and flat.objective_ == 0 and flat.dual_coef_.shape == (1, 0)
    np.testing.assert_allclose(flat.predict(X), (y.min() + y.max()) / 2)
    everything = OneClassSVM(kernel=kernel, nu=1, device=device).fit(X)
    assert everything.converged_ and (everything.dual_coef_ == 1).all()
    assert everything.decision_function(X).max() == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("kind", [SVR, OneClassSVM])
def test_screening_changes_no_result(kind, monkeypatch):
    X, y = wavy(40_000, 2)
    weights = np.random.default_rng(0).integers(0, 3, len(y))
    quick = kind(kernel="linear", device="cpu").fit(X * 50, y, weights)
    monkeypatch.setattr(thin_factor, "MIN_SAVING", np.inf)
    plain = kind(kernel="linear", device="cpu").fit(X * 50, y, weights)
    assert quick.n_iter_ != plain.n_iter_
    assert quick.objective_ == pytest.approx(plain.objective_, rel=1e-7)
    np.testing.assert_allclose(quick.coef_, plain.coef_, rtol=1e-4)
    np.testing.assert_allclose(quick.dual_coef_ @ quick.support_vectors_, quick.coef_, rtol=1e-4)


def test_the_wrong_estimator_names_the_right_one():
    X, y = wavy(30, 2)
    with pytest.raises(ValueError, match="use SVR"):
        SVC().fit(X, y)
    with pytest.raises(ValueError, match="use OneClassSVM"):
        SVC().fit(X, np.zeros(30))
