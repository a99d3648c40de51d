"""What a fit costs besides arithmetic: waits for the device, transfers, and memory."""

import gc
from collections import Counter

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel

from gpubench import SVC, kernel_matrix
from gpubench.engine.devices.choice import get_device
from gpubench.engine.solvers.working_sets.rounds import Rounds
from gpubench.measure.clock import timed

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


@pytest.fixture
def allow(gpu):
    """Leaves the engine only so many megabytes."""
    pool = gpu.xp.get_default_memory_pool()

    def allow(megabytes):
        gc.collect()  # a small array that lives on would keep a whole cached block usable
        pool.free_all_blocks()
        pool.set_limit(size=pool.total_bytes() + megabytes * 2**20)

    allow(1000)

    with gpu.xp.cuda.using_allocator(pool.malloc):  # importing cuML installs another
        yield allow
    pool.set_limit(size=0)


def test_tiles_shrink_to_fit_the_free_memory(allow):
    X, y = on_device(4000)
    roomy = SVC().fit(X, y).objective_
    allow(16)  # one working set's tile would take all of that, and K four times as much
    tight = SVC().fit(X, y)
    assert tight.objective_ == pytest.approx(roomy, rel=1e-4)
    assert float((tight.predict(X) == y).mean()) > 0.9


def test_running_out_of_memory_is_a_memory_error_and_the_device_stays_usable(allow):
    X, y = on_device(4000)
    allow(2)
    with pytest.raises(MemoryError, match=r"needs 0\.1 GB"):
        kernel_matrix(X)
    with pytest.raises(MemoryError):
        SVC().fit(X, y)
    allow(100)
    assert SVC().fit(X[:200], y[:200]).converged_


@pytest.mark.gpu
@pytest.mark.parametrize("gpu", ["card"], indirect=True)
def test_a_kernel_matrix_beyond_32_bit_indexes(gpu):
    if gpu.free_bytes() < 12e9:
        pytest.skip("needs 12 GB on the device")
    X = np.random.default_rng(0).normal(size=(47_000, 4)).astype(np.float32)
    K = kernel_matrix(gpu.put(X))
    np.testing.assert_allclose(K[-3:].get(), rbf_kernel(X[-3:], X), atol=1e-5)


def test_the_clock_agrees_with_cuda_events(gpu):
    cuda, A = gpu.xp.cuda, gpu.xp.ones((500, 500))
    start, end = cuda.Event(), cuda.Event()

    def work():
        start.record()
        for _ in range(5):
            A @ A
        end.record()

    # The work must outlast its launches, or a clock that does not wait would pass.
    while min(timed(work, gpu)[1] for _ in range(2)) < 0.05:
        A = gpu.xp.ones((2 * len(A),) * 2)
        assert len(A) <= 16_000, "the clock does not wait for the device"
    _, seconds = timed(work, gpu)
    end.synchronize()
    on_device_s = cuda.get_elapsed_time(start, end) / 1000
    assert 0.99 * on_device_s <= seconds <= 1.5 * on_device_s + 0.05
