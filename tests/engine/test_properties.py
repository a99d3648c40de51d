"""Seeded random fits of each estimator, certified from their public attributes alone."""

import numpy as np
import pytest

from gpubench import SVC, SVR, OneClassSVM
from tests.engine.certificate import certify, kernel
from tests.engine.random_problems import random_case

SEEDS = range(120)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", [SVC, SVR, OneClassSVM])
def test_a_fit_that_says_it_converged_is_the_optimum_and_its_attributes_are_its_model(kind):
    unconverged, withheld, methods = [], [], set()
    for seed in SEEDS:
        case = random_case(kind, seed, most_rows=200)
        model = case.estimator.fit(case.X, case.y, case.weights)
        if not model.converged_:
            unconverged.append(seed)
        elif not hasattr(model, "dual_coef_"):
            withheld.append(seed)
            assert could_round_away(model, case), seed
        else:
            methods.add(model.method_)
            try:
                certify(model, case.X, case.y, case.weights)
            except AssertionError as error:
                error.add_note(f"seed {seed}: {model}")
                raise
    assert len(unconverged) <= 0.03 * len(SEEDS) and len(withheld) <= 0.06 * len(SEEDS)
    assert len(methods) >= 3


def could_round_away(model, case):
    """Whether a sum over the support, with every coefficient at its cost, rounds by 1e-3."""
    cost = model.C * (1 if case.weights is None else case.weights[model.support_])
    terms = (abs(kernel(model, case.X))[:, model.support_] * cost).sum(axis=1)
    return np.finfo(float).eps * terms.max() > 1e-3 * (
        1 if isinstance(model, SVC) else case.y.std()
    )


@pytest.mark.parametrize("kind", [SVC, SVR, OneClassSVM])
def test_the_certificate_refuses_the_optimum_of_another_problem(kind):
    X = np.random.default_rng(0).normal(size=(80, 3))
    y = {SVC: X[:, 0] > X[:, 1] ** 2, SVR: X[:, 0] ** 3, OneClassSVM: None}[kind]
    certify(kind().fit(X, y), X, y)
    for change in ({"gamma": 2.0}, {"nu": 0.6} if kind is OneClassSVM else {"C": 3.0}):
        with pytest.raises(AssertionError):
            certify(kind().fit(X, y).set_params(**change), X, y)
