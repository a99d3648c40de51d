"""Paths along C or nu, which a GPU solves together, beside scikit-learn's single fits."""

import numpy as np
import pytest
from sklearn import svm
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import rbf_kernel

import gpubench
from gpubench.engine.devices.choice import get_device
from gpubench.engine.estimators.path import Path, follow_paths
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.kernels.points import Points
from gpubench.engine.problems import repeats
from gpubench.engine.problems.tasks import classification, regression
from gpubench.engine.solvers.interior_point.whole_kernel import finish
from gpubench.engine.solvers.strategy import Solver
from gpubench.engine.solvers.working_sets.method import Options
from tests.gpu.cases import clouds, with_targets

COSTS, SHARES = [0.1, 1, 3, 10], [0.05, 0.2, 0.5, 0.8]


@pytest.mark.parametrize("name", ["SVC", "SVR", "OneClassSVM"])
def test_paths_give_the_fits_of_their_values(name, device, monkeypatch):
    put, X_test = get_device(device).put, clouds(40, 4, 3)[0]
    strength, values = ("nu", SHARES) if name == "OneClassSVM" else ("C", COSTS)
    paths = []
    for rows, gamma in (120, 0.1), (100, 0.5), (45, 0.2):
        X, y = with_targets(clouds(rows, 4)) if name == "SVR" else clouds(rows, 4, 3)
        estimator = getattr(gpubench, name)(gamma=gamma, tol=1e-4, device=device)
        paths.append(Path(estimator, values, X, y, put(X_test)))
    if device == "gpu":  # so no path is solved again by itself
        monkeypatch.delattr(Solver, "solve")
    for path, stops in zip(paths, follow_paths(paths, with_decisions=True), strict=True):
        for value, stop in zip(values, stops, strict=True):
            theirs = getattr(svm, name)(gamma=path.estimator.gamma, tol=1e-6, **{strength: value})
            theirs.decision_function_shape = "ovo"
            theirs.fit(path.X, path.y)
            expected = getattr(theirs, "decision_function", theirs.predict)(X_test)
            assert stop.converged
            np.testing.assert_allclose(stop.decisions, expected.reshape(40, -1), atol=5e-3)
            assert np.isclose(stop.predicted, theirs.predict(X_test), atol=5e-3).mean() > 0.97


@pytest.mark.parametrize("name", ["SVC", "SVR"])
def test_a_path_merges_repeated_rows_and_gives_the_same_fits(name, monkeypatch):
    monkeypatch.setattr(repeats, "FEWEST_ROWS", 0)
    solve, sizes = Solver.solve, set()

    def counted(self, batches, starts):
        sizes.add(int(batches[0].sizes[0]))
        return solve(self, batches, starts)

    monkeypatch.setattr(Solver, "solve", counted)
    X, y = with_targets(clouds(80, 4)) if name == "SVR" else clouds(80, 4)
    drawn = np.random.default_rng(0).integers(80, size=200)
    estimator = getattr(gpubench, name)(gamma=0.2, tol=1e-4, device="cpu")
    (stops,) = follow_paths([Path(estimator, COSTS, X[drawn], y[drawn], X)], with_decisions=True)
    for C, stop in zip(COSTS, stops, strict=True):
        theirs = getattr(svm, name)(gamma=0.2, tol=1e-6, C=C).fit(X[drawn], y[drawn])
        expected = theirs.predict(X) if name == "SVR" else -theirs.decision_function(X)
        np.testing.assert_allclose(stop.decisions[:, 0], expected, atol=5e-3)
    assert sizes == {len(set(drawn))}


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_problems_are_finished_together_however_many_attempts_each_takes(task, device):
    engine, costs = get_device(device), np.array([0.01, 3, 30, 300])
    X, y = clouds(300, 2) if task == "classification" else with_targets(clouds(300, 2))
    kernel, steps = Kernel("rbf", gamma=0.3), Options(max_steps=150)
    with engine.busy():
        if task == "classification":
            (batch,) = classification(engine, engine.put(y), costs, "hinge")
        else:
            (batch,) = regression(engine, engine.put(y), costs, 0.1)
        (rough,) = Solver(engine, kernel, engine.put(X), steps).solve([batch]).outcomes
        outcome = finish(Points.of(engine, kernel, engine.put(X)), batch, rough, limit=400)
    assert (~rough.solved).sum() >= 2 and outcome.solved.all()
    kind = gpubench.SVC if task == "classification" else gpubench.SVR
    alone = [kind(C=C, gamma=0.3, tol=1e-5, device="cpu").fit(X, y).objective_ for C in costs]
    np.testing.assert_allclose(outcome.objective, alone, rtol=2e-3)


@pytest.mark.parametrize("loss", ["hinge", "squared-hinge"])
def test_many_small_problems_of_wide_rows_share_their_blocks_along_c(loss):
    X, y = load_digits(return_X_y=True)
    X, y, X_test = X[:300] / 16, y[:300], X[300:340] / 16
    estimator = gpubench.SVC(gamma=0.05, tol=1e-4, loss=loss, device="cpu")
    (stops,) = follow_paths([Path(estimator, COSTS, X, y, X_test)], with_decisions=True)
    for C, stop in zip(COSTS, stops, strict=True):
        # A squared hinge is a hard margin on K with a ridge.
        K, cap = rbf_kernel(X, gamma=0.05), C if loss == "hinge" else 1e9
        K += np.eye(len(X)) / (2 * C) * (loss != "hinge")
        theirs = svm.SVC(C=cap, kernel="precomputed", tol=1e-6, decision_function_shape="ovo")
        expected = theirs.fit(K, y).decision_function(rbf_kernel(X_test, X, gamma=0.05))
        assert stop.converged
        np.testing.assert_allclose(stop.decisions, expected, atol=5e-3)
