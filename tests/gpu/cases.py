"""Small problems of every task for every method, and a way to make the engine use that method."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from gpubench import SVC, SVR, OneClassSVM
from gpubench.engine.problems.outcome import Method
from gpubench.engine.solvers import strategy
from gpubench.engine.solvers.methods import Methods

THIN, SETS, WHOLE = Method.THIN_FACTOR, Method.WORKING_SETS, Method.WHOLE_KERNEL


def use_only(method, monkeypatch):
    """At sizes that the emulator can afford, the engine would seldom choose an interior point."""

    def thin(methods, costs, starts, certified):
        yield certified(methods.thin(costs, np.inf, None))

    def whole(methods, costs, starts, certified):
        yield certified(methods.all_of_k(costs.batches))

    if method == SETS:
        for name in ("thin", "whole"):
            monkeypatch.setattr(Methods, name, lambda *arguments: None)
    else:
        monkeypatch.setattr(strategy, "attempts", thin if method == THIN else whole)


class Case(NamedTuple):
    estimator: type
    method: Method
    data: tuple
    options: dict


def clouds(rows, features, classes=2, apart=1.5):
    rng = np.random.default_rng(rows)
    y = rng.permutation(np.arange(rows) % classes)
    return rng.normal(size=(rows, features)) + apart * np.eye(classes, features)[y], y


def scaled(data, factor=1, offset=0, dtype=np.float64):
    return (data[0] * factor + offset).astype(dtype), data[1]


def documents(rows, classes=2):
    X, y = clouds(rows, 400, classes, apart=3)
    X[:, classes:] *= np.random.default_rng(0).random((rows, 400 - classes)) < 0.02
    return sparse.csr_array(X), y


def timestamps(rows):
    """Wide sparse rows with one large column, whose products would cancel to noise."""
    seconds, X = np.random.default_rng(0).normal(size=rows), np.zeros((rows, 300))
    X[:, 0] = 1.7e9 + seconds
    return sparse.csr_array(X), (abs(seconds) > 0.7).astype(int)


def with_targets(data):
    X, classes = data
    return X, classes + 0.3 * np.random.default_rng(0).normal(size=len(classes))


def as_kernel(data):
    return rbf_kernel(data[0]), data[1]


LINEAR, POLY, GIVEN = ({"kernel": name} for name in ("linear", "poly", "precomputed"))
SQUARED, HARD = {"loss": "squared-hinge"}, {"C": np.inf}

CLASSIFICATION = {
    "linear": (THIN, scaled(clouds(4500, 5), 300), LINEAR),
    "linear, tall": (THIN, scaled(clouds(30000, 2), 30), LINEAR),
    "poly, 4 classes": (THIN, scaled(clouds(300, 4, 4), 20), POLY | {"gamma": 1}),
    "poly, collinear": (THIN, scaled(clouds(200, 2), 1, 9), POLY | {"degree": 6}),
    "poly, squared": (THIN, clouds(300, 3), POLY | SQUARED | {"C": 999}),
    "hard, linear": (THIN, clouds(300, 3, 3, apart=9), LINEAR | HARD),
    "rbf, low rank": (THIN, clouds(500, 2), {"gamma": 0.01, "C": 1e3}),
    "rbf": (SETS, clouds(2000, 10), {}),
    "rbf, 3 classes": (SETS, clouds(2100, 10, 3, apart=4), {}),
    "rbf, squared": (SETS, clouds(300, 10), SQUARED),
    "rbf, float32": (SETS, scaled(clouds(300, 4), 1, 1e4, np.float32), {}),
    "rbf, far apart": (SETS, scaled(clouds(300, 4), 1e6), {"gamma": 1}),
    "rbf, stored rows": (SETS, clouds(1400, 80, apart=4), {}),
    "rbf, float64 sets": (SETS, clouds(100, 4), {"C": 3000}),
    "linear, sets": (SETS, clouds(200, 4, 3), LINEAR | {"C": 0.1}),
    "sigmoid": (SETS, clouds(300, 4), {"kernel": "sigmoid", "gamma": 0.01}),
    "sparse": (SETS, documents(300, 3), {}),
    "sparse, no table": (SETS, documents(1100), {"cache_size": 0}),
    "sparse, linear": (SETS, documents(300, 3), LINEAR | {"C": 0.1}),
    "rbf, large C": (WHOLE, clouds(300, 4), {"C": 1e5}),
    "hard, rbf, 3 classes": (WHOLE, clouds(200, 4, 3), HARD),
}
# Kinds of rows that every task solves by each of some methods.
EVERY_TASK = {
    "linear": ((THIN, SETS, WHOLE), scaled(clouds(150, 3), 1, 2), LINEAR),
    "rbf": ((THIN, SETS, WHOLE), clouds(300, 2), {"gamma": 0.05}),
    "precomputed": ((SETS, WHOLE), as_kernel(clouds(150, 4)), GIVEN),
    "timestamps": ((SETS, WHOLE), timestamps(150), {"gamma": 0.5}),
}

CASES = {name: Case(SVC, *case) for name, case in CLASSIFICATION.items()} | {
    f"{estimator.__name__}, {name}, {method}": Case(
        estimator, method, with_targets(data) if estimator is SVR else data, options
    )
    for estimator in (SVC, SVR, OneClassSVM)
    for name, (methods, data, options) in EVERY_TASK.items()
    for method in methods
}
