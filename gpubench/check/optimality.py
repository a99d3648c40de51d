"""Decides whether a fit is optimal, whatever its backend says.

For each class pair, P is the primal value of the predictor that is really used, and D the dual
value of alpha, put back inside its constraints. The optimum lies between them, so (P - D) / P
bounds the fit's error. All of it is float64, and none of it comes from the engine's solvers.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist

from gpubench.engine.devices.arrays import Array, is_sparse
from gpubench.engine.devices.device import Device
from gpubench.engine.estimators.inputs import placed
from gpubench.engine.kernels.factors import Factor, exact_factor
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.kernels.points import Points, centre_for
from gpubench.engine.kernels.products import kernel_sums, kernel_values
from gpubench.engine.problems.solution import Solution

MAX_GAP = 0.01  # good LIBSVM fits stay under 4e-3, and those above this are really off
MAX_VIOLATION = 0.01  # of the KKT conditions, for kernels that are not convex
# C magnifies tiny shortfalls of the margin, so P is the least over these multiples of (w, b).
STRETCHES = np.append(1, 1 + np.geomspace(1e-5, 0.3, 14))
ROUNDING = 8 * float(np.finfo(float).eps)
SPOT_ROWS = 24
MAX_SPOT_ERROR = 1e-6
MAX_CHECK_RANK = 400  # for a wider factor, kernel sums are quicker


@dataclass(frozen=True)
class Verdict:
    optimal: bool
    objective: float
    duality_gap: float
    message: str = ""


@dataclass(frozen=True)
class _Pair:
    """One class pair on the device. The first class has y = +1."""

    rows: Array
    y: Array
    alpha: Array
    feasible: Array  # alpha inside its constraints
    intercept: float
    weights: Array | None


def check(
    X: Array, y: np.ndarray, kernel: Kernel, C: float, loss: str, solution: Solution, device: Device
) -> Verdict:
    """Judge a solution for the host rows X and their class indexes y."""
    arrays = [solution.alpha, solution.intercept] + (
        [solution.primal.weights] if solution.primal else []
    )
    if not all(np.isfinite(array).all() for array in arrays):
        return Verdict(False, np.nan, np.nan, "The coefficients are not finite.")
    cap, ridge = (C, 0.0) if loss == "hinge" else (np.inf, 0.5 / C)
    figures = []
    with device.busy():
        X = placed(device, X)
        space = _space(device, kernel, X, solution)
        for pair in _pairs(device, y, solution, cap):
            decision, half_norm, dual_cost = space.evaluate(pair)
            margin = pair.y * (decision + pair.intercept)
            primal = _primal(device, margin, half_norm, C, loss)
            dual = float((pair.feasible * (1 - ridge * pair.feasible / 2)).sum()) - dual_cost
            violation = 0 if kernel.convex else _violation(device, pair, margin, cap, ridge)
            figures.append((primal, np.float64(primal - dual) / abs(primal), violation))
        error = space.spot_error()
    primals, gaps, violations = np.array(figures).T
    return _verdict(kernel, float(primals.sum()), gaps, float(violations.max()), error)


def _verdict(
    kernel: Kernel, objective: float, gaps: np.ndarray, violation: float, spot_error: float
) -> Verdict:
    gap = float(abs(gaps).max()) if kernel.convex else np.nan
    if not np.isfinite(objective):
        message = "The objective is not finite: a value overflows, or a hard margin is broken."
    elif not spot_error <= MAX_SPOT_ERROR:
        message = f"Kernel values are off by {spot_error:.1g} even in float64."
    elif kernel.convex and not gap <= MAX_GAP:
        message = f"The duality gap is {gap:.2g}, above {MAX_GAP}."
    elif not violation <= MAX_VIOLATION:
        message = f"The KKT violation is {violation:.2g}, above {MAX_VIOLATION}."
    else:
        message = ""
    return Verdict(not message, objective, gap, message)


def _pairs(device: Device, y: np.ndarray, solution: Solution, cap: float) -> Iterator[_Pair]:
    xp, classes = device.xp, len(solution.alpha) + 1
    alphas = xp.zeros((classes - 1, len(y)))
    alphas[:, device.put(solution.support)] = device.put(solution.alpha.astype(float))
    members = [device.put(np.flatnonzero(y == c)) for c in range(classes)]
    for number, (first, second) in enumerate(combinations(range(classes), 2)):
        sides = alphas[second - 1, members[first]], alphas[first, members[second]]
        clipped = [side.clip(0, cap) for side in sides]
        totals = [float(side.sum()) for side in clipped]
        balanced = [a * (min(totals) / (t or 1)) for a, t in zip(clipped, totals, strict=True)]
        yield _Pair(
            rows=xp.concatenate([members[first], members[second]]),
            y=xp.concatenate([xp.ones(len(sides[0])), -xp.ones(len(sides[1]))]),
            alpha=xp.concatenate(sides),
            feasible=xp.concatenate(balanced),
            intercept=float(solution.intercept[number]),
            weights=solution.primal and device.put(solution.primal.weights[number]),
        )


def _primal(device: Device, margin: Array, half_norm: float, C: float, loss: str) -> float:
    if np.isinf(C):
        least = float(margin.min())
        return half_norm / least**2 if least > 0 else np.inf
    power, short = 1 if loss == "hinge" else 2, margin[~(margin >= 1)]
    losses = [(device.xp.maximum(1 - t * short, 0) ** power).sum() for t in STRETCHES]
    return float((half_norm * STRETCHES**2 + C * device.get(device.xp.stack(losses))).min())


def _violation(device: Device, pair: _Pair, margin: Array, cap: float, ridge: float) -> float:
    """Return how far a row's margin is on the wrong side of 1, or alpha is infeasible."""
    xp, over = device.xp, margin + ridge * pair.alpha - 1
    # A float32 backend's alpha can stop a rounding error short of its cap.
    too_low = xp.where(pair.alpha < cap * (1 - 1e-6), -over, 0).max()
    too_high = xp.where(pair.alpha > 0, over, 0).max()
    infeasible = abs(pair.alpha - pair.feasible).sum() / xp.maximum(pair.alpha.sum(), 1e-300)
    return float(xp.stack([too_low, too_high, infeasible]).max())


