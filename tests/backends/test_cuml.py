"""The adapter against the real cuML classes, which needs the package but no driver.

cuML's own Python code splits the class pairs and maps their rows. Only what touches the device is
replaced: its arrays by NumPy's, and its binary solver by LIBSVM.
"""

import inspect
import math
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR

from gpubench.backends.adapter import Problem, Unsupported, kernel_arguments
from gpubench.check.optimality import Scored, check
from gpubench.engine.devices.choice import get_device, gpu_available
from gpubench.engine.kernels.formulas import KERNELS, Kernel

pytestmark = pytest.mark.cuml

X, y = load_wine(return_X_y=True)
X = scale(X)
RBF = Kernel("rbf", gamma=0.1)


def classification(loss, classes, kernel=RBF):
    return Problem("svm", kernel, 1e-6, {"C": 2.0, "loss": loss}, classes)


@pytest.fixture
def module():
    return pytest.importorskip("gpubench.backends.cuml", exc_type=ImportError)


@pytest.fixture
def adapter(module):
    made = object.__new__(module.Cuml)
    made.device = get_device("cpu")
    return made


@pytest.fixture
def on_the_host(module, monkeypatch):
    import cuml.multiclass.multiclass as multiclass
    import cuml.svm.svc as svc

    def libsvm(self, X, y, sample_weight):
        names = ("C", "kernel", "gamma", "degree", "coef0", "tol")
        self.twin = SVC(**{name: getattr(self, name) for name in names}).fit(X, y)
        self._support_, self._intercept_ = self.twin.support_, self.twin.intercept_
        vars(self).update(dual_coef_=self.twin.dual_coef_, n_iter_=self.twin.n_iter_)
        self.shape_fit_ = X.shape

    def check_inputs(self, X, y, weights, return_classes=False, **options):
        classes, codes = np.unique(y, return_inverse=True)
        return (X, codes, weights, classes) if return_classes else (X, y, weights)

    for part in (svc, multiclass):
        monkeypatch.setattr(part, "cp", np)
        monkeypatch.setattr(part, "check_inputs", check_inputs)
    monkeypatch.setattr(svc, "process_class_weight", lambda *arguments, **options: (None, None))
    # The wrappers convert what is returned to CuPy's arrays.
    for owner in (svc.SVC, multiclass.OneVsOneClassifier):
        monkeypatch.setattr(owner, "fit", inspect.unwrap(owner.fit))
    for name in ("support_", "intercept_"):
        wrapped = getattr(svc.SVC, name)
        monkeypatch.setattr(svc.SVC, name, property(inspect.unwrap(wrapped.fget), wrapped.fset))
    monkeypatch.setattr(svc.SVC, "dual_coef_", None)
    monkeypatch.setattr(svc.SVC, "_fit", libsvm)
    monkeypatch.setattr(svc.SVC, "decision_function", lambda m, X: m.twin.decision_function(X))


@pytest.mark.parametrize("classes", [2, 3])
def test_the_coefficients_of_every_pair_are_read(adapter, on_the_host, classes):
    order = np.random.default_rng(0).permutation(np.flatnonzero(y < classes))
    rows, labels = X[order], y[order]
    problem = classification("hinge", classes)
    model = adapter.fit(rows, labels, problem)
    fitted = adapter.read(model, labels)

    reference = SVC(**problem.arguments(), decision_function_shape="ovo").fit(rows, labels)
    expected = reference.decision_function(rows).reshape(len(rows), -1)
    sign = -1 if classes == 2 else 1
    np.testing.assert_allclose(adapter.decisions(model, rows), sign * expected, atol=1e-4)
    scored = Scored(rows, reference.predict(rows), adapter.decisions(model, rows))
    assert check(rows, labels, problem, fitted.solution, adapter.device, scored).optimal
    assert fitted.n_support == len(reference.support_)


def test_the_coefficients_of_a_regressor_are_read(module, adapter, monkeypatch):
    problem, target = Problem("svr", RBF, 1e-6, {"C": 2.0, "epsilon": 0.3}), X[:, 0]
    twin = SVR(**problem.arguments()).fit(X, target)

    def libsvm(self, X, y):
        assert problem.arguments().items() <= self.get_params().items()
        vars(self).update({name: getattr(twin, name) for name in (*arrays, "n_iter_")})
        return self

    arrays = ("support_", "dual_coef_", "intercept_")
    for name in arrays:  # these would convert to CuPy's arrays
        monkeypatch.setattr(module.SVR, name, None)
    monkeypatch.setattr(module.SVR, "fit", libsvm)
    monkeypatch.setattr(module.SVR, "predict", lambda self, X: twin.predict(X))
    model = adapter.fit(X, target, problem)
    scored = Scored(X, twin.predict(X), adapter.decisions(model, X))
    solution = adapter.read(model, target).solution
    assert check(X, target, problem, solution, adapter.device, scored).optimal


def test_the_squared_hinge_is_optimal_for_two_classes_and_refused_for_more(
    module, adapter, on_the_host, monkeypatch
):
    monkeypatch.setattr(module, "pairwise_kernels", pairwise_kernels)
    rows, labels = X[y < 2], y[y < 2]
    model = adapter.fit(rows, labels, classification("squared-hinge", 2))
    solution = adapter.read(model, labels).solution
    assert math.inf == model.svc.C
    assert check(rows, labels, classification("squared-hinge", 2), solution, adapter.device).optimal
    with pytest.raises(Unsupported, match="two classes"):
        adapter.fit(X, y, classification("squared-hinge", 3))


@pytest.mark.parametrize("name", KERNELS)
def test_cuml_knows_every_kernel_and_argument(module, name):
    from cuml.metrics.pairwise_kernels import PAIRWISE_KERNEL_FUNCTIONS

    kernel = Kernel(name, gamma=0.5, degree=2)
    arguments = classification("hinge", 2, kernel).arguments()
    model = module.SVC(**arguments)
    assert arguments.items() <= model.get_params().items()
    model._get_kernel_type()
    accepted = list(inspect.signature(PAIRWISE_KERNEL_FUNCTIONS[name]).parameters)[2:]
    assert set(kernel_arguments(kernel)) == set(accepted)  # so no default of cuML's applies


def test_peak_memory_adds_what_was_held_to_rmms_peak(module, adapter, monkeypatch):
    statistics = module.rmm.statistics
    held, since = (statistics.Statistics(n, 1, 2 * n, 1, 3 * n, 1) for n in (100, 1000))
    counters = SimpleNamespace(
        pop_statistics=lambda: held, push_statistics=lambda: held, get_statistics=lambda: since
    )
    assert all(hasattr(statistics, name) for name in vars(counters))
    monkeypatch.setattr(module.rmm, "statistics", counters)
    adapter.reset_peak()
    assert adapter.peak_bytes() == 100 + 2000


def test_without_a_driver_the_backend_refuses_to_load(module):
    if gpu_available():
        pytest.skip("there is a driver")
    with pytest.raises(ValueError, match="No GPU"):
        module.Cuml()
