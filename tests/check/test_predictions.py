"""Optimal coefficients pass only with the predictions that follow from them."""

import numpy as np
import pytest

from gpubench.check.tasks import Classification
from tests.check.fits import TASKS, Fit, examples, posed


def with_output(fit, **output):
    return fit.verdict(scored=fit.scored._replace(**{"decisions": None} | output))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
@pytest.mark.parametrize(
    ("task", "classes"), [("svm", 2), ("svm", 4), ("svr", 0), ("one-class", 0)]
)
def test_one_wrong_prediction_is_found(task, classes, kernel, dtype):
    X, y = examples(task, classes=classes)
    fit = Fit.of(X.astype(dtype), y, posed(task, kernel, classes))
    predicted, row = fit.scored.predicted.copy(), abs(fit.scored.decisions).min(axis=1).argmax()
    assert with_output(fit).optimal
    was = predicted[row]
    predicted[row] = {"svm": classes - 1 - was, "svr": was + 0.01, "one-class": -was}[task]
    verdict = with_output(fit, predicted=predicted)
    assert not verdict.optimal and "1 of 150 test rows" in verdict.message
    assert verdict.objective == fit.verdict().objective


@pytest.mark.parametrize("task", TASKS)
def test_output_that_is_no_prediction_does_not_pass(task):
    fit = Fit.of(*examples(task), posed(task, "rbf"))
    predicted = fit.scored.predicted
    for wrong in (predicted[1:], predicted[:, None], predicted * np.nan, predicted + 7):
        assert not with_output(fit, predicted=wrong).optimal


def test_decision_values_are_compared_when_they_were_scored():
    fit = Fit.of(*examples("one-class"), posed("one-class", "rbf"))
    assert fit.verdict().optimal
    assert not with_output(fit, decisions=np.sign(fit.scored.decisions)).optimal
    assert not with_output(fit, decisions=1.01 * fit.scored.decisions).optimal


def test_inverted_labels_are_found_when_every_decision_value_is_tiny():
    fit = Fit.of(*examples("svm"), posed("svm", "rbf", C=1e-5))
    assert abs(fit.scored.decisions).max() < 1e-3 and fit.verdict().optimal
    assert not with_output(fit, predicted=1 - fit.scored.predicted).optimal


@pytest.mark.parametrize(
    ("values", "winners"),
    [
        ([1, 1, 1], [0]),
        ([-1, 1, 1], [1]),
        ([1, -1, 1], [0, 1, 2]),  # one vote each
        ([0.001, 1, 1], [0, 1]),  # the first pair could go either way
        ([1, 1, 0.001], [0]),  # the last could, and changes nothing
    ],
)
def test_votes_that_tie_or_nearly_may_go_either_way(values, winners):
    task, values = Classification(posed("svm", "rbf", 3)), np.tile(values, (3, 1))
    allowed = task.allows(np.arange(3), values - 0.01, values + 0.01)
    assert np.flatnonzero(allowed).tolist() == winners
