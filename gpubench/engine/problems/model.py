"""A fit as a model, which keeps the support vectors and nothing else of the training set."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from gpubench.engine.devices.arrays import Array, is_sparse
from gpubench.engine.devices.device import Device, even_spans, gathered
from gpubench.engine.kernels.factors import Monomials, Pivots
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.kernels.points import GivenPoints, Points, centre_for
from gpubench.engine.problems.coefficients import Coefficients
from gpubench.engine.problems.outcome import Fit
from gpubench.engine.problems.predictor import (
    Predictor,
    ThroughSparseWeights,
    ThroughSupport,
    ThroughWeights,
)
from gpubench.engine.problems.solution import Expansion, Polynomial, Solution

DENSE_WEIGHTS_SHARE = 0.25  # sparse weights that are this full are kept dense, which is quicker
FEWEST_ROWS = 8  # in a block, however many functions there are: one SIMD vector
FEW_ROWS = 3  # whose kernel values take less time than preparing the support vectors


@dataclass(frozen=True)
class Model:
    """A decision function for each problem of a fit, in the order of their ids."""

    device: Device
    support: Array  # the training rows that any function uses, ascending
    vectors: Array  # those rows; of a precomputed kernel they have no columns
    coefficients: Coefficients  # (functions, support)
    intercept: Array
    predictor: Predictor

    @classmethod
    def of(cls, device: Device, kernel: Kernel, X: Array, fit: Fit) -> Self:
        support, coefficients = _coefficients(device, fit, X.shape[0])
        vectors = gathered(device, X[:, :0] if kernel.precomputed else X, support)
        intercept = _in_order(device, fit, "intercept")
        predictor: Predictor
        if not len(support) or fit.each("touching").all():
            flat = Monomials(Kernel("linear"), X.shape[1])
            weights = device.xp.zeros((len(intercept), flat.rank))
            predictor = ThroughWeights(device, flat, weights, intercept)
        elif isinstance(fit.factor, Monomials):
            weights = _in_order(device, fit, "weights")
            predictor = ThroughWeights(device, fit.factor, weights, intercept)
        elif kernel.name == "linear":
            predictor = _linear_predictor(kernel, vectors, coefficients, intercept)
        else:
            predictor = sums = kernel_expansion(kernel, support, vectors, coefficients, intercept)
            if isinstance(fit.factor, Pivots):
                weights = _in_order(device, fit, "weights")
                predictor = ThroughWeights(device, fit.factor, weights, intercept, sums)
        return cls(device, support, vectors, coefficients, intercept, predictor)

    def finds_nan(self, X: Array) -> bool:
        """Return whether its own product would show a NaN or an infinity in these rows."""
        # BLAS may skip a column whose weight is 0, but not a row's product with the weights.
        by_rows = is_sparse(X) or (isinstance(X, np.ndarray) and X.flags.c_contiguous)
        linear = isinstance(self.predictor, ThroughWeights) and self.predictor.linear
        return by_rows and linear and self.device.name == "cpu"

    def blocks(self, X: Array) -> list[slice]:
        """Return runs of rows whose decision values take about a tile of memory each."""
        count, values = X.shape[0], self.predictor.values_a_row
        pieces = len(self.device.spans(count, values)) if values else 1
        return even_spans(count, min(pieces, -(-count // FEWEST_ROWS)))

    def decide(
        self, X: Array, conclude: Callable[[Array], Array], signs_only: bool = False
    ) -> Array:
        """Return `conclude` of the decision values, (functions, rows), a block of rows at a time.

        It gives an entry or a row for each row of the block.
        """
        few = X.shape[0] <= FEW_ROWS and self.device.name == "cpu"
        if few and isinstance(self.predictor, ThroughSupport):
            return conclude(self.predictor.of_few(X))
        decide, blocks = self.predictor.decider(signs_only), self.blocks(X)
        if len(blocks) == 1:
            return conclude(decide(X))
        parts = self.device.each(lambda span: conclude(decide(X[span])), blocks)
        return self.device.xp.concatenate(parts)

    def solution(self) -> Solution:
        get, entries, predictor = self.device.get, self.coefficients, self.predictor
        cuts = get(entries.starts())[1:]
        rows = np.split(get(self.support[entries.columns]), cuts)
        values = np.split(get(entries.values), cuts)
        expansions = list(map(Expansion, rows, values, get(self.intercept).tolist()))
        if not (isinstance(predictor, ThroughWeights) and isinstance(predictor.factor, Monomials)):
            return Solution(expansions)
        variables, scales = predictor.factor.plain_terms()
        return Solution(expansions, Polynomial(variables, get(predictor.weights) * scales))


def kernel_expansion(
    kernel: Kernel, support: Array, vectors: Array, coefficients: Coefficients, intercept: Array
) -> ThroughSupport:
    device, centre = coefficients.device, centre_for(kernel, vectors)
    if kernel.precomputed:
        points: Points = GivenPoints.at(device, kernel, vectors, support)
    else:
        points = Points.of(device, kernel, vectors, centre)
    return ThroughSupport(points, centre, coefficients, intercept)


def _in_order(device: Device, fit: Fit, name: str) -> Array:
    parts = [getattr(outcome, name) for outcome in fit.outcomes]
    return parts[0] if len(parts) == 1 else device.xp.concatenate(parts)[device.put(fit.order)]


def _coefficients(device: Device, fit: Fit, count: int) -> tuple[Array, Coefficients]:
    """Return the support among `count` training rows, and the coefficients on it."""
    xp, parts = device.xp, []
    for batch, outcome in zip(fit.batches, fit.outcomes, strict=True):
        places = xp.flatnonzero(outcome.beta != 0)
        rows, values = batch.rows.take(places), outcome.beta.take(places)
        if len(fit.order) == 1:  # its rows are in order already
            columns = xp.arange(len(rows))
            return rows, Coefficients(device, (1, len(rows)), xp.zeros_like(rows), columns, values)
        parts.append((device.put(batch.ids)[places // batch.width], rows, values))
    functions, rows, values = (xp.concatenate(arrays) for arrays in zip(*parts, strict=True))
    used = xp.zeros(count, bool)
    used[rows] = True
    support, columns = xp.flatnonzero(used), (xp.cumsum(used) - 1)[rows]
    shape = len(fit.order), len(support)
    return support, Coefficients.of(device, shape, functions, columns, values)


def _linear_predictor(
    kernel: Kernel, vectors: Array, coefficients: Coefficients, intercept: Array
) -> Predictor:
    device, factor = coefficients.device, Monomials(kernel, vectors.shape[1])
    if not is_sparse(vectors):
        weights = coefficients @ vectors.astype(np.float64, copy=False)
        return ThroughWeights(device, factor, weights, intercept)
    if coefficients.shape[0] == 1:
        weights = (vectors.T @ coefficients.values)[None]
        return ThroughWeights(device, factor, weights, intercept)
    get = device.get
    entries = get(coefficients.values), (get(coefficients.functions), get(coefficients.columns))
    weights = sparse.csr_array(entries, coefficients.shape) @ get(vectors).astype(np.float64)
    functions, columns = weights.shape
    if weights.nnz >= DENSE_WEIGHTS_SHARE * functions * columns:
        return ThroughWeights(device, factor, device.put(weights.T.toarray()).T, intercept)
    weights = sparse.csr_array(weights)
    weights.indices, weights.indptr = (
        a.astype(np.int32) for a in (weights.indices, weights.indptr)
    )
    return ThroughSparseWeights(Points.of(device, kernel, device.put(weights)), intercept)
