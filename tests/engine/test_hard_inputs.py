"""Inputs on which SMO stalls, or float32 goes wrong."""

import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_breast_cancer, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import minmax_scale

from gpubench import SVC
from tests.engine.inputs import BASE, LABELS, verdict

CANCER = load_breast_cancer()
SIXTH = {"kernel": "poly", "degree": 6, "gamma": 500}


@pytest.mark.parametrize(
    ("X", "y", "arguments", "objective"),
    [
        (BASE * 100, LABELS, {"kernel": "poly", "gamma": "auto"}, 38.876),
        (BASE * 1e7, LABELS, {"kernel": "poly", "gamma": "auto"}, 38.876),
        (BASE * 1e4, LABELS, {"kernel": "linear"}, 54.002),
        (minmax_scale(BASE[:, :2]), LABELS, SIXTH, 56.814),
        (minmax_scale(BASE[:, :2]), LABELS, SIXTH | {"coef0": 1}, 45.916),
        (CANCER.data * 10, CANCER.target, {"kernel": "linear"}, 28.92),
    ],
)
def test_badly_scaled_problems_reach_their_optimum(X, y, arguments, objective, device):
    model = SVC(**arguments, device=device).fit(X, y)
    checked = verdict(model, X, y)
    assert model.converged_ and checked.optimal
    assert [model.objective_, checked.objective] == pytest.approx([objective] * 2, rel=1e-4)


@pytest.mark.parametrize("degree", [40, 127])
def test_a_huge_degree_is_solved_or_says_that_it_is_not(degree, device):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = SVC(kernel="poly", degree=degree, device=device).fit(BASE, LABELS)
    warned = any(warning.category is ConvergenceWarning for warning in caught)
    assert warned != model.converged_
    assert warned or verdict(model, BASE, LABELS).optimal
    assert model.predict(BASE).shape == LABELS.shape


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize(("offset", "dtype"), [(1e4, "float32"), (1e8, "float64")])
def test_an_offset_changes_nothing(kernel, offset, dtype, device):
    model, shifted = SVC(kernel=kernel, gamma=0.25, device=device), (BASE + offset).astype(dtype)
    expected = model.fit(BASE, LABELS).predict(BASE)
    assert (model.fit(shifted, LABELS).predict(shifted) == expected).all()


@pytest.mark.parametrize("apart", [30, 1e3, 1e9])
def test_clusters_far_apart_keep_their_own_boundaries(apart, device):
    X, y = np.vstack([BASE, BASE + apart]), np.concatenate([LABELS, ~LABELS])
    model = SVC(gamma=0.25, device=device).fit(X, y)
    near = np.vstack([BASE, BASE + 20])
    expected = svm.SVC(gamma=0.25, tol=1e-6).fit(near, y).decision_function(near)
    np.testing.assert_allclose(model.decision_function(X), expected, atol=3e-3)
    assert (model.predict(X) == (model.decision_function(X) > 0)).all()
    assert verdict(model, X, y).optimal


def test_with_no_free_row_the_intercept_is_libsvms(device):
    X, y = make_blobs(500, centers=[[100, 100], [200, 200]], cluster_std=120, random_state=0)
    X = minmax_scale(X)
    expected = svm.SVC(kernel="linear", C=0.01).fit(X, y)
    for max_iter in (-1, 10**6):  # the interior point may be chosen, or may not
        model = SVC(kernel="linear", C=0.01, max_iter=max_iter, device=device).fit(X, y)
        assert (model.predict(X) == expected.predict(X)).all()


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
@pytest.mark.parametrize("value", [0, 3])
def test_equal_rows_give_the_majority(kernel, value, device):
    X, y = np.full((40, 3), value), np.arange(40) < 25
    model = SVC(kernel=kernel, device=device).fit(X, y)
    assert model.converged_ and model.objective_ == pytest.approx(30)
    assert model.predict(X).all()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_linear_model_refuses_rows_that_are_not_finite_even_where_its_weight_is_0(
    bad, form, classes
):
    X = np.pad(BASE, ((0, 0), (0, 40)))
    model = SVC(kernel="linear", device="cpu").fit(form(X), np.arange(len(X)) % classes)
    X[7, -1] = bad
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        model.predict(form(X))
    with pytest.raises(ValueError, match="44 features"):
        model.predict(form(X[:5, :-1]))
