"""An estimator is judged by what it shows. The optimum comes from LIBSVM at a tight tolerance."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, OneClassSVM

from gpubench import Study
from gpubench.backends.estimator import Estimator
from gpubench.backends.liblinear import Liblinear
from gpubench.measure import inputs
from gpubench.measure.cell import Measurement
from gpubench.measure.judging import Nonsense
from gpubench.measure.record import new_record
from gpubench.measure.stages import Rules
from gpubench.study.plan import make_plan

pytestmark = pytest.mark.filterwarnings("ignore:Liblinear failed to converge")

X = np.random.default_rng(0).normal(2, 1, size=(300, 4))
VALUES = X[:, 0] - X[:, 1] + 0.5 * np.random.default_rng(1).normal(size=300)
DATA = {
    "svm": (X, VALUES > 0),
    "svr": (X, VALUES),
    "one-class": (X, VALUES > 2),
    "three": (X, np.digitize(VALUES, [-0.6, 0.6])),
}
SPARSE = sparse.hstack([X, sparse.random(300, 5000, 0.001, random_state=0)]).tocsr(), VALUES > 0


def measure(make, data="svm", **axes):
    rows = DATA[data] if isinstance(data, str) else data
    axes |= {"data": rows, "task": data if data in ("svr", "one-class") else "svm"}
    plan = make_plan(Study(**{"normalization": "none", "kernel": "linear"} | axes), ["sklearn"])
    cell, (dataset,) = plan.cells[0], plan.datasets.values()
    record, arrays = new_record(cell, 1e-6), inputs.InputCache(dataset).inputs(cell)
    adapter = make if isinstance(make, Estimator) else Estimator(make)
    Measurement(adapter, arrays, Rules(1e-6, draw=True), record, id).take(cell)
    return record


class Weights(BaseEstimator):
    """LIBSVM's optimum without its alphas. `shift` spoils the model, and `lie` its predictions."""

    def __init__(self, task, C, epsilon, nu, shift=0.0, lie=0.0, sign=1):
        self.task, self.C, self.epsilon, self.nu = task, C, epsilon, nu
        self.shift, self.lie, self.sign = shift, lie, sign

    def fit(self, X, y=None):
        own = {"svm": SVC(C=self.C), "svr": SVR(C=self.C, epsilon=self.epsilon)}
        model = own.get(self.task, OneClassSVM(nu=self.nu))
        self._model = model.set_params(kernel="linear", tol=1e-8).fit(X, y)
        self.coef_ = self.sign * model.coef_
        self.intercept_ = self.sign * model.intercept_ + self.shift
        turned = self.task == "svm" and len(model.classes_) == 2
        model._intercept_ += (self.shift + self.lie) * (-1 if turned else 1)

    def predict(self, X):
        return self._model.predict(X)

    def decision_function(self, X):
        return self._model.decision_function(X)


@pytest.mark.parametrize("data", DATA)
def test_optimal_weights_are_ok_and_spoilt_ones_have_their_true_distance(data):
    best = measure(Weights, data)
    assert (best["status"], best["n_support"]) == ("ok", None)
    assert best["duality_gap"] < 1e-4
    shift = 30 if data == "one-class" else 0.4
    spoilt = measure(partial(Weights, shift=shift), data)
    assert spoilt["status"] == "unconverged"
    if data != "three":  # whose gap is that of its worst pair
        distance = (spoilt["objective"] - best["objective"]) / abs(spoilt["objective"])
        assert spoilt["duality_gap"] == pytest.approx(distance, abs=1e-4)


def test_a_regression_by_weights_is_ok_up_to_one_percent():
    records = [measure(partial(Weights, shift=s), "svr") for s in np.arange(0.02, 0.09, 0.005)]
    assert any(0.005 < record["duality_gap"] < 0.01 for record in records)
    assert any(record["duality_gap"] > 0.01 for record in records)
    assert all((r["status"] == "ok") == (r["duality_gap"] <= 0.01) for r in records)


@pytest.mark.parametrize("data", DATA)
def test_optimal_weights_that_did_not_make_the_predictions_are_not_ok(data):
    record = measure(partial(Weights, lie=30 if data == "one-class" else 1), data)
    assert record["status"] == ("approximate" if data == "three" else "unconverged")


