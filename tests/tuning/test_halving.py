"""Halving, with rounds of a few hundred rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import gpubench
from gpubench.errors import InputError
from gpubench.report.figures.tuning import tuning_map
from gpubench.report.tuned import document
from gpubench.report.tuning_findings import close_to_the_best
from gpubench.tuning import halving, space
from tests.tuning.in_process import tune

AXES = {"normalization": "standard", "backend": "numpy"}


@pytest.fixture(autouse=True)
def small_rounds(monkeypatch):
    monkeypatch.setattr(space, "LARGE_TABLE", 500)
    for name, rows in {"FIRST_ROWS": 100, "SECOND_ROWS": 300, "ROWS_OF_ALL_PATHS": 600}.items():
        monkeypatch.setattr(halving, name, rows)
    monkeypatch.setattr(halving, "FEWEST_PATHS", 1)
    monkeypatch.setattr(halving, "RARE_ROWS", 10)


def table(rows=1200, **options):
    X, y = make_classification(rows, 4, n_redundant=0, flip_y=0, random_state=0, **options)
    return pd.DataFrame(X).add_prefix("x").assign(target=y)


def test_each_round_scores_as_scikit_learn_does_on_its_rows():
    result = tune(gpubench.Study(data=table(), **AXES), 3)
    assert [scores["n_train"][0] for scores, _ in result.rounds] == [100, 300, 600]
    assert len(result.rounds[0].scores) == len(result.scores) == 42 > len(result.rounds[2].scores)
    for scores, folds in result.rounds:
        for row in scores[scores["C"] <= 10].head(3).itertuples():
            svc = SVC(kernel=row.kernel, C=row.C, gamma=1 if row.kernel == "linear" else row.gamma)
            theirs = cross_val_score(make_pipeline(StandardScaler(), svc), *result.rows, cv=folds)
            assert row.accuracy == pytest.approx(theirs.mean(), abs=0.004)
        assert {len(learnt) for learnt, _ in folds} == {*scores["n_train"]}


def test_scores_on_fewer_rows_are_never_ranked_with_the_winner():
    result = tune(gpubench.Study(data=table(), **AXES), 3)
    scores, last = result.scores, result.rounds[-1].scores
    assert scores["n_train"].is_monotonic_decreasing
    tied = replace(result, scores=scores.assign(accuracy=0.9))
    assert close_to_the_best(tied).tolist() == list(range(len(last)))
    assert tuning_map(scores).spec == tuning_map(last).spec
    for trace in tuning_map(last).spec["data"]:  # Plotly puts texts by their place in the row
        assert trace["type"] != "heatmap" or len(trace["x"]) == last["C"].nunique()
    page = document(result)
    assert [section.heading for section in page.sections] == [
        "Round 3, on 600 rows",
        "Round 2, on 300 rows",
        "Round 1, on 100 rows",
    ]
    assert "600 training and 300 validation rows" in page.fragment()


def test_the_winner_is_that_of_the_whole_search_where_it_moves_with_the_rows():
    X = np.random.default_rng(0).random((1600, 2))
    study = gpubench.Study(data=(X, (6 * X).astype(int).sum(axis=1) % 2), kernel="rbf", **AXES)
    halved, whole = (tune(study, 3, search=search) for search in ("auto", "exhaustive"))
    first = halved.rounds[0].scores.iloc[0]
    assert halved.best == whole.best and len(whole.rounds) == 1
    assert (first["C"], first["gamma"]) != (whole.best["C"], whole.best["gamma"])


@pytest.mark.parametrize(
    ("options", "folds", "rounds"),
    [
        ({"kernel": "linear"}, 2, 3),
        ({"kernel": "linear", "size": 500}, 2, 1),
        ({"kernel": "linear"}, KFold(2), 1),
        ({"kernel": "linear", "C": [1, 10]}, 2, 1),
        ({"kernel": "rbf", "C": [1, 10]}, 2, 3),
        ({"kernel": "rbf", "C": [1, 10], "gamma": [0.1, 1]}, 2, 1),
    ],
)
def test_who_gives_the_folds_or_the_grid_gets_all_of_it(options, folds, rounds):
    assert len(tune(gpubench.Study(data=table(), **AXES, **options), folds).rounds) == rounds


@pytest.mark.parametrize("splitter", [GroupKFold(3), TimeSeriesSplit(2)])
def test_samples_stay_on_their_side_of_a_fold(splitter):
    data = table().assign(patient=np.arange(1200) // 20)
    study = gpubench.Study(data=data, groups="patient", kernel="linear", **AXES)
    result = tune(study, splitter, search="halving")
    assert len(result.rounds) == 3 and result.rounds[-1].folds is result.folds
    for sample, whole in zip(result.rounds[0].folds, result.folds, strict=True):
        assert [len(side) for side in sample] == [100, 100]
        assert np.isin(sample[0], whole[0]).all() and np.isin(sample[1], whole[1]).all()


def test_a_rare_class_is_learnt_in_number_and_scored_in_its_share():
    result = tune(gpubench.Study(data=table(2400, weights=[0.98]), kernel="linear", **AXES), 2)
    for learnt, scored in result.rounds[0].folds:
        assert result.rows.y[learnt].sum() == 10 and len(learnt) == 100
        assert result.rows.y[scored].mean() == pytest.approx(0.02, abs=0.003)
        assert result.rows.y[scored].sum() >= 9


@pytest.mark.parametrize("task", ["svr", "one-class"])
def test_no_round_passes_the_most_rows_but_the_model_learns_them_all(task, monkeypatch):
    monkeypatch.setattr(halving, "MOST_ROWS", 400)
    data = make_friedman1(1200, random_state=0) if task == "svr" else table(weights=[0.9])
    result = tune(gpubench.Study(data=data, task=task, kernel="rbf", gamma=0.1, **AXES), 3)
    assert [scores["n_train"][0] for scores, _ in result.rounds] == [100, 300, 400]
    assert len(result.train_rows) > 800


def test_an_unknown_search_is_refused():
    with pytest.raises(InputError, match="--search takes one of auto, halving, exhaustive"):
        tune(gpubench.Study(data="iris"), search="quick")
