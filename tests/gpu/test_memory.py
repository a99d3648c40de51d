"""The engine with little device memory, and with very much."""

import gc

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from gpubench import SVC, kernel_matrix
from tests.gpu.cases import clouds


@pytest.fixture
def allow(gpu):
    """Leaves the engine only so many megabytes."""
    pool = gpu.xp.get_default_memory_pool()

    def allow(megabytes):
        gc.collect()  # a small array that lives on would keep a whole cached block usable
        pool.free_all_blocks()
        pool.set_limit(size=pool.total_bytes() + megabytes * 2**20)

    allow(1000)

    with gpu.xp.cuda.using_allocator(pool.malloc):  # the emulator and cuML each set another
        yield allow
    pool.set_limit(size=0)


def test_tiles_shrink_to_fit_the_free_memory(gpu, allow):
    X, y = map(gpu.put, clouds(4000, 20, apart=4))
    roomy = SVC().fit(X, y).objective_
    allow(16)  # one working set's tile would take all of that, and K four times as much
    tight = SVC().fit(X, y)
    assert tight.objective_ == pytest.approx(roomy, rel=1e-4)
    assert float((tight.predict(X) == y).mean()) > 0.9


def test_running_out_of_memory_is_a_memory_error_and_the_device_stays_usable(gpu, allow):
    X, y = map(gpu.put, clouds(4000, 20, apart=4))
    allow(2)
    with pytest.raises(MemoryError, match=r"needs 0\.1 GB"):
        kernel_matrix(X)
    with pytest.raises(MemoryError):
        SVC().fit(X, y)
    allow(100)
    assert SVC().fit(X[:200], y[:200]).converged_


@pytest.mark.hardware
def test_a_kernel_matrix_beyond_32_bit_indexes(gpu):
    if gpu.free_bytes() < 12e9:
        pytest.skip("needs 12 GB on the device")
    X = np.random.default_rng(0).normal(size=(47_000, 4)).astype(np.float32)
    K = kernel_matrix(gpu.put(X))
    np.testing.assert_allclose(K[-3:].get(), rbf_kernel(X[-3:], X), atol=1e-5)
