"""What an estimator says of itself holds for the model that it returns."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import svm
from sklearn.datasets import load_breast_cancer, load_iris, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels

from gpubench import SVC, SVR, OneClassSVM, kernel_matrix
from gpubench.engine.kernels import formulas
from gpubench.engine.kernels.row_cache import RowCache
from gpubench.engine.solvers.working_sets import active_set
from gpubench.engine.solvers.working_sets.rounds import Rounds
from tests.engine.certificate import certify
from tests.engine.inputs import BASE, LABELS, values

KINDS = [SVC, SVR, OneClassSVM]
CANCER = load_breast_cancer(return_X_y=True)
may_not_converge = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize(
    ("data", "arguments"),
    [
        (CANCER, {"kernel": "linear", "C": 1}),
        (CANCER, {"kernel": "linear", "C": 1000}),
        (make_moons(400, noise=0.3, random_state=0), {"C": 3000}),
        (make_moons(400, noise=0.3, random_state=0), {"kernel": "poly", "C": 1e5, "coef0": 1}),
    ],
)
@pytest.mark.parametrize("kind", [SVC, SVR])
def test_an_interior_point_leaves_coefficients_that_are_its_model(
    kind, data, arguments, monkeypatch
):
    monkeypatch.setattr(active_set, "MOST_FREE", -1)  # or pivots would finish the RBF fits
    X, y = data
    model = kind(**arguments, device="cpu").fit(X, y)
    assert model.method_ != "working-sets" and len(model.support_) < 0.8 * len(y)
    certify(model, X, y)


@pytest.mark.parametrize("loss", ["hinge", "squared-hinge"])
@pytest.mark.parametrize("C", [30, 1e4, 1e9, 1e15, np.inf])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("columns", [4, 150])
def test_the_objective_is_that_of_the_model_and_not_of_a_multiple(columns, kernel, C, loss):
    X = np.random.default_rng(0).normal(size=(300, columns))
    y = np.where(X[:, 0] > 0, 1, -1)
    model = SVC(C, kernel, gamma=1 / columns, loss=loss, device="cpu").fit(X, y)
    beta = model.dual_coef_[0]
    K = pairwise_kernels(model.support_vectors_, metric=kernel, filter_params=True, coef0=0)
    shortfalls = np.maximum(1 - y * model.decision_function(X), 0)
    losses = C * (shortfalls ** (1 if loss == "hinge" else 2)).sum() if shortfalls.any() else 0
    assert model.converged_
    assert model.objective_ == pytest.approx(beta @ K @ beta / 2 + losses, rel=2e-3)


def test_a_thin_rbf_factor_predicts_as_its_support_does_far_from_the_training_rows():
    X = np.random.default_rng(0).normal(size=(12000, 2))
    model = SVC(100, gamma=0.05, device="cpu").fit(
        X, X[:, 0] > np.random.default_rng(1).normal(size=12000)
    )
    far = X[:200] * np.linspace(1, 8, 200)[:, None]
    K = np.exp(-0.05 * cdist(far, model.support_vectors_, "sqeuclidean"))
    assert model.method_ == "thin-factor"
    expected = K @ model.dual_coef_[0] + model.intercept_
    np.testing.assert_allclose(model.decision_function(far), expected, atol=1e-3)


@pytest.mark.parametrize("kind", [SVC, SVR])
def test_coefficients_that_float64_cannot_hold_are_withheld_with_the_reason(kind):
    model = kind(kernel="linear").fit(BASE + 1e9, LABELS)
    assert model.converged_ and not hasattr(model, "dual_coef_")
    with pytest.raises(AttributeError, match="cancels to noise in float64"):
        _ = model.dual_coef_
    np.testing.assert_allclose(
        model.coef_, kind(kernel="linear").fit(BASE, LABELS).coef_, atol=0.01
    )


@may_not_converge
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("scale", "arguments"), [(300, {"kernel": "poly", "gamma": 1.0}), (8, {"C": 7e7, "gamma": 12})]
)
@pytest.mark.parametrize("kind", [SVC, SVR])
def test_conflicting_duplicates_get_the_objective_of_the_model(kind, scale, arguments, seed):
    X = np.round(np.random.default_rng(seed).normal(size=(24, 30 if scale > 10 else 3)) * scale)
    X[1], y = X[0], np.arange(24) % 2
    model = kind(**arguments).fit(X, y)
    f = values(model, X)
    shortfalls = 1 - (2 * y - 1) * f if kind is SVC else abs(y - f) - model.epsilon
    loss = model.C * np.maximum(shortfalls, 0).sum()
    if model.converged_:  # only the two equal rows cost anything
        assert loss == pytest.approx(model.C * (2 if kind is SVC else 0.8), rel=0.01)
    assert loss <= 1.01 * model.objective_ or not model.converged_


@may_not_converge
@pytest.mark.parametrize("kind", KINDS)
def test_a_gradient_that_has_drifted_certifies_nothing(kind, monkeypatch):
    add_sums = RowCache.add_sums
    monkeypatch.setattr(
        RowCache,
        "add_sums",
        lambda cache, rows, weights, *rest: add_sums(cache, rows, 1.3 * weights, *rest),
    )
    model = kind(max_iter=20_000, device="cpu").fit(BASE, LABELS)
    monkeypatch.undo()
    assert not model.converged_
    assert model.objective_ > kind(device="cpu").fit(BASE, LABELS).objective_


@pytest.mark.parametrize("share", [1, 0.3])
@pytest.mark.parametrize("kind", KINDS)
def test_a_timestamp_in_wide_sparse_rows_gives_the_exact_kernel(kind, share, device):
    rng = np.random.default_rng(0)
    X, t = np.zeros((120, 300)), rng.normal(size=120)
    X[:, 0] = (1.7e9 + t) * (rng.random(120) < share)
    X[np.arange(120), rng.integers(1, 6, 120)] = 1
    K, y, rows = np.exp(-0.5 * cdist(X, X, "sqeuclidean")), abs(t) > 0.7, sparse.csr_array(X)
    np.testing.assert_allclose(kernel_matrix(rows, gamma=0.5, device=device), K, atol=1e-6)
    expected = getattr(svm, kind.__name__)(kernel="precomputed", tol=1e-6).fit(K, y)
    model = kind(gamma=0.5, device=device).fit(rows, y)
    np.testing.assert_allclose(values(model, rows), values(expected, K), atol=5e-3)


@pytest.mark.parametrize(
    ("scale", "kernel"), [(1e160, "rbf"), (1e-170, "rbf"), (1e160, "poly"), (1e160, "linear")]
)
@pytest.mark.parametrize("kind", KINDS)
def test_values_whose_squares_leave_float64_are_fitted_right_or_refused(kind, scale, kernel):
    X, y = np.array([[-2.0], [-1], [1], [3]]), [0, 0, 1, 1]
    try:
        model = kind(kernel=kernel).fit(X * scale, y)
    except ValueError as error:
        assert "Normalize the data" in str(error)
    else:
        expected = values(kind(kernel=kernel).fit(X * 1e6, y), X * 1e6)
        np.testing.assert_allclose(values(model, X * scale), expected, atol=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_a_squared_hinge_with_no_optimum_ends_unconverged(seed):
    X = np.random.default_rng(seed).normal(size=(120, 4)) * 3
    with pytest.warns(ConvergenceWarning):
        model = SVC(100, "sigmoid", gamma=1, loss="squared-hinge").fit(X, X[:, 0] * X[:, 1] > 0)
    assert model.n_iter_[0] < 10**6 and np.isfinite(model.decision_function(X)).all()


@may_not_converge
def test_a_kernel_that_is_not_convex_gives_up_when_its_steps_stall(monkeypatch):
    rng, rounds = np.random.default_rng(0), []
    X, one_round = rng.normal(size=(200, 1)) + 1e5, Rounds._round
    monkeypatch.setattr(Rounds, "_round", lambda *given: rounds.append(one_round(*given)))
    SVC(100, "poly", coef0=-1, device="cpu").fit(X, rng.integers(0, 2, 200))
    assert len(rounds) < 15_000


@pytest.mark.parametrize("seed", [156, 172, 220, 243])
def test_coefficients_sum_to_0_where_rows_at_the_origin_could_hide_it(seed):
    rng = np.random.default_rng(seed)
    X = np.c_[np.full(30, 1e3), rng.normal(size=(30, 2))] * (rng.random((30, 3)) < 0.3)
    model = SVC(20, "poly", gamma=1e-3, class_weight={0: 3.2, 1: 4.8}, device="cpu")
    coefficients = model.fit(X, rng.random(30) < 0.5).solution_.expansions[0].coefficients
    assert model.converged_ and abs(coefficients.sum()) <= 1e-6 * abs(coefficients).sum()


@pytest.mark.parametrize("scale", [1e-3, 1e-6, 1e-12, 1e6])
@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_a_hard_margin_is_the_same_at_any_scale(kernel, scale):
    X, y = (part[:100] for part in load_iris(return_X_y=True))
    usual, scaled = (SVC(np.inf, kernel, gamma="auto").fit(X * s, y) for s in (1, scale))
    assert scaled.converged_
    np.testing.assert_allclose(
        scaled.decision_function(X * scale), usual.decision_function(X), rtol=0.01
    )


@pytest.mark.parametrize("limit", [0, 1, 37])
@pytest.mark.parametrize("kind", KINDS)
def test_max_iter_is_the_number_of_steps(kind, limit, device):
    with pytest.warns(ConvergenceWarning, match=f"max_iter={limit}"):
        model = kind(gamma=3, max_iter=limit, device=device).fit(BASE, LABELS)
    assert model.n_iter_ == limit and model.fit_status_ == 1 and len(model.predict(BASE)) == 200


@pytest.mark.parametrize("kind", KINDS)
def test_whole_numbers_serve_as_floats(kind):
    whole = {"tol": 1, "gamma": 1, "coef0": 0, "cache_size": 1} | (
        {"epsilon": 0} if kind is SVR else {}
    )
    ours, floats = kind(**whole), kind(**{name: float(value) for name, value in whole.items()})
    np.testing.assert_array_equal(*(values(m.fit(BASE, LABELS), BASE) for m in (ours, floats)))


def _shifted(p, degree):
    return p + degree


def test_a_new_kernel_with_a_degree_has_its_own_formula(monkeypatch):
    definition = formulas.KernelDefinition(_shifted, ("gamma", "degree"))
    monkeypatch.setitem(formulas.KERNELS, "shifted", definition)
    K = kernel_matrix(BASE, kernel="shifted", gamma=1, degree=3, device="cpu")
    np.testing.assert_allclose(K, BASE @ BASE.T + 3, atol=1e-12)


@may_not_converge
@pytest.mark.parametrize(("kind", "C"), [(SVC, 1), (SVC, np.inf), (SVR, 1)])
def test_a_gradient_that_has_cancelled_to_nothing_is_not_taken_for_the_optimum(
    kind, C, monkeypatch
):
    """A beta that runs away and back leaves running sums of 0, and so a duality gap of 0."""
    monkeypatch.setattr(Rounds, "descend", lambda rounds, *limits: rounds.state.gradient.fill(0))
    model = kind(C=C, max_iter=10**6, device="cpu").fit(BASE, LABELS)
    assert not model.converged_ and model.objective_ > 0
