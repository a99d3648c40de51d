"""The linear algebra of an interior-point step, on a thin factor or on the whole K.

A step solves (K + diag(1 / weight)) d_beta + d_b = side, and restores sum(beta) = total. Either
system keeps its own primal variables v, whose last is the intercept b.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import PIECES_A_THREAD, Device, long_product
from gpubench.engine.problems.program import Problems

EPS = float(np.finfo(float).eps)
ROUNDING = 4 * EPS  # of a sum, relative to the sum of its terms' sizes
JITTERS = (1e-15, 1e-13, 1e-11, 1e-9, 1e-6)  # tried in turn on the diagonal, as shares of it
TOUCHING = 1e-11  # a w that is this small beside the terms of its sum is 0
LEAST_WEIGHT = 1e-150  # holds a row still, and has a reciprocal

Direction = Callable[[Array, bool], tuple[Array, Array]]


class Model(NamedTuple):
    """What v stands for."""

    weights: Array | None
    intercept: Array


class System(Protocol):
    v: Array  # (problems, primal variables)

    def spread(self) -> Array:
        """Return the mean squared distance of each problem's rows from their centre."""

    def start(self, beta: Array) -> None:
        """Set v to the model of this beta, with the intercept that fits the targets on average."""

    def evaluate(self, beta: Array) -> tuple[Array, Array]:
        """Return each row's decision value, and the primal value without its losses."""

    def dual_cost(self, beta: Array, closely: bool) -> tuple[Array, Array]:
        """Return beta' K beta / 2, and whether it is 0 to within rounding. After `evaluate`.

        Rounding is only allowed for when asked `closely`, which costs another pass.
        """

    def mismatch(self) -> Array:
        """Return how far K beta + b is from the decision values, at most. After `evaluate`."""

    def least_mismatch(self, beta: Array) -> Array:
        """Return the mismatch that rounding beta to float64 could cause by itself."""

    def factorise(self, weight: Array, alive: Array) -> Direction:
        """Return a function of (side, whether to refine) that gives (d_beta, d_v)."""

    def factorise_support(self, weight: Array, alive: Array) -> Direction:
        """The same where only the support has a weight, for steps that remove the mismatch.

        Each starts from the point that was evaluated last.
        """

    def model(self) -> Model: ...


def _cholesky(device: Device, build: Callable[[], Array], added: Array) -> Callable[[Array], Array]:
    """Factorise build() + diag(added), with as little jitter as keeps it positive definite."""
    for jitter in JITTERS:
        matrices = build()
        diagonals = matrices.reshape(len(matrices), -1)[:, :: matrices.shape[1] + 1]
        diagonals[...] = (diagonals + added) * (1 + jitter)
        try:
            return device.cholesky(matrices)
        except np.linalg.LinAlgError:
            continue
    raise np.linalg.LinAlgError("The Newton system is not positive definite.")


def _inverses(device: Device, triangles: Array) -> Array:
    """Return the inverses of a batch of lower triangular matrices."""
    xp = device.xp
    return xp.stack([device.solve_lower(triangle, xp.eye(len(triangle))) for triangle in triangles])


