"""Pay for imports, compilation and the CUDA context before any clock that counts is started."""

from collections.abc import Callable
from itertools import product

import numpy as np

from gpubench.backends.adapter import Adapter, Problem
from gpubench.check.optimality import check
from gpubench.data.origin import Target
from gpubench.engine.devices.cpu_compiler import compile_notice
from gpubench.engine.kernels.formulas import Kernel
from gpubench.study.axes import AXES
from gpubench.study.choices import dtypes
from gpubench.study.tasks import Task

ROWS = 48


def warm_up(adapter: Adapter, announce: Callable[[str], None]) -> None:
    """Compile what the backend needs for any task."""
    compile_notice.announce = announce
    adapter.compile()


def rehearse(adapter: Adapter, task: Task) -> None:
    """Go through a made-up problem of the task with every kernel and type."""
    rows = np.random.default_rng(0).normal(1, 1, size=(ROWS, 3))
    for name, dtype in product(adapter.kernels, dtypes()):
        X, kernel = rows.astype(dtype), Kernel(name, gamma=0.3)
        if task.target is None:
            adapter.kernel_matrix(adapter.device.put(X), kernel)
        elif task.name in adapter.tasks:
            _fit_and_check(adapter, task, kernel, X, _labels(task.target, rows[:, 0] - 1))


def _labels(target: Target, values: np.ndarray) -> np.ndarray:
    return {
        Target.CLASSES: (values > 0).astype(np.intp),
        Target.VALUES: values,
        Target.OUTLIERS: np.zeros(len(values), np.intp),
    }[target]


def _fit_and_check(
    adapter: Adapter, task: Task, kernel: Kernel, X: np.ndarray, y: np.ndarray
) -> None:
    parameters = {axis: AXES[axis].default_value()[0] for axis in task.axes}
    n_classes = 2 if task.target is Target.CLASSES else 0
    problem, device = Problem(task.name, kernel, 1e-3, parameters, n_classes), adapter.device
    X_device = device.put(X)
    model = adapter.fit(X_device, device.put(y), problem)
    model.predict(X_device)
    check(X, y, problem, adapter.read(model, y).solution, device)
