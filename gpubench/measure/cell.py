"""Measure one cell on one backend, stage by stage, into its record."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np

from gpubench.backends.adapter import Adapter, Problem, Unsupported
from gpubench.check.matrix import kernel_error, rows_to_compare
from gpubench.check.optimality import Scored, check
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import InseparableError
from gpubench.measure import memory
from gpubench.measure.clock import DECIMALS, resample, timed, waited_s
from gpubench.measure.diagnosis import explain_one_class
from gpubench.measure.inputs import Inputs
from gpubench.measure.record import KEPT_PREDICTIONS, Record, add_message, encode_predictions
from gpubench.measure.stages import Rules, Stage
from gpubench.study.cells import Cell

PREDICT_SHARE = 0.25  # of the budget for repeats
LARGEST_KERNEL_ERROR = 0.01  # as much as the optimality check allows a fit


@dataclass(frozen=True)
class Measurement:
    """Fills `record`, and calls `enter` before each stage so that the caller can limit it."""

    adapter: Adapter
    inputs: Inputs
    rules: Rules
    record: Record
    enter: Callable[[Stage], None]

    def take(self, cell: Cell) -> None:
        self.record.update(self.inputs.columns, transfer_s=0.0)
        kernel, kernel_columns = self.inputs.kernel(cell)
        self.record.update(kernel_columns)
        try:
            if kernel.name not in self.adapter.kernels:
                raise Unsupported(f"{cell.backend} has no {kernel.name} kernel")
            if cell.C is None or cell.loss is None:
                self._kernel_matrix(kernel)
            else:
                n_classes = self.record["n_classes"]
                parameters = {"C": cell.C, "loss": cell.loss}
                self._svm(Problem("svm", kernel, self.rules.tol, parameters, n_classes))
        except Unsupported as error:
            self._conclude("unsupported", str(error))
        except InseparableError as error:
            self._conclude("inseparable", str(error))

    def _svm(self, problem: Problem) -> None:
        if math.isinf(problem.parameters["C"]) and not problem.kernel.convex:
            raise Unsupported("A hard margin is not defined for a kernel that is not convex")
        inputs, put = self.inputs, self.adapter.device.put
        X, y, X_test = (self._copy(put, a) for a in (inputs.X_train, inputs.y_train, inputs.X_test))
        self._rehearse(lambda: self.adapter.fit(X, y, problem).predict(X_test))
        model = self._time_fit(lambda: self.adapter.fit(X, y, problem), lambda model: model)
        self.enter(Stage.PREDICT)
        predicted = self._time_predict(model, X_test)
        self._score(predicted)
        self.enter(Stage.CHECK)
        self._check(model, problem, Scored(inputs.X_test, predicted))
        self.enter(Stage.DESCRIBE)
        decisions = self.adapter.decisions(model, X_test[:KEPT_PREDICTIONS])
        self.record["predictions"] = encode_predictions(
            predicted[:KEPT_PREDICTIONS], decisions, problem.n_classes
        )
        recalled = self.adapter.device.get(model.predict(X))
        self.record["train_accuracy"] = float(np.mean(recalled == inputs.y_train))

    def _kernel_matrix(self, kernel: Kernel) -> None:
        device = self.adapter.device
        X = self._copy(device.put, self.inputs.X_train)
        self._rehearse(lambda: self.adapter.kernel_matrix(X, kernel))
        rows = rows_to_compare(self.inputs.X_train)
        values = self._time_fit(
            lambda: self.adapter.kernel_matrix(X, kernel),
            lambda K: device.get(K[device.put(rows)]),
        )
        self.enter(Stage.CHECK)
        error, seconds = timed(
            lambda: kernel_error(self.inputs.X_train, rows, kernel, values), device
        )
        self.record.update(kernel_error=error, check_s=seconds, compute_dtype=values.dtype.name)
        if error <= LARGEST_KERNEL_ERROR:
            self._conclude("ok", "")
        else:
            self._conclude("unconverged", f"Kernel values are off by {error:.2g} of the largest")

    def _rehearse(self, work: Callable[[], Any]) -> None:
        if self.adapter.compiles_on_demand:
            self.enter(Stage.REHEARSE)
            seconds = timed(work, self.adapter.device)[1]
            self.record["warmup_s"] = self.record.get("warmup_s", 0) + seconds

    def _time_fit(self, work: Callable[[], Any], keep: Callable[[Any], Any]) -> Any:
        """Time `work`, and return what `keep` takes from its first result."""
        self.adapter.reset_peak()
        resident = memory.reset_peak()
        self.enter(Stage.FIT)
        result, seconds = self._sample(work, "fit_waits")
        self.record.update(
            fit_s=seconds,
            fit_samples=[seconds],
            peak_memory_bytes=memory.peak_bytes(resident, self.inputs.X_train),
            peak_device_memory_bytes=self.adapter.peak_bytes(),
        )
        self.enter(Stage.REPEAT)
        result = keep(result)
        budget = self.rules.repeat_budget
        samples = resample(seconds, lambda: self._sample(work, "fit_waits")[1], budget)
        self.record.update(fit_s=median(samples), fit_samples=samples)
        return result

    def _time_predict(self, model: Any, X: Any) -> np.ndarray:
        def predict() -> tuple[Any, float]:
            return self._sample(lambda: model.predict(X), "predict_waits")

        predicted, seconds = predict()
        budget = PREDICT_SHARE * self.rules.repeat_budget
        samples = resample(seconds, lambda: predict()[1], budget)
        self.record.update(predict_s=median(samples), predict_samples=samples)
        return self._copy(self.adapter.device.get, predicted)

    def _sample(self, work: Callable[[], Any], waits: str) -> tuple[Any, float]:
        """Time `work`, and add to the column `waits` how long it waited for a core."""
        before = waited_s()
        result, seconds = timed(work, self.adapter.device)
        self.record[waits].append(round(waited_s() - before, DECIMALS))
        return result, seconds

    def _score(self, predicted: np.ndarray) -> None:
        truth = self.inputs.y_test
        right = predicted == truth
        rows, hits = np.bincount(truth), np.bincount(truth, weights=right)
        self.record.update(
            accuracy=float(right.mean()),
            balanced_accuracy=float(np.mean(hits[rows > 0] / rows[rows > 0])),
            n_predicted_classes=len(np.unique(predicted)),
        )
        if self.record["n_predicted_classes"] == 1:
            add_message(self.record, explain_one_class(self.record))

    def _check(self, model: Any, problem: Problem, scored: Scored) -> None:
        X, y, device = self.inputs.X_train, self.inputs.y_train, self.adapter.device
        fitted = self.adapter.read(model, y)
        self.record.update(
            method=fitted.method,
            compute_dtype=fitted.compute_dtype,
            iterations=fitted.iterations,
            n_support=fitted.n_support,
        )
        verdict, seconds = timed(
            lambda: check(X, y, problem, fitted.solution, device, scored), device
        )
        self.record.update(
            objective=verdict.objective, duality_gap=verdict.duality_gap, check_s=seconds
        )
        self._conclude("ok" if verdict.optimal else "unconverged", verdict.message)

    def _copy(self, move: Callable[[Any], Any], array: Any) -> Any:
        """Move an array between host and device, on the clock of `transfer_s`."""
        if self.adapter.device.name == "cpu":
            return array
        moved, seconds = timed(lambda: move(array), self.adapter.device)
        self.record["transfer_s"] += seconds
        return moved

    def _conclude(self, status: str, message: str) -> None:
        self.record["status"] = status
        add_message(self.record, message)