class ThinSystem:
    """K = Z Z'. With A = (Z - centre, 1) a step costs rows x rank^2.

    `orthogonal` changes variables to v = basis u, with a basis from a QR factorisation. That keeps
    the normal equations solvable when columns of Z are nearly collinear.
    """

    def __init__(
        self, device: Device, problems: Problems, features: Array, orthogonal: bool
    ) -> None:
        xp, rank, count = device.xp, len(features), len(problems)
        self._device, self._problems = device, problems
        self._A = A = xp.empty((count, rank + 1, problems.width))
        self._centre = xp.empty((count, rank))
        A[:, rank] = problems.live
        live, counts = A[:, rank, :, None], A[:, rank].sum(axis=1)[:, None, None]

        def fill(span: slice) -> None:
            part = xp.take(features[span], problems.rows, axis=1).transpose(1, 0, 2)
            centre = long_product(device, part, live) / counts
            # Only an offset is taken off. The mean of a skewed column would swamp its small values.
            centre *= 2 * centre**2 > long_product(device, part * part, live) / counts
            part -= centre
            xp.multiply(part, A[:, rank:], out=A[:, span])
            self._centre[:, span] = centre[:, :, 0]

        device.each(fill, device.spans(rank, 2 * problems.rows.size))
        # At the optimum, A beta + shift is (w, 0).
        ends = xp.concatenate([self._centre, -xp.ones((count, 1))], axis=1)
        self._shift = self._plain_shift = problems.total[:, None] * ends
        self._penalty = xp.tile(xp.diag(1.0 * (xp.arange(rank + 1) < rank)), (count, 1, 1))
        self._plain, self._basis = A, None
        if orthogonal:
            self._change_basis()
        # A few long runs of rows, for the products that only stream A.
        values = min(A.size / 4, PIECES_A_THREAD * device.tile_values())
        self._runs = device.spans(problems.width, values / problems.width)
        self.v = xp.zeros((count, rank + 1))

    def _change_basis(self) -> None:
        device, xp, A = self._device, self._device.xp, self._plain
        stacked = xp.concatenate([A, self._penalty], axis=2).transpose(0, 2, 1)
        self._triangles = triangles = xp.linalg.qr(stacked, mode="r").transpose(0, 2, 1)
        self._basis = basis = _inverses(device, triangles)
        self._A = xp.stack(
            [device.solve_lower(t, a.copy()) for t, a in zip(triangles, A, strict=True)]
        )
        self._penalty = basis @ self._penalty @ basis.transpose(0, 2, 1)
        self._shift = (basis @ self._shift[:, :, None])[:, :, 0]

    def _along_rows(self, v: Array, A: Array) -> Array:
        if len(self._runs) == 1:
            return (v[:, None] @ A)[:, 0]
        parts = self._device.each(lambda span: (v[:, None] @ A[:, :, span])[:, 0], self._runs)
        return self._device.xp.concatenate(parts, axis=1)

    def _across_rows(self, A: Array, values: Array) -> Array:
        device = self._device
        if len(self._runs) == 1:
            return long_product(device, A, values[:, :, None])[:, :, 0]
        work = device.each(
            lambda s: long_product(device, A[:, :, s], values[:, s, None]), self._runs
        )
        return sum(work[1:], work[0])[:, :, 0]

    def _penalised(self, v: Array) -> Array:
        return (self._penalty @ v[:, :, None])[:, :, 0]

    def _plain_v(self) -> Array:
        return self.v if self._basis is None else (self.v[:, None] @ self._basis)[:, 0]

    def _from_plain(self, v: Array) -> Array:
        return v if self._basis is None else (v[:, None] @ self._triangles)[:, 0]

    def spread(self) -> Array:
        return self._problems.mean((self._plain[:, :-1] ** 2).sum(axis=1))

    def start(self, beta: Array) -> None:
        problems, v = self._problems, self._across_rows(self._plain, beta) + self._plain_shift
        v[:, -1] = 0
        v[:, -1] = problems.mean(problems.target - self._along_rows(v, self._plain))
        self.v = self._from_plain(v)

    def evaluate(self, beta: Array) -> tuple[Array, Array]:
        self._pull = self._plain_pull = self._across_rows(self._A, beta) + self._shift
        if self._basis is not None:
            self._plain_pull = self._across_rows(self._plain, beta) + self._plain_shift
        v = self._plain_v()
        value = (v[:, :-1] ** 2).sum(axis=1) / 2
        if self._problems.has_total:
            value -= (v * self._plain_shift).sum(axis=1)
        return self._along_rows(v, self._plain), value

    def dual_cost(self, beta: Array, closely: bool) -> tuple[Array, Array]:
        device, xp, A, pull = self._device, self._device.xp, self._plain, abs(self._plain_pull)
        touching = xp.zeros(len(pull), bool)
        if closely:

            def sizes(span: slice) -> Array:
                return long_product(device, abs(A[:, :, span]), abs(beta[:, span, None]))

            parts: Array = sum(device.each(sizes, device.spans(A.shape[2], A[:, :, 0].size)))
            size = parts[:, :, 0] + abs(self._plain_shift)
            if self._problems.has_total:  # the origin may also lie on a face of the hull
                size[:, :-1] = xp.maximum(size[:, :-1], size[:, :-1].max() * TOUCHING**0.5)
            touching = (pull <= TOUCHING * size).all(axis=1)
            pull = xp.maximum(pull - ROUNDING * size, 0)
        # What is left of sum(beta) - total would change the dual by b times as much.
        unbalanced = pull[:, -1] * abs(self._plain_v()[:, -1])
        return (pull[:, :-1] ** 2).sum(axis=1) / 2 + unbalanced, touching

    def mismatch(self) -> Array:
        # The dual's w is the pull, and what is left of the sum times the centre.
        error = self._plain_pull[:, :-1] + self._plain_pull[:, -1:] * self._centre
        error -= self._plain_v()[:, :-1]
        at_centre = (error * self._centre).sum(axis=1, keepdims=True)
        errors = self._along_rows(
            self._device.xp.concatenate([error, at_centre], axis=1), self._plain
        )
        return abs(errors).max(axis=1)

    def least_mismatch(self, beta: Array) -> Array:
        centre = (self._centre**2).sum(axis=1, keepdims=True)
        lengths = (self._plain[:, :-1] ** 2).sum(axis=1) + centre
        return EPS * ((beta * beta * lengths).sum(axis=1) * self._problems.mean(lengths)) ** 0.5

    def factorise_support(self, weight: Array, alive: Array) -> Direction:
        """By QR, since the normal equations lose the directions that the support does not span."""
        device, xp = self._device, self._device.xp
        count = max(int((weight > 0).sum(axis=1).max()), 1)
        problems, rows = xp.arange(len(weight))[:, None], xp.argsort(-weight, axis=1)[:, :count]
        root = weight[problems, rows] ** 0.5
        features = self._plain.transpose(0, 2, 1)[problems, rows] * root[:, :, None]
        penalty = xp.tile(xp.eye(self.v.shape[1]), (len(weight), 1, 1))
        penalty[:, -1, -1] = ~(root > 0).any(
            axis=1
        )  # the intercept has none, unless nothing holds it
        Q, R = xp.linalg.qr(xp.concatenate([features, penalty], axis=1))
        inverses = _inverses(device, R.transpose(0, 2, 1))

        def direction(side: Array, refine: bool) -> tuple[Array, Array]:
            residual = self._plain_pull.copy()
            residual[:, :-1] -= self._plain_v()[:, :-1]
            change, d_beta = inverses @ residual[:, :, None], xp.zeros_like(side)
            d_beta[problems, rows] = -root * (Q[:, :count] @ change)[:, :, 0]
            return d_beta, self._from_plain((change.transpose(0, 2, 1) @ inverses)[:, 0])

        return direction

    def factorise(self, weight: Array, alive: Array) -> Direction:
        device, xp, A, root = self._device, self._device.xp, self._A, weight**0.5

        def gram(run: slice) -> Array:
            total, rows = 0, min(A.shape[1], 128) * len(A)
            for span in device.spans(run.stop - run.start, 4 * rows):
                span = slice(run.start + span.start, run.start + span.stop)
                weighted = A[:, :, span] * root[:, None, span]
                total += long_product(device, weighted, weighted.transpose(0, 2, 1))
            return total

        normal = sum(device.each(gram, self._runs), self._penalty)
        normal = xp.where(alive[:, None, None], normal, xp.eye(A.shape[1]))
        solve = _cholesky(self._device, normal.copy, 0.0)
        residual = self._pull - self._penalised(self.v)

        def direction(side: Array, refine: bool) -> tuple[Array, Array]:
            d_beta = weight * side
            d_v = solve(residual + self._across_rows(A, d_beta))
            d_beta -= weight * self._along_rows(d_v, A)
            if refine:
                change = solve(residual + self._across_rows(A, d_beta) - self._penalised(d_v))
                d_beta -= weight * self._along_rows(change, A)
                d_v += change
            return d_beta, d_v

        return direction

    def model(self) -> Model:
        v = self._plain_v()
        return Model(v[:, :-1], v[:, -1] - (v[:, :-1] * self._centre).sum(axis=1))


