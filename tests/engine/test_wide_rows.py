"""Wide rows: mirrored matrices, working sets that are looked up, and tiles of BLAS."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import svm
from sklearn.metrics.pairwise import pairwise_kernels

from gpubench import SVC, kernel_matrix
from gpubench.engine.devices.choice import get_device
from gpubench.engine.kernels import products, row_cache
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.kernels.points import VERY_WIDE, Points
from tests.engine.inputs import noisy_classes


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(products, "BLAS_TILE", 64)
    monkeypatch.setattr(row_cache, "WHOLE_ROWS", 100)


@pytest.mark.parametrize("features", [100, VERY_WIDE])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-10), (np.float32, 2e-4)])
def test_matrices_are_scikit_learns(features, kernel, dtype, error):
    X = np.random.default_rng(0).normal(size=(211, features)).astype(dtype)
    arguments = {"gamma": 1 / features, "coef0": 0.5}
    for Y in None, X[:70] + 1:
        pair = X.astype(float), Y if Y is None else Y.astype(float)
        expected = pairwise_kernels(*pair, kernel, filter_params=True, **arguments)
        K = kernel_matrix(X, Y, kernel, device="cpu", **arguments)
        np.testing.assert_allclose(K, expected, atol=error * abs(expected).max())


@pytest.mark.parametrize("far", ["all rows", "one row"])
def test_very_wide_rows_far_from_the_origin_keep_their_distances(far):
    X = np.random.default_rng(0).normal(size=(300, VERY_WIDE))
    X[slice(None) if far == "all rows" else [1, 2], 0] += 1e9
    before = X.copy()
    expected = np.exp(-cdist(X, X, "sqeuclidean") / VERY_WIDE)
    np.testing.assert_allclose(kernel_matrix(X, device="cpu"), expected, atol=1e-7)
    np.testing.assert_array_equal(X, before)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_working_sets_are_the_same_whichever_rows_are_stored(form):
    rng, cpu = np.random.default_rng(0), get_device("cpu")
    X = rng.normal(size=(300, 200))
    K, points = (
        np.exp(-cdist(X, X, "sqeuclidean") / 200),
        Points.of(cpu, Kernel("rbf", 0.005), form(X)),
    )
    cache, rows = row_cache.RowCache(points, np.inf), rng.integers(300, size=(3, 120))
    for stored in 0, 150, 280, 300:
        every = np.arange(304)[None] % 300
        cache.add_sums(every, 1.0 * (every < stored), every, np.zeros(every.shape))
        np.testing.assert_allclose(
            cache.blocks(rows), K[rows[:, :, None], rows[:, None]], atol=1e-12
        )


@pytest.mark.parametrize("rows", [90, 700])
@pytest.mark.parametrize("cache_size", [0, 2000])
@pytest.mark.parametrize("kernel", ["poly", "rbf"])
def test_a_very_wide_fit_is_scikit_learns(rows, cache_size, kernel):
    X, y = noisy_classes(0, rows + 50, features=8, classes=3)
    X = X @ np.random.default_rng(0).normal(size=(8, VERY_WIDE))
    arguments = {"kernel": kernel, "coef0": 1, "tol": 1e-4, "decision_function_shape": "ovo"}
    ours = SVC(**arguments, cache_size=cache_size, device="cpu").fit(X[50:], y[50:])
    theirs = svm.SVC(**arguments).fit(X[50:], y[50:])
    np.testing.assert_allclose(*(m.decision_function(X[:50]) for m in (ours, theirs)), atol=5e-3)
    assert (ours.predict(X[:50]) == theirs.predict(X[:50])).all()
