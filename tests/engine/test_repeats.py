"""Repeated rows are solved as one, and the model still describes the rows that were given."""

import numpy as np
import pytest
from scipy import sparse

from gpubench import SVC, SVR, OneClassSVM
from gpubench.engine.problems import repeats
from gpubench.engine.solvers.strategy import Solver
from tests.engine.certificate import certify


@pytest.fixture
def solved_rows(monkeypatch):
    sizes, solve = [], Solver.solve
    monkeypatch.setattr(repeats, "FEWEST_ROWS", 100)
    monkeypatch.setattr(
        Solver,
        "solve",
        lambda self, batches: sizes.extend(batches[0].sizes) or solve(self, batches),
    )
    return sizes


def wide(X):
    return sparse.hstack([sparse.csr_array(X), sparse.csr_array((len(X), 200))], format="csr")


@pytest.mark.parametrize("form", [np.asarray, wide])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("estimator", [SVC, SVR, OneClassSVM])
def test_a_table_of_categories_is_at_its_optimum(estimator, kernel, weighted, form, solved_rows):
    rng = np.random.default_rng(0)
    X = 1.0 * rng.integers(2, size=(600, 6))
    y = 1.0 * (X[:, :3].sum(axis=1) + rng.normal(0, 0.5, 600) > 1.5)
    weights = rng.choice([0, 0.1, 1, 30], 600) if weighted else None
    model = estimator(kernel=kernel, gamma=0.3, coef0=1, device="cpu")
    model.fit(form(X), y, sample_weight=weights)
    assert solved_rows[0] <= 2 * 2**6
    certify(model, form(X), y, weights)


def test_rows_whose_hashes_clash_stay_apart(solved_rows):
    X = np.column_stack([np.full(300, 1e20), np.random.default_rng(0).normal(size=300)])
    model = SVC(gamma=1, device="cpu").fit(X, X[:, 1] > 0)
    assert solved_rows == [300]
    assert model.score(X, X[:, 1] > 0) > 0.98
