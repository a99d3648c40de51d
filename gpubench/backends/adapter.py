"""What a backend is given, and what it hands back."""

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
    kernel: Kernel
    C: float
    loss: str
    tol: float
    n_classes: int

    def arguments(self) -> dict[str, Any]:
        """The constructor arguments that every SVC shares."""
        parameters = kernel_arguments(self.kernel)
        return {"kernel": self.kernel.name, "C": self.C, "tol": self.tol, **parameters}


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
    kernels: tuple[str, ...] = ("linear", "poly", "rbf", "sigmoid")  # LIBSVM's
    compiles_on_demand: bool = False  # so each cell needs a first run that is not timed

    def compile(self) -> None:
        """Compile whatever a few tiny fits would not reach."""

    def fit(self, X: Any, y: Any, problem: Problem) -> Any:
        """Return a new model with a `predict` method. `y` holds class indexes."""
        ...

    def decisions(self, model: Any, X: Any) -> np.ndarray:
        """Host values, a column for each class pair, positive for the pair's first class."""
        ...

    def read(self, model: Any, y: np.ndarray) -> Fitted:
        """Copy the coefficients to the host. `y` is the host's copy of the training labels."""
        ...

    def kernel_matrix(self, X: Any, kernel: Kernel) -> Any: ...

    def reset_peak(self) -> None:
        """Give cached device memory back, and start to watch the peak anew."""

    def peak_bytes(self) -> int | None:
        """The most device memory held since `reset_peak`; None on the CPU."""
        return None


def kernel_arguments(kernel: Kernel) -> dict[str, Any]:
    return {name: getattr(kernel, name) for name in kernel.definition.parameters}


def favour_first(values: np.ndarray, n_classes: int) -> np.ndarray:
    """Undo scikit-learn's exception for two classes, where positive means the second."""
    return -values if n_classes == 2 else values
