"""Small, well-scaled problems that every backend must solve, or else call unsupported."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_iris, make_blobs

from gpubench.backends.adapter import Problem
from gpubench.engine.kernels.formulas import KERNELS, Kernel

TOL = 1e-4
FORMS: dict[str, Callable[[np.ndarray], Any]] = {
    "float64": np.array,
    "float32": lambda X: X.astype(np.float32),
    "sparse": sparse.csr_matrix,
}


@dataclass(frozen=True)
class Case:
    """`rows` are dense float64, and `form` says what a backend gets in their place."""

    name: str
    rows: np.ndarray
    y: np.ndarray
    problem: Problem
    form: str = "float64"

    def arrays(self) -> tuple[Any, np.ndarray]:
        """New copies, as a backend gets them."""
        return FORMS[self.form](self.rows), self.y.copy()


def cases() -> list[Case]:
    return [*_classification(), *_margins(), *_weights(), *_without_classes(), *_kernel_matrices()]


def _blobs(classes: int) -> tuple[np.ndarray, np.ndarray]:
    X, y = make_blobs(120, 4, centers=classes, cluster_std=2.5, center_box=(-4, 4), random_state=1)
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def _posed(task: str, kernel: str, classes: int = 0, **parameters: Any) -> Problem:
    gamma, coef0 = (0.02, 0.0) if kernel == "sigmoid" else (0.3, 1.0)
    return Problem(task, Kernel(kernel, gamma, 2, coef0), TOL, parameters, classes)


def _classification() -> Iterator[Case]:
    for kernel, classes in product(KERNELS, (2, 4)):
        problem = _posed("svm", kernel, classes, C=1.0, loss="hinge")
        yield Case(f"svm, {kernel}, {classes} classes", *_blobs(classes), problem)
    for (kernel, classes), form in product([("linear", 2), ("rbf", 3)], ("float32", "sparse")):
        (X, y), problem = _blobs(classes), _posed("svm", kernel, classes, C=2.0, loss="hinge")
        yield Case(f"svm, {kernel}, {classes} classes, {form}", np.maximum(X, 0), y, problem, form)


def _margins() -> Iterator[Case]:
    problem = _posed("svm", "linear", 2, C=0.5, loss="squared-hinge")
    yield Case("svm, linear, squared-hinge", *_blobs(2), problem)
    X, y = load_iris(return_X_y=True)
    for loss in ("hinge", "squared-hinge"):
        problem = _posed("svm", "linear", 2, C=math.inf, loss=loss)
        yield Case(f"svm, linear, hard margin, {loss}", X[:100], y[:100], problem)


def _weights() -> Iterator[Case]:
    kinds = [("linear", 2, "hinge"), ("linear", 2, "squared-hinge"), ("rbf", 4, "hinge")]
    for kernel, classes, loss in kinds:
        X, y = _blobs(classes)
        kept = (y != 1) | (np.arange(len(y)) % 4 == 0)
        problem = _posed("svm", kernel, classes, C=0.5, loss=loss, class_weight="balanced")
        name = f"svm, {kernel}, {loss}, {classes} classes, balanced"
        yield Case(name, X[kept], y[kept], problem)


def _without_classes() -> Iterator[Case]:
    X = np.maximum(_blobs(2)[0] + 1, 0)  # off the origin, and with some zeros
    for kernel, form in product(KERNELS, FORMS):
        problem = _posed("svr", kernel, C=2.0, epsilon=0.2)
        yield Case(f"svr, {kernel}, {form}", X, np.sin(X[:, 0]) + X[:, 1], problem, form)
        problem = _posed("one-class", kernel, nu=0.3)
        yield Case(f"one-class, {kernel}, {form}", X, np.zeros(len(X), np.intp), problem, form)


def _kernel_matrices() -> Iterator[Case]:
    for kernel, form in product(KERNELS, ("float64", "float32")):
        problem = _posed("kernel-matrix", kernel)
        yield Case(f"kernel-matrix, {kernel}, {form}", *_blobs(2), problem, form)
