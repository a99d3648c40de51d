import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_kernels

from gpubench import kernel_matrix

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
@pytest.mark.parametrize(("dtype", "error"), [("float64", 1e-12), ("float32", 2e-5)])
@pytest.mark.parametrize("shape", [(1, 1, 1), (131, 1037, 7), (50, 70, 300)])
def test_values_are_scikit_learns(kernel, dtype, error, shape):
    X, Y = (RNG.normal(size=(rows, shape[2])) * (RNG.random(shape[2]) < 0.7) for rows in shape[:2])
    arguments = {"gamma": 0.5 / shape[2], "degree": 5, "coef0": 0.7}
    values = kernel_matrix(X.astype(dtype), Y.astype(dtype), kernel, **arguments)
    expected = pairwise_kernels(X, Y, kernel, filter_params=True, **arguments)
    assert values.dtype == dtype
    np.testing.assert_allclose(values, expected, atol=error * abs(expected).max())


def test_exp_and_tanh_keep_their_relative_accuracy():
    x = np.geomspace(1e-9, 25, 500)[:, None]
    np.testing.assert_allclose(kernel_matrix([[0.0]], x, gamma=1)[0], np.exp(-(x**2))[:, 0], 1e-12)
    np.testing.assert_allclose(kernel_matrix(-x, [[1.0]], "sigmoid"), np.tanh(-x), 1e-13)


@pytest.mark.parametrize(("dtype", "apart"), [("float32", 1e3), ("float64", 1e9)])
def test_distances_far_from_the_origin_do_not_cancel(dtype, apart):
    X = (RNG.normal(size=(60, 3)) + apart * (np.arange(60) % 2)[:, None]).astype(dtype)
    expected = np.exp(-0.5 * cdist(X, X, "sqeuclidean"))
    np.testing.assert_allclose(kernel_matrix(X, gamma=0.5), expected, atol=1e-6)


def test_sparse_and_dense_rows_mix():
    X = sparse.random_array((40, 3000), density=0.01, rng=0, format="csr")
    for Y in (X[:9], X[:9].toarray()):
        np.testing.assert_allclose(kernel_matrix(X, Y), pairwise_kernels(X, Y, "rbf"))
        np.testing.assert_allclose(kernel_matrix(Y, X), pairwise_kernels(Y, X, "rbf"))


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"X": np.zeros((3_000_000, 1))}, MemoryError, "72,000.0 GB"),
        ({"X": [[1.0]], "Y": [[1.0, 2]]}, ValueError, "columns"),
        ({"X": [[np.nan]]}, ValueError, "NaN"),
        ({"X": [[1.0]], "kernel": "rfb"}, ValueError, "Choose from"),
        ({"X": [[1.0]], "kernel": "precomputed"}, ValueError, "Choose from"),
        ({"X": [[1.0]], "gamma": -1}, ValueError, "gamma"),
    ],
)
def test_bad_input_is_refused(arguments, error, words):
    with pytest.raises(error, match=words):
        kernel_matrix(**arguments)
