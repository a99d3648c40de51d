import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from gpubench.data.origin import Target
from gpubench.data.source import Source, read
from gpubench.data.split import split
from gpubench.errors import InputError


@pytest.fixture
def numbered():
    """Rows sorted by label, whose only feature is their own number."""
    y = np.repeat([0, 1, 2, 3], [600, 300, 99, 1])
    return read(Source((np.arange(1000.0)[:, None], y))), y


def test_subsets_are_nested_and_apart_from_one_test_set(numbered):
    dataset, y = numbered
    small, whole = split(dataset, 40, 0), split(dataset, "all", 0)
    assert (dataset.rows, len(whole.y_train), len(whole.y_test)) == (750, 750, 250)
    np.testing.assert_array_equal(small.X_train, whole.X_train[:40])
    np.testing.assert_array_equal(small.X_test, whole.X_test)
    assert sorted([*whole.X_train[:, 0], *whole.X_test[:, 0]]) == list(range(1000))
    np.testing.assert_array_equal(whole.y_train, y[whole.X_train[:, 0].astype(int)])
    assert set(whole.X_test[:, 0]) != set(split(dataset, "all", 1).X_test[:, 0])


@pytest.mark.parametrize("size", [4, 10, 40, 333])
def test_rows_sorted_by_label_give_every_class_its_share(numbered, size):
    dataset, y = numbered
    rows = split(dataset, size, 0)
    assert set(rows.y_train) == {0, 1, 2, 3}
    np.testing.assert_allclose(np.bincount(rows.y_train), np.bincount(y) * size / 1000, atol=2)
    np.testing.assert_allclose(np.bincount(rows.y_test), [150, 75, 25], atol=2)


@pytest.mark.parametrize(("test_size", "rows"), [(0.1, 20), (30, 30), (30.0, 30)])
def test_test_size_is_a_share_or_a_count(base, test_size, rows):
    assert len(split(read(Source(base, test_size=test_size)), "all", 0).y_test) == rows


@pytest.mark.parametrize("test_size", [0, -1, 1.5, 199, float("nan")])
def test_impossible_test_sizes_are_refused(base, refusal, test_size):
    assert "--test-size" in refusal(base, test_size=test_size)


def test_imputation_and_encoding_learn_from_training_rows_only():
    train = pd.DataFrame({"x": [1, 2, 9, None], "colour": ["red", "red", "blue", None]})
    test = pd.DataFrame({"x": [None, 1000, 1000], "colour": [None, "green", "green"]})
    rows = split(read(Source((train, [0, 1, 0, 1]), (test, [0, 1, 1]))), "all", 0)
    assert list(rows.feature_names) == ["x", "colour=blue", "colour=red"]
    assert rows.X_test.tolist() == [[2, 0, 1], [1000, 0, 0], [1000, 0, 0]]


def test_a_subset_imputes_from_itself(base):
    X, y = base
    X_test = np.full((2, 4), np.nan)
    rows = split(read(Source((X, y), (X_test, y[:2]))), 11, 0)
    np.testing.assert_array_equal(rows.X_test[0], np.median(rows.X_train, axis=0))


def test_a_dataset_is_a_copy_that_survives_pickling(base):
    X, y = base
    dataset = pickle.loads(pickle.dumps(read(Source((X, y)))))
    assert dataset.fingerprint == read(Source((X.tolist(), y))).fingerprint
    assert dataset.fingerprint != read(Source((X, ~y))).fingerprint
    assert dataset.fingerprint != read(Source((X, y), test_size=0.5)).fingerprint
    X[0, 0] += 1e-9
    assert dataset.fingerprint != read(Source((X, y))).fingerprint


@pytest.mark.parametrize("target", Target)
def test_a_group_is_on_one_side_of_every_split(target):
    rng = np.random.default_rng(0)
    ward = rng.integers(40, size=400)
    table = pd.DataFrame({"ward": ward, "x": rng.normal(size=400), "y": (ward % 4 == 0) * 1})
    dataset = read(Source(table, groups="ward", target=target))
    splits = [split(dataset, "all", seed) for seed in range(5)]
    for rows in splits:
        assert not {*ward[rows.train_rows]} & {*ward[rows.test_rows]}
        assert abs(len(rows.y_test) - 100) < 12
        assert set(rows.y_test) == {0, 1} or target is Target.VALUES
        np.testing.assert_array_equal(rows.X_test[:, 0], table["x"][rows.test_rows])
    assert len({tuple(rows.test_rows) for rows in splits}) == 5
    np.testing.assert_array_equal(split(dataset, 50, 0).X_train, splits[0].X_train[:50])


def test_groups_that_cannot_be_kept_apart_are_refused(people, refusal):
    assert "the training data has too" in refusal(people, test_data=people, groups="town")
    dataset = read(Source(people.assign(ward=people["outcome"]), groups="ward"))
    with pytest.raises(InputError, match="more groups"):
        split(dataset, "all", 0)
    people.loc[4, "town"] = None
    assert "row 5 has no value in 'town'" in refusal(people, groups="town")


@pytest.mark.parametrize("width", [3, 3000])
def test_repeated_rows_are_those_that_pandas_finds(width):
    rng = np.random.default_rng(0)
    values, y = rng.integers(-3, 4, size=(300, 3)) * 0.5, rng.integers(2, size=300)
    X = sparse.hstack([values, sparse.csr_matrix((300, width - 3))])
    dataset, table = read(Source((X, y))), pd.DataFrame(values)
    assert dataset.facts.repeated_rows == table.duplicated().sum()
    rows = split(dataset, 100, 0)
    trained = set(map(tuple, values[rows.train_rows]))
    assert rows.repeated.tolist() == [tuple(row) in trained for row in values[rows.test_rows]]
    once = read(Source((X, y), drop_duplicates=True)).examples
    assert once.rows.tolist() == table.assign(y=y).drop_duplicates().index.tolist()
