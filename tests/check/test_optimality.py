"""The check, on scikit-learn's solutions and on spoilt copies of them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import pairwise_kernels

from gpubench.backends.adapter import kernel_arguments
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import Expansion, Polynomial, Solution
from tests.check.fits import TASKS, Fit, examples, posed

CONVEX = ["linear", "poly", "rbf"]
KERNELS = [*CONVEX, "sigmoid"]


def spoilt(solution, spoil):
    return replace(solution, expansions=[spoil(each) for each in solution.expansions])


@pytest.mark.parametrize("kernel", CONVEX)
@pytest.mark.parametrize("task", TASKS)
def test_the_objective_is_the_textbooks(task, kernel):
    fit = Fit.of(*examples(task), posed(task, kernel))
    model, y, arguments = fit.model, fit.y, kernel_arguments(fit.problem.kernel)
    K = pairwise_kernels(model.support_vectors_, metric=kernel, **arguments)
    beta = model.dual_coef_[0]
    f = model.predict(fit.X) if task == "svr" else model.decision_function(fit.X)
    rest = {
        "svm": lambda: 2 * np.maximum(0, 1 - (2 * y - 1) * f).sum(),
        "svr": lambda: 2 * np.maximum(0, abs(y - f) - 0.2).sum(),
        "one-class": lambda: np.maximum(0, -f).sum() - 0.3 * len(y) * model.offset_[0],
    }[task]()
    verdict = fit.verdict()
    assert verdict.optimal, verdict.message
    assert verdict.objective == pytest.approx(beta @ K @ beta / 2 + rest, rel=1e-4)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("task", "classes"), [("svm", 2), ("svm", 4), ("svr", 0), ("one-class", 0)]
)
def test_a_good_fit_passes_and_a_spoilt_one_does_not(task, classes, kernel):
    fit = Fit.of(*examples(task, classes=classes), posed(task, kernel, classes))
    assert fit.verdict().optimal
    for spoil in [
        lambda e: e._replace(intercept=e.intercept + max(0.5, abs(e.intercept) / 2)),
        lambda e: e._replace(coefficients=e.coefficients / 2),
        lambda e: e._replace(coefficients=e.coefficients * np.nan),
        lambda e: e._replace(coefficients=e.coefficients * (1 + (e.coefficients > 0))),
        lambda e: e._replace(rows=np.where(e.rows == e.rows[1], e.rows[0], e.rows)),
        lambda e: e._replace(rows=e.rows + len(fit.y)),
        lambda e: e._replace(rows=e.rows[1:]),
        lambda e: Expansion(e.rows[:0], e.coefficients[:0], e.intercept),
    ]:
        verdict = replace(fit, solution=spoilt(fit.solution, spoil)).verdict(scored=None)
        assert not verdict.optimal and verdict.message
    assert not replace(fit, solution=Solution([])).verdict().optimal


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("task", "other"),
    [
        ("svm", {"C": 0.2}),
        ("svm", {"loss": "squared-hinge"}),
        ("svr", {"C": 0.2}),
        ("svr", {"epsilon": 0.6}),
        ("one-class", {"nu": 0.2}),
        ("one-class", {"nu": 0.4}),
    ],
)
def test_the_optimum_of_another_problem_does_not_pass(task, other, kernel):
    fit = Fit.of(*examples(task), posed(task, kernel))
    problem = replace(fit.problem, parameters=fit.problem.parameters | other)
    assert not replace(fit, problem=problem).verdict().optimal


@pytest.mark.parametrize("task", ["svr", "one-class"])
def test_fits_that_pass_agree_within_half_a_percent(task):
    fit = Fit.of(*examples(task), posed(task, "rbf"))
    best, errors = fit.verdict().objective, {True: [], False: []}
    for shift in np.geomspace(1e-4, 3, 150):
        (expansion,) = fit.solution.expansions
        moved = Solution([expansion._replace(intercept=expansion.intercept + shift)])
        verdict = replace(fit, solution=moved).verdict(scored=None)
        errors[verdict.optimal].append(abs(verdict.objective / best - 1))
    assert 0.004 < max(errors[True]) <= 0.005 and min(errors[False]) < 0.006


def test_libsvms_false_convergence_is_caught():
    X, y = load_breast_cancer(return_X_y=True)
    fit = Fit.of(X * 10, y, replace(posed("svm", "linear", C=1.0), tol=1e-3))
    verdict = fit.verdict()
    assert fit.model.fit_status_ == 0 and not verdict.optimal and verdict.objective > 30


@pytest.mark.parametrize("kernel", ["linear", "poly"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_polynomial_is_judged_and_not_the_expansions_beside_it(kernel, form):
    X, y = examples("svr")
    X = np.column_stack([np.zeros((len(y), 3)), X])  # columns that a sparse check leaves out
    fit = Fit.of(form(X), y, posed("svr", kernel))
    (expansion,), rows = fit.solution.expansions, X[fit.model.support_]
    # Multiplied out by hand: 0.01 (x.z)^2 + 0.2 x.z + 1, with every cross term listed twice.
    w, M = expansion.coefficients @ rows, (rows.T * expansion.coefficients) @ rows
    columns = np.arange(X.shape[1])
    variables, weights = columns[:, None], w
    if kernel == "poly":
        variables = np.array([[i, j] for i in columns for j in [*columns, -1]])
        weights = np.column_stack([0.01 * M, 0.2 * w]).ravel()

    def verdict(factor):
        solution = Solution([expansion], Polynomial(variables, factor * weights[None]))
        return replace(fit, solution=solution).verdict()

    assert verdict(1).optimal
    assert verdict(1).objective == pytest.approx(fit.verdict().objective, rel=1e-9)
    assert "duality gap" in verdict(1.3).message


def test_weights_that_the_kernel_lacks_do_not_pass():
    fit = Fit.of(*examples("svm"), posed("svm", "rbf"))
    solution = replace(fit.solution, polynomial=Polynomial(np.array([[0]]), np.ones((1, 1))))
    assert "monomials" in replace(fit, solution=solution).verdict().message


@pytest.mark.parametrize("scale", [1e-6, 1, 300])
@pytest.mark.parametrize(("kernel", "columns"), [("linear", 3), ("poly", 3), ("poly", 20)])
def test_rows_around_the_origin_have_the_optimum_0(kernel, columns, scale):
    half = scale * np.random.default_rng(0).normal(size=(50, columns))
    X, problem = np.vstack([half, -half]), posed("one-class", kernel)
    problem = replace(problem, kernel=replace(problem.kernel, degree=3, coef0=0))
    nothing = Polynomial(np.empty((0, 1), int), np.empty((1, 0)))

    def verdict(imbalance):
        alpha = 0.3 * (1 + imbalance * np.sign(X[:, 0]))
        flat = Solution([Expansion(np.arange(100), alpha, 0.0)], nothing)
        return Fit(X, np.zeros(100), problem, flat).verdict()

    assert verdict(1e-11).optimal and verdict(1e-11).objective == 0
    assert not verdict(1e-4).optimal


def test_a_large_column_around_0_does_not_hide_one_that_is_not():
    wide = np.random.default_rng(0).normal(size=50) * 1e9
    X = np.column_stack([np.append(wide, -wide), np.ones(100)])
    nothing = Polynomial(np.empty((0, 1), int), np.empty((1, 0)))
    flat = Solution([Expansion(np.arange(100), np.full(100, 0.3), 0.0)], nothing)
    assert not Fit(X, np.zeros(100), posed("one-class", "linear"), flat).verdict().optimal


def test_noise_in_place_of_the_optimum_0_is_explained():
    X, y = examples("one-class")
    fit = Fit.of(X - X.mean(axis=0), y, replace(posed("one-class", "linear"), tol=1e-3))
    assert not fit.verdict().optimal and "surround the origin" in fit.verdict().message


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_tube_that_holds_every_target_costs_nothing(kernel):
    verdict = Fit.of(*examples("svr"), posed("svr", kernel, epsilon=100.0)).verdict()
    assert verdict.optimal and verdict.objective == 0


def test_timestamps_in_sparse_rows_are_judged_as_the_same_times_from_0():
    X, y = examples("svm", wide=True)
    times = np.where(np.arange(len(y)) % 20, 0, 100 + np.arange(len(y)) / 64)

    def with_times(origin):
        return sparse.hstack([X, (times + origin * (times > 0))[:, None]], format="csr")

    fit = Fit.of(with_times(0), y, posed("svm", "rbf"))
    verdict = replace(fit, X=with_times(1.7e9)).verdict(scored=None)
    assert verdict.optimal and verdict.objective == pytest.approx(fit.verdict().objective, rel=1e-9)


@pytest.mark.parametrize(("apart", "optimal"), [(0, True), (1, False)])
def test_a_gap_that_is_within_the_rounding_of_its_sums_shows_nothing(apart, optimal):
    """Two rows of opposite classes have kernel values of 1e17, and so a distance of noise."""
    X = np.zeros((2, 30))
    X[:, 0], X[1, 1] = 2.0**19, apart * 1e-3
    problem = replace(posed("svm", "poly"), kernel=Kernel("poly", 2.0**-19, 3))
    at_bound = Solution([Expansion(np.arange(2), np.array([2.0, -2.0]), 0.0)])
    verdict = Fit(X, np.arange(2), problem, at_bound).verdict()
    assert verdict.duality_gap == 0 and verdict.optimal == optimal
