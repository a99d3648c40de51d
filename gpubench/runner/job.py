"""What a worker is asked to do, other than to measure a cell, and what comes of it."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, NamedTuple, Protocol

from gpubench.measure.status import Status


class Reporter(Protocol):
    """A job's line to the command. What it has sent outlasts its process."""

    def begin(self, stage: Any, limit_s: float) -> None:
        """Say what comes next. The worker is ended if that takes longer than the limit."""

    def deliver(self, result: Any) -> None:
        """Send a result."""


class Job(NamedTuple):
    """A call of ``function(shared, subject, reporter)``. Its InputError becomes the command's.

    The function is named as ``MODULE:NAME``, so that only a worker need import it.
    """

    function: str
    subject: Any

    def do(self, shared: Any, reporter: Reporter) -> None:
        resolve_name(self.function)(shared, self.subject, reporter)


class Order(NamedTuple):
    """A job, for which of a node's workers, and with how many threads."""

    job: Job
    worker: int
    threads: int


@dataclass(frozen=True)
class Attempt:
    """What a job delivered. Unless it is `ok`, it ended in `stage`, as `reason` says."""

    results: list[Any]
    stage: Any = None
    status: Status = Status.OK
    reason: str = ""
