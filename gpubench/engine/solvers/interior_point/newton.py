"""The linear algebra of an interior-point step, on a thin factor or on the whole K.

With Q = y K y, a step solves (Q + diag(1 / weight)) d_alpha + y d_b = side, and restores
y' alpha = 0. Either system keeps its own primal variables v, whose last is the intercept b.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from gpubench.engine.devices.arrays import Array
from gpubench.engine.devices.device import Device, long_product
from gpubench.engine.problems.program import Problems

EPS = float(np.finfo(float).eps)
ROUNDING = 4 * EPS  # of a sum, relative to the sum of its terms' sizes
JITTERS = (1e-15, 1e-13, 1e-11, 1e-9, 1e-6)  # tried in turn on the diagonal, as shares of it
# Classes whose convex hulls are closer than this, relative to the data, cannot be separated.
TOUCHING = 1e-11

Direction = Callable[[Array, bool], tuple[Array, Array]]


class System(Protocol):
    v: Array  # (problems, primal variables)

    def evaluate(self, alpha: Array) -> tuple[Array, Array]:
        """Return each row's margin, and the predictor's |w|^2 / 2."""

    def dual_cost(self, alpha: Array, closely: bool) -> tuple[Array, Array]:
        """Return alpha' Q alpha / 2, and whether it is 0 to within rounding. After `evaluate`.

        Rounding is only allowed for when asked `closely`, which costs another pass.
        """

    def factorise(self, weight: Array, alive: Array) -> Direction:
        """Return a function of (side, whether to refine) that gives (d_alpha, d_v)."""

    def predictor(self) -> tuple[Array | None, Array]:
        """Return the weights, if it has them, and the intercept."""


def _cholesky(device: Device, build: Callable[[], Array], added: Array) -> Callable[[Array], Array]:
    """Factorise build() + diag(added), with as little jitter as keeps it positive definite."""
    diagonal = device.xp.arange(added.shape[1])
    for jitter in JITTERS:
        matrices = build()
        matrices[:, diagonal, diagonal] = (matrices[:, diagonal, diagonal] + added) * (1 + jitter)
        try:
            return device.cholesky(matrices)
        except np.linalg.LinAlgError:
            continue
    raise np.linalg.LinAlgError("The Newton system is not positive definite.")


class ThinSystem:
    """K = Z Z'. With A = y (Z - centre, 1) a step costs rows x rank^2.

    `orthogonal` changes variables to v = basis u, with a basis from a QR factorisation. That keeps
    the normal equations solvable when columns of Z are nearly collinear.
    """

    def __init__(
        self, device: Device, problems: Problems, features: Array, orthogonal: bool
    ) -> None:
        xp, rank, y = device.xp, len(features), problems.y
        self._device, self._y = device, y
        self._A = A = xp.empty((len(problems), rank + 1, problems.width))
        self._centre = xp.empty((len(problems), rank))
        live, counts = abs(y)[:, :, None], abs(y).sum(axis=1)[:, None, None]

        def fill(span: slice) -> None:
            part = xp.take(features[span], problems.rows, axis=1).transpose(1, 0, 2)
            centre = long_product(device, part, live) / counts
            # Only an offset is taken off. The mean of a skewed column would swamp its small values.
            centre *= 2 * centre**2 > long_product(device, part * part, live) / counts
            part -= centre
            xp.multiply(part, y[:, None], out=A[:, span])
            self._centre[:, span] = centre[:, :, 0]

        device.each(fill, device.spans(rank, 2 * y.size))
        A[:, rank] = y
        self._penalty = xp.tile(xp.diag(1.0 * (xp.arange(rank + 1) < rank)), (len(problems), 1, 1))
        self._plain, self._basis = A, None
        if orthogonal:
            stacked = xp.concatenate([A, self._penalty], axis=2).transpose(0, 2, 1)
            triangles = xp.linalg.qr(stacked, mode="r").transpose(0, 2, 1)
            self._basis = xp.stack([device.solve_lower(t, xp.eye(rank + 1)) for t in triangles])
            self._A = xp.stack(
                [device.solve_lower(t, a.copy()) for t, a in zip(triangles, A, strict=True)]
            )
            self._penalty = self._basis @ self._penalty @ self._basis.transpose(0, 2, 1)
        # A few long runs of rows, for the products that only stream A.
        values = min(A.size / 4, 3.9 * device.tile_values())
        self._runs = device.spans(problems.width, values / problems.width)
        self.v = xp.zeros((len(problems), rank + 1))

    def _along_rows(self, v: Array, A: Array) -> Array:
        parts = self._device.each(lambda span: (v[:, None] @ A[:, :, span])[:, 0], self._runs)
        return parts[0] if len(parts) == 1 else self._device.xp.concatenate(parts, axis=1)

    def _across_rows(self, A: Array, values: Array) -> Array:
        device = self._device
        work = device.each(
            lambda s: long_product(device, A[:, :, s], values[:, s, None]), self._runs
        )
        return sum(work[1:], work[0])[:, :, 0]

    def _penalised(self, v: Array) -> Array:
        return (self._penalty @ v[:, :, None])[:, :, 0]

    def _plain_v(self) -> Array:
        return self.v if self._basis is None else (self.v[:, None] @ self._basis)[:, 0]

    def evaluate(self, alpha: Array) -> tuple[Array, Array]:
        self._pull, v = self._across_rows(self._A, alpha), self._plain_v()
        return self._along_rows(v, self._plain), (v[:, :-1] ** 2).sum(axis=1) / 2

    def dual_cost(self, alpha: Array, closely: bool) -> tuple[Array, Array]:
        device, xp, A = self._device, self._device.xp, self._plain
        pull = abs(self._pull if self._basis is None else self._across_rows(A, alpha))
        touching = xp.zeros(len(pull), bool)
        if closely:

            def sizes(span: slice) -> Array:
                return long_product(device, abs(A[:, :, span]), alpha[:, span, None])

            size: Array = sum(device.each(sizes, device.spans(A.shape[2], A[:, :, 0].size)))
            touching = (pull <= TOUCHING * size[:, :, 0]).all(axis=1)
            pull = xp.maximum(pull - ROUNDING * size[:, :, 0], 0)
        # What is left of y' alpha would change the dual by b times as much.
        unbalanced = pull[:, -1] * abs(self._plain_v()[:, -1])
        return (pull[:, :-1] ** 2).sum(axis=1) / 2 + unbalanced, touching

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
        solve = _cholesky(device, normal.copy, xp.zeros(self.v.shape))
        off = self._pull - self._penalised(self.v)

        def direction(side: Array, refine: bool) -> tuple[Array, Array]:
            d_alpha, d_v = weight * side, xp.zeros_like(self.v)
            for _ in range(1 + refine):
                change = solve(off + self._across_rows(A, d_alpha) - self._penalised(d_v))
                d_alpha -= weight * self._along_rows(change, A)
                d_v += change
            return d_alpha, d_v

        return direction

    def predictor(self) -> tuple[Array, Array]:
        v = self._plain_v()
        return v[:, :-1], v[:, -1] - (v[:, :-1] * self._centre).sum(axis=1)


class WholeSystem:
    """K held whole, so a step costs rows^3."""

    def __init__(self, device: Device, problems: Problems, K: Array, radial: bool) -> None:
        self._device, self._y, self._Q, self._radial = device, problems.y, K, radial
        self._Q *= self._y[:, :, None]
        self._Q *= self._y[:, None, :]
        diagonal = self._device.xp.arange(problems.width)
        self._lengths = self._Q[:, diagonal, diagonal] ** 0.5
        self.v = self._device.xp.zeros((len(problems), 1))

    def _times(self, values: Array) -> Array:
        return (self._Q @ values[:, :, None])[:, :, 0]

    def evaluate(self, alpha: Array) -> tuple[Array, Array]:
        pull, self._off = self._times(alpha), (self._y * alpha).sum(axis=1, keepdims=True)
        self._half_norm = self._device.xp.maximum((alpha * pull).sum(axis=1) / 2, 0)
        return pull + self._y * self.v, self._half_norm

    def dual_cost(self, alpha: Array, closely: bool) -> tuple[Array, Array]:
        # Distinct rows can always be separated by an RBF kernel, however large alpha must be.
        touching = self._half_norm < EPS * (alpha * self._lengths).sum(axis=1) ** 2 / 100
        return self._half_norm + abs(self._off * self.v)[:, 0], touching & (not self._radial)

    def factorise(self, weight: Array, alive: Array) -> Direction:
        xp, y = self._device.xp, self._y
        spring = xp.where(alive[:, None], 1 / weight, 1 + self._lengths**2)
        solve = _cholesky(self._device, self._Q.copy, spring)
        along_y = solve(y)

        def direction(side: Array, refine: bool) -> tuple[Array, Array]:
            d_alpha, d_b, left = xp.zeros_like(side), xp.zeros_like(self.v), side
            for again in range(1 + refine):
                if again:
                    left = side - self._times(d_alpha) - spring * d_alpha - y * d_b
                d_alpha += solve(left)
                off = self._off + (y * d_alpha).sum(axis=1, keepdims=True)
                change = off / (y * along_y).sum(axis=1, keepdims=True)
                d_alpha -= along_y * change
                d_b += change
            return d_alpha, d_b

        return direction

    def predictor(self) -> tuple[None, Array]:
        return None, self.v[:, 0]
