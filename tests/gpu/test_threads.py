"""The routines with the GPU's own words, on Python threads with real barriers."""

from collections import Counter
from importlib import import_module

import numpy as np
import pytest
from numpy import float64, int32

from gpubench import SVC
from gpubench.engine.devices import batches
from gpubench.engine.devices.arrays import on_gpu
from gpubench.engine.devices.choice import get_device
from gpubench.engine.devices.routines import (
    argmax_finish,
    argmax_start,
    argmax_update,
    block_max,
    block_size,
    block_sum,
    sync,
    thread_id,
)
from gpubench.engine.estimators.warmup import warm_up
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.kernels.points import Points
from gpubench.engine.kernels.products import kernel_sums
from gpubench.engine.kernels.row_cache import RowCache
from gpubench.engine.problems import tasks
from gpubench.engine.solvers.working_sets.method import Options, WorkingSets
from tests.gpu.routines import ROUTINES


def summarise(first, last, values, out):
    total, largest, best = float64(0), float64(-1e30), argmax_start()
    for t in range(thread_id(), int32(values.shape[0]), block_size()):
        total, largest = total + values[t], max(largest, values[t])
        best = argmax_update(best, values[t], t)
    out[thread_id(), 0] = block_sum(total)
    out[thread_id(), 1] = block_max(largest)
    out[thread_id(), 2] = argmax_finish(best)


def summary(gpu, request, values):
    """Return what a whole thread block makes of the values, on which all its threads must agree."""
    if "standin_gpu" in request.fixturenames:
        request.getfixturevalue("standin_gpu").on_threads = True
    out = gpu.xp.empty((256, 3))
    gpu.launch(summarise, 1, gpu.put(values), out)
    np.testing.assert_array_equal(out.get(), np.tile(out[0].get(), (256, 1)))
    return out[0].get()


@pytest.mark.parametrize(("size", "shift"), [(1, 0), (37, -9), (1001, 0)])
def test_reductions_over_a_thread_block(gpu, request, size, shift):
    values = np.random.default_rng(size).normal(size=size) + shift
    expected = values.sum(), values.max(), values.argmax()
    np.testing.assert_allclose(summary(gpu, request, values), expected)


@pytest.mark.parametrize("share", [0.3, 1])
def test_threads_agree_on_a_winner_among_nans(gpu, request, share):
    values = np.random.default_rng(0).normal(size=300)
    values[np.random.default_rng(1).random(300) < share] = np.nan
    assert 0 <= summary(gpu, request, values)[2] < 300


@pytest.fixture
def small_blocks(standin_gpu, monkeypatch):
    """Three warps of four threads, which divide no padded size, and a grid of two blocks."""
    words, gpu = (
        import_module(f"gpubench.engine.devices.{name}") for name in ("gpu_compiler", "gpu")
    )
    for name, value in {"THREADS": 12, "WARP": 4, "WARPS": 3, "LEVELS": 2}.items():
        monkeypatch.setattr(words, name, value)
    monkeypatch.setattr(gpu, "MAX_BLOCKS", 2)
    monkeypatch.setattr(gpu.Gpu, "working_set", 64)
    monkeypatch.setattr(batches, "CHUNK", 64)
    words.compiled.cache_clear()
    yield gpu.Gpu
    words.compiled.cache_clear()


def test_every_routine_gives_the_cpus_result(small_blocks, standin_gpu, monkeypatch):
    launch, seen, compared = small_blocks.launch, Counter(), set()

    def launch_both_ways(device, routine, blocks, *arguments, **options):
        form = routine, options.get("real"), options.get("formula")
        seen[form] += 1
        if seen[form] not in (1, 3):  # the first launch starts from zeros
            return launch(device, routine, blocks, *arguments, **options)
        copies = [a.copy() if on_gpu(a) else a for a in arguments]
        for standin_gpu.on_threads, given in ((True, copies), (False, arguments)):
            launch(device, routine, blocks, *given, **options)
        for ours, cpus in zip(copies, arguments, strict=True):
            if on_gpu(ours):
                np.testing.assert_allclose(ours.get(), cpus.get(), 1e-4, 1e-4, err_msg=str(form))
        compared.add(routine)

    monkeypatch.setattr(small_blocks, "launch", launch_both_ways)
    X = np.random.default_rng(0).normal(size=(270, 3))
    points = Points.of(gpu := get_device("gpu"), Kernel("rbf"), gpu.put(X))
    kernel_sums(points[:131], gpu.xp.ones(131), points)  # two layers and two strips
    SVC(max_iter=10**9, device="gpu").fit(X[:180], X[:180].argmax(axis=1))
    SVC(kernel="linear", device="gpu").fit(300 * X, X.argmax(axis=1))
    warm_up("gpu")
    assert compared == ROUTINES


@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_smo_ends_on_kernel_values_that_are_not_finite(small_blocks, standin_gpu, poison):
    gpu, X = get_device("gpu"), np.random.default_rng(0).normal(size=(20, 2))
    X[::3] = poison
    (batch,) = tasks.classification(gpu, gpu.put(np.arange(20) % 2), np.ones(1), "hinge")
    standin_gpu.on_threads = True
    with gpu.busy():
        points = Points.of(gpu, Kernel("linear"), gpu.put(X))
        assert (
            not WorkingSets(RowCache(points, 0), points, batch, Options())
            .run(budget=1)
            .solved.any()
        )


def divergent(first, last):
    if thread_id() == 0:
        sync()


def test_a_barrier_that_only_some_threads_reach_is_noticed(small_blocks, standin_gpu):
    standin_gpu.on_threads = True
    with pytest.raises(RuntimeError, match="different barriers"):
        get_device("gpu").launch(divergent, 1)
