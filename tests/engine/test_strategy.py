"""Each method is chosen where it belongs, and gives an optimum that the check accepts."""

from dataclasses import replace

import numpy as np
import pytest

from gpubench import SVC
from gpubench.engine.devices.choice import get_device
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.kernels.points import Points
from gpubench.engine.problems.tasks import classification
from gpubench.engine.solvers.interior_point import thin_factor
from gpubench.engine.solvers.interior_point.whole_kernel import finish, solve_whole
from gpubench.engine.solvers.switching import Switching
from tests.engine.inputs import noisy_classes, verdict


@pytest.mark.parametrize(
    ("shape", "arguments", "method"),
    [
        ((3000, 3), {"kernel": "linear", "C": 1e4}, "thin-factor"),
        ((12000, 2), {"gamma": 0.05, "C": 100}, "thin-factor"),
        ((3000, 20), {}, "working-sets"),
        ((3000, 100), {"cache_size": 8}, "working-sets"),
        ((2000, 6, 5), {"kernel": "sigmoid", "gamma": 0.01}, "working-sets"),
        ((400, 4), {"gamma": 0.1, "C": 1e7}, "working-sets"),
        (
            (400, 8),
            {"kernel": "poly", "degree": 5, "coef0": 1, "gamma": 0.01, "C": 1e6},
            "whole-kernel",
        ),
    ],
)
def test_the_method_suits_the_problem(shape, arguments, method):
    X, y = noisy_classes(0, *shape)
    model = SVC(**arguments, device="cpu").fit(X, y)
    checked = verdict(model, X, y)
    assert model.method_ == method and model.converged_ and checked.optimal
    assert (
        model.objective_ == pytest.approx(checked.objective, rel=5e-3) or model.kernel == "sigmoid"
    )


@pytest.mark.parametrize("rare", [False, True])
def test_screening_changes_no_result(rare, monkeypatch):
    X, y = noisy_classes(1, 60_000, 2)
    y = y & (np.arange(len(y)) % 5 < 3) if rare else y
    weights = np.random.default_rng(0).integers(0, 3, len(y))
    quick = SVC(kernel="linear", device="cpu").fit(X * 50, y, weights)
    monkeypatch.setattr(thin_factor, "MIN_SAVING", np.inf)
    plain = SVC(kernel="linear", device="cpu").fit(X * 50, y, weights)
    assert quick.n_iter_ != plain.n_iter_
    assert quick.objective_ == pytest.approx(plain.objective_, rel=1e-7)
    np.testing.assert_allclose(quick.coef_, plain.coef_, rtol=1e-4)


def test_float32_is_left_when_its_rounding_would_matter():
    X, y = noisy_classes(0, 600, 6)
    assert SVC(device="cpu").fit(X, y).compute_dtype_ == "float32"
    model = SVC(1e5, gamma=1e-3, max_iter=10**8, device="cpu").fit(X, y)
    assert model.compute_dtype_ == "float64" and verdict(model, X, y).optimal


def test_finishing_copes_with_rows_that_are_all_as_near_to_the_margin():
    # K is the identity, so the optimum has every alpha at C = 1, and the objective is rows / 2.
    device, X, y = get_device("cpu"), 1e3 * np.arange(400.0)[:, None], np.arange(400) % 2
    (batch,) = classification(device, y, np.ones(1), "hinge")
    points = Points.of(device, Kernel("rbf"), X)
    rough = replace(solve_whole(points, batch), solved=np.zeros(1, bool))
    outcome = finish(points, batch, rough, limit=400)
    assert outcome.solved.all() and outcome.objective == pytest.approx(200)


def test_slow_progress_does_not_keep_the_last_resort_going():
    switching, gap, spent = Switching(budget=0.01, about_to_finish=False), 1.0, 0.01
    switching.whole_kernel_failed(last_resort=1.5)
    while not switching.given_up and spent < 100:
        gap, spent = 0.8 * gap, 2 * spent
        switching.budget_spent(gap, spent)
    assert 1.5 <= spent < 3


def test_a_hard_rbf_margin_beyond_float64_is_soon_given_up():
    cpu, X = get_device("cpu"), np.random.default_rng(0).normal(size=(200, 1))
    (batch,) = classification(cpu, np.arange(200) % 2, np.array([np.inf]), "hinge", None)
    with cpu.busy():
        outcome = solve_whole(Points.of(cpu, Kernel("rbf", 2.5), X), batch)
    assert not outcome.solved.any() and outcome.steps.max() < 60
