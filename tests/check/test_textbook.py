"""The check's own kernel values, against scikit-learn's and against exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import pairwise_kernels

from gpubench.backends.adapter import kernel_arguments
from gpubench.check import textbook
from gpubench.check.matrix import kernel_error, rows_to_compare
from gpubench.check.monomials import Features, count_monomials
from gpubench.engine.kernels.formulas import KERNELS, Kernel

X = sparse.random_array((1000, 60), density=0.03, format="csr", rng=0)
FORMS = {"sparse": X, "nearly dense": X[:, :20] + X[:, 20:40] + X[:, 40:], "dense": X.toarray()}


def gram(A, B, kernel):
    return pairwise_kernels(A, B, metric=kernel.name, **kernel_arguments(kernel))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", KERNELS)
def test_every_kernel_of_the_engine_has_its_formula(name, form):
    rows, kernel = FORMS[form], Kernel(name, gamma=0.7, degree=4, coef0=-0.5)
    expected = gram(rows, rows[:300], kernel)
    np.testing.assert_allclose(
        textbook.kernel_values(kernel, rows, rows[:300]), expected, atol=1e-12
    )
    lengths = textbook.lengths(kernel, rows[:300])
    np.testing.assert_allclose(lengths**2, abs(expected.diagonal()), atol=1e-12)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("far", [1e3, 1.7e9, 1e15, 1e200])
def test_distances_do_not_cancel_between_rows_that_are_far_out(form, far):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(20, 100)) * (rng.random((20, 100)) < 0.02)
    rows[::3, 0] = far + rng.uniform(0, 3, 7)
    exact = [[Fraction(value) for value in row] for row in rows]
    distances = [
        [float(min(sum((a - b) ** 2 for a, b in zip(x, z, strict=True)), 10**4)) for z in exact]
        for x in exact
    ]
    with np.errstate(all="ignore"):
        values = textbook.kernel_values(Kernel("rbf", 0.5), form(rows), form(rows))
    np.testing.assert_allclose(values, np.exp(-0.5 * np.array(distances)), atol=1e-11)


@pytest.mark.parametrize("coef0", [0, 2.5])
@pytest.mark.parametrize("degree", range(5))
def test_the_monomials_multiply_to_the_kernel(degree, coef0):
    rows, kernel = np.random.default_rng(0).normal(size=(30, 4)), Kernel("poly", 0.7, degree, coef0)
    features = Features.complete(kernel, 4)
    K = features.times(rows, features.combine(rows, np.eye(30)))
    np.testing.assert_allclose(K, (0.7 * rows @ rows.T + coef0) ** degree, atol=1e-10)
    assert len(features.variables) == count_monomials(kernel, 4)


@pytest.mark.parametrize("wrong", [np.s_[:, 617], np.s_[500:600, 300:320], np.s_[-1, -1]])
def test_a_kernel_matrix_is_compared_all_over(wrong):
    kernel, rows = Kernel("rbf", 0.1), rows_to_compare(X)
    K = gram(X, X, kernel)
    assert kernel_error(X, rows, kernel, K[rows]) < 1e-14
    K[wrong] += 1e-3
    assert kernel_error(X, rows, kernel, K[rows]) == pytest.approx(1e-3)


def test_a_kernel_matrix_is_compared_where_it_rounds_worst():
    rows, kernel = X.toarray(), Kernel("rbf", 0.5)
    rows[[411, 412], 0] = 1.7e9, 1.7e9 + 1
    compared = rows_to_compare(rows)
    assert len(compared) < 100
    assert kernel_error(rows, compared, kernel, gram(rows, rows, kernel)[compared]) > 0.1


@pytest.mark.parametrize("name", ["poly", "rbf", "sigmoid"])
@pytest.mark.parametrize("offset", [0, 3])
def test_very_wide_rows_give_scikit_learns_values(name, offset):
    X = np.random.default_rng(0).normal(offset, size=(40, textbook.UNCOPIED_COLUMNS))
    expected = pairwise_kernels(X, X[:9], name, filter_params=True, gamma=1e-4, coef0=1)
    values = textbook.kernel_values(Kernel(name, 1e-4, 3, 1), X, X[:9])
    np.testing.assert_allclose(values, expected, rtol=1e-12)
