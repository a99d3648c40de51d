import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import f1_score, make_scorer, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, OneClassSVM

import gpubench
from gpubench.errors import InputError
from tests.tuning.in_process import tune

GRID = {"C": [0.03, 0.3, 3, 30, 300], "gamma": [0.01, 0.1, 1]}


@pytest.mark.parametrize("data", ["breast_cancer", "wine"])
def test_scores_are_those_of_a_grid_search_on_the_same_folds(data, device):
    backend = {"cpu": "numpy", "gpu": "auto"}[device]
    study = gpubench.Study(
        data=data, normalization="standard", kernel="rbf", backend=backend, **GRID
    )
    result = tune(study, folds=3)
    pipeline = make_pipeline(StandardScaler(), SVC())
    grid = {f"svc__{name}": values for name, values in GRID.items()}
    search = GridSearchCV(pipeline, grid, cv=3).fit(result.split.X_train, result.split.y_train)
    scores = result.scores.sort_values(["C", "gamma"])
    assert result.device == device and scores["converged"].all()
    np.testing.assert_allclose(scores["accuracy"], search.cv_results_["mean_test_score"], atol=3e-3)
    assert result.scores["accuracy"][0] == pytest.approx(search.best_score_, abs=3e-3)


@pytest.mark.parametrize(
    "axes",
    [
        {"normalization": "none,minmax-symmetric,robust", "kernel": "linear,poly", "degree": "2,3"},
        {"normalization": "minmax", "scale": 50, "kernel": "rbf", "gamma": "5/scale^2"},
        {"normalization": "standard-sample", "kernel": "rbf", "loss": "squared-hinge"},
    ],
)
def test_the_printed_pipeline_reproduces_the_test_score(axes):
    result = tune(gpubench.Study(data="moons", size=300, C="1,10", **{"gamma": "scale"} | axes))
    scope, rows = {}, result.split
    exec(result.pipeline, scope)
    score = scope["model"].fit(rows.X_train, rows.y_train).score(rows.X_test, rows.y_test)
    assert score == pytest.approx(result.test_accuracy, abs=2e-3)


def test_regression_scores_are_those_of_a_grid_search_on_the_same_folds(device):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(240, 3))
    y = 5e4 + 1e3 * (np.sin(X[:, 0]) + X[:, 1] + rng.standard_t(3, 240) / 4)
    axes = {"C": [0.1, 1, 10, 100], "epsilon": [0.05, 0.5], "gamma": [0.03, 0.3]}
    backend = {"cpu": "numpy", "gpu": "auto"}[device]
    study = gpubench.Study(
        data=(X, y), task="svr", normalization="standard", kernel="rbf", backend=backend, **axes
    )
    result = tune(study, folds=3)
    regressor = make_pipeline(StandardScaler(), SVR())
    model = TransformedTargetRegressor(regressor, transformer=StandardScaler())
    grid = {f"regressor__svr__{name}": values for name, values in axes.items()}
    search = GridSearchCV(model, grid, cv=3).fit(result.split.X_train, result.split.y_train)
    scores = result.scores.sort_values(["C", "epsilon", "gamma"])
    np.testing.assert_allclose(scores["r2"], search.cv_results_["mean_test_score"], atol=1e-3)
    assert {name: result.best[name] for name in axes} == {
        name.rpartition("__")[2]: value for name, value in search.best_params_.items()
    }

    scope, rows = {}, result.split
    exec(result.pipeline, scope)
    printed = scope["model"].fit(rows.X_train, rows.y_train)
    assert printed.score(rows.X_test, rows.y_test) == pytest.approx(result.test_score, abs=1e-3)
    rmse = root_mean_squared_error(rows.y_test, printed.predict(rows.X_test))
    assert rmse == pytest.approx(result.test_scores["rmse"], rel=2e-3)
    assert not hasattr(result, "test_accuracy")


def test_outlier_scores_are_those_of_a_plain_script_on_the_same_folds(device):
    axes = {"nu": [0.05, 0.1, 0.3, 0.5], "gamma": [0.01, 0.1], "normalization": "standard"}
    backend = {"cpu": "numpy", "gpu": "auto"}[device]
    study = gpubench.Study(
        data="breast_cancer", task="one-class", kernel="rbf", backend=backend, **axes
    )
    result = tune(study, folds=3)

    def auc(model, X_normal, X, is_outlier):
        return roc_auc_score(is_outlier, -model.fit(X_normal).decision_function(X))

    X, y = result.rows
    np.testing.assert_array_equal(X[y == 0], result.split.X_train)
    for row in result.scores.itertuples():
        model = make_pipeline(StandardScaler(), OneClassSVM(nu=row.nu, gamma=row.gamma))
        expected = [auc(model, X[a][y[a] == 0], X[b], y[b]) for a, b in result.folds]
        np.testing.assert_allclose(row.fold_roc_auc, expected, atol=2e-3)
    assert result.scores["roc_auc"].is_monotonic_decreasing

    scope, rows = {}, result.split
    exec(result.pipeline, scope)
    printed = auc(scope["model"], rows.X_train, rows.X_test, rows.y_test)
    assert printed == pytest.approx(result.test_score, abs=2e-3)