def test_pairs_may_be_positive_for_either_class():
    assert measure(partial(Weights, sign=-1), "three")["status"] == "ok"


def test_sparse_weights_of_sparse_rows():
    assert measure(Weights, SPARSE)["status"] == "ok"


def test_an_estimator_that_refuses_sparse_rows_is_unsupported_there():
    assert measure(GaussianNB, SPARSE)["status"] == "unsupported"


def test_a_loose_bound_condemns_no_fit(monkeypatch):
    solve = inputs.solve_for_bound

    def loose(X, y, problem):
        return solve(X, y, replace(problem, parameters={**problem.parameters, "C": 0.01}))

    monkeypatch.setattr(inputs, "solve_for_bound", loose)
    assert measure(Weights)["status"] == "unchecked"
    assert measure(partial(Weights, shift=20))["status"] == "unconverged"


def test_liblinears_intercept_is_cheap_enough_for_a_small_problem():
    rows = load_breast_cancer(return_X_y=True)
    assert measure(LinearSVC, rows, normalization="minmax")["status"] == "unconverged"
    assert measure(Liblinear(), rows, normalization="minmax")["status"] == "ok"


class Anonymous(LinearSVC):
    """One class against the rest, with nothing that says so."""

    def fit(self, X, y):
        super().fit(X, y)
        del self.multi_class


@pytest.mark.parametrize(
    ("make", "axes", "status", "words"),
    [
        (lambda C: LinearSVC(C=C), {}, "approximate", "the loss squared_hinge"),
        (lambda C: LinearSVC(C=C), {"loss": "squared-hinge"}, "ok", ""),
        (partial(LinearSVC, loss="squared_hinge"), {}, "approximate", "the loss squared_hinge"),
        (LinearSVC, {"data": "three"}, "approximate", "ovr"),
        (Anonymous, {"data": "three"}, "approximate", "no coefficients of this problem"),
        (LinearSVC, {"kernel": "rbf"}, "unsupported", "no rbf kernel"),
        (
            partial(LinearSVC, intercept_scaling=1e-3),
            {"distortion": "offset:1:5"},
            "unconverged",
            "optimum",
        ),
        (RidgeClassifier, {}, "approximate", "does not take the cell's C"),
        (NuSVC, {}, "approximate", "does not take the cell's C"),
        (lambda kernel: SVC(kernel=kernel), {}, "ok", ""),
        (lambda kernel: SVC(kernel=kernel), {"C": 0.01}, "approximate", "the cell's C"),
        (SVC, {"data": "svr"}, "unsupported", "This classifier has no task svr"),
        (lambda epsilon: LinearSVR(), {}, "unsupported", "It needs epsilon"),
        (SVC, {"data": "three", "kernel": "poly"}, "ok", ""),
    ],
)
def test_another_problem_is_told_from_a_poor_fit(make, axes, status, words):
    record = measure(make, **axes)
    assert record["status"] == status
    assert words in record["message"]


@pytest.mark.parametrize(
    ("data", "output", "words"),
    [
        ("svm", lambda rows: None, "object of shape"),
        ("svm", lambda rows: ["a"] * rows, "not 75 numbers"),
        ("svm", lambda rows: np.zeros(rows - 1), r"shape \(74,\)"),
        ("svm", lambda rows: np.full(rows, -1), "the classes 0 to 1"),
        ("svr", lambda rows: np.full(rows, np.nan), "not all finite"),
        ("one-class", np.zeros, r"\+1 and -1"),
    ],
)
def test_predictions_that_are_none_are_named(data, output, words):
    class Solver:
        def fit(self, X, y=None):
            pass

        def predict(self, X):
            return output(len(X))

    with pytest.raises(Nonsense, match=words):
        measure(Solver, data)


def test_alphas_of_another_shape_are_named():
    class Misshapen(SVC):
        def predict(self, X):
            self.dual_coef_ = self._dual_coef_[:, 1:]
            return super().predict(X)

    with pytest.raises(ValueError, match="dual_coef_ has the shape"):
        measure(Misshapen)
