"""What the check takes from the engine, and that it takes nothing wrong."""

import cProfile
import pstats
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from gpubench.check import borrowed, textbook
from gpubench.check.borrowed import VerifiedSums
from gpubench.check.spaces import INDEPENDENT_ROWS
from gpubench.engine.devices.choice import get_device
from gpubench.engine.kernels import factors, products
from gpubench.engine.kernels.formulas import Kernel
from tests.check.fits import TASKS, Fit, examples, posed

RNG = np.random.default_rng(0)
TARGETS = RNG.random((8000, 2))
TARGETS[4321] = 3  # far from the rest
SOURCES, WEIGHTS = TARGETS[:300], RNG.normal(size=(300, 3))
EXACT = np.exp(-0.5 * cdist(TARGETS, SOURCES, "sqeuclidean")) @ WEIGHTS


def sums(device="cpu", columns=1, form=np.asarray):
    verified = VerifiedSums(get_device(device), Kernel("rbf", 0.5), 1e-7)
    return verified(form(SOURCES), WEIGHTS[:, :columns], form(TARGETS))


def widened(X):
    return sparse.hstack([sparse.csr_array(X), sparse.csr_array((len(X), 200))], format="csr")


def mostly_zeros(X):
    return widened(X).toarray()


@pytest.mark.parametrize(
    ("columns", "form", "thin"),
    [
        (1, np.asarray, False),
        (3, np.asarray, False),
        (3, np.asarray, True),
        (1, widened, False),
        (3, mostly_zeros, False),
    ],
)
def test_right_sums_are_kept(device, monkeypatch, columns, form, thin):
    real, computed = textbook.kernel_sums, []
    monkeypatch.setattr(
        textbook, "kernel_sums", lambda *a: computed.append(a[-1].shape[0]) or real(*a)
    )
    if thin:
        monkeypatch.setattr(borrowed, "FACTOR_FROM", 0)
        monkeypatch.delattr(borrowed, "_sums")
    np.testing.assert_allclose(sums(device, columns, form), EXACT[:, :columns], atol=1e-7)
    assert 0 < sum(computed) < 300


@pytest.mark.parametrize("thin", [False, True])
def test_the_sparse_weights_of_many_classes_are_borrowed_too(device, monkeypatch, thin):
    monkeypatch.setattr(borrowed, "FACTOR_FROM", 0 if thin else np.inf)
    verified = VerifiedSums(get_device(device), Kernel("rbf", 0.5), 1e-7)
    found = verified._by_engine(SOURCES, sparse.csr_array(WEIGHTS), TARGETS[:2000])
    np.testing.assert_allclose(found, EXACT[:2000], atol=1e-7)


@pytest.mark.parametrize(
    "struck",
    [
        lambda points: np.arange(len(points)) % 20 == 7,
        lambda points: abs(points[:, 0] - np.median(points[:, 0])) < 0.025,
        lambda points: abs(points).sum(axis=1) > 3,
    ],
    ids=["by place", "by value", "the farthest row"],
)
@pytest.mark.parametrize("error", [1e-5, np.nan])
def test_sums_that_are_wrong_for_some_rows_are_computed_again(monkeypatch, struck, error):
    real, hits = products.kernel_sums, []

    def faulty(left, weights, right):
        hits.append(struck(right.coordinates))
        return real(left, weights, right) + np.where(hits[-1], error, 0)

    monkeypatch.setattr(products, "kernel_sums", faulty)
    np.testing.assert_allclose(sums(), EXACT[:, :1], atol=1e-10)
    assert 0 < np.mean(hits) < 0.06


def test_a_wrong_factor_is_not_used(monkeypatch):
    real, ranks = factors.pivoted_factor, []

    def truncated(*arguments):
        factor, features = real(*arguments)
        ranks.append(factor.rank)
        return factor, features[:10]

    monkeypatch.setattr(borrowed, "FACTOR_FROM", 0)
    monkeypatch.setattr(factors, "pivoted_factor", truncated)
    np.testing.assert_allclose(sums(), EXACT[:, :1], atol=1e-10)
    assert ranks[0] > 10


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
@pytest.mark.parametrize("task", TASKS)
def test_a_small_cell_runs_none_of_the_engines_arithmetic(task, kernel):
    fit = Fit.of(*examples(task, wide=True), posed(task, kernel))
    assert files_of_the_engine(fit) == set()


def test_borrowing_starts_above_the_stated_rows():
    X, y = examples("one-class", INDEPENDENT_ROWS + 1)
    problem = posed("one-class", "rbf", nu=0.02)
    assert files_of_the_engine(Fit.of(X[1:], y[1:], problem)) == set()
    assert "products.py" in files_of_the_engine(Fit.of(X, y, problem))


def files_of_the_engine(fit):
    """Those whose code runs in the check of a good fit, but for the device's hold on BLAS."""
    with cProfile.Profile() as profile:
        assert fit.verdict().optimal
    paths = {Path(path) for path, _, _ in pstats.Stats(profile).stats}
    engine = Path(products.__file__).parents[1]
    return {p.name for p in paths if engine in p.parents and p.parent.name != "devices"}


@pytest.mark.parametrize("form", [np.asarray, widened])
@pytest.mark.parametrize("cancel", [False, True])
def test_repeated_rows_are_summed_once(monkeypatch, form, cancel):
    """Rows that differ by less than a projection can show are not repeats."""
    distinct = np.column_stack([TARGETS[:400], np.full(400, 1e18)])
    X = distinct[np.arange(4000) % 400]
    weights = np.repeat([1.0, -1.0 if cancel else 2.0], 2000)[:, None]
    monkeypatch.setattr(VerifiedSums, "_verified", lambda *given: True)
    verified = VerifiedSums(get_device("cpu"), Kernel("rbf", 0.5), 1e-7)
    expected = np.exp(-0.5 * cdist(X, distinct, "sqeuclidean")).sum(axis=1) * (0 if cancel else 15)
    for rows in X, X[:, :2]:
        found = verified(form(rows), weights, form(rows))
        np.testing.assert_allclose(found[:, 0], expected, atol=1e-6)
    assert len(borrowed._distinct(form(X[:, :2]), RNG)[0]) == 400