@pytest.mark.parametrize(
    ("metric", "scoring"),
    [
        (None, "balanced_accuracy"),
        ("roc-auc", "roc_auc"),
        ("f1", make_scorer(f1_score, pos_label=0)),
    ],
)
def test_a_rare_class_is_searched_with_both_weights(metric, scoring):
    rng = np.random.default_rng(0)
    y = (np.arange(400) % 10 > 0).astype(int)
    X = rng.normal(size=(400, 3)) + y[:, None] * 0.7
    axes = {"C": [0.1, 1], "gamma": [0.03, 0.3]}
    study = gpubench.Study(data=(X, y), normalization="none", kernel="rbf", metric=metric, **axes)
    result = tune(study, folds=3)
    grid = axes | {"class_weight": ["balanced", None]}
    search = GridSearchCV(SVC(), grid, scoring=scoring, cv=result.folds).fit(*result.rows)
    scores = result.scores.sort_values(["C", "class_weight", "gamma"])[result.metric]
    # Unweighted fits are nearly constant, so their ranking of rows hangs on the tolerance.
    compared = np.tile([True, True, metric != "roc-auc", metric != "roc-auc"], 2)
    expected = search.cv_results_["mean_test_score"]
    np.testing.assert_allclose(scores[compared], expected[compared], atol=3e-3)
    assert result.best["class_weight"] == "balanced"
    best = SVC(**{name: result.best[name] for name in grid})
    accuracies = cross_val_score(best, *result.rows, cv=result.folds)
    np.testing.assert_allclose(result.scores["fold_accuracies"][0], accuracies, atol=3e-3)


def test_copies_of_training_rows_are_also_scored_apart():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, 2)), rng.integers(2, size=150)  # nothing to learn
    X, y = np.vstack([X, X[:100]]), np.concatenate([y, y[:100]])
    axes = {"kernel": "rbf", "C": 10, "gamma": 1000}
    result = tune(gpubench.Study(data=(X, y), normalization="none", **axes), folds=3)

    def on_new_rows(learnt, scored):
        new = scored[~np.isin(X[scored, 0], X[learnt, 0])]
        return SVC(**axes).fit(X[learnt], y[learnt]).score(X[new], y[new])

    rows = result.train_rows
    expected = np.mean([on_new_rows(rows[a], rows[b]) for a, b in result.folds])
    assert result.scores["unseen_accuracy"][0] == pytest.approx(expected, abs=3e-3)
    assert result.unseen_score == on_new_rows(rows, result.test_rows) < result.test_score - 0.1


def test_outlier_detection_needs_outliers_to_score_its_folds_on():
    X, y = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) >= 55
    study = gpubench.Study(data=(X[:50], y[:50]), test_data=(X[50:], y[50:]), task="one-class")
    with pytest.raises(InputError, match="training rows have 0"):
        tune(study)


def test_a_fold_whose_score_is_not_defined_is_refused():
    with pytest.raises(InputError, match="not defined"):
        tune(gpubench.Study(task="svr", size=20), folds=20)


def test_each_fold_fits_its_own_scaler():
    # One huge value flattens the telling column under minmax, but only where it is trained on.
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    X = np.column_stack([y + rng.normal(0, 0.1, 200), rng.normal(size=200)])
    X[7, 0] = 1e6
    study = gpubench.Study(
        data=(X, y), test_data=(X[:6], y[:6]), normalization="minmax", kernel="linear", C=1
    )
    accuracies = sorted(tune(study, KFold(4)).scores["fold_accuracies"][0])
    assert accuracies[-1] > 0.95 and accuracies[-2] < 0.7


@pytest.mark.parametrize(
    ("axes", "folds", "words"),
    [
        ({"seed": "0,1"}, 5, "one value of --seed"),
        ({"backend": "sklearn"}, 5, "engine"),
        ({"C": "1,inf"}, 5, "finite"),
        ({"task": "svm,one-class"}, 5, "one value of --task"),
        ({"task": "kernel-matrix"}, 5, "nothing to tune"),
        ({}, 1, "--folds"),
        ({"size": 3}, 5, "--folds"),
    ],
)
def test_what_cannot_be_searched_is_refused(axes, folds, words):
    with pytest.raises(InputError, match=words):
        tune(gpubench.Study(data="iris", **axes), folds)
