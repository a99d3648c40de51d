"""Splitters and groups, against `cross_val_score` on the same rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    PredefinedSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.svm import SVC

from gpubench import Study
from gpubench.errors import InputError
from tests.tuning.in_process import tune

SETTING = {"kernel": "rbf", "C": 10, "gamma": 1}
# Neighbours in time have the same label, but the past says nothing about the future.
TIME = np.arange(400)
X = np.column_stack([TIME / 5 + 0.01, np.random.default_rng(0).normal(0, 0.3, 400)])
Y = TIME // 10 % 2
TABLE = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "day": TIME // 30, "y": Y})


def search(folds, data=(X, Y), **options):
    return tune(Study(data=data, normalization="none", **SETTING, **options), folds)


def assert_like_scikit_learn(result, cv, rows=None, groups=None):
    rows = result.train_rows if rows is None else rows
    expected = cross_val_score(SVC(**SETTING), X[rows], Y[rows], groups=groups, cv=cv)
    np.testing.assert_allclose(result.scores["fold_accuracies"][0], expected, atol=3e-3)
    test = SVC(**SETTING).fit(X[rows], Y[rows]).score(X[result.test_rows], Y[result.test_rows])
    assert result.test_score == pytest.approx(test, abs=3e-3)


@pytest.mark.parametrize(("size", "first"), [("all", 0), (200, 100)])
def test_a_time_series_never_trains_on_its_future(size, first):
    result = search(TimeSeriesSplit(3), size=size)
    assert result.test_rows.tolist() == [*range(300, 400)]
    assert_like_scikit_learn(result, TimeSeriesSplit(3), np.arange(first, 300))
    assert result.test_score < 0.6 < 0.8 < search(3).test_score
    assert any("the last 100" in note for note in result.notes)


@pytest.mark.parametrize(
    "cv", [TimeSeriesSplit(3), KFold(3), PredefinedSplit(TIME[:300] // 60 - 1)], ids=type
)
def test_with_test_data_a_splitter_has_all_rows_in_their_order(cv):
    result = search(cv, (X[:300], Y[:300]), test_data=(X[300:], Y[300:]))
    assert_like_scikit_learn(result, cv, np.arange(300))


@pytest.mark.parametrize(
    ("places", "last"),
    [(TIME // 100, 100), (TIME % 3, 0), ((TIME >= 340) - 1, 30), (TIME[:300] // 100, 100)],
    ids=["blocks", "interleaved", "one block at the end", "training rows only"],
)
def test_predefined_folds_stay_with_their_rows(places, last):
    result = search(PredefinedSplit(places))
    assert (np.diff(result.train_rows) > 0).all()
    assert (result.test_rows.tolist() == [*range(400 - last, 400)]) == bool(last)
    assert_like_scikit_learn(result, PredefinedSplit(places[result.train_rows]))


def test_positions_are_those_of_the_table_although_rows_were_dropped():
    table = TABLE.drop(columns="day").assign(y=np.where(TIME % 7, Y, np.nan))
    result = search(list(PredefinedSplit(TIME % 3).split()), table)
    assert (result.train_rows % 7).all()
    assert_like_scikit_learn(result, PredefinedSplit(result.train_rows % 3))


def test_rows_that_are_sorted_by_class_are_not_tested_at_their_end():
    result = tune(Study(data="iris", **SETTING), StratifiedKFold(3))
    assert set(result.split.y_test) == {0, 1, 2}


@pytest.mark.parametrize("cv", [GroupKFold(3), 3], ids=str)
def test_a_group_is_on_one_side_of_every_split(cv):
    result = search(cv, TABLE, groups="day")
    days = TABLE["day"].to_numpy()
    assert set(days[result.train_rows]).isdisjoint(days[result.test_rows])
    for learnt, scored in result.folds:
        assert set(days[result.train_rows[learnt]]).isdisjoint(days[result.train_rows[scored]])
    if cv == 3:
        assert_like_scikit_learn(result, result.folds)
    else:
        assert_like_scikit_learn(result, cv, groups=days[result.train_rows])


@pytest.mark.parametrize(
    ("folds", "options", "words"),
    [
        (GroupKFold(3), {}, r"Study\(groups="),
        (KFold(4, shuffle=True), {"groups": "day"}, "one group on both"),
        (PredefinedSplit(TIME[:350] % 3), {}, "for 350 rows"),
        ([([0, 1], [999])], {}, "for 1,000 rows"),
        ("five", {}, "takes a number"),
        (2.5, {}, "takes a number"),
    ],
)
def test_folds_that_do_not_suit_the_data_are_refused(folds, options, words):
    with pytest.raises(InputError, match=words):
        search(folds, TABLE, **options)


def test_no_fold_lacks_a_rare_class_that_the_metric_rests_on():
    result = search(5, (X, TIME % 100 == 0))
    assert result.metric == "balanced_accuracy" and len(result.folds) == 3
    assert all(result.rows.y[scored].any() for _, scored in result.folds)
