"""Pay for imports, compilation and the CUDA context before any clock that counts is started."""

from collections.abc import Callable
from itertools import product

import numpy as np

from gpubench.backends.adapter import Adapter, Problem
from gpubench.check.optimality import check
from gpubench.engine.devices.cpu_compiler import compile_notice
from gpubench.engine.kernels.formulas import Kernel
from gpubench.study.values import DTYPES

ROWS = 48


def warm_up(adapter: Adapter, announce: Callable[[str], None]) -> None:
    compile_notice.announce = announce
    adapter.compile()
    _rehearse(adapter)


def _rehearse(adapter: Adapter) -> None:
    """Fit, predict and check a made-up problem with every kernel and type."""
    device = adapter.device
    rows = np.random.default_rng(0).normal(size=(ROWS, 3))
    y = (rows[:, 0] > 0).astype(np.int64)
    for name, dtype in product(adapter.kernels, DTYPES):
        problem = Problem("svm", Kernel(name, gamma=0.3), 1e-3, {"C": 1.0, "loss": "hinge"}, 2)
        X = rows.astype(dtype)
        X_device = device.put(X)
        model = adapter.fit(X_device, device.put(y), problem)
        model.predict(X_device)
        adapter.kernel_matrix(X_device, problem.kernel)
        solution = adapter.read(model, y).solution
        check(X, y, problem, solution, device)
