"""Time `gpubench.tune` beside `GridSearchCV` on the same folds: tuning.py TRAINING TEST."""

import sys
import time

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import gpubench
from gpubench.engine.estimators.warmup import warm_up

GRID = {"C": 2.0 ** np.arange(-5, 16, 2), "gamma": 2.0 ** np.arange(-15, 4, 2)}


def main(data, test_data=None):
    axes = {"normalization": "minmax-symmetric", "kernel": "rbf", "backend": "numpy", **GRID}
    study, tune = gpubench.Study(data=data, test_data=test_data, **axes), gpubench.tune
    warm_up("cpu")
    start = time.perf_counter()
    result = tune(study, folds=5)
    ours = time.perf_counter() - start

    pipeline = make_pipeline(MinMaxScaler((-1, 1)), SVC(cache_size=2000))
    grid = {f"svc__{name}": values for name, values in GRID.items()}
    start = time.perf_counter()
    search = GridSearchCV(pipeline, grid, cv=result.folds, n_jobs=2)
    search.fit(result.split.X_train, result.split.y_train)
    theirs = time.perf_counter() - start

    scores = result.scores.sort_values(["C", "gamma"])["accuracy"]
    apart = abs(scores - search.cv_results_["mean_test_score"])
    print(f"tune {ours:.2f} s, GridSearchCV {theirs:.2f} s: {theirs / ours:.1f} times as fast")
    print(f"scores differ by {apart.max():.4f} at most; best {result.best}")


if __name__ == "__main__":
    main(*sys.argv[1:])
