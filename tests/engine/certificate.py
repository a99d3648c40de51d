"""Certifies a fitted estimator from its public attributes, by textbook formulas in long double."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import sparse

from gpubench import SVC, SVR


@dataclass(frozen=True)
class Function:
    """One decision function on the rows that it was trained on."""

    K: np.ndarray
    beta: np.ndarray
    intercept: float
    values: np.ndarray  # as the estimator gives them
    cost: np.ndarray
    y: np.ndarray | None
    w: np.ndarray | None

    @property
    def rebuilt(self):
        return self.K @ self.beta + self.intercept

    @property
    def half_norm(self):
        return self.beta @ self.K @ self.beta / 2

    @property
    def own_half_norm(self):
        return self.half_norm if self.w is None else self.w @ self.w / 2

    @property
    def rounding(self):
        """How much of `half_norm` can be the rounding of long double, or of beta to float64."""
        size = abs(self.beta) @ self.K.diagonal() ** 0.5
        if not self.values.any():  # one class's optimum of 0 is known only to float64's rounding
            return 1e-16 * size**2
        return 1e-18 * size**2 + 1e-15 * size * (2 * abs(self.half_norm)) ** 0.5


def dense(matrix):
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix, float)


def kernel(model, X):
    X = dense(X)
    gamma = 1 / (X.shape[1] * X.var()) if model.gamma == "scale" else model.gamma
    X = X.astype(np.longdouble)
    if model.kernel == "rbf":
        return np.exp(-gamma * np.array([((X - row) ** 2).sum(axis=1) for row in X]))
    return (
        X @ X.T if model.kernel == "linear" else (gamma * (X @ X.T) + model.coef0) ** model.degree
    )


def functions(model, X, y, weights):
    """Yield each decision function, with beta in LIBSVM's layout undone."""
    weights = np.ones(X.shape[0]) if weights is None else weights
    K, coefficients = kernel(model, X), np.zeros((model.dual_coef_.shape[0], len(weights)))
    coefficients[:, model.support_] = dense(model.dual_coef_)
    w = dense(model.coef_) if model.kernel == "linear" else [None] * len(model.intercept_)
    values = model.predict(X) if isinstance(model, SVR) else model.decision_function(X)
    values, cost = values.reshape(len(weights), -1), getattr(model, "C", 1) * weights
    if isinstance(model, SVC):
        pairs = list(combinations(range(len(model.classes_)), 2))
        parts = [_pair(model, y, coefficients, *pair) for pair in pairs]
    else:
        parts = [(True, coefficients[0], y)]
    for k, (member, beta, target) in enumerate(parts):
        rows = np.flatnonzero(member & (weights > 0))
        own = beta[rows], model.intercept_[k], values[rows, k], cost[rows]
        yield Function(K[np.ix_(rows, rows)], *own, None if y is None else target[rows], w[k])


def _pair(model, y, coefficients, first, second):
    ones, others = y == model.classes_[first], y == model.classes_[second]
    sign = np.where(ones, 1.0, -1.0) * (-1 if len(model.classes_) == 2 else 1)
    return ones | others, np.where(ones, coefficients[second - 1], coefficients[first]), sign


def objectives(model, f):
    """Return the primal and the dual value, after asserting that beta is feasible."""
    size = abs(f.beta).sum()
    if isinstance(model, SVC):
        alpha, squared = f.y * f.beta, model.loss == "squared-hinge"
        assert (alpha >= 0).all() and (squared or (alpha <= f.cost * (1 + 1e-9)).all())
        assert abs(f.beta.sum()) <= 1e-6 * size
        losses = np.maximum(1 - f.y * f.values, 0) ** (1 + squared) @ f.cost
        ridge = squared * (alpha**2 / f.cost).sum() / 4
        return f.own_half_norm + losses, size - ridge - f.half_norm
    assert (abs(f.beta) <= f.cost * (1 + 1e-9)).all()
    if isinstance(model, SVR):
        assert abs(f.beta.sum()) <= 1e-6 * size
        loss = f.cost @ np.maximum(abs(f.y - f.values) - model.epsilon, 0)
        gain = f.beta @ (f.y - f.y.mean()) - model.epsilon * size
        return f.own_half_norm + loss, gain - f.half_norm
    total = model.nu * f.cost.sum()
    assert (f.beta >= 0).all() and abs(size - total) <= 1e-6 * total
    loss = f.cost @ np.maximum(-f.values, 0)
    return f.own_half_norm + total * f.intercept + loss, -f.half_norm


def certify(model, X, y=None, weights=None):
    """Assert that the attributes are the model that predicts, and that it is the optimum."""
    np.testing.assert_array_equal(dense(model.support_vectors_), dense(X)[model.support_])
    total = doubt = 0
    for f in functions(model, X, y, weights):
        unit = 1 if isinstance(model, SVC) else f.y.std() if f.y is not None else abs(f.intercept)
        if unit:  # one class's function 0 has no scale
            assert (abs(f.rebuilt - f.values) <= 0.01 * (unit + abs(f.values))).all()
        primal, dual = objectives(model, f)
        assert abs(primal - dual) <= 0.01 * abs(primal) + 2 * f.rounding, (primal, dual)
        total, doubt = total + primal, doubt + f.rounding
    assert abs(model.objective_ - total) <= 0.005 * abs(total) + doubt, (model.objective_, total)
