import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import gpubench
from gpubench.errors import InputError

GRID = {"C": [0.03, 0.3, 3, 30, 300], "gamma": [0.01, 0.1, 1]}


@pytest.mark.parametrize("data", ["breast_cancer", "wine"])
def test_scores_are_those_of_a_grid_search_on_the_same_folds(data, device):
    backend = {"cpu": "numpy", "gpu": "auto"}[device]
    study = gpubench.Study(
        data=data, normalization="standard", kernel="rbf", backend=backend, **GRID
    )
    result = gpubench.tune(study, folds=3)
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
    result = gpubench.tune(
        gpubench.Study(data="moons", size=300, C="1,10", **{"gamma": "scale"} | axes)
    )
    scope, rows = {}, result.split
    exec(result.pipeline, scope)
    score = scope["model"].fit(rows.X_train, rows.y_train).score(rows.X_test, rows.y_test)
    assert score == pytest.approx(result.test_accuracy, abs=2e-3)


def test_each_fold_fits_its_own_scaler():
    # One huge value flattens the telling column under minmax, but only where it is trained on.
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    X = np.column_stack([y + rng.normal(0, 0.1, 200), rng.normal(size=200)])
    X[7, 0] = 1e6
    study = gpubench.Study(
        data=(X, y), test_data=(X[:6], y[:6]), normalization="minmax", kernel="linear", C=1
    )
    accuracies = sorted(gpubench.tune(study, KFold(4)).scores["fold_accuracies"][0])
    assert accuracies[-1] > 0.95 and accuracies[-2] < 0.7


@pytest.mark.parametrize(
    ("axes", "folds", "words"),
    [
        ({"seed": "0,1"}, 5, "one value of --seed"),
        ({"backend": "sklearn"}, 5, "engine"),
        ({"C": "1,inf"}, 5, "finite"),
        ({}, 1, "--folds"),
        ({"size": 3}, 5, "--folds"),
    ],
)
def test_what_cannot_be_searched_is_refused(axes, folds, words):
    with pytest.raises(InputError, match=words):
        gpubench.tune(gpubench.Study(data="iris", **axes), folds)
