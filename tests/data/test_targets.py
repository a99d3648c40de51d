"""Numeric targets and normal classes: how they are read, and how their rows are split."""

from io import BytesIO
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import datasets

from gpubench.data.account import account
from gpubench.data.generators import generate
from gpubench.data.origin import Target
from gpubench.data.source import Source, read
from gpubench.data.split import labels_for_folds, split

X = np.random.default_rng(0).normal(size=(120, 3)).round(3)
PRICES = (200 + 50 * X[:, 0]).round(2)
KINDS = np.array(["good", "good", "good", "worn", "good", "broken"] * 20)


def write(path, y):
    """Save X and y in the format that the ending names."""
    table = pd.DataFrame(X, columns=[*"abc"]).assign(y=y)
    if path.suffix == ".csv":
        table.to_csv(path, index=False, sep=";", decimal=",")
    elif path.suffix == ".xlsx":
        table.to_excel(path, index=False)
    elif path.suffix == ".parquet":
        table.to_parquet(path)
    elif path.suffix == ".npz":
        np.savez(path, X=X, y=y)
    elif path.suffix == ".arff":
        head = "".join(f"@attribute {name} numeric\n" for name in table)
        path.write_text(f"@relation r\n{head}@data\n{table.to_csv(index=False, header=False)}")
    else:
        datasets.dump_svmlight_file(X, y, content := BytesIO(), zero_based=False)
        path.write_bytes(content.getvalue())
    return path


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet", "npz", "arff", "svm"])
def test_every_format_gives_a_numeric_target_and_a_single_class(tmp_path, ending):
    path = tmp_path / f"data.{ending}"
    examples = read(Source(write(path, PRICES), target=Target.VALUES)).examples
    np.testing.assert_allclose(examples.y, PRICES)
    np.testing.assert_allclose(examples.X, X)
    dataset = read(Source(write(path, np.ones(120)), target=Target.OUTLIERS))
    assert (dataset.classes, dataset.rows, dataset.test_outliers) == (("1",), 90, 0)
    assert "ROC AUC needs both" in account(dataset)[3]


@pytest.mark.parametrize("rows", [X, pd.DataFrame(X), sparse.csr_matrix(X)])
def test_a_pair_gives_a_numeric_target(rows):
    np.testing.assert_array_equal(
        read(Source((rows, PRICES), target=Target.VALUES)).examples.y, PRICES
    )


def test_openml_says_whether_its_target_is_numeric(monkeypatch, refusal):
    found = SimpleNamespace(data=pd.DataFrame(X, columns=[*"abc"]), target=pd.Series(PRICES))
    monkeypatch.setattr(datasets, "fetch_openml", lambda **which: found)
    np.testing.assert_array_equal(read(Source("openml:1", target=Target.VALUES)).examples.y, PRICES)
    found.target = pd.Series(["1", "2", "3"] * 40, dtype="category")
    assert "holds classes, not numbers" in refusal("openml:1", target=Target.VALUES)


@pytest.mark.parametrize(
    ("prices", "words"),
    [
        ([f"${price}" for price in PRICES], "'$206.3' is not one"),
        ([f"{1 + i % 9},{100 + i}" for i in range(120)], "thousands separator"),
        ([*PRICES[:-1], np.inf], "row 121: column 'y' is infinite"),
        ([3.5] * 120, "only the value 3.5"),
    ],
)
def test_a_target_that_is_not_plain_numbers_is_refused(saved, refusal, prices, words):
    path = saved(pd.DataFrame(X, columns=[*"abc"]).assign(y=prices).to_csv(index=False))
    assert words in refusal(path, target=Target.VALUES)


def test_a_row_without_a_target_is_dropped():
    prices = np.where(np.arange(120) == 7, np.nan, PRICES)
    examples = read(Source((X, prices), target=Target.VALUES)).examples
    np.testing.assert_array_equal(examples.y, np.delete(PRICES, 7))


def test_a_sorted_target_is_shuffled_and_standardized_on_the_training_rows_alone():
    order = np.argsort(PRICES)
    dataset = read(Source((X[order], PRICES[order]), target=Target.VALUES))
    rows, whole = split(dataset, 40, 0), split(dataset, "all", 0)
    np.testing.assert_allclose(rows.y_train, 200 + 50 * rows.X_train[:, 0], atol=0.01)
    np.testing.assert_array_equal(whole.y_train[:40], rows.y_train)
    assert sorted([*whole.y_train, *whole.y_test]) == sorted(PRICES)
    assert rows.y_test.min() < np.median(PRICES) < rows.y_test.max()
    expected = (rows.y_train - rows.y_train.mean()) / rows.y_train.std()
    np.testing.assert_allclose(rows.y_fit, expected)


