"""The process in which one backend measures cells.

Before each stage it sends the record so far and sets a timer. The timer's signal has no handler,
so the kernel ends the process even in the middle of a solver's native code.
"""

import signal
import warnings
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from time import perf_counter

from gpubench.backends.adapter import Adapter
from gpubench.backends.probe import card_is_exclusive
from gpubench.backends.registry import BACKENDS
from gpubench.measure.cell import Measurement
from gpubench.measure.inputs import InputCache
from gpubench.measure.record import Record, new_record
from gpubench.measure.stages import Rules, Stage, cut_short
from gpubench.measure.status import Status
from gpubench.measure.threads import hold_to
from gpubench.measure.warmup import rehearse, warm_up
from gpubench.study.cells import Cell
from gpubench.study.tasks import TASKS

# cuML reports a failed allocation in the text of a RuntimeError.
OUT_OF_MEMORY_SIGNS = ("out_of_memory", "out of memory", "bad_alloc", "alloc_failed")
LONGEST_MESSAGE = 400


class Worker:
    """Takes (cell, rules, a new dataset or None). Sends "stage" and "notice", then "done".

    A GPU's worker also sends "exclusive", once: whether the card takes only one process.
    """

    def __init__(self, backend: str, threads: int | None, channel: Connection) -> None:
        self._backend = BACKENDS[backend]
        self._threads = threads
        self._channel = channel
        self._adapter: Adapter | None = None
        self._warm_tasks: set[str] = set()
        self._warmup_s = 0.0
        self._stage = Stage.WARM_UP

    def serve(self) -> None:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
        warnings.simplefilter("ignore")  # the optimality check is the judge
        with suppress(OSError):  # when memory runs out, Linux shall take this process
            Path("/proc/self/oom_score_adj").write_text("1000")
        if self._threads:
            hold_to(self._threads)
        while True:
            cell, rules, dataset = self._channel.recv()
            if dataset is not None:
                cache = InputCache(dataset)
            record = new_record(cell, rules.timeout, device=self._backend.device)
            sound = self._measure(cell, rules, cache, record)
            signal.setitimer(signal.ITIMER_REAL, 0)
            if sound and self._adapter:
                self._adapter.reset_peak()  # another backend may need the device's memory next
            self._channel.send(("done", (record, sound)))

    def _measure(self, cell: Cell, rules: Rules, cache: InputCache, record: Record) -> bool:
        """Fill the record, and say whether this process can be trusted with another cell."""

        def enter(stage: Stage) -> None:
            self._stage = stage
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._channel.send(("stage", (stage, record)))
            signal.setitimer(signal.ITIMER_REAL, rules.limit(stage))

        try:
            if self._adapter is None or cell.task not in self._warm_tasks:
                enter(Stage.WARM_UP)
                self._adapter = self._warm_adapter(cell.task)
            record["warmup_s"] = self._warmup_s
            enter(Stage.PREPARE)
            Measurement(self._adapter, cache.inputs(cell), rules, record, enter).take(cell)
        except Exception as error:
            cut_short(record, self._stage, *_classify(error))
            return self._backend.device == "cpu"  # a CUDA error stays with its context
        return True

    def _warm_adapter(self, task: str) -> Adapter:
        """The adapter, ready for one more task. A run pays only for those that it has."""
        start = perf_counter()
        if (adapter := self._adapter) is None:
            adapter = self._backend.load()
            if self._backend.device == "gpu":
                self._channel.send(("exclusive", card_is_exclusive()))
            warm_up(adapter, lambda text: self._channel.send(("notice", text)))
        rehearse(adapter, TASKS[task])
        self._warm_tasks.add(task)
        self._warmup_s += perf_counter() - start
        return adapter


def _classify(error: Exception) -> tuple[Status, str]:
    text = " ".join(str(error).split())[:LONGEST_MESSAGE]
    if isinstance(error, MemoryError) or any(sign in text.lower() for sign in OUT_OF_MEMORY_SIGNS):
        return Status.OUT_OF_MEMORY, f"ran out of memory: {text}".removesuffix(": ")
    return Status.FAILED, f"raised {type(error).__name__}: {text}"