def _space(
    device: Device, kernel: Kernel, X: Array, solution: Solution
) -> "_FeatureSpace | _KernelSpace":
    if solution.primal:
        return _FeatureSpace(device, kernel, X, solution.primal.factor)
    factor = exact_factor(kernel, X)
    if factor and factor.rank <= MAX_CHECK_RANK:
        return _FeatureSpace(device, kernel, X, factor)
    return _KernelSpace(device, kernel, X)


class _FeatureSpace:
    """Works through Z, where K = Z Z' + E. Products with K cancel to noise at large scales."""

    def __init__(self, device: Device, kernel: Kernel, X: Array, factor: Factor) -> None:
        self.device, self.kernel, self.X = device, kernel, X
        self.features = factor.features(device, X)
        self.residual = factor.residual(device, self.features)

    def evaluate(self, pair: _Pair) -> tuple[Array, float, float]:
        """Return the decision values without b, |w|^2 / 2, and the dual's alpha' Q alpha / 2."""
        xp, Z = self.device.xp, self.device.xp.take(self.features, pair.rows, axis=1)
        w = Z @ (pair.y * pair.alpha) if pair.weights is None else pair.weights
        decision, pull = w @ Z, abs(Z @ (pair.y * pair.feasible))
        pull = xp.maximum(pull - ROUNDING * (xp.abs(Z, out=Z) @ pair.feasible), 0)
        cost = pull @ pull
        if self.residual is not None:
            cost += (pair.feasible @ self.residual[pair.rows] ** 0.5) ** 2
        return decision, float(w @ w) / 2, float(cost) / 2

    def spot_error(self) -> float:
        spots = _spots(self.device, self.X)
        Z = self.device.get(self.features[:, spots])
        rows = self.device.get(self.X[spots])
        return kernel_error(rows, rows, self.kernel, Z.T @ Z)


class _KernelSpace:
    def __init__(self, device: Device, kernel: Kernel, X: Array) -> None:
        self.device, self.X = device, X
        self.points = Points.of(device, kernel, X, centre_for(kernel, X))

    def evaluate(self, pair: _Pair) -> tuple[Array, float, float]:
        rows, beta, feasible = self.points[pair.rows], pair.y * pair.alpha, pair.y * pair.feasible
        used = self.device.xp.flatnonzero(beta)
        if not len(used):
            return beta, 0.0, 0.0
        decision = pull = kernel_sums(rows[used], beta[used], rows)
        # Moving beta by d changes beta' K beta by 2 d' K beta + d' K d. The last term costs another
        # product, and is left out when a bound on it is negligible.
        moved = feasible - beta
        cost = float((beta + 2 * moved) @ pull)
        if float(abs(moved) @ rows.sizes) ** 2 > 1e-9 * float(pair.feasible.sum()):
            cost += float(moved[used] @ kernel_sums(rows[used], moved[used], rows[used]))
        return decision, float(beta @ decision) / 2, cost / 2

    def spot_error(self) -> float:
        spots = _spots(self.device, self.X)
        values = self.device.get(kernel_values(self.points[spots], self.points[spots]))
        rows = self.device.get(self.X[spots])
        return kernel_error(rows, rows, self.points.kernel, values)


def _spots(device: Device, X: Array) -> Array:
    return device.xp.arange(0, X.shape[0], max(1, X.shape[0] // SPOT_ROWS))


def kernel_error(X: Array, Y: Array, kernel: Kernel, values: np.ndarray) -> float:
    """Return the worst error of K(X, Y) against the textbook formula, over its largest value."""
    if is_sparse(X):  # columns that are 0 in both change nothing
        used = np.union1d(X.indices, Y.indices)
        X, Y = X[:, used].toarray(), Y[:, used].toarray()
    X, Y = X.astype(float), Y.astype(float)
    with np.errstate(all="ignore"):
        if kernel.name == "rbf":
            exact = np.exp(-kernel.gamma * cdist(X, Y, "sqeuclidean"))
        else:
            inner = kernel.gamma * (X @ Y.T) + kernel.coef0
            exact = np.tanh(inner) if kernel.name == "sigmoid" else inner**kernel.degree
        return float(abs(values - exact).max() / max(abs(exact).max(), 1e-30))
