"""The check, on scikit-learn's solutions and on spoilt copies of them."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import hinge_loss, pairwise_kernels
from sklearn.svm import SVC

from gpubench.check.optimality import check, kernel_error
from gpubench.engine.devices.choice import get_device
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import Solution
from tests.engine.inputs import noisy_classes


def judge(X, y, name, spoil=lambda solution: solution, checked_C=2.0, **arguments):
    model = SVC(kernel=name, **{"C": 2.0, "gamma": 0.1} | arguments).fit(X, y)
    sign = -1 if len(model.classes_) == 2 else 1
    solution = spoil(Solution(model.support_, abs(model.dual_coef_), sign * model.intercept_))
    return model, check(X, y, Kernel(name, 0.1), checked_C, "hinge", solution, get_device("cpu"))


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
        lambda s: replace(s, intercept=s.intercept + 0.5),
        lambda s: replace(s, alpha=s.alpha / 2),
        lambda s: replace(s, alpha=s.alpha * np.nan),
        lambda s: replace(s, alpha=s.alpha * (1 + y[s.support])),
    ]:
        verdict = judge(X, y, name, spoil)[1]
        assert not verdict.optimal and verdict.message
    assert not judge(X, y, name, checked_C=0.5)[1].optimal


def test_libsvms_false_convergence_is_caught():
    X, y = load_breast_cancer(return_X_y=True)
    model, verdict = judge(X * 10, y, "linear", checked_C=1.0, C=1.0)
    assert model.fit_status_ == 0 and not verdict.optimal and verdict.objective > 30


def test_kernel_error_sees_a_wrong_value():
    X = noisy_classes(0, 20)[0]
    values = pairwise_kernels(X, metric="rbf", gamma=0.1)
    assert kernel_error(X, X, Kernel("rbf", 0.1), values) < 1e-14
    values[3, 4] += 1e-3
    assert kernel_error(X, X, Kernel("rbf", 0.1), values) == pytest.approx(1e-3)
