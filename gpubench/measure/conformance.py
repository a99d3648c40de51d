"""Run the conformance cases on a backend, in this process, with the judgement that a cell gets."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpubench.backends.adapter import Adapter, Fitted, Problem, Unsupported
from gpubench.backends.estimator import adapter_for
from gpubench.backends.outside import find_outside
from gpubench.backends.registry import BACKENDS
from gpubench.check.optimality import Scored
from gpubench.check.tasks import TASKS
from gpubench.errors import InputError
from gpubench.measure.cases import Case, cases
from gpubench.measure.inputs import checksum
from gpubench.measure.judging import (
    WROTE_TO_ARRAYS,
    Nonsense,
    as_predictions,
    judge,
    judge_matrix,
    require_sound,
    solve_for_bound,
)
from gpubench.measure.status import Status
from gpubench.study.values import backend as parse_backend

if TYPE_CHECKING:
    import pandas as pd

ROUNDING = 1e-4  # between a decision value and the prediction that follows from it


class Outcome(NamedTuple):
    """`values` are the decision values of the case's rows, or its kernel matrix."""

    status: Status
    message: str
    values: np.ndarray | None = None
    fitted: Fitted | None = None


def check_backend(backend: str | Callable[..., Any]) -> "pd.DataFrame":
    """Fit some fifty small problems with a backend, and judge each fit as a run would.

    They cover the tasks, kernels and losses, several classes, and sparse and float32 rows. The
    backend runs in this process, with no time limit, so that a debugger can follow it.

    Parameters
    ----------
    backend : str, class or function
        A value of ``--backend``, or what its NAME would stand for.

    Returns
    -------
    pandas.DataFrame
        A row for each `case`, with its `status` and `message`. A backend conforms if no status is
        `failed` or `unconverged`.
    """
    import pandas as pd

    adapter = _load(backend)
    rows = []
    for case in cases():
        try:
            status, message, *_ = run_case(adapter, case)
        except Exception as error:
            status, message = Status.FAILED, f"{type(error).__name__}: {error}"
        rows.append((case.name, status.value, message))
    return pd.DataFrame(rows, columns=["case", "status", "message"])


def _load(backend: str | Callable[..., Any]) -> Adapter:
    if not isinstance(backend, str):
        return adapter_for(backend)
    if (name := parse_backend(backend)) == "auto":
        raise InputError("check_backend takes one backend, and auto stands for several.")
    if name in BACKENDS:
        return BACKENDS[name].load()
    (outside,) = find_outside([name])
    if outside.fault:
        raise InputError(outside.fault)
    return outside.load()


def run_case(adapter: Adapter, case: Case) -> Outcome:
    """Raise what the backend raises, and `Nonsense` where it breaks a rule."""
    problem, (X, y) = case.problem, case.arrays()
    on_device, untouched = adapter.device.put(X), checksum(X, y)
    try:
        if problem.kernel.name not in adapter.kernels:
            raise Unsupported(f"It has no {problem.kernel.name} kernel")
        if problem.task in TASKS:
            outcome = _fit(adapter, X, on_device, y, problem)
        else:
            K = adapter.to_host(adapter.kernel_matrix(on_device, problem.kernel))
            outcome = Outcome(*judge_matrix(X, np.arange(len(y)), problem.kernel, K)[:2], K)
    except Unsupported as reason:
        return Outcome(Status.UNSUPPORTED, str(reason))
    if checksum(adapter.device.get(on_device), y) != untouched:
        raise Nonsense(WROTE_TO_ARRAYS)
    return outcome


def _fit(adapter: Adapter, X: Any, on_device: Any, y: np.ndarray, problem: Problem) -> Outcome:
    model = adapter.fit(on_device, adapter.device.put(y), problem)
    task = TASKS[problem.task](problem)
    predicted = as_predictions(adapter.to_host(model.predict(on_device)), problem, len(y))
    if not np.allclose(adapter.recall(model, on_device).ravel(), predicted, atol=ROUNDING):
        raise Nonsense("a second prediction of the same rows differs from the first")
    decisions, fitted = adapter.decisions(model, on_device), adapter.read(model, y)
    is_ranked = problem.task == "one-class" or problem.n_classes == 2
    scored = Scored(X, predicted, decisions if is_ranked else None)
    require_sound(fitted, scored)
    other = partial(solve_for_bound, X, y, problem)
    status, verdict = judge(X, y, problem, fitted, adapter.device, scored, other)
    if decisions.shape != (len(y), task.n_functions) or not all(
        task.allows(predicted, decisions - ROUNDING, decisions + ROUNDING)
    ):
        raise Nonsense("the predictions do not follow from the decision values")
    if status is Status.APPROXIMATE and not _has_learnt(problem, y, predicted):
        raise Nonsense("it fits its training rows no better than a constant does")
    return Outcome(status, verdict.message, decisions, fitted)


def _has_learnt(problem: Problem, y: np.ndarray, predicted: np.ndarray) -> bool:
    if problem.task == "svm":
        return bool(np.sum(predicted == y) > np.bincount(y).max())
    return problem.task != "svr" or bool(np.mean((predicted - y) ** 2) < y.var())
