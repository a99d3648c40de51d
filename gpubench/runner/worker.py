"""The process in which one backend measures cells.

Before each stage it sends the record so far, and sets the timer to the stage's limit.
"""

import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from multiprocessing.connection import Connection
from time import perf_counter

from scipy import sparse

from gpubench.backends.adapter import Adapter
from gpubench.backends.outside import Outside
from gpubench.backends.probe import card_is_exclusive
from gpubench.backends.registry import Backend
from gpubench.measure.cell import Measurement
from gpubench.measure.inputs import InputCache, Inputs
from gpubench.measure.judging import Nonsense
from gpubench.measure.record import Record, new_record
from gpubench.measure.stages import Rules, Stage, cut_short
from gpubench.measure.status import Status
from gpubench.measure.threads import hold_to
from gpubench.measure.warmup import rehearse, rehearse_like, warm_up
from gpubench.runner.limits import Limits, brief, classify
from gpubench.study.cells import Cell

Enter = Callable[[Stage], None]


class Worker:
    """Takes (cell, rules, a new dataset or None). Sends "stage" and "notice", then "done".

    A GPU's worker also sends "exclusive", once: whether the card takes only one process. Without a
    cell, it inspects its outside backend, and sends that as "done".
    """

    def __init__(
        self, backend: Backend | Outside, threads: int | None, channel: Connection
    ) -> None:
        self._backend = backend
        self._threads = threads
        self._channel = channel
        self._adapter: Adapter | None = None
        self._rehearsed: set[object] = set()
        self._warmup_s = 0.0
        self._stage = Stage.WARM_UP
        self._limits = Limits()

    def serve(self) -> None:
        warnings.simplefilter("ignore")  # the optimality check is the judge
        if self._threads:
            hold_to(self._threads)
        while True:
            cell, rules, dataset = self._channel.recv()
            if cell is None:
                self._channel.send(("done", self._inspect(rules)))
                continue
            if dataset is not None:
                cache = InputCache(dataset)
            record = new_record(cell, rules.timeout, device=self._backend.device)
            sound = self._measure(cell, rules, cache, record)
            self._limits.stop_timer()
            if sound and self._adapter:
                self._adapter.reset_peak()  # another backend may need the device's memory next
            self._channel.send(("done", (record, sound)))

    def _enter(self, stage: Stage, rules: Rules, record: Record) -> None:
        self._stage = stage
        self._limits.stop_timer()
        self._channel.send(("stage", (stage, record)))
        self._limits.start_timer(rules.limit(stage))

    def _inspect(self, rules: Rules) -> Outside:
        assert isinstance(self._backend, Outside)
        self._enter(Stage.LOAD, rules, {})
        try:
            return self._backend.inspected()
        except (Exception, SystemExit) as error:
            return replace(self._backend, fault=f"{Stage.LOAD} {self._classify(error)[1]}")

    def _measure(self, cell: Cell, rules: Rules, cache: InputCache, record: Record) -> bool:
        """Fill the record, and say whether this process can be trusted with another cell."""

        def enter(stage: Stage) -> None:
            self._enter(stage, rules, record)

        try:
            adapter = self._adapter = self._adapter or self._load(enter)
            enter(Stage.PREPARE)
            inputs = cache.inputs(cell)
            self._rehearse(adapter, cell, inputs, enter)
            record["warmup_s"] = self._warmup_s
            enter(Stage.PREPARE)
            Measurement(adapter, inputs, rules, record, enter).take(cell)
        except (Exception, SystemExit) as error:
            cut_short(record, self._stage, *self._classify(error))
            # A CUDA error stays with its context, and outside code may have changed the arrays.
            suspect = isinstance(self._backend, Outside) or isinstance(error, Nonsense)
            return self._backend.device == "cpu" and not suspect
        return True

    @contextmanager
    def _warming(self) -> Iterator[None]:
        start = perf_counter()
        yield
        self._warmup_s += perf_counter() - start

    def _load(self, enter: Enter) -> Adapter:
        with self._warming():
            enter(Stage.LOAD if isinstance(self._backend, Outside) else Stage.WARM_UP)
            adapter = self._backend.load()
            enter(Stage.WARM_UP)
            if self._backend.device == "gpu":
                self._channel.send(("exclusive", card_is_exclusive()))
            warm_up(adapter, lambda text: self._channel.send(("notice", text)))
        return adapter

    def _rehearse(self, adapter: Adapter, cell: Cell, inputs: Inputs, enter: Enter) -> None:
        """A run pays only for the kinds of cell that it has."""
        is_outside, is_sparse = isinstance(self._backend, Outside), sparse.issparse(inputs.X_train)
        kind = cell.task, cell.kernel, cell.dtype, is_outside and (cell.loss, is_sparse)
        if kind in self._rehearsed:
            return
        with self._warming():
            if is_outside:
                enter(Stage.TRY)
                rehearse_like(adapter, cell, is_sparse)
            else:
                enter(Stage.WARM_UP)
                rehearse(adapter, cell)
        self._rehearsed.add(kind)

    def _classify(self, error: BaseException) -> tuple[Status, str]:
        if isinstance(error, Nonsense):
            return Status.FAILED, f"stopped: {brief(error)}"
        return classify(error, self._place(error))

    def _place(self, error: BaseException) -> str:
        """The last line of the backend's own file on the way to the error."""
        path = str(getattr(self._backend, "path", None))
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
        return f" at line {frames[-1].lineno}" if frames else ""
