"""Class pairs that are judged at once get the figures that each would get alone."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from gpubench.check import entries, spaces
from gpubench.engine.problems.solution import Polynomial, Solution
from tests.check.fits import Fit, examples, posed

CLASSES = 6
PAIRS = list(combinations(range(CLASSES), 2))


@pytest.fixture(params=["dense table", "sparse table"])
def table(request, monkeypatch):
    monkeypatch.setattr(entries, "DENSE_UP_TO", 10**9 * (request.param == "dense table"))


def uneven_fit(kernel, wide=False):
    X, y = examples("svm", 300, CLASSES + 2, wide)
    return Fit.of(X, np.minimum(y, CLASSES - 1), posed("svm", kernel, CLASSES))


def with_expansion(fit, number, **changes):
    expansions = list(fit.solution.expansions)
    expansions[number] = expansions[number]._replace(**changes)
    return replace(fit, solution=Solution(expansions))


def alone(fit, number):
    rows, expansion = np.flatnonzero(np.isin(fit.y, PAIRS[number])), fit.solution.expansions[number]
    solution = Solution([expansion._replace(rows=np.searchsorted(rows, expansion.rows))])
    y = (fit.y[rows] == PAIRS[number][1]).astype(int)
    return Fit(fit.X[rows], y, replace(fit.problem, n_classes=2), solution).verdict()


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_each_pair_counts_as_it_would_alone(table, kernel, wide):
    fit = uneven_fit(kernel, wide)
    assert fit.verdict().optimal
    coefficients = fit.solution.expansions[7].coefficients
    fit = with_expansion(fit, 7, coefficients=coefficients * (1 + (coefficients > 0) / 4))
    whole, each = fit.verdict(), [alone(fit, number) for number in range(len(PAIRS))]
    assert [k for k, verdict in enumerate(each) if not verdict.optimal] == [7]
    assert whole.objective == pytest.approx(sum(v.objective for v in each), rel=1e-10)
    assert not whole.optimal and whole.duality_gap == pytest.approx(each[7].duality_gap, rel=1e-8)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "sigmoid"])
def test_any_one_wrong_pair_fails_the_fit(table, kernel):
    fit = uneven_fit(kernel)
    for number, expansion in enumerate(fit.solution.expansions):
        wrong = with_expansion(fit, number, intercept=expansion.intercept + 3)
        assert not wrong.verdict(scored=None).optimal


def test_listed_weights_of_wide_sparse_rows_give_the_figures_of_their_expansions():
    fit = uneven_fit("linear", wide=True)
    expansions = fit.solution.expansions
    weights = np.array([e.coefficients @ fit.X[e.rows] for e in expansions])
    listed = Polynomial(np.arange(fit.X.shape[1])[::-1, None], weights[:, ::-1])
    verdict = replace(fit, solution=Solution(expansions, listed)).verdict(
        scored=fit.scored.part(np.arange(40))
    )
    assert verdict.optimal and verdict.objective == pytest.approx(fit.verdict().objective)


@pytest.mark.parametrize("stranger", [0, 2, 5])
def test_a_support_vector_of_a_third_class_is_refused(stranger):
    fit, number = uneven_fit("rbf"), PAIRS.index((1, 3))
    only = {"rows": np.argmax(fit.y == stranger)[None], "coefficients": np.ones(1)}
    assert "no row of its problem" in with_expansion(fit, number, **only).verdict().message


@pytest.mark.parametrize("wide", [False, True])
def test_half_of_a_symmetric_matrix_gives_the_same_figures(monkeypatch, wide):
    fit = Fit.of(*examples("svr", 800, wide=wide), posed("svr", "rbf"))
    whole = fit.verdict()
    monkeypatch.setattr(spaces, "SYMMETRY_FROM", 0)
    half = fit.verdict()
    assert half.optimal and half.objective == pytest.approx(whole.objective, rel=1e-10)
