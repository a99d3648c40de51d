"""The cuML adapter. On the emulator cuML's own Python runs, with LIBSVM as its binary solver.

test_conformance.py has what every backend must do.
"""

import inspect
import math
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from gpubench.backends.adapter import Problem, Unsupported, kernel_arguments
from gpubench.backends.registry import BACKENDS
from gpubench.check.optimality import Scored, check
from gpubench.engine.kernels.formulas import KERNELS, Kernel

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not find_spec("cuml"), reason="needs cuML")]

X, y = load_wine(return_X_y=True)
X = np.maximum(scale(X), 0)
RBF = Kernel("rbf", gamma=0.1)
MIB = 2**20


def classification(classes, loss="hinge", kernel=RBF):
    return Problem("svm", kernel, 1e-6, {"C": 2.0, "loss": loss}, classes)


@pytest.fixture
def adapter():
    return BACKENDS["cuml"].load()


def fit(adapter, rows, labels, problem):
    return adapter.fit(adapter.device.put(rows), adapter.device.put(labels), problem)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 3])
def test_every_pair_is_read_and_predicts(adapter, classes, form):
    order = np.random.default_rng(0).permutation(np.flatnonzero(y < classes))
    rows, labels, problem = form(X[order]), y[order], classification(classes)
    model, on_device = fit(adapter, rows, labels, problem), adapter.device.put(rows)
    scored = Scored(rows, model.predict(on_device).get(), adapter.decisions(model, on_device))
    fitted = adapter.read(model, labels)

    reference = SVC(**problem.arguments(), decision_function_shape="ovo").fit(X[order], labels)
    expected = reference.decision_function(X[order]).reshape(len(order), -1)
    np.testing.assert_allclose(scored.decisions, expected * (-1 if classes == 2 else 1), atol=1e-4)
    np.testing.assert_array_equal(scored.predicted, reference.predict(X[order]))
    assert check(rows, labels, problem, fitted.solution, adapter.device, scored).optimal
    assert fitted.n_support == len(reference.support_)


def test_the_squared_hinge_is_optimal_for_two_classes_and_refused_for_more(adapter):
    rows, labels, problem = X[y < 2], y[y < 2], classification(2, "squared-hinge")
    model = fit(adapter, rows, labels, problem)
    assert (model.svc.kernel, model.svc.C) == ("precomputed", math.inf)
    assert check(
        rows, labels, problem, adapter.read(model, labels).solution, adapter.device
    ).optimal
    with pytest.raises(Unsupported, match="two classes"):
        fit(adapter, X, y, classification(3, "squared-hinge"))
    with pytest.raises(Unsupported, match="only for dense"):
        fit(adapter, sparse.csr_array(rows), labels, problem)


@pytest.mark.parametrize("name", KERNELS)
def test_no_default_of_cumls_kernels_applies(name):
    function = import_module("cuml.metrics.pairwise_kernels").PAIRWISE_KERNEL_FUNCTIONS[name]
    _, _, *accepted = inspect.signature(function).parameters
    assert set(kernel_arguments(Kernel(name))) == set(accepted)


@pytest.mark.parametrize(
    ("class_sizes", "dtype", "free_bytes", "cache_bytes"),
    [
        ([25_000, 25_000], "float32", 80e9, 4 * 2e9),
        ([25_000, 25_000], "float64", 80e9, 8 * 2e9),
        ([12_000, 5_000, 8_000, 5_000], "float64", 80e9, 8 * 20_000**2),
        ([25_000, 25_000], "float64", 8e9, 2e9),
        ([50, 50], "float64", 80e9, 1024 * MIB),
    ],
)
def test_the_cache_holds_the_largest_pair_but_never_more_than_an_int_counts(
    adapter, monkeypatch, class_sizes, dtype, free_bytes, cache_bytes
):
    monkeypatch.setattr("cuml.svm.SVC.fit", lambda model, X, y: model)
    monkeypatch.setattr(adapter.device, "free_bytes", lambda: free_bytes)
    labels = np.repeat(np.arange(len(class_sizes)), class_sizes)
    adapter.reset_peak()
    model = fit(
        adapter, np.zeros((len(labels), 1), dtype), labels, classification(len(class_sizes))
    )
    assert model.cache_size * MIB == pytest.approx(cache_bytes, rel=0.01)


def test_a_repeated_fit_finds_its_memory_in_a_pool_that_can_be_emptied(adapter):
    runtime = adapter.device.xp.cuda.runtime

    def reserved_bytes():
        adapter.device.synchronize()
        pool = runtime.deviceGetDefaultMemPool(runtime.getDevice())
        return runtime.memPoolGetAttribute(pool, runtime.cudaMemPoolAttrReservedMemCurrent)

    fit(adapter, X, y, classification(3))
    assert reserved_bytes() >= 1024 * MIB  # the kernel cache, which the fit has freed
    adapter.reset_peak()
    assert reserved_bytes() < 512 * MIB


def test_the_peak_counts_what_was_held_and_forgets_what_was_freed(adapter):
    xp = adapter.device.xp
    xp.empty(64 * MIB, np.uint8)
    held = xp.empty(4 * MIB, np.uint8)
    adapter.reset_peak()
    xp.empty(MIB, np.uint8)
    assert adapter.peak_bytes() == held.nbytes + MIB


def test_the_engine_gets_its_own_pool_back_beside_cuml(adapter):
    engine = BACKENDS["cupy"].load()
    engine.reset_peak()
    before = engine.peak_bytes()
    engine.device.xp.empty(64 * MIB, np.uint8)
    assert engine.peak_bytes() == before + 64 * MIB
