"""What a fit costs besides arithmetic: waits for the device, and transfers."""

from collections import Counter

import pytest
from sklearn.datasets import make_classification

from gpubench import SVC, kernel_matrix
from gpubench.engine.devices.choice import get_device
from gpubench.engine.solvers.working_sets.rounds import Rounds

# Checking the input, forming the problems, and making and certifying the model, by any method.
SETUP_SYNCS, SETUP_UPLOADS = 30, 10


def on_device(rows, features=20, classes=2):
    X, y = make_classification(rows, features, n_informative=5, n_classes=classes, random_state=0)
    return map(get_device("gpu").put, (X, y))


@pytest.mark.parametrize(("classes", "features"), [(2, 20), (3, 20), (2, 70)])
def test_a_round_neither_waits_nor_transfers(standin_gpu, monkeypatch, classes, features):
    X, y = on_device(800 * classes, features=features, classes=classes)
    counts, one_round, within = standin_gpu.counts, Rounds._round, Counter()

    def counted(*arguments):
        before = counts.copy()
        one_round(*arguments)
        within.update(counts - before)

    monkeypatch.setattr(Rounds, "_round", counted)
    SVC(C=100, tol=1e-5, max_iter=10**9).fit(X, y)
    assert (rounds := within["optimise_sets"]) >= 6 and within["rank_rows"]
    assert within["syncs"] == within["uploads"] == 0
    assert counts["syncs"] <= SETUP_SYNCS + 1.5 * rounds
    assert counts["uploads"] <= SETUP_UPLOADS + rounds / 2
    assert counts["bytes_down"] < X.nbytes / 100


@pytest.mark.parametrize("classes", [2, 3])
def test_an_interior_point_step_takes_two_waits_and_one_upload(standin_gpu, classes):
    X, y = on_device(2500, classes=classes)
    counts = standin_gpu.counts
    SVC(kernel="linear").fit(300 * X, y)
    assert (steps := counts["advance"]) >= 10
    assert counts["syncs"] <= SETUP_SYNCS * 2 / 3 + 2 * steps
    assert counts["uploads"] <= SETUP_UPLOADS + steps
    assert counts["bytes_down"] < X.nbytes / 100


def test_prediction_and_kernel_matrices_bring_only_a_few_numbers_to_the_host(standin_gpu):
    X, y = on_device(500)
    model = SVC().fit(X, y)
    for work in (model.predict, model.decision_function, kernel_matrix):
        standin_gpu.counts.clear()
        work(X)
        assert standin_gpu.counts["bytes_down"] <= 32
        assert standin_gpu.counts["syncs"] <= 5
