"""gpubench's own engine. On the CPU this is the `numpy` backend."""

from typing import Any

import numpy as np

from gpubench.backends.adapter import Adapter, Fitted, Problem, favour_first, kernel_arguments
from gpubench.engine.devices.choice import get_device
from gpubench.engine.estimators.matrix import kernel_matrix
from gpubench.engine.estimators.svc import SVC
from gpubench.engine.estimators.warmup import warm_up
from gpubench.engine.kernels.formulas import KERNELS, Kernel


class Engine(Adapter):
    kernels = tuple(KERNELS)

    def __init__(self, device: str = "cpu") -> None:
        self.device = get_device(device)

    def compile(self) -> None:
        warm_up(self.device.name)

    def fit(self, X: Any, y: Any, problem: Problem) -> Any:
        return SVC(
            **problem.arguments(),
            loss=problem.loss,
            decision_function_shape="ovo",
            device=self.device.name,
        ).fit(X, y)

    def decisions(self, model: Any, X: Any) -> np.ndarray:
        values = self.device.get(model.decision_function(X)).reshape(X.shape[0], -1)
        return favour_first(values, len(model.classes_))

    def read(self, model: Any, y: np.ndarray) -> Fitted:
        # An interior point leaves no alpha at exactly 0, so the model does the counting.
        n_support, iterations = int(model.n_support_.sum()), int(model.n_iter_.sum())
        return Fitted(model.solution_, n_support, model.method_, model.compute_dtype_, iterations)

    def kernel_matrix(self, X: Any, kernel: Kernel) -> Any:
        arguments = kernel_arguments(kernel)
        return kernel_matrix(X, kernel=kernel.name, device=self.device.name, **arguments)
