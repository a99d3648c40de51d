"""The timed steps of a cell: its fits, its predictions and its copies to the device."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from statistics import median
from time import perf_counter, process_time
from typing import Any

import numpy as np

from gpubench.backends.adapter import Adapter
from gpubench.engine.devices.cpu_compiling import compile_watch
from gpubench.measure import memory
from gpubench.measure.clock import DECIMALS, resample, timed, waited_s
from gpubench.measure.inputs import Inputs
from gpubench.measure.record import Record, add_message
from gpubench.measure.stages import Rules, Stage

PREDICT_SHARE = 0.25  # of the budget for repeats
LEAST_FOR_CORES_S = 0.05  # other threads' time is counted in ticks of up to 10 ms
MOST_DISCARDED = 2  # samples in a row; a backend that always compiles is timed with that
SPARE_CORES = 0.3  # for those ticks, and for a thread that only waits on the others


@dataclass(frozen=True)
class Timer:
    """Writes times and memory into `record`, and calls `enter` before each stage of its own."""

    adapter: Adapter
    inputs: Inputs
    rules: Rules
    record: Record
    enter: Callable[[Stage], None]

    def rehearse(self, work: Callable[[], Any]) -> None:
        if self.adapter.compiles_on_demand:
            self.enter(Stage.REHEARSE)
            self._count_as_warm_up(timed(work, self.adapter.device)[1])

    def _count_as_warm_up(self, seconds: float) -> None:
        self.record["warmup_s"] = self.record.get("warmup_s", 0) + seconds

    def time_check(self, work: Callable[[], Any]) -> tuple[Any, float]:
        """Time work that is done only once, less what Numba took to compile or load for it."""
        before = compile_watch.seconds
        result, seconds = timed(work, self.adapter.device)
        self._count_as_warm_up(excused := compile_watch.seconds - before)
        return result, round(seconds - excused, DECIMALS)

    def time_fit(self, work: Callable[[], Any], keep: Callable[[Any], Any]) -> Any:
        """Time `work`, and return what `keep` takes from its first result."""
        resident, start = None, (0.0, 0.0)

        def begin() -> None:
            nonlocal resident, start
            self.adapter.reset_peak()
            resident = memory.reset_peak()
            self.enter(Stage.FIT)
            start = perf_counter(), process_time()

        result, seconds = self._sample(work, "fit_waits", begin)
        self._note_cores(*start)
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

    def _note_cores(self, start_s: float, start_cpu_s: float) -> None:
        """Record the CPU seconds for each second since the start, and flag too many."""
        cpu_s, seconds = process_time() - start_cpu_s, perf_counter() - start_s
        if seconds < LEAST_FOR_CORES_S:
            return
        cores = self.record["fit_cores"] = round(cpu_s / seconds, 2)
        if (threads := self.record["threads"]) and cores > threads + SPARE_CORES:
            add_message(self.record, f"It kept {cores:.1f} cores busy, with --threads {threads}")

    def time_predict(self, model: Any, X: Any) -> np.ndarray:
        def predict() -> tuple[Any, float]:
            return self._sample(lambda: model.predict(X), "predict_waits")

        predicted, seconds = predict()
        budget = PREDICT_SHARE * self.rules.repeat_budget
        samples = resample(seconds, lambda: predict()[1], budget)
        self.record.update(predict_s=median(samples), predict_samples=samples)
        return np.asarray(self.copy(self.adapter.to_host, predicted))

    def _sample(
        self, work: Callable[[], Any], waits: str, begin: Callable[[], None] = lambda: None
    ) -> tuple[Any, float]:
        """Time `work`, and add to the column `waits` how long it waited for a core.

        A sample in which Numba compiled or loaded anything is discarded, and begun again.
        """
        for discarded in count():
            begin()
            compiled, before = compile_watch.seconds, waited_s()
            result, seconds = timed(work, self.adapter.device)
            if compile_watch.seconds == compiled or discarded == MOST_DISCARDED:
                break
            result = None  # or it would count in the peak of the next
            self._count_as_warm_up(seconds)
        self.record[waits].append(round(waited_s() - before, DECIMALS))
        return result, seconds

    def copy(self, move: Callable[[Any], Any], array: Any) -> Any:
        """Move an array between host and device, on the clock of `transfer_s`."""
        if self.adapter.device.name == "cpu":
            return array
        moved, seconds = timed(lambda: move(array), self.adapter.device)
        self.record["transfer_s"] += seconds
        return moved
