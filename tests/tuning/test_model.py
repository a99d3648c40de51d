"""The fitted model on raw tables, and the program that builds it again."""

import pickle
import runpy

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.datasets import dump_svmlight_file
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import Pipeline

from gpubench import Study
from tests.tuning.in_process import tune

GRID = {"normalization": "standard", "kernel": "rbf", "C": [1, 10], "gamma": 0.1}


@pytest.fixture(scope="module")
def customers(tmp_path_factory):
    """An ID, text, gaps, blanks among numbers, and the label in the middle."""
    rng, rows = np.random.default_rng(0), 240
    plan, spent = rng.choice(["basic", "it's \\ plus", "pro"], rows), rng.normal(size=rows)
    left = spent + (plan == "pro") + rng.normal(0, 0.7, rows) > 0.8
    table = {
        "customer_id": [f"C-{number:04}" for number in range(rows)],
        "plan": np.where(rng.random(rows) < 0.05, None, plan),
        "left": np.where(left, "yes", "no"),
        "spent": np.where(rng.random(rows) < 0.05, " ", (1e3 * spent).round(2).astype(str)),
        "visits": 50 + 9 * spent + rng.normal(size=rows),
    }
    path = tmp_path_factory.mktemp("data") / "customers.csv"
    pd.DataFrame(table).to_csv(path, index=False)
    return path


def printed(result, tmp_path, capsys):
    (tmp_path / "pipeline.py").write_text(result.pipeline)
    runpy.run_path(str(tmp_path / "pipeline.py"), run_name="__main__")
    return float(capsys.readouterr().out.split(": ")[1].split()[0])


def test_the_model_takes_the_raw_table_and_gives_its_labels(customers):
    result = tune(Study(data=customers, label="left", **GRID), 3)
    model, table = pickle.loads(pickle.dumps(result)).model, pd.read_csv(customers)
    test = table.iloc[result.test_rows]
    predicted = model.predict(test.drop(columns="left"))
    assert isinstance(model, Pipeline) and set(predicted) == {"yes", "no"}
    assert metrics.accuracy_score(test["left"], predicted) == result.test_score > 0.7
    assert (model.predict(test[test.columns[::-1]]) == predicted).all()
    assert result.test_scores["roc_auc"] == pytest.approx(
        metrics.roc_auc_score(test["left"], model.decision_function(test))
    )


@pytest.mark.parametrize(
    ("options", "folds"),
    [
        ({"label": "left", "size": 100, "seed": 3, "scale": 2, "dtype": "float32"}, 3),
        ({"label": "left", "metric": "f1", "drop": "visits"}, TimeSeriesSplit(2)),
        ({"label": "left", "metric": "roc-auc", "distortion": "outliers:0.1:50"}, 3),
        ({"label": "visits", "task": "svr", "metric": "mae", "epsilon": 0.1}, 3),
        ({"label": "left", "task": "one-class", "nu": 0.1}, 3),
        ({"data": "moons", "size": 100, "class_weight": "balanced"}, 3),
        ({"data": "wine", "metric": "f1"}, 3),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_the_program_prints_the_reported_score(customers, tmp_path, capsys, options, folds):
    result = tune(Study(**{"data": customers} | GRID | options), folds)
    assert printed(result, tmp_path, capsys) == pytest.approx(result.test_score, abs=5e-5)


@pytest.mark.parametrize("normalization", ["minmax", "standard"])
def test_sparse_rows_go_through_the_model_and_the_program(tmp_path, capsys, normalization):
    X = sparse.random(120, 1500, density=0.01, format="csr", random_state=0)
    y = np.where(X[:, :750].sum(axis=1).A1 > X[:, 750:].sum(axis=1).A1, 7, -3)
    dump_svmlight_file(X, y, path := str(tmp_path / "rows.svm"), zero_based=False)
    result = tune(Study(data=path, normalization=normalization, kernel="linear", C=1), 2)
    assert result.model.score(X[result.test_rows], y[result.test_rows]) == result.test_score
    assert printed(result, tmp_path, capsys) == pytest.approx(result.test_score, abs=5e-5)


def test_the_source_scales_tiny_values_as_the_search_did():
    X = np.random.default_rng(0).normal(size=(200, 2))
    y, X = X.sum(axis=1) > 0, X * 1e-19
    result = tune(Study(data=(X, y), kernel="rbf", C=1, gamma=1, normalization="minmax"), 3)
    exec(result.pipeline, names := {})
    model = names["model"].fit(X[result.train_rows], y[result.train_rows])
    assert model.score(X[result.test_rows], y[result.test_rows]) == result.test_score > 0.9
    assert result.model.predict(X).dtype == bool


@pytest.mark.parametrize(
    "labels",
    [[0.5, 1.5, 2.5], [-1.0, 1.0], ["10", "9"], pd.Categorical(["low", "high"], ["low", "high"])],
    ids=["fractions", "floats", "digits as text", "categories out of order"],
)
def test_labels_of_any_type_come_back_as_they_were_given(labels):
    codes = np.arange(90) % len(labels)
    X = codes[:, None] + np.random.default_rng(0).normal(0, 0.1, (90, 2))
    y = pd.Series(labels).iloc[codes].reset_index(drop=True)
    result = tune(Study(data=(X, y), normalization="none", kernel="linear", C=1), 2)
    assert result.model.predict(X).tolist() == y.tolist()
    assert result.test_score == 1 and not result.test_scores["roc_auc"] < 1
    assert result.model.score(X, y) == 1


def test_the_program_scores_classes_that_are_fractions(customers, tmp_path, capsys):
    table = pd.read_csv(customers)
    table.assign(left=np.where(table["left"] == "yes", 2.5, 10.5)).to_csv(
        path := tmp_path / "t.csv"
    )
    result = tune(Study(data=path, label="left", metric="f1", **GRID), 2)
    assert printed(result, tmp_path, capsys) == pytest.approx(result.test_score, abs=5e-5)
