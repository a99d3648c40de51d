"""Seeded problems for the three estimators, with what makes real data hard for a solver."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from gpubench import SVC, SVR, OneClassSVM


@dataclass(frozen=True)
class Case:
    estimator: Any
    X: Any
    y: Any
    weights: Any


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def random_case(kind, seed, most_rows=300):
    rng = np.random.default_rng(seed)
    rows, features = int(log_uniform(rng, 20, most_rows)), int(log_uniform(rng, 1, 100))
    heavy_tails = rng.random() < 0.15
    X = rng.standard_t(2, (rows, features)) if heavy_tails else rng.normal(size=(rows, features))
    signal = np.tanh(X @ rng.normal(size=features)) + rng.choice([0, 0.1, 1]) * rng.normal(
        size=rows
    )
    estimator, y = {SVC: _classifier, SVR: _regressor, OneClassSVM: _detector}[kind](rng, signal)
    estimator.set_params(**_kernel(rng), device="cpu")
    return Case(estimator, _stored(rng, _distorted(rng, X)), y, _weights(rng, rows))


def _classifier(rng, signal):
    classes = rng.choice([2, 2, 3, 6])
    y = np.argsort(np.argsort(signal)) * classes // len(signal)
    loss = rng.choice(["hinge", "hinge", "squared-hinge"]).item()
    return SVC(log_uniform(rng, 1e-4, 1e6), loss=loss, decision_function_shape="ovo"), y


def _regressor(rng, signal):
    unit = rng.choice([1, 1, 1, 1e-4, 1e5])
    epsilon = unit * rng.choice([0, 0.01, 0.1, 0.1, 1])
    y = unit * (signal + rng.choice([0, 0, 1e3]))
    return SVR(C=unit * log_uniform(rng, 1e-4, 1e5), epsilon=epsilon), y


def _detector(rng, signal):
    return OneClassSVM(nu=rng.choice([0.01, 0.1, 0.1, 0.5, 0.9, 1])), None


def _kernel(rng):
    return {
        "kernel": rng.choice(["linear", "poly", "rbf"]).item(),
        "gamma": "scale" if rng.random() < 0.5 else log_uniform(rng, 1e-5, 1e2),
        "degree": int(rng.integers(1, 5)),
        "coef0": rng.choice([0.0, 1.0]),
    }


def _distorted(rng, X):
    rows, features = X.shape
    if rng.random() < 0.3:
        X *= log_uniform(rng, 1e-3, 1e3)
    if rng.random() < 0.15:
        X *= log_uniform(rng, 1e-2, 1e2, features)
    if rng.random() < 0.15:
        X[:, rng.integers(features)] += 10.0 ** rng.integers(1, 10)
    if rng.random() < 0.2:  # equal rows, mostly with different targets
        X[rng.integers(rows, size=rows // 10)] = X[rng.integers(rows, size=rows // 10)]
    return X


def _stored(rng, X):
    form = rng.choice(["float64", "float64", "float32", "sparse"])
    if form != "sparse":
        return X.astype(form)
    wide = np.tile(X, 300 // X.shape[1]) * (
        rng.random((len(X), 300 // X.shape[1] * X.shape[1])) < 0.05
    )
    wide[:, 0] = X[:, 0]
    return sparse.csr_array(wide)


def _weights(rng, rows):
    if rng.random() < 0.7:
        return None
    weights = log_uniform(rng, 1e-4, 1e4, rows) if rng.random() < 0.3 else rng.uniform(0.1, 3, rows)
    return weights * (rng.random(rows) > rng.choice([0, 0.2]))
