"""Makes a fit's figures those of the model that is returned.

A method judges itself on its own decision values. The model's differ from those by drift and by
rounding. Where that could matter, the model predicts the training rows, and is judged on that.
A classifier whose margin rows then fall short, by errors that a large C magnifies, is stretched.
Where even its own kernel sums may be noise, they are computed a second time with other roundings.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpubench.engine.devices.arrays import Array, is_sparse
from gpubench.engine.devices.device import Device, lowest
from gpubench.engine.kernels.factors import Monomials
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.kernels.points import Points
from gpubench.engine.kernels.products import kernel_values
from gpubench.engine.problems import duality
from gpubench.engine.problems.duality import GOOD_GAP
from gpubench.engine.problems.model import Model, kernel_expansion
from gpubench.engine.problems.outcome import Fit, Outcome
from gpubench.engine.problems.program import Loss, Problems

EPS = float(np.finfo(float).eps)
ROUNDING = 8 * EPS  # of a kernel sum, relative to its terms' sizes
# Errors in a decision value, relative to its unit and its size. Under the first they need not be
# measured. Over the second, K beta + b is not the model.
HARMLESS, TOO_LARGE = 5e-4, 1e-3
COMPARED_VALUES, FEWEST_COMPARED_ROWS = 2**19, 128  # in the second computation of the sums
FIRST_ROWS = 16  # the most suspect of those, which often show already that the sums are noise
OTHER_SCALE = 1.1  # of one side of a product, and its inverse of the other
MAX_VIOLATION = 4e-3  # of the KKT conditions, where there is no gap to go by
SPARES = 1e-9, 1e-6, 3e-4  # how far stretches go beyond the margin, until rounding undoes none
LEAST_GAIN = 1e-6  # of the objective, that is worth a stretch


@dataclass(frozen=True)
class Certifier:
    """`sizes` are the `Points.sizes` of the training rows X."""

    device: Device
    kernel: Kernel
    X: Array
    sizes: Array
    tol: float

    def certified(self, fit: Fit, always: bool = False) -> Fit:
        """Return the fit with figures that hold for its model. `always` computes them afresh."""
        errors = [self._errors(*pair) for pair in zip(fit.batches, fit.outcomes, strict=True)]
        in_objective, in_expansion = np.concatenate(errors, axis=1)
        audit = _Audit(self, fit)
        if always or not (in_objective <= GOOD_GAP).all():
            for spare in (*SPARES, None):
                fit, factors = audit.judged(spare)
                if all((own == 1).all() for own in factors):
                    break
                pairs = zip(audit.fit.outcomes, factors, strict=True)
                stretched = [outcome.times(self.device, own) for outcome, own in pairs]
                audit = _Audit(self, replace(fit, outcomes=stretched))
        if not (in_expansion <= HARMLESS).all() and fit.each("solved").any():
            fit = _without(fit, audit.expansion_errors() > TOO_LARGE)
        return fit

    def _errors(self, problems: Problems, outcome: Outcome) -> np.ndarray:
        """Return bounds on the relative errors of the objective, and of K beta + b."""
        xp, sizes = self.device.xp, self.sizes[problems.rows]
        largest = (sizes * problems.live).max(axis=1)
        terms = own_terms = (abs(outcome.beta) * sizes).sum(axis=1)
        if outcome.weights is not None:
            own_terms = (outcome.weights**2).sum(axis=1) ** 0.5
        cost = (problems.cost * (outcome.beta != 0)).sum(axis=1)
        figures = terms * largest, own_terms * largest, cost, problems.unit(outcome.intercept)
        terms, own_terms, cost, unit = self.device.get(xp.stack(figures))
        error = outcome.drift + ROUNDING * own_terms
        losses = {Loss.HINGE: error, Loss.SQUARED_HINGE: error**2, Loss.HARD: np.inf}[problems.loss]
        in_objective = cost * losses / abs(outcome.objective) + 2 * error * problems.has_margin
        in_expansion = np.where(cost > 0, (outcome.mismatch + ROUNDING * terms) / unit, 0)
        return np.where(outcome.touching, 0, np.stack([in_objective, in_expansion]))


def _without(fit: Fit, unfaithful: np.ndarray) -> Fit:
    """Say of these problems that K beta + b is not their model. Only monomials can stand alone."""
    if isinstance(fit.factor, Monomials):
        return replace(fit, withheld=fit.withheld | frozenset(np.flatnonzero(unfaithful).tolist()))
    outcomes = [
        replace(outcome, solved=outcome.solved & ~unfaithful[batch.ids])
        for batch, outcome in zip(fit.batches, fit.outcomes, strict=True)
    ]
    return replace(fit, outcomes=outcomes)


@dataclass(frozen=True)
class _Audit:
    of: Certifier
    fit: Fit

    @cached_property
    def model(self) -> Model:
        return Model.of(self.of.device, self.of.kernel, self.of.X, self.fit)

    def judged(self, spare: float | None) -> tuple[Fit, list[np.ndarray]]:
        """Return the fit as its model's decision values on the training rows show it.

        With it come each batch's stretches to `spare` beyond the margin, or 1 where none would do.
        """
        device, xp, X, batches = self.of.device, self.of.device.xp, self.of.X, self.fit.batches
        decide = self.model.predictor.decider(False)
        decisions = [xp.zeros(batch.rows.shape) for batch in batches]
        for span in self.model.blocks(X):
            values = decide(X[span])
            for batch, decision in zip(batches, decisions, strict=True):
                within = (batch.rows >= span.start) & (batch.rows < span.stop)
                places = device.put(batch.ids)[:, None], (batch.rows - span.start) * within
                xp.copyto(decision, values[places], where=within)
        parts = zip(batches, self.fit.outcomes, decisions, strict=True)
        outcomes, factors = zip(*(self._judged(*part, spare) for part in parts), strict=True)
        return replace(self.fit, outcomes=list(outcomes)), list(factors)

    def _judged(
        self, problems: Problems, outcome: Outcome, decision: Array, spare: float | None
    ) -> tuple[Outcome, np.ndarray]:
        device, xp, beta = self.of.device, self.of.device.xp, outcome.beta
        sums = decision - outcome.intercept[:, None]
        half_norm = (beta * sums).sum(axis=1) / 2
        dual = duality.dual_value(problems, half_norm, beta)
        if outcome.weights is not None:  # its dual was taken from the factor, which is more exact
            half_norm, dual = (outcome.weights**2).sum(axis=1) / 2, device.put(outcome.dual)
        primal = duality.primal_value(xp, problems, half_norm, decision, outcome.intercept)
        factor = xp.ones(len(problems))
        if spare and problems.has_margin and self.of.kernel.convex:
            stretch, less = duality.stretched_primal(xp, problems, half_norm, decision, beta, spare)
            allowed = duality.fullness(problems, beta, *problems.bounds) * stretch < 1
            factor = xp.where(allowed & (less < (1 - LEAST_GAIN) * primal), stretch, 1.0)
        gradient = decision - problems.target + problems.ridge * beta
        rise, fall = duality.slopes(xp, beta, *problems.bounds, gradient, problems.epsilon)
        violation = xp.maximum(fall, -rise).max(axis=1)
        primal, dual, violation, factor = device.get(xp.stack([primal, dual, violation, factor]))
        judged = replace(outcome, objective=primal, dual=dual, drift=np.zeros(len(problems)))
        if self.of.kernel.convex:
            holds = judged.gap <= 2 * GOOD_GAP
        else:
            holds = (violation <= max(self.of.tol, MAX_VIOLATION)) & np.isfinite(primal)
        return replace(judged, solved=outcome.solved & holds), factor

    def expansion_errors(self) -> np.ndarray:
        """Return how far K beta + b is from each of the functions, on rows that round worst."""
        device, kernel, sizes, model = self.of.device, self.of.kernel, self.of.sizes, self.model
        xp = device.xp
        if not len(model.support):
            return np.zeros(len(model.intercept))
        count = max(FEWEST_COMPARED_ROWS, COMPARED_VALUES // len(model.coefficients.values))
        rows = xp.arange(0, len(sizes), max(1, len(sizes) // count))
        if len(rows) < len(sizes):
            rows = xp.concatenate([rows, lowest(device, -sizes, count // 2)])
        units = map(Problems.unit, self.fit.batches, (o.intercept for o in self.fit.outcomes))
        unit = xp.concatenate(list(units))[device.put(self.fit.order), None]
        entries = model.coefficients
        absolute = replace(entries, values=abs(entries.values))
        expansion = kernel_expansion(kernel, model.support, model.vectors, entries, model.intercept)

        support = _rounded_otherwise(expansion.support, OTHER_SCALE)

        X = self.of.X[rows]
        decisions = model.decide(X, lambda values: values.T).T
        suspects = xp.argsort((unit + abs(decisions)).min(axis=0) / sizes[rows])

        def errors(chosen: Array) -> Array:
            points = Points.of(device, kernel, X[chosen], expansion.centre)
            K = kernel_values(support, _rounded_otherwise(points, 1 / OTHER_SCALE))
            values = decisions[:, chosen]
            seen = abs(entries @ K + model.intercept[:, None] - values)
            # Summed in another order, as a user would, the terms could round this much.
            possible = EPS * (absolute @ abs(K))
            return (xp.maximum(seen, possible) / (unit + abs(values))).max(axis=1)

        for compared in suspects[:FIRST_ROWS], suspects:
            parts = [compared[span] for span in device.spans(len(compared), sum(entries.shape))]
            worst = device.get(xp.stack(device.each(errors, parts)).max(axis=0))
            if (worst > TOO_LARGE).all():
                break
        return np.where(self.fit.each("touching"), 0, np.nan_to_num(worst, nan=np.inf))


def _rounded_otherwise(points: Points, factor: float) -> Points:
    """Points that are changed by inverse factors keep their kernel values, but not their errors."""
    if points.kernel.precomputed:
        return points
    if points.kernel.definition.radial:
        return replace(points, direct=True)
    coordinates = points.coordinates.copy()
    (coordinates.data if is_sparse(coordinates) else coordinates)[...] *= factor
    return replace(points, coordinates=coordinates)
