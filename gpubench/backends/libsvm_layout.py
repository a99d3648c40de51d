"""Reads models that have scikit-learn's methods and attributes, which are LIBSVM's.

A classifier of k classes has k - 1 coefficients for each support vector. That of a vector of class
c against class o is in row o of `dual_coef_` if o < c, and in row o - 1 otherwise. A pair's value
is positive for its first class, except that scikit-learn turns the signs round for two classes.
"""

from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from gpubench.engine.devices.device import Device
from gpubench.engine.problems.solution import Expansion, Solution


def read_decisions(model: Any, X: Any, device: Device) -> np.ndarray:
    """A regressor's decision value is its prediction."""
    decide = getattr(model, "decision_function", model.predict)
    return _sign(model) * device.get(decide(X)).reshape(X.shape[0], -1)


def read_solution(model: Any, y: np.ndarray) -> Solution:
    stored = model.dual_coef_.toarray() if sparse.issparse(model.dual_coef_) else model.dual_coef_
    coefficients = _sign(model) * stored.astype(np.float64)
    intercepts = _sign(model) * model.intercept_.astype(np.float64)
    if len(intercepts) == 1:
        return Solution([Expansion(model.support_, coefficients.ravel(), float(intercepts[0]))])
    members = [np.flatnonzero(y[model.support_] == c) for c in range(len(model.classes_))]
    expansions = []
    for (first, second), b in zip(combinations(range(len(members)), 2), intercepts, strict=True):
        rows = model.support_[np.concatenate([members[first], members[second]])]
        sides = coefficients[second - 1, members[first]], coefficients[first, members[second]]
        expansions.append(Expansion(rows, np.concatenate(sides), float(b)))
    return Solution(expansions)


def _sign(model: Any) -> int:
    return -1 if len(getattr(model, "classes_", ())) == 2 else 1
