"""A cell of the engine is `ok`, and with a fault planted in the engine it is not.

Each fault stays in place while the check runs. The engine sees it everywhere alike, and so believes
its own fit.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from gpubench import Study
from gpubench.backends.registry import BACKENDS
from gpubench.check.spaces import INDEPENDENT_ROWS
from gpubench.engine.kernels import factors, products
from gpubench.engine.problems.model import Model
from gpubench.engine.solvers import methods, strategy
from gpubench.engine.solvers.switching import Switching
from gpubench.measure.cell import Measurement
from gpubench.measure.inputs import InputCache
from gpubench.measure.record import new_record
from gpubench.measure.stages import Rules
from gpubench.study.plan import make_plan
from tests.check.fits import TASKS, examples

SIZES = {"small": 200, "large": INDEPENDENT_ROWS + 100}
TEST_ROWS = 200


def in_a_tile(monkeypatch, fired):
    """Kernel values come out a fifth too small."""
    panels, fill = products._multiply_panels, products._fill

    def from_panels(points, rows, packed, direct, out, *upper):
        before = out.copy() if out.ndim == 2 else 0  # sums are added to what is there
        panels(points, rows, packed, direct, out, *upper)
        out[...] = before + 0.8 * (out - before)
        fired.append(True)

    def from_products(left, right, out):
        fill(left, right, out)
        out *= 0.8
        fired.append(True)

    monkeypatch.setattr(products, "_multiply_panels", from_panels)
    monkeypatch.setattr(products, "_fill", from_products)


def in_monomials(monkeypatch, fired):
    """The first feature is half of what it should be."""
    real = factors.Monomials.features

    def features(self, device, X):
        values = real(self, device, X)
        values[0] /= 2
        fired.append(True)
        return values

    monkeypatch.setattr(factors.Monomials, "features", features)


def in_pivots(monkeypatch, fired):
    """The thin factor is that of another gamma."""
    real = factors.pivoted_factor

    def pivoted_factor(device, kernel, *arguments):
        found = real(device, replace(kernel, gamma=kernel.gamma / 2), *arguments)
        fired.append(found is not None)
        return found

    for module in (factors, methods):
        monkeypatch.setattr(module, "pivoted_factor", pivoted_factor)


def in_the_predictor(monkeypatch, fired):
    """The coefficients are right, and one row in fifty is predicted with the wrong sign."""
    real = Model.decide

    def decide(self, X, conclude, signs_only=False):
        def spoilt(values):
            values[:, ::50] *= -1
            fired.append(True)
            return conclude(values)

        return real(self, X, spoilt, signs_only)

    monkeypatch.setattr(Model, "decide", decide)


def in_the_intercept(monkeypatch, fired):
    """The model predicts with a wrong intercept, and shows that one."""
    real = Model.of

    def of(device, kernel, X, fit):
        outcomes = [replace(each, intercept=1.3 * each.intercept + 0.4) for each in fit.outcomes]
        fired.append(True)
        return real(device, kernel, X, replace(fit, outcomes=outcomes))

    monkeypatch.setattr(Model, "of", of)


# Each fault with the kernel and the method that run through it. Sparse rows have no RBF factor.
CASES = [
    *(
        (fault, kernel, method, form)
        for form in ("dense", "sparse")
        for fault, kernel, method in [
            (in_a_tile, "rbf", "working-sets"),
            (in_monomials, "linear", "thin-factor"),
            (in_the_predictor, "rbf", "working-sets"),
            (in_the_predictor, "linear", "thin-factor"),
            (in_the_intercept, "rbf", "working-sets"),
            (in_the_intercept, "linear", "thin-factor"),
            (in_the_intercept, "linear", "coordinate-steps"),
        ]
    ),
    (in_monomials, "poly", "thin-factor", "dense"),
    (in_pivots, "rbf", "thin-factor", "dense"),
]


def only(method):
    """An `attempts` that tries one method, whatever its cost."""

    def attempts(methods, costs, starts, certified):
        if method == "thin-factor":
            yield methods.thin(costs, np.inf, None)
        elif method == "coordinate-steps":
            yield from methods.coordinate_steps(costs, np.inf)
        else:
            yield from (fit for fit, *_ in methods.working_sets(costs, starts, Switching()))

    return attempts


@cache
def cell_and_inputs(task, kernel, form, size):
    X, y = examples(task, SIZES[size] + TEST_ROWS, wide=form == "sparse")
    if task == "one-class":
        y = np.arange(len(y)) >= len(y) - 20
    rows = slice(SIZES[size]), slice(SIZES[size], None)
    data, test_data = ((X[part], y[part]) for part in rows)
    axes = {"kernel": kernel, "gamma": 0.02, "normalization": "none", "task": task}
    plan = make_plan(Study(data=data, test_data=test_data, **axes), ["numpy"])
    (cell,), (dataset,) = plan.cells, plan.datasets.values()
    return cell, InputCache(dataset).inputs(cell)


def measure(cell, inputs):
    record, rules = new_record(cell, 30), Rules(timeout=1e-6)  # so that nothing is repeated
    Measurement(BACKENDS["numpy"].load(), inputs, rules, record, lambda stage: None).take(cell)
    return record


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(("plant", "kernel", "method", "form"), CASES)
def test_no_cell_with_a_fault_is_ok(monkeypatch, plant, kernel, method, form, task, size):
    if (method, task) == ("coordinate-steps", "one-class"):
        pytest.skip("Coordinate steps do not take one class.")
    monkeypatch.setattr(strategy, "attempts", only(method))
    cell, inputs = cell_and_inputs(task, kernel, form, size)
    sound = measure(cell, inputs)
    assert (sound["status"], sound["method"]) == ("ok", method), sound["message"]
    assert sound["n_train"] == SIZES[size]

    plant(monkeypatch, fired := [])
    faulty = measure(cell, inputs)
    assert any(fired)
    assert faulty["status"] == "unconverged" and faulty["message"]
