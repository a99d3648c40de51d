"""Outside backends, good and bad, for test_outside.py."""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

import gpubench
from gpubench.backends.sklearn import Sklearn


def nystroem(kernel, gamma, C):
    return make_pipeline(Nystroem(kernel, gamma=gamma), LinearSVC(C=C))


def weights(C, loss, tol):
    return LinearSVC(C=C, loss=loss, tol=tol, intercept_scaling=10, max_iter=10**6)


class OnlyPredicts:
    def __init__(self, C):
        self.model = SVC(kernel="linear", C=C)

    def fit(self, X, y):
        self.coef_, self.intercept_ = self.model.fit(X, y).coef_, self.model.intercept_

    def predict(self, X):
        return self.model.predict(X)


class Full(Sklearn):
    def read(self, model, y):
        return replace(super().read(model, y), n_support=model.n_support_.sum())  # NumPy's int


def picky():
    raise gpubench.Unsupported("It is too picky \udc80")


def nothing():
    pass


def needy(C, alpha):
    pass


def on_gpu():
    pass


on_gpu.device = "gpu"
instance = SVC()


class Faulty(SVC):
    def __init__(self, kernel, C):
        super().__init__(kernel=kernel, C=C)


class Exits(Faulty):
    def fit(self, X, y):
        sys.exit("gave up")


class Strangers(Faulty):
    def predict(self, X):
        return np.full(len(X), 7)


class Scribbles(Faulty):
    def fit(self, X, y):
        X *= 1.01
        super().fit(X, y)


class Forks(Faulty):
    """Hangs, with a child that holds the worker's pipe open."""

    def fit(self, X, y):
        if len(X) > 48:  # more than the made-up rows
            if child := os.fork():
                Path(__file__).with_name("child").write_text(str(child))
            time.sleep(600)