def test_friedman_and_sinc_follow_their_formulas():
    rows, y = generate("friedman", 4000, 0)
    a, b, c, d, e = rows[:, :5].T
    noise = y - (10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e)
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.05)
    rows, y = generate("sinc", 4000, 0)
    distance = np.hypot(*rows.T)
    assert (y - np.sin(distance) / distance).std() == pytest.approx(0.05, abs=0.003)


def kinds_of(rows):
    return [KINDS[np.flatnonzero((row == X).all(axis=1))[0]] for row in rows]


@pytest.mark.parametrize("seed", range(5))
def test_it_trains_on_the_normal_class_and_tests_on_all(seed):
    dataset = read(Source((X, KINDS), target=Target.OUTLIERS))
    small, whole = split(dataset, 10, seed), split(dataset, "all", seed)
    assert kinds_of(whole.X_train) == ["good"] * 60 == ["good"] * dataset.rows
    np.testing.assert_array_equal(small.X_train, whole.X_train[:10])
    np.testing.assert_array_equal(small.X_test, whole.X_test)
    assert whole.y_test.tolist() == [kind != "good" for kind in kinds_of(whole.X_test)]
    assert set(kinds_of(whole.X_test)) == {"good", "worn", "broken"}
    assert whole.y_test.sum() == 10
    assert len(np.unique(np.vstack([whole.X_train, whole.X_test]), axis=0)) == 90


def test_a_lone_outlier_is_tested_on():
    dataset = read(Source((X, np.arange(120) == 50), target=Target.OUTLIERS))
    rows = split(dataset, "all", 0)
    np.testing.assert_array_equal(rows.X_test[rows.y_test == 1], X[[50]])


def test_gaps_and_categories_are_learnt_from_the_normal_rows():
    good = KINDS == "good"
    table = pd.DataFrame({"size": np.where(good, 1.0, 99.0), "shape": np.where(good, "o", "x")})
    table.loc[::4, "size"] = np.nan
    dataset = read(Source((table, KINDS), target=Target.OUTLIERS, normal="worn"))
    rows = split(dataset, "all", 0)
    assert list(rows.feature_names) == ["size", "shape=x"]
    assert rows.X_train.tolist() == [[99, 1]] * 15
    assert [99, 0] in rows.X_test.tolist()  # a good row, whose gap is filled as a worn one's


def test_a_test_file_may_add_classes_to_a_file_of_one():
    good = KINDS == "good"
    source = Source((X[good], KINDS[good]), (X, KINDS), target=Target.OUTLIERS)
    rows = split(read(source), "all", 0)
    assert len(rows.X_train) == 80
    np.testing.assert_array_equal(rows.y_test, ~good)


@pytest.mark.parametrize(("labels", "wanted"), [(["+1", "-1"], "1.0"), (["Yes", "no"], "yes")])
def test_the_normal_class_is_named_as_people_write_it(labels, wanted):
    y = np.where(np.arange(120) < 40, *labels)
    assert read(Source((X, y), target=Target.OUTLIERS, normal=wanted)).rows == 30


def test_an_unknown_normal_class_lists_the_known_ones(refusal):
    message = refusal((X, KINDS), target=Target.OUTLIERS, normal="fine")
    assert "no class 'fine'. Choose from 'broken', 'good', 'worn'" in message


def test_rows_without_a_label_are_told_to_get_one(refusal):
    assert "add a column with one value" in refusal(pd.DataFrame(X), target=Target.OUTLIERS)


def test_another_normal_class_is_other_data():
    sources = [Source((X, KINDS), target=Target.OUTLIERS, normal=n) for n in ("good", "worn")]
    assert len({read(source).fingerprint for source in [*sources, Source((X, KINDS))]}) == 3


@pytest.mark.parametrize("normal", ["0", "1"])
def test_a_generator_makes_enough_normal_rows(normal):
    rows = split(read(Source("classification:4", target=Target.OUTLIERS, normal=normal)), 3000, 0)
    features, y = generate("classification:4", 8000, 0)
    np.testing.assert_array_equal(rows.X_train, features[y == int(normal)][:3000])


def test_a_fold_trains_on_normal_rows_and_is_scored_on_both_kinds():
    dataset = read(Source((X, KINDS), target=Target.OUTLIERS))
    labels = labels_for_folds(dataset, "all", 0)
    assert np.bincount(labels).tolist() == [60, 30]
    rows = split(dataset, "all", 0, (np.arange(45), np.arange(45, 90)))
    assert kinds_of(rows.X_train) == ["good"] * np.sum(labels[:45] == 0)
    np.testing.assert_array_equal(rows.y_test, labels[45:])
