"""The check, on scikit-learn's solutions and on spoilt copies of them."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import hinge_loss, pairwise_kernels
from sklearn.svm import SVC

from gpubench.backends.adapter import Problem
from gpubench.backends.libsvm_layout import read_solution
from gpubench.check.optimality import check
from gpubench.engine.devices.choice import get_device
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import Solution
from tests.engine.inputs import noisy_classes


def judge(X, y, name, spoil=lambda expansion: expansion, checked_C=2.0, **arguments):
    model = SVC(kernel=name, **{"C": 2.0, "gamma": 0.1} | arguments).fit(X, y)
    solution = Solution([spoil(each) for each in read_solution(model, y).expansions])
    parameters = {"C": checked_C, "loss": "hinge"}
    problem = Problem("svm", Kernel(name, 0.1), 1e-3, parameters, len(model.classes_))
    return model, check(X, y, problem, solution, get_device("cpu"))


@pytest.mark.parametrize("name", ["linear", "poly", "rbf"])
def test_the_objective_is_the_textbooks(name):
    X, y = noisy_classes(0)
    model, verdict = judge(X, y, name)
    K = pairwise_kernels(
        model.support_vectors_, metric=name, filter_params=True, gamma=0.1, coef0=0
    )
    beta = model.dual_coef_[0]
    expected = beta @ K @ beta / 2 + 2 * len(y) * hinge_loss(y, model.decision_function(X))
    assert verdict.optimal and verdict.objective == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("name", ["linear", "poly", "rbf", "sigmoid"])
@pytest.mark.parametrize("classes", [2, 4])
def test_a_good_fit_passes_and_a_spoilt_one_does_not(name, classes):
    X, y = noisy_classes(1, classes=classes)
    assert judge(X, y, name)[1].optimal
    for spoil in [
        lambda e: e._replace(intercept=e.intercept + 0.5),
        lambda e: e._replace(coefficients=e.coefficients / 2),
        lambda e: e._replace(coefficients=e.coefficients * np.nan),
        lambda e: e._replace(coefficients=e.coefficients * (1 + y[e.rows])),
    ]:
        verdict = judge(X, y, name, spoil)[1]
        assert not verdict.optimal and verdict.message
    assert not judge(X, y, name, checked_C=0.5)[1].optimal


def test_libsvms_false_convergence_is_caught():
    X, y = load_breast_cancer(return_X_y=True)
    model, verdict = judge(X * 10, y, "linear", checked_C=1.0, C=1.0)
    assert model.fit_status_ == 0 and not verdict.optimal and verdict.objective > 30
