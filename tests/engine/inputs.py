"""Small problems that the engine's tests share, and an independent verdict on a fitted model."""

import numpy as np

from gpubench.backends.adapter import Problem
from gpubench.check.optimality import check
from gpubench.engine.devices.choice import get_device
from gpubench.engine.kernels.formulas import Kernel, resolve_gamma

BASE = np.random.default_rng(0).normal(size=(200, 4))
LABELS = BASE[:, 0] + BASE[:, 1] + 0.5 * np.random.default_rng(1).normal(size=200) > 0


def noisy_classes(seed, rows=300, features=5, classes=2):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    scores = X @ rng.normal(size=(features, classes)) + rng.normal(size=(rows, classes))
    y = scores.argmax(axis=1)
    y[:classes] = range(classes)
    return X, y


def verdict(model, X, y):
    kernel = Kernel(model.kernel, resolve_gamma(model.gamma, X), model.degree, model.coef0)
    classes, labels = np.unique(y, return_inverse=True)
    problem = Problem("svm", kernel, model.tol, {"C": model.C, "loss": model.loss}, len(classes))
    return check(X, labels, problem, model.solution_, get_device("cpu"))


def values(model, X):
    """The decision values of any task's estimator, ours or scikit-learn's."""
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)
