"""Measure one cell on one backend, stage by stage, into its record."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from gpubench.backends.adapter import Adapter, Fitted, Problem, Unsupported
from gpubench.check.matrix import rows_to_compare
from gpubench.check.optimality import Scored
from gpubench.data.origin import Target
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import InseparableError
from gpubench.measure.diagnosis import explain_constant
from gpubench.measure.drawing import can_be_drawn, draw
from gpubench.measure.inputs import Inputs
from gpubench.measure.judging import (
    WROTE_TO_ARRAYS,
    Nonsense,
    as_predictions,
    judge,
    judge_matrix,
    require_sound,
)
from gpubench.measure.predictions import KEPT_PREDICTIONS, encode_predictions, encode_values
from gpubench.measure.record import COLUMNS, Record, add_message
from gpubench.measure.scoring import (
    as_labels,
    has_ranking,
    held_out_scores,
    predictions_of,
    training_scores,
    unseen_scores,
)
from gpubench.measure.stages import Rules, Stage
from gpubench.measure.status import Status
from gpubench.measure.timing import Timer
from gpubench.study.cells import Cell
from gpubench.study.tasks import TASKS


@dataclass(frozen=True)
class Measurement:
    """Fills `record`, and calls `enter` before each stage so that the caller can limit it."""

    adapter: Adapter
    inputs: Inputs
    rules: Rules
    record: Record
    enter: Callable[[Stage], None]

    @cached_property
    def _timer(self) -> Timer:
        return Timer(self.adapter, self.inputs, self.rules, self.record, self.enter)

    def take(self, cell: Cell) -> None:
        task = TASKS[cell.task]
        self.record.update(self.inputs.columns, transfer_s=0.0)
        kernel, kernel_columns = self.inputs.kernel(cell)
        self.record.update(kernel_columns)
        try:
            if kernel.name not in self.adapter.kernels:
                raise Unsupported(f"{cell.backend} has no {kernel.name} kernel")
            if task.target is None:
                self._kernel_matrix(kernel)
            else:
                n_classes = self.record["n_classes"] if task.target is Target.CLASSES else 0
                problem = Problem(
                    task=task.name,
                    kernel=kernel,
                    tol=cell.tol,
                    parameters=cell.parameters,
                    n_classes=n_classes,
                    threads=cell.threads,
                    seed=cell.seed,
                )
                self._model(problem)
        except Unsupported as error:
            self._conclude(Status.UNSUPPORTED, str(error))
        except InseparableError as error:
            self._conclude(Status.INSEPARABLE, str(error))
            self._draw()

    def _model(self, problem: Problem) -> None:
        if problem.parameters.get("C") == math.inf:
            _require_hard_margin(problem)
        inputs, put = self.inputs, self.adapter.device.put
        arrays = inputs.X_train, inputs.rows.y_fit, inputs.X_test
        untouched = inputs.checksum()
        X, y, X_test = (self._timer.copy(put, array) for array in arrays)
        self._timer.rehearse(lambda: self.adapter.fit(X, y, problem).predict(X_test))
        model = self._timer.time_fit(lambda: self.adapter.fit(X, y, problem), lambda model: model)
        self.enter(Stage.PREDICT)
        output = as_predictions(self._timer.time_predict(model, X_test), problem, X_test.shape[0])
        if inputs.checksum() != untouched:
            raise Nonsense(WROTE_TO_ARRAYS)
        scored = self._score(model, X_test, output)
        self.enter(Stage.READ)
        fitted = self._read(model, scored)
        self.enter(Stage.CHECK)
        self._check(fitted, problem, scored)
        self.enter(Stage.DESCRIBE)
        self._explain_constant()
        self.record["predictions"] = self._encoded(model, X_test, scored)
        recalled = as_predictions(self.adapter.recall(model, X), problem, X.shape[0])
        self.record.update(training_scores(inputs.rows, recalled))
        self._draw(model, fitted)

    def _kernel_matrix(self, kernel: Kernel) -> None:
        device = self.adapter.device
        X = self._timer.copy(device.put, self.inputs.X_train)
        self._timer.rehearse(lambda: self.adapter.kernel_matrix(X, kernel))
        rows = rows_to_compare(self.inputs.X_train)
        values = self._timer.time_fit(
            lambda: self.adapter.kernel_matrix(X, kernel),
            lambda K: device.get(K[device.put(rows)]),
        )
        self.enter(Stage.CHECK)
        (status, message, error), seconds = self._timer.time_check(
            lambda: judge_matrix(self.inputs.X_train, rows, kernel, values)
        )
        self.record.update(kernel_error=error, check_s=seconds, compute_dtype=values.dtype.name)
        self._conclude(status, message)

    def _score(self, model: Any, X_test: Any, output: np.ndarray) -> Scored:
        """Record the scores of the predictions, and return what the check must confirm."""
        rows = self.inputs.rows
        decisions = self.adapter.decisions(model, X_test) if has_ranking(rows) else None
        predictions = predictions_of(rows, output, decisions)
        self.record.update(held_out_scores(rows.target, predictions))
        self.record.update(unseen_scores(rows, predictions))
        if rows.target is not Target.CLASSES:
            values = output if decisions is None else decisions
            self.record["decision_range"] = float(np.ptp(values))
        own = decisions if self.adapter.has_decisions(model) else None
        return Scored(self.inputs.X_test, output, own)

    def _read(self, model: Any, scored: Scored) -> Fitted:
        fitted = self.adapter.read(model, self.inputs.rows.y_fit)
        require_sound(fitted, scored)
        for column in ("method", "compute_dtype", "iterations", "n_support"):
            value = getattr(fitted, column)  # perhaps of a type that could not be stored
            self.record[column] = None if value is None else COLUMNS[column](value)
        return fitted

    def _check(self, fitted: Fitted, problem: Problem, scored: Scored) -> None:
        X, y, device = self.inputs.X_train, self.inputs.rows.y_fit, self.adapter.device
        other = partial(self.inputs.other_solution, problem)
        (status, verdict), seconds = self._timer.time_check(
            lambda: judge(X, y, problem, fitted, device, scored, other)
        )
        self.record.update(
            objective=verdict.objective, duality_gap=verdict.duality_gap, check_s=seconds
        )
        self._conclude(status, verdict.message)

    def _explain_constant(self) -> None:
        if self.record.get("decision_range") == 0:
            add_message(self.record, explain_constant(self.record, "value"))
        elif self.inputs.rows.target is Target.CLASSES and self.record["n_predicted_classes"] == 1:
            add_message(self.record, explain_constant(self.record, "class"))

    def _encoded(self, model: Any, X_test: Any, scored: Scored) -> str:
        rows, kept = self.inputs.rows, slice(KEPT_PREDICTIONS)
        if rows.target is Target.VALUES:
            return encode_values(scored.predicted)
        decisions = scored.decisions
        if decisions is None:
            decisions = self.adapter.decisions(model, X_test[kept])
        predicted = as_labels(rows, scored.predicted[kept])
        return encode_predictions(predicted, decisions[kept], len(rows.classes))

    def _draw(self, model: Any = None, fitted: Fitted | None = None) -> None:
        """Keep the rows and the model's boundary, if they are wanted and fit in a plane."""
        if self.rules.draw and can_be_drawn(self.inputs):
            self.enter(Stage.DRAW)
            self.record["boundary"] = draw(self.inputs, self.adapter, model, fitted).encode()

    def _conclude(self, status: Status, message: str) -> None:
        self.record["status"] = status
        add_message(self.record, message)


def _require_hard_margin(problem: Problem) -> None:
    if not problem.n_classes:
        raise Unsupported("Only classification has a hard margin. Give a finite C")
    if not problem.kernel.convex:
        raise Unsupported("A hard margin is not defined for a kernel that is not convex")
