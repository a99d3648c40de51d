"""Rows as 16-bit integers, beside scikit-learn's kernels and LIBSVM's fits."""

import numpy as np
import pytest
from sklearn import svm
from sklearn.metrics.pairwise import pairwise_kernels

import gpubench
from gpubench.engine.devices.cpu import the_cpu
from gpubench.engine.kernels import cpu_rounded
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.kernels.points import Points, centre_for
from gpubench.engine.kernels.products import kernel_sums, kernel_values
from gpubench.engine.solvers import methods
from tests.engine.certificate import certify
from tests.engine.inputs import noisy_classes, values


def pixels(rows, columns):
    return np.random.default_rng(0).integers(0, 256, (rows, columns)) / 255


def awkward(rows, columns):
    """With products and single values at the ends of their ranges, and rows of 0."""
    X = np.random.default_rng(0).standard_t(3, (rows, columns)) / 3
    X[10], X[11], X[12:15] = 1, -1, 0
    X[13, -1], X[14, 0] = 9, -9
    return X


@pytest.fixture
def used(monkeypatch):
    """Whether each fit that could round its rows did so."""
    results = []
    monkeypatch.setattr(cpu_rounded, "PAIRS_ARE_QUICK", True)
    monkeypatch.setattr(
        methods,
        "rounded",
        lambda *given: results.append(cpu_rounded.rounded(*given)) or results[-1],
    )
    return results


@pytest.mark.parametrize("name", ["rbf", "poly"])
@pytest.mark.parametrize("columns", [120, 121, 1100])
@pytest.mark.parametrize(("make", "error"), [(pixels, 2e-6), (awkward, 1e-4)])
def test_kernel_values_are_scikit_learns(name, columns, make, error):
    X, kernel = make(203, columns), Kernel(name, 0.5 / columns)
    points = cpu_rounded.rounded(Points.of(the_cpu(), kernel, X, centre_for(kernel, X)), 1)
    K = pairwise_kernels(X, metric=name, filter_params=True, gamma=kernel.gamma, coef0=0)
    np.testing.assert_allclose(kernel_values(points, points), K, atol=error * K.max())
    weights = np.linspace(-1, 1, 50)
    sums = kernel_sums(points[:50], weights, points)
    np.testing.assert_allclose(sums, weights @ K[:50], atol=10 * error * K.max())


@pytest.mark.parametrize(
    ("name", "arguments", "on_grid", "rounds"),
    [
        ("SVC", {}, False, True),
        ("SVR", {}, False, True),
        ("SVC", {"C": 100}, False, False),
        ("SVC", {"tol": 1e-5}, False, False),
        ("OneClassSVM", {}, False, False),
        ("SVC", {"C": 100, "tol": 1e-5}, True, True),
        ("OneClassSVM", {}, True, True),
    ],
)
def test_rows_are_rounded_only_where_the_fit_stays_libsvms(name, arguments, on_grid, rounds, used):
    X, y = noisy_classes(0, 800, 130)
    X = np.round(20 * X) if on_grid else X
    model = getattr(gpubench, name)(**arguments, device="cpu").fit(X, y)
    assert [points is not None for points in used] == [rounds]
    assert model.converged_ and model.compute_dtype_ == "float32"
    theirs = getattr(svm, name)(**{**arguments, "tol": 1e-6}).fit(X, y)
    np.testing.assert_allclose(values(model, X), values(theirs, X), atol=2e-3)
    certify(model, X, y, None)


def test_rounding_that_was_too_hopeful_is_found_and_undone(used, monkeypatch):
    monkeypatch.setattr(methods, "ROUNDING_NOISE", 1e-9)
    X, y = noisy_classes(0, 800, 3)
    X = X @ np.random.default_rng(0).normal(size=(3, 130))
    model = gpubench.SVC(C=1000, device="cpu").fit(X, y)
    assert used[0] is not None and model.converged_ and model.compute_dtype_ == "float64"
    certify(model, X, y, None)
