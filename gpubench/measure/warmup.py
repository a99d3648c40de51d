"""Pay for imports, compilation and the CUDA context before any clock that counts is started."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from gpubench.backends.adapter import Adapter, Problem, Unsupported
from gpubench.check.optimality import check
from gpubench.data.origin import Target
from gpubench.engine.devices.cpu_compiling import compile_notice
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import Solution
from gpubench.study.axes import AXES
from gpubench.study.cells import Cell
from gpubench.study.tasks import TASKS, Task

ROWS = np.random.default_rng(0).normal(1, 1, size=(48, 3))
GAMMA = 0.3


def warm_up(adapter: Adapter, announce: Callable[[str], None]) -> None:
    """Compile what the backend needs for any task."""
    compile_notice.announce = announce
    adapter.compile()


def rehearse(adapter: Adapter, cell: Cell) -> None:
    """Go through a made-up problem of the cell's task, kernel and type."""
    task, kernel, X = TASKS[cell.task], Kernel(cell.kernel, GAMMA), ROWS.astype(cell.dtype)
    if kernel.name not in adapter.kernels:
        return
    with suppress(Unsupported):
        if task.target is None:
            adapter.kernel_matrix(adapter.device.put(X), kernel)
        elif task.name in adapter.tasks:
            y, problem = _made_up(task, kernel)
            solution = adapter.read(_fit(adapter, X, y, problem), y).solution
            if isinstance(solution, Solution):
                check(X, y, problem, solution, adapter.device)


def rehearse_like(adapter: Adapter, cell: Cell, is_sparse: bool) -> None:
    """Fit one made-up problem of the cell's kind, since an outside solver may know no other.

    An error here counts for nothing: the cell's own fit decides.
    """
    task, kernel, X = TASKS[cell.task], Kernel(cell.kernel, GAMMA), ROWS.astype(cell.dtype)
    X = sparse.csr_matrix(X) if is_sparse else X
    with suppress(Exception):
        if task.target is None:
            adapter.kernel_matrix(adapter.device.put(X), kernel)
        elif task.name in adapter.tasks and kernel.name in adapter.kernels:
            y, problem = _made_up(task, kernel)
            if cell.loss:
                problem = replace(problem, parameters={**problem.parameters, "loss": cell.loss})
            _fit(adapter, X, y, replace(problem, threads=cell.threads))


def _made_up(task: Task, kernel: Kernel) -> tuple[np.ndarray, Problem]:
    values = ROWS[:, 0] - 1
    labels: dict[Target | None, np.ndarray] = {
        Target.CLASSES: (values > 0).astype(np.intp),
        Target.VALUES: values,
        Target.OUTLIERS: np.zeros(len(values), np.intp),
    }
    parameters = task.parameters({axis: AXES[axis].default_value()[0] for axis in task.axes})
    n_classes = 2 if task.target is Target.CLASSES else 0
    return labels[task.target], Problem(task.name, kernel, 1e-3, parameters, n_classes)


def _fit(adapter: Adapter, X: Any, y: np.ndarray, problem: Problem) -> Any:
    X_device = adapter.device.put(X)
    model = adapter.fit(X_device, adapter.device.put(y), problem)
    model.predict(X_device)
    return model
