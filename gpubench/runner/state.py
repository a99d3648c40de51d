"""Which cells are done, which are to be measured, and which are skipped."""

import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gpubench.measure.record import Record, new_record
from gpubench.measure.status import Status
from gpubench.store.migration import stored_cell
from gpubench.store.writer import Writer
from gpubench.study.cells import Cell
from gpubench.study.plan import Plan

ENDS_SERIES = (Status.TIMEOUT, Status.OUT_OF_MEMORY)


class _Outcome(NamedTuple):
    """The little of a record that stays in memory."""

    status: str
    time_limit_s: float
    host: str
    device: str
    hardware: str
    n_features: int | None

    @classmethod
    def of(cls, record: Record) -> "_Outcome":
        return cls._make(map(record.get, cls._fields))


class RunState:
    """Stores each record, then calls `on_record` with it. Any thread may add one."""

    def __init__(
        self,
        writer: Writer,
        plan: Plan,
        on_record: Callable[[Record], None],
    ) -> None:
        self._writer = writer
        self._datasets, self._timeouts = plan.datasets, plan.timeouts
        self._on_record = on_record
        self._lock = threading.Lock()
        self._outcomes = {stored_cell(record): _Outcome.of(record) for record in writer.stored()}

    def reuse(self, series: list[Cell]) -> int:
        """Forget what an earlier run stored that deserves another try, and count the rest."""
        ended = False
        for cell in series:
            outcome = self._outcomes.get(cell)
            if outcome and self._stands(cell, outcome, ended):
                ended = ended or outcome.status in ENDS_SERIES
            elif outcome:
                del self._outcomes[cell]
        return sum(cell in self._outcomes for cell in series)

    def is_done(self, series: list[Cell]) -> bool:
        return all(cell in self._outcomes for cell in series)

    def hardware(self, series: list[Cell]) -> str | None:
        return next((self._outcomes[c].hardware for c in series if c in self._outcomes), None)

    def open_cells(self, series: list[Cell]) -> Iterator[Cell]:
        """Yield each cell to measure, which the caller adds. Record those to skip."""
        last_tried = None
        for cell in series:
            if cell not in self._outcomes:
                if last_tried:
                    self.add(cell, self._skipped(cell, last_tried))
                else:
                    yield cell
            if self._outcomes[cell].status in ENDS_SERIES:
                last_tried = last_tried or cell

    def fail(self, series: list[Cell], message: str) -> None:
        """Close the open cells of a backend that cannot run."""
        for cell in self.open_cells(series):
            outcome = {"status": Status.FAILED, "message": message}
            self.add(cell, new_record(cell, self._timeouts[cell]) | outcome)

    def add(self, cell: Cell, record: Record) -> None:
        with self._lock:
            self._writer.append(record)
            self._outcomes[cell] = _Outcome.of(record)
            self._on_record(record)

    def _stands(self, cell: Cell, outcome: _Outcome, series_ended: bool) -> bool:
        if outcome.status == Status.SKIPPED:
            return series_ended
        if outcome.status in (Status.TIMEOUT, Status.UNCHECKED):
            return outcome.time_limit_s >= self._timeouts[cell]
        return outcome.status != Status.FAILED

    def _skipped(self, cell: Cell, last_tried: Cell) -> Record:
        cause = self._outcomes[last_tried]
        return new_record(cell, self._timeouts[cell]) | {
            **cause._asdict(),
            "status": Status.SKIPPED,
            "message": f"Size {last_tried.size} already ended in {cause.status}.",
            "n_train": self._datasets[cell.dataset_key].rows if cell.size == "all" else cell.size,
        }
