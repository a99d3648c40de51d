"""What a backend is given, and what it hands back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from gpubench.engine.devices.device import Device
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import Solution


class Unsupported(Exception):
    """The backend cannot express this problem. The message gives the reason."""


@dataclass(frozen=True)
class Problem:
    """One SVM to fit.

    `parameters` holds the task's own axes: C and loss for "svm", C and epsilon for "svr", and nu
    for "one-class". Only "svm" has classes.
    """

    task: str
    kernel: Kernel
    tol: float
    parameters: Mapping[str, Any]
    n_classes: int = 0

    def arguments(self) -> dict[str, Any]:
        """The arguments of scikit-learn's estimator for the task, which has no choice of loss."""
        own = {name: value for name, value in self.parameters.items() if name != "loss"}
        return {"kernel": self.kernel.name, "tol": self.tol, **own, **kernel_arguments(self.kernel)}


@dataclass(frozen=True)
class Fitted:
    solution: Solution
    n_support: int
    method: str
    compute_dtype: str
    iterations: int | None


class Adapter(Protocol):
    """Arrays go in and come out on the adapter's device, unless a method says otherwise."""

    device: Device
    tasks: tuple[str, ...] = ("svm",)  # `fit` raises `Unsupported` for any other
    kernels: tuple[str, ...] = ("linear", "poly", "rbf", "sigmoid")  # LIBSVM's
    compiles_on_demand: bool = False  # so each cell needs a first run that is not timed

    def compile(self) -> None:
        """Compile whatever a few tiny fits would not reach."""

    def fit(self, X: Any, y: Any, problem: Problem) -> Any:
        """Return a new model with a `predict` method.

        For "svm", `y` and the predictions are class indexes, and for "svr" they are values. For
        "one-class", `y` is ignored, and a prediction is +1 for a normal row and -1 for an outlier.
        """
        ...

    def decisions(self, model: Any, X: Any) -> np.ndarray:
        """Host values of shape (rows, functions), with the order and signs of `Solution`."""
        ...

    def recall(self, model: Any, X: Any) -> np.ndarray:
        """Host predictions that are not timed, and so may be made in any quicker way."""
        return self.device.get(model.predict(X))

    def read(self, model: Any, y: np.ndarray) -> Fitted:
        """Copy the coefficients to the host. `y` is the host's copy of the training targets."""
        ...

    def kernel_matrix(self, X: Any, kernel: Kernel) -> Any: ...

    def reset_peak(self) -> None:
        """Give cached device memory back, and start to watch the peak anew."""

    def peak_bytes(self) -> int | None:
        """The most device memory held since `reset_peak`; None on the CPU."""
        return None


def kernel_arguments(kernel: Kernel) -> dict[str, Any]:
    return {name: getattr(kernel, name) for name in kernel.definition.parameters}


def require_task(adapter: Adapter, problem: Problem, library: str) -> None:
    if problem.task not in adapter.tasks:
        raise Unsupported(f"{library} has no solver for the task {problem.task}")