class WholeSystem:
    """K held whole, so a step costs rows^3."""

    def __init__(self, device: Device, problems: Problems, K: Array, radial: bool) -> None:
        self._device, self._problems, self._K, self._radial = device, problems, K, radial
        self._ones = 1.0 * problems.live
        self._K *= self._ones[:, :, None]
        self._K *= self._ones[:, None, :]
        diagonal = device.xp.arange(problems.width)
        self._lengths = abs(self._K[:, diagonal, diagonal]) ** 0.5
        self.v = device.xp.zeros((len(problems), 1))

    def _times(self, values: Array) -> Array:
        return (self._K @ values[:, :, None])[:, :, 0]

    def spread(self) -> Array:
        means = self._times(self._ones) / self._ones.sum(axis=1, keepdims=True)
        return self._problems.mean(self._lengths**2 - means)

    def start(self, beta: Array) -> None:
        self.v = self._problems.mean(self._problems.target - self._times(beta))[:, None]

    def evaluate(self, beta: Array) -> tuple[Array, Array]:
        sums, total = self._times(beta), self._problems.total
        self._excess = beta.sum(axis=1, keepdims=True) - total[:, None]
        self._half_norm = self._device.xp.maximum((beta * sums).sum(axis=1) / 2, 0)
        return sums + self._ones * self.v, self._half_norm + total * self.v[:, 0]

    def dual_cost(self, beta: Array, closely: bool) -> tuple[Array, Array]:
        touching = self._half_norm < EPS * (abs(beta) * self._lengths).sum(axis=1) ** 2 / 100
        if self._problems.has_total:  # w = 0 shows nothing unless beta is feasible
            touching &= abs(self._excess[:, 0]) <= TOUCHING * self._problems.total
        # Distinct rows can always be separated by an RBF kernel, however large beta must be.
        return self._half_norm + abs(self._excess * self.v)[:, 0], touching & (not self._radial)

    def mismatch(self) -> Array:
        return self._device.xp.zeros(len(self.v))

    def least_mismatch(self, beta: Array) -> Array:
        return self.mismatch()

    def factorise(self, weight: Array, alive: Array) -> Direction:
        xp, ones = self._device.xp, self._ones
        added = xp.where(alive[:, None], 1 / weight, 1 + self._lengths**2)
        solve = _cholesky(self._device, self._K.copy, added)
        along_ones = solve(ones)

        def direction(side: Array, refine: bool) -> tuple[Array, Array]:
            d_beta, d_b, left = xp.zeros_like(side), xp.zeros_like(self.v), side
            for again in range(1 + refine):
                if again:
                    left = side - self._times(d_beta) - added * d_beta - ones * d_b
                d_beta += solve(left)
                excess = self._excess + d_beta.sum(axis=1, keepdims=True)
                change = excess / along_ones.sum(axis=1, keepdims=True)
                d_beta -= along_ones * change
                d_b += change
            return d_beta, d_b

        return direction

    def factorise_support(self, weight: Array, alive: Array) -> Direction:
        return self.factorise(self._device.xp.maximum(weight, LEAST_WEIGHT), alive)

    def model(self) -> Model:
        return Model(None, self.v[:, 0])
