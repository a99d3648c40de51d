import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC

from gpubench.data.distortions import distort, parse_distortion
from gpubench.data.prepare import prepare, validate
from gpubench.data.source import Source, read
from gpubench.data.split import split
from gpubench.errors import InputError


def whole(data, **options):
    return split(read(Source(data, **options)), "all", 0)


def score(rows, distortion, normalization, dtype="float64", **settings):
    data = prepare(rows, distortion, normalization, 1, dtype, 0)
    return SVC(**settings).fit(data.X_train, rows.y_train).score(data.X_test, rows.y_test)


@pytest.fixture(scope="module")
def wide():
    X = sparse.random_array((2000, 50_000), density=0.001, rng=0)
    return read(Source((X, np.arange(2000) % 2)))


def test_the_order_is_distort_normalize_scale_cast(base):
    rows = whole(base)
    before = rows.X_train.copy()
    data = prepare(rows, "offset:2:10", "divide:2", 300, "float32", 0)
    np.testing.assert_allclose(data.X_test, (rows.X_test + np.eye(4)[1] * 10) * 150, rtol=1e-6)
    assert data.X_train.dtype == np.float32 and data.X_train.flags.c_contiguous
    np.testing.assert_array_equal(rows.X_train, before)


def test_a_unit_matters_only_without_normalization(base):
    rows = whole(base)
    assert score(rows, "units:3:1000", "none") < score(rows, "none", "none") - 0.2
    for normalization in "minmax", "standard", "robust":
        assert score(rows, "units:3:1000", normalization) == score(rows, "none", normalization)


@pytest.mark.parametrize("column", ["income", "INCOME", "3"])
def test_a_distorted_column_is_named_as_in_its_file(people, column):
    rows = whole(people)
    changed = (distort(rows, f"units:{column}:12", 0).X_test != rows.X_test).any(axis=0)
    assert np.array(rows.feature_names)[changed].tolist() == ["income"]


def test_outliers_hit_one_value_in_a_nested_share_of_training_rows(base):
    dataset = read(Source(base))
    rows = split(dataset, 100, 0)
    hit = distort(rows, "outliers:0.1:100", 0)
    changed = hit.X_train != rows.X_train
    assert changed.sum() == changed.any(axis=1).sum() == 10
    np.testing.assert_array_equal(hit.X_train[changed], 100 * rows.X_train[changed])
    np.testing.assert_array_equal(hit.X_test, rows.X_test)
    smaller = distort(split(dataset, 30, 0), "outliers:0.1:100", 0)
    np.testing.assert_array_equal(smaller.X_train, hit.X_train[:30])


def test_outliers_squeeze_minmax_but_not_robust_or_quantile(base):
    rows = whole(base)
    distortion = "outliers:0.1:1000"
    squeezed = score(rows, distortion, "minmax", gamma="auto")
    for normalization in "robust", "quantile":
        assert score(rows, distortion, normalization, gamma="auto") > squeezed + 0.2


@pytest.mark.parametrize(
    "text", ["units", "units:1", "units:1:x", "offset:1:inf", "outliers:2:9", "a:1:2"]
)
def test_bad_distortions_are_refused(text):
    with pytest.raises(InputError, match="units:COLUMN:FACTOR"):
        parse_distortion(text)


def test_float32_says_when_the_cast_lost_the_data(base):
    X, y = base

    def note(X, normalization="none", dtype="float32"):
        return prepare(whole((X, y)), "none", normalization, 1, dtype, 0).note

    assert "cast to float32 lost the data in 'x1'" in note(X + 1e8)
    assert "lost" in note(X * 1e40) and "lost" in note(X * 1e-50)
    assert note(X + 1e4) == note(X + 1e8, "standard") == note(X + 1e8, dtype="float64") == ""
    assert note(np.column_stack([X, np.full(200, 0.1)])) == ""


@pytest.mark.parametrize(
    ("distortion", "normalization"),
    [
        ("none", "minmax"),
        ("units:7:3", "maxabs"),
        ("offset:7:3", "none"),
        ("outliers:0.1:9", "unit-norm"),
    ],
)
def test_wide_sparse_data_stays_sparse_with_narrow_indices(wide, distortion, normalization):
    validate(wide, ["all"], [distortion], [normalization])
    data = prepare(split(wide, 200, 0), distortion, normalization, 2, "float32", 0)
    assert data.X_train.format == "csr" and data.X_train.shape == (200, 50_000)
    assert data.X_train.indices.dtype == data.X_train.indptr.dtype == np.int32
    assert data.X_train.nnz < 12_000 and data.note == ""


def test_a_normalization_that_cannot_stay_sparse_names_its_memory(wide, monkeypatch):
    monkeypatch.setattr("gpubench.host.free_bytes", lambda: 10**9)
    validate(wide, [100], ["none"], ["standard"])
    with pytest.raises(InputError, match=r"0\.8 GB.*maxabs"):
        validate(wide, ["all"], ["none"], ["standard"])


@pytest.mark.parametrize(
    ("data", "size", "distortion", "normalization", "cause"),
    [
        ("blobs", "all", "none", "none", "--size 2k"),
        ("blobs", 10**13, "none", "none", "GB"),
        ("digits", 9, "none", "none", "at least 10"),
        ("blobs", 100, "units:3:2", "none", "no column '3'"),
        ("iris", 100, "none", "divide:1:2", "2 bounds, but iris has 4"),
    ],
)
def test_validation_refuses_what_cannot_be_applied(data, size, distortion, normalization, cause):
    with pytest.raises(InputError, match=cause):
        validate(read(Source(data)), [size], [distortion], [normalization])
