"""The routines and their words, as CUDA."""

from collections import Counter

import numpy as np
import pytest
from numpy import float64, int32

from gpubench.engine.devices.arrays import on_gpu
from gpubench.engine.devices.choice import get_device
from gpubench.engine.devices.routines import (
    GPU_THREADS,
    argmax_finish,
    argmax_start,
    argmax_update,
    block_max,
    block_size,
    block_sum,
    thread_id,
)
from gpubench.engine.estimators.warmup import warm_up
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.kernels.points import Points
from gpubench.engine.kernels.row_cache import RowCache
from gpubench.engine.problems import tasks
from gpubench.engine.solvers.working_sets import smo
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


def summary(gpu, values):
    """Return what a whole thread block makes of the values, on which all its threads must agree."""
    out = gpu.xp.empty((GPU_THREADS, 3))
    gpu.launch(summarise, 1, gpu.put(values), out)
    np.testing.assert_array_equal(out.get(), np.tile(out[0].get(), (GPU_THREADS, 1)))
    return out[0].get()


@pytest.mark.parametrize(("size", "shift"), [(1, 0), (37, -9), (1001, 0)])
def test_reductions_over_a_thread_block(gpu, size, shift):
    values = np.random.default_rng(size).normal(size=size) + shift
    expected = values.sum(), values.max(), values.argmax()
    np.testing.assert_allclose(summary(gpu, values), expected)


@pytest.mark.parametrize("share", [0.3, 1])
def test_threads_agree_on_a_winner_among_nans(gpu, share):
    values = np.random.default_rng(0).normal(size=300)
    values[np.random.default_rng(1).random(300) < share] = np.nan
    assert 0 <= summary(gpu, values)[2] < 300


def test_every_routine_gives_the_cpus_result(gpu, monkeypatch):
    """In a grid of two blocks, so that a thread block takes one block of work after another."""
    launch, cpu, seen = type(gpu).launch, get_device("cpu"), Counter()
    # SMO takes another path after any difference in rounding. Whole fits show that it is right.
    comparable = {routine for routine in ROUTINES if routine.__module__ != smo.__name__}

    def launch_on_both(device, routine, blocks, *arguments, **options):
        seen[form := (routine, options.get("real"), options.get("formula"))] += 1
        # The first launch of a form often starts from zeros.
        if routine not in comparable or seen[form] not in (1, 3):
            return launch(device, routine, blocks, *arguments, **options)
        copies = [gpu.get(argument) for argument in arguments]
        launch(device, routine, blocks, *arguments, **options)
        cpu.launch(routine, blocks, *copies, **options)
        for ours, cpus in zip(arguments, copies, strict=True):
            if on_gpu(ours):
                np.testing.assert_allclose(ours.get(), cpus, 1e-4, 1e-4, err_msg=str(form))

    monkeypatch.setattr("gpubench.engine.devices.gpu.MAX_BLOCKS", 2)
    monkeypatch.setattr(type(gpu), "launch", launch_on_both)
    warm_up("gpu")
    assert {routine for routine, *_ in seen} >= ROUTINES


@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_smo_ends_on_kernel_values_that_are_not_finite(gpu, poison):
    X = np.random.default_rng(0).normal(size=(20, 2))
    X[::3] = poison
    (batch,) = tasks.classification(gpu, gpu.put(np.arange(20) % 2), np.ones(1), "hinge")
    with gpu.busy():
        points = Points.of(gpu, Kernel("linear"), gpu.put(X))
        outcome = WorkingSets(RowCache(points, 0), points, batch, Options()).run(budget=1)
    assert not outcome.solved.any()
