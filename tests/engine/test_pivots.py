"""Active-set pivots, which finish RBF fits with a large C, beside LIBSVM and the textbook."""

import numpy as np
import pytest
from sklearn import svm
from sklearn.datasets import make_moons

import gpubench
from gpubench.engine.estimators.path import Path, follow_paths
from gpubench.engine.solvers.strategy import Solver
from gpubench.engine.solvers.working_sets import active_set
from tests.engine.certificate import certify
from tests.engine.inputs import noisy_classes, values

COSTS = list(4.0 ** np.arange(-1, 7))


@pytest.fixture
def pivoted(monkeypatch):
    """Whether each use of pivots succeeded."""
    results, descend = [], active_set.descend
    monkeypatch.setattr(
        active_set, "descend", lambda *given: results.append(descend(*given)) or results[-1]
    )
    return results


@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize(
    ("name", "arguments"), [("SVC", {}), ("SVC", {"loss": "squared-hinge"}), ("SVR", {})]
)
def test_pivots_reach_the_optimum(name, arguments, repeated, pivoted):
    X, y = noisy_classes(0, 700, 4)
    X[350:] = X[:350] if repeated else X[350:]  # which makes K singular
    weights = np.random.default_rng(0).integers(0, 3, len(y))
    model = getattr(gpubench, name)(C=1e4, gamma=0.2, device="cpu", **arguments).fit(X, y, weights)
    assert pivoted and all(pivoted) and model.converged_ and model.method_ == "working-sets"
    certify(model, X, y, weights)


@pytest.mark.parametrize(("name", "classes"), [("SVC", 2), ("SVC", 3), ("SVR", 2)])
def test_a_path_of_pivots_gives_libsvms_fits(name, classes, pivoted):
    X, y = noisy_classes(1, 640, 3, classes)
    path = Path(getattr(gpubench, name)(gamma=0.05, device="cpu"), COSTS, X[40:], y[40:], X[:40])
    (stops,) = follow_paths([path], with_decisions=True)
    assert len(pivoted) >= 4 and all(pivoted)
    for C, stop in zip(COSTS, stops, strict=True):
        theirs = getattr(svm, name)(C=C, gamma=0.05, tol=1e-5)
        theirs.decision_function_shape = "ovo"
        expected = values(theirs.fit(path.X, path.y), path.X_test).reshape(40, -1)
        sign = -1 if (name, classes) == ("SVC", 2) else 1
        assert stop.converged
        np.testing.assert_allclose(sign * stop.decisions, expected, atol=0.02, rtol=0.01)


def test_a_path_ends_at_the_first_fit_that_holds_for_every_larger_c(monkeypatch):
    solves, solve = [], Solver.solve
    monkeypatch.setattr(Solver, "solve", lambda *given: solves.append(1) or solve(*given))
    X, y = noisy_classes(2, 240, 30)
    path = Path(gpubench.SVC(gamma=0.03, device="cpu"), COSTS, X[40:], y[40:], X[:40])
    (stops,) = follow_paths([path], with_decisions=True)
    assert len(solves) < len(COSTS) - 1
    for C, stop in zip(COSTS, stops, strict=True):
        expected = svm.SVC(C=C, gamma=0.03, tol=1e-5).fit(path.X, path.y).decision_function(X[:40])
        np.testing.assert_allclose(-stop.decisions[:, 0], expected, atol=5e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_pivots_that_get_nowhere_are_not_repeated(monkeypatch):
    spent, pivot = [], active_set._pivot
    monkeypatch.setattr(
        active_set, "_pivot", lambda *given: spent.append(pivot(*given)) or spent[-1]
    )
    X = np.random.default_rng(0).normal(size=(160, 1))
    gpubench.SVC(C=1e15, loss="squared-hinge", device="cpu").fit(X, np.arange(160) % 2)
    assert sum(count >= active_set.PIVOTS_A_ROW * len(X) for count in spent) == 1


def test_pivots_go_on_for_as_long_as_they_gain(pivoted):
    X, y = make_moons(8000, noise=0.3, random_state=0)
    model = gpubench.SVC(C=1e5, gamma=10, device="cpu").fit(X, y)
    assert pivoted and all(pivoted) and model.converged_ and model.method_ == "working-sets"
