from importlib import import_module

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.svm import SVC

from gpubench.data.normalizations import NORMALIZATIONS, parse_normalization
from gpubench.data.scalers import make_scaler
from gpubench.errors import InputError

EVERY = [name.replace("divide", "divide:255") for name in NORMALIZATIONS]
PER_COLUMN = [name for name, found in NORMALIZATIONS.items() if found.learns == "columns"]
AGES_AND_HEIGHTS = np.array([[10.0, 15, 20, 25, 30], [130, 165, 170, 173, 170]]).T


@pytest.mark.parametrize(
    ("name", "ages", "heights"),
    [
        ("divide:100:200", [0.1, 0.15, 0.2, 0.25, 0.3], [0.65, 0.825, 0.85, 0.865, 0.85]),
        (
            "standard-sample",
            [-1.264911064, -0.632455532, 0, 0.632455532, 1.264911064],
            [-1.76566624, 0.189976747, 0.469354317, 0.636980859, 0.469354317],
        ),
    ],
)
def test_worked_values(name, ages, heights):
    scaled = make_scaler(name).fit_transform(AGES_AND_HEIGHTS)
    np.testing.assert_allclose(scaled.T, [ages, heights], atol=1e-8)


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("none", lambda Z, X: Z),
        ("minmax", lambda Z, X: (Z - X.min(0)) / np.ptp(X, axis=0)),
        ("minmax-symmetric", lambda Z, X: 2 * (Z - X.min(0)) / np.ptp(X, axis=0) - 1),
        ("standard", lambda Z, X: (Z - X.mean(0)) / X.std(0)),
        ("standard-sample", lambda Z, X: (Z - X.mean(0)) / X.std(0, ddof=1)),
        ("maxabs", lambda Z, X: Z / abs(X).max(0)),
        ("robust", lambda Z, X: (Z - np.median(X, 0)) / np.ptp(np.percentile(X, [25, 75], 0), 0)),
        ("unit-norm", lambda Z, X: Z / np.linalg.norm(Z, axis=1, keepdims=True)),
        ("global-minmax", lambda Z, X: (Z - X.min()) / np.ptp(X)),
        ("divide:255", lambda Z, X: Z / 255),
    ],
)
def test_new_rows_follow_the_formula_of_the_training_rows(base, name, formula):
    X, Z = base[0][:100], 3 * base[0][100:]
    np.testing.assert_allclose(make_scaler(name).fit(X).transform(Z), formula(Z, X), atol=1e-12)


def test_quantile_gives_ranks(base):
    ranks = base[0].argsort(axis=0).argsort(axis=0) / 199
    np.testing.assert_allclose(make_scaler("quantile").fit_transform(base[0]), ranks, atol=0.005)


@pytest.mark.filterwarnings("ignore:n_quantiles")
@pytest.mark.parametrize("name", EVERY)
def test_the_guard_leaves_ordinary_columns_to_the_plain_transformer(base, name):
    X = np.column_stack([base[0], np.full(200, 2024.0), 50.0 * (np.arange(200) < 9)])
    found = parse_normalization(name)
    plain = getattr(import_module(found.module), found.transformer)(**found.arguments)
    ours, theirs = clone(make_scaler(name)).fit(X), plain.fit(X)
    np.testing.assert_array_equal(ours.transform(X + 1), theirs.transform(X + 1))


@pytest.mark.parametrize("name", [*PER_COLUMN, "unit-norm", "global-minmax"])
@pytest.mark.parametrize("factor", [1e-16, 1e200])
def test_extreme_magnitudes_score_as_ordinary_ones_do(base, name, factor):
    X, y = base

    def score(X):
        scaled = make_scaler(name).fit_transform(X)
        return SVC().fit(scaled[:150], y[:150]).score(scaled[150:], y[150:])

    assert score(X * factor) == score(X) > 0.75


@pytest.mark.parametrize("name", PER_COLUMN)
def test_a_column_that_varies_by_rounding_is_constant(base, name):
    X = np.column_stack([base[0], np.resize([300, np.nextafter(300, 301)], 200)])
    assert np.ptp(make_scaler(name).fit_transform(X)[:, -1]) == 0


@pytest.mark.parametrize("name", EVERY)
def test_equal_rows_give_no_nan(name):
    assert np.ptp(make_scaler(name).fit_transform(np.full((9, 3), 7.0))) == 0


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize("signed", [False, True])
def test_sparse_data_gives_the_dense_values_and_stays_sparse_where_it_can(base, name, signed):
    X = np.where(abs(base[0]) > 1, base[0] if signed else abs(base[0]), 0)
    scaled = make_scaler(name).fit_transform(sparse.csr_matrix(X))
    expected = make_scaler(name).fit_transform(X)
    np.testing.assert_allclose(sparse.csr_matrix(scaled).toarray(), expected, atol=1e-12)
    if name not in ("robust", "quantile"):
        assert sparse.issparse(scaled) == (not expected[X == 0].any())


@pytest.mark.parametrize(
    "text", ["zscore", "minmax:2", "divide", "divide:0", "divide:a", "divide:nan"]
)
def test_bad_normalizations_are_refused(text):
    with pytest.raises(InputError, match="divide:"):
        make_scaler(text)
