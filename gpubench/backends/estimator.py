"""The adapter for any scikit-learn-style estimator, from a class or a function that makes one."""

import inspect
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpubench.backends.adapter import Adapter, Fitted, Problem, Unsupported, require_task
from gpubench.backends.attributes import read_attributes
from gpubench.engine.devices.arrays import is_sparse
from gpubench.engine.devices.choice import get_device
from gpubench.engine.problems.solution import InseparableError

DEVICES = ("cpu", "gpu")
# scikit-learn's type of estimator for each task.
TYPES = {"svm": "classifier", "svr": "regressor", "one-class": "outlier_detector"}
# What a signature can ask for. Only some tasks have the first five.
TASK_PARAMETERS = ("C", "loss", "class_weight", "epsilon", "nu")
PARAMETERS = (
    *TASK_PARAMETERS,
    *("kernel", "gamma", "degree", "coef0", "tol", "task", "n_jobs", "random_state"),
)


@dataclass(frozen=True)
class Model:
    """A fitted estimator, with its problem and the names of the parameters that it was given."""

    estimator: Any
    problem: Problem
    given: frozenset[str]
    n_features: int

    def predict(self, X: Any) -> Any:
        return self.estimator.predict(X)


class Estimator(Adapter):
    tasks = tuple(TYPES)

    def __init__(self, make: Callable[..., Any], device: str = "cpu") -> None:
        self.device = get_device(device)
        self.compiles_on_demand = device == "gpu"
        self._make = make
        self._wanted = _wanted(make)
        if "kernel" not in self._wanted:
            self.kernels = ("linear",)

    def fit(self, X: Any, y: Any, problem: Problem) -> Model:
        require_task(self, problem, "This backend")
        arguments = self._arguments(problem)
        estimator = self._make(**arguments)
        _require_suitable(estimator, problem.task)
        self._adjust(estimator, X)
        try:
            estimator.fit(X) if problem.task == "one-class" else estimator.fit(X, y)
        except InseparableError:
            raise
        except (TypeError, ValueError) as error:
            if arguments.get("C") == math.inf:
                raise Unsupported(f"It has no hard margin: {error}") from None
            if is_sparse(X) and "sparse" in str(error).lower():
                raise Unsupported(f"It takes no sparse rows: {error}") from None
            raise
        return Model(estimator, problem, frozenset(arguments), X.shape[1])

    def _adjust(self, estimator: Any, X: Any) -> None:
        """For settings that depend on the rows."""

    def _arguments(self, problem: Problem) -> dict[str, Any]:
        offered, arguments = problem.keywords(), {}
        for name, is_required in self._wanted.items():
            if name in offered:
                arguments[name] = offered[name]
            elif is_required and "task" in self._wanted:
                arguments[name] = None
            elif is_required:
                raise Unsupported(f"It needs {name}, which the task {problem.task} does not have")
        return arguments

    def decisions(self, model: Model, X: Any) -> np.ndarray:
        """Where an estimator has no value for each pair of classes, its labels stand in."""
        estimator, classes, rows = model.estimator, model.problem.n_classes, X.shape[0]
        if model.problem.task == "one-class":
            return self.to_host(estimator.decision_function(X)).reshape(rows, 1)
        if classes == 2 and hasattr(estimator, "decision_function"):
            return -self.to_host(estimator.decision_function(X)).reshape(rows, 1)
        if classes == 2 and hasattr(estimator, "predict_proba"):
            return self.to_host(estimator.predict_proba(X)) @ np.array([[1.0], [-1.0]])
        predicted = self.to_host(estimator.predict(X)).reshape(rows, 1)
        if not classes:
            return predicted
        first, second = np.triu_indices(classes, 1)
        return (predicted == first).astype(np.float32) - (predicted == second)

    def has_decisions(self, model: Model) -> bool:
        return hasattr(model.estimator, "decision_function")

    def read(self, model: Model, y: np.ndarray) -> Fitted:
        return read_attributes(
            model.estimator, model.problem, model.given, model.n_features, y, self.to_host
        )


def adapter_for(found: Any) -> Adapter:
    """The adapter for what an outside backend's NAME stands for."""
    device = device_of(found)
    if not _is_adapter(found):
        return Estimator(found, device)
    adapter = found()
    if (own := _device_name(adapter)) != device:
        raise ValueError(f'an adapter for the {own.upper()} needs device = "{own}" in its class')
    adapter.device = get_device(device)
    return adapter


def device_of(found: Any) -> str:
    """Raise if `found` is no backend at all."""
    if not callable(found):
        raise TypeError(
            f"it must be a class or a function that makes an estimator, not {type(found).__name__}"
        )
    if not _is_adapter(found):
        _wanted(found)
    if (device := _device_name(found)) not in DEVICES:
        raise ValueError(f'its device must be "cpu" or "gpu", not {device!r}')
    return device


def _device_name(owner: Any) -> str:
    device = getattr(owner, "device", None)
    return device if isinstance(device, str) else getattr(device, "name", "cpu")


def _is_adapter(found: Any) -> bool:
    return isinstance(found, type) and issubclass(found, Adapter)


def _wanted(make: Callable[..., Any]) -> dict[str, bool]:
    """The parameters that `make` names, and whether it needs each. A `partial` keeps its own."""
    wanted = {}
    for name, parameter in inspect.signature(make).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        is_required = parameter.default is parameter.empty
        if name in PARAMETERS and name not in getattr(make, "keywords", {}):
            wanted[name] = is_required
        elif is_required:
            raise TypeError(f"it needs {name}, and a cell has only {', '.join(PARAMETERS)}")
    return wanted


def _require_suitable(estimator: Any, task: str) -> None:
    if isinstance(estimator, type) or not all(hasattr(estimator, m) for m in ("fit", "predict")):
        raise TypeError(f"it returned {estimator!r:.60}, not an estimator with fit and predict")
    kind = getattr(estimator, "_estimator_type", None)
    with suppress(AttributeError):  # it need not derive from scikit-learn's classes
        kind = estimator.__sklearn_tags__().estimator_type or kind
    if kind and kind in TYPES.values() and kind != TYPES[task]:
        raise Unsupported(f"This {kind.replace('_', ' ')} has no task {task}")
