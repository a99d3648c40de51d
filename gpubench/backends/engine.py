"""gpubench's own engine. On the CPU this is the `numpy` backend."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gpubench.backends.adapter import Adapter, Fitted, Problem, kernel_arguments, require_task
from gpubench.backends.libsvm_layout import read_decisions
from gpubench.engine.devices.choice import get_device
from gpubench.engine.estimators.matrix import kernel_matrix
from gpubench.engine.estimators.one_class import OneClassSVM
from gpubench.engine.estimators.svc import SVC
from gpubench.engine.estimators.svr import SVR
from gpubench.engine.estimators.warmup import warm_up
from gpubench.engine.kernels.formulas import KERNELS, Kernel

ESTIMATORS: dict[str, Callable[..., Any]] = {
    "svm": partial(SVC, decision_function_shape="ovo"),
    "svr": SVR,
    "one-class": OneClassSVM,
}


class Engine(Adapter):
    tasks = tuple(ESTIMATORS)
    kernels = tuple(KERNELS)

    def __init__(self, device: str = "cpu") -> None:
        self.device = get_device(device)

    def compile(self) -> None:
        if self.device.name == "gpu":  # on the CPU, a sample that compiles is taken again
            warm_up("gpu")

    def fit(self, X: Any, y: Any, problem: Problem) -> Any:
        require_task(self, problem, "The engine")
        arguments = {**problem.arguments(), **problem.parameters}
        return ESTIMATORS[problem.task](**arguments, device=self.device.name).fit(X, y)

    def decisions(self, model: Any, X: Any) -> np.ndarray:
        return read_decisions(model, X, self.device)

    def read(self, model: Any, y: np.ndarray) -> Fitted:
        # An interior point leaves no alpha at exactly 0, so the model does the counting.
        n_support, iterations = int(np.sum(model.n_support_)), int(np.sum(model.n_iter_))
        return Fitted(model.solution_, n_support, model.method_, model.compute_dtype_, iterations)

    def kernel_matrix(self, X: Any, kernel: Kernel) -> Any:
        arguments = kernel_arguments(kernel)
        return kernel_matrix(X, kernel=kernel.name, device=self.device.name, **arguments)
