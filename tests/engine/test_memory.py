"""A model's memory grows with its support, and a prediction's with a block of rows."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm

from gpubench import SVC, SVR, OneClassSVM

RNG = np.random.default_rng(0)


def peak_megabytes(work):
    work()  # loads the routines
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_many_classes_are_predicted_in_blocks(kernel):
    y = np.arange(360) % 120
    X, rows = (
        3 * RNG.normal(size=(120, 8))[y] + RNG.normal(size=(360, 8)),
        RNG.normal(size=(3000, 8)),
    )
    model = SVC(kernel=kernel, device="cpu").fit(X, y)
    assert peak_megabytes(lambda: model.predict(rows[:1])) < 3
    assert peak_megabytes(lambda: model.predict(rows)) < 40  # all pairs' values would take 163
    assert (model.predict(rows) == svm.SVC(kernel=kernel).fit(X, y).predict(rows)).mean() > 0.98


def test_linear_weights_on_hashed_text_grow_with_the_stored_values():
    places = np.arange(4000) // 20, RNG.integers(2**20, size=4000)
    X, y = sparse.csr_matrix((np.ones(4000), places), (200, 2**20)), np.arange(200) % 10
    model = SVC(kernel="linear", decision_function_shape="ovo", device="cpu")
    assert peak_megabytes(lambda: model.fit(X, y)) < 40  # dense weights would take 360
    theirs = svm.SVC(kernel="linear", decision_function_shape="ovo").fit(X, y)
    assert abs(model.coef_ - theirs.coef_).max() < 1e-3
    np.testing.assert_allclose(model.decision_function(X), theirs.decision_function(X), atol=5e-3)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("model", [SVC(), SVR(epsilon=0.6), OneClassSVM(nu=0.001)])
def test_a_pickle_grows_with_the_support(model, kernel):
    y = np.arange(30_000) % 5
    X = RNG.normal(size=(30_000, 5)) + 20 * np.eye(5)[y]
    model.set_params(kernel=kernel, device="cpu").fit(X, y).predict(X)
    assert len(model.support_) < 300
    assert len(pickle.dumps(model)) < 4000 + 300 * len(model.support_)
