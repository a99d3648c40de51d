"""The short cuts to sums of kernel values, against distances from SciPy."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import svm

from gpubench import SVC
from gpubench.engine.devices.choice import get_device
from gpubench.engine.kernels import products, row_cache
from gpubench.engine.kernels.formulas import KERNELS, Kernel
from gpubench.engine.kernels.points import VERY_WIDE, Points

CPU = get_device("cpu")


def rbf(X, Y, gamma):
    return np.exp(-gamma * cdist(X, Y, "sqeuclidean"))


@pytest.mark.parametrize(("real", "error"), [(np.float64, 1e-11), (np.float32, 4e-4)])
def test_windows_along_a_large_feature_lose_no_source(real, error):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(1500, 3)) * [1, 200, 1], rng.normal(size=(800, 3)) * [1, 400, 1]
    X[:400, 1] = X[:400, 1].round(-2)  # ties
    weights = rng.normal(size=len(X)) * (rng.random(len(X)) < 0.8)
    left, right = (Points.of(CPU, Kernel("rbf", 0.5), rows).astype(real) for rows in (X, Y))
    assert left.windowed == 1
    sums = products.kernel_sums(left, weights, right)
    np.testing.assert_allclose(sums, weights @ rbf(X, Y, 0.5), atol=error)
    assert not products.kernel_sums(left, 0 * weights, right).any()


def test_windows_keep_the_tiny_values_that_decide_a_far_row():
    X = 100.0 * np.arange(1500)[:, None]
    left, right = (Points.of(CPU, Kernel("rbf", 0.5), rows) for rows in (X, X + 30))
    assert left.windowed == 0
    np.testing.assert_allclose(products.kernel_sums(left, np.ones(1500), right), np.exp(-450))


def test_a_wide_raw_table_stores_no_rows_and_is_scikit_learns(monkeypatch):
    monkeypatch.setattr(row_cache, "WHOLE_ROWS", 100)
    monkeypatch.setattr(row_cache.RowCache, "_store", None)
    rng = np.random.default_rng(0)
    X = np.column_stack([1.0 * (rng.random((1600, 70)) < 0.1), 2e4 * rng.random(1600)])
    y = X[:, :10].sum(axis=1) > 0
    ours, theirs = (
        model.fit(X[100:], y[100:]).decision_function(X[:100])
        for model in (SVC(gamma=0.01, tol=1e-5, device="cpu"), svm.SVC(gamma=0.01, tol=1e-5))
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_a_radial_kernel_with_a_long_tail_has_no_windows(monkeypatch):
    monkeypatch.setitem(KERNELS, "cauchy", KERNELS["rbf"])
    X = 100.0 * np.arange(1500)[:, None]
    assert Points.of(CPU, Kernel("cauchy", 0.5), X).windowed is None


def test_standardized_rows_have_no_windows():
    X = np.random.default_rng(0).normal(size=(1500, 3))
    assert Points.of(CPU, Kernel("rbf", 0.5), X).windowed is None


@pytest.mark.parametrize("spots", [products.FEW_SPOTS, 40])
@pytest.mark.parametrize(
    ("features", "form", "offset"),
    [
        (5, np.asarray, 0),
        (5, np.asarray, 1e5),
        (VERY_WIDE, np.asarray, 0),
        (200, sparse.csr_array, 0),
    ],
)
def test_sums_at_a_few_rows_of_many_problems(spots, features, form, offset, monkeypatch):
    monkeypatch.setattr(type(CPU), "tile_values", lambda self: 1)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, features))
    X[::2, 0] += offset
    sources, targets = rng.integers(400, size=(30, 50)), rng.integers(400, size=(30, spots))
    weights, sums = rng.normal(size=(30, 50)) * (rng.random((30, 50)) < 0.7), np.ones(targets.shape)
    points = Points.of(CPU, Kernel("rbf", 1 / features), form(X))
    products.add_spot_sums(points, sources, weights, targets, sums)
    K = rbf(X, X, 1 / features)[sources[:, :, None], targets[:, None]]
    np.testing.assert_allclose(sums, 1 + np.einsum("ps,pst->pt", weights, K), atol=1e-9)


def test_many_classes_of_sparse_rows_slice_no_pair_by_itself(monkeypatch):
    X = sparse.random(600, 2000, density=0.01, format="csr", random_state=0)
    y, slices, pick = np.arange(600) % 30, [], Points.__getitem__
    monkeypatch.setattr(Points, "__getitem__", lambda *pair: slices.append(1) or pick(*pair))
    options = {"tol": 1e-5, "decision_function_shape": "ovo"}
    model = SVC(device="cpu", **options).fit(X, y)
    assert len(slices) < 50
    expected = svm.SVC(**options).fit(X.toarray(), y).decision_function(X[:20].toarray())
    np.testing.assert_allclose(model.decision_function(X[:20]), expected, atol=1e-3)
