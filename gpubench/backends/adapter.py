"""What a backend is given, and what it hands back."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpubench.engine.devices.arrays import is_sparse, on_gpu
from gpubench.engine.devices.device import Device
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import Solution


class Unsupported(Exception):
    """The backend cannot express this problem. The message gives the reason."""


@dataclass(frozen=True)
class Problem:
    """One SVM to fit.

    Attributes
    ----------
    task : str
    kernel : Kernel
        Its `name`, `gamma`, `degree` and `coef0`.
    tol : float
    parameters : dict
        The task's own axes: C and loss for "svm", C and epsilon for "svr", nu for "one-class".
        A classifier with weights also has ``class_weight="balanced"``.
    n_classes : int
        Only "svm" has classes.
    threads, seed : int
        The cell's.
    """

    task: str
    kernel: Kernel
    tol: float
    parameters: Mapping[str, Any]
    n_classes: int = 0
    threads: int | None = None
    seed: int = 0

    def arguments(self) -> dict[str, Any]:
        """The arguments of scikit-learn's estimator for the task, which has no choice of loss."""
        own = {name: value for name, value in self.parameters.items() if name != "loss"}
        return {"kernel": self.kernel.name, "tol": self.tol, **own, **kernel_arguments(self.kernel)}

    def keywords(self) -> dict[str, Any]:
        """All that an estimator can ask for, under scikit-learn's names."""
        kernel, own = self.kernel, dict(self.parameters)
        if "loss" in own:
            own["loss"] = own["loss"].replace("-", "_")
            own.setdefault("class_weight", None)
        return own | {
            "kernel": kernel.name,
            "gamma": kernel.gamma,
            "degree": kernel.degree,
            "coef0": kernel.coef0,
            "tol": self.tol,
            "task": self.task,
            "n_jobs": self.threads or 1,
            "random_state": self.seed,
        }


class Hyperplanes(NamedTuple):
    """A linear model without its alphas, with the order and the signs of a `Solution`.

    Attributes
    ----------
    weights : array of shape (functions, features)
    intercepts : array of shape (functions,)
    """

    weights: np.ndarray
    intercepts: np.ndarray


@dataclass(frozen=True)
class Fitted:
    """What a model shows.

    Attributes
    ----------
    solution : Solution or Hyperplanes, optional
        Without one the fit is `approximate`.
    n_support, method, compute_dtype, iterations : optional
        For the columns of those names.
    departure : str
        How the problem that it solved differs from the one posed. Such a fit is `approximate` too,
        unless it passes the check all the same.
    """

    solution: Solution | Hyperplanes | None = None
    n_support: int | None = None
    method: str | None = None
    compute_dtype: str | None = None
    iterations: int | None = None
    departure: str = ""


class Adapter(ABC):
    """Arrays go in and come out on the adapter's device, unless a method says otherwise."""

    device: Device
    tasks: tuple[str, ...] = ("svm",)  # `fit` raises `Unsupported` for any other
    kernels: tuple[str, ...] = ("linear", "poly", "rbf", "sigmoid")  # LIBSVM's
    compiles_on_demand: bool = False  # so each cell needs a first run that is not timed

    def compile(self) -> None:
        """Compile whatever a few tiny fits would not reach."""
        return None

    @abstractmethod
    def fit(self, X: Any, y: Any, problem: Problem) -> Any:
        """Return a new model with a `predict` method.

        For "svm", `y` and the predictions are class indexes, and for "svr" they are values. For
        "one-class", `y` is ignored, and a prediction is +1 for a normal row and -1 for an outlier.
        """

    @abstractmethod
    def decisions(self, model: Any, X: Any) -> np.ndarray:
        """Host values of shape (rows, functions), with the order and signs of `Solution`."""

    def has_decisions(self, model: Any) -> bool:
        """Whether `decisions` gives the functions' own values, and no stand-in for them."""
        return True

    def recall(self, model: Any, X: Any) -> np.ndarray:
        """Host predictions that are not timed, and so may be made in any quicker way."""
        return self.to_host(model.predict(X))

    @abstractmethod
    def read(self, model: Any, y: np.ndarray) -> Fitted:
        """Copy the coefficients to the host. `y` is the host's copy of the training targets."""

    def kernel_matrix(self, X: Any, kernel: Kernel) -> Any:
        raise Unsupported("It gives no kernel matrix")

    def to_host(self, values: Any) -> np.ndarray:
        """What a model gave, as a dense NumPy array."""
        values = values.toarray() if is_sparse(values) else values
        return self.device.get(values) if on_gpu(values) else np.asarray(values)

    def reset_peak(self) -> None:
        """Give cached device memory back, and start to watch the peak anew."""
        return None

    def peak_bytes(self) -> int | None:
        """The most device memory held since `reset_peak`; None on the CPU."""
        return None


def kernel_arguments(kernel: Kernel) -> dict[str, Any]:
    return {name: getattr(kernel, name) for name in kernel.definition.parameters}


def require_task(adapter: Adapter, problem: Problem, library: str) -> None:
    if problem.task not in adapter.tasks:
        raise Unsupported(f"{library} has no solver for the task {problem.task}")
