"""What a run shows while it works: a bar on a terminal, and plain lines anywhere else."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from gpubench.measure.record import Record
from gpubench.terminal import printable

LINE_INTERVAL_S = 10.0


class Progress:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._said: set[str] = set()
        self._statuses: Counter[str] = Counter()
        self._done = self._total = 0
        self._start = self._last_line = time.monotonic()
        self._bar = Bar(
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}"),
            console=console,
            transient=True,
            refresh_per_second=1,  # drawing takes a core from the fit that is being timed
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def say(self, text: str) -> None:
        self._console.print(
            printable(text), markup=False, emoji=False, highlight=False, soft_wrap=True
        )

    def notice(self, text: str) -> None:
        """Say what several workers may report only once."""
        if text not in self._said:
            self._said.add(text)
            self.say(text)

    def begin(self, total: int, reused: int) -> None:
        self._done, self._total = reused, total
        self._task = self._bar.add_task("", total=total, completed=reused)
        if self._console.is_terminal and self._console.is_interactive:
            self._bar.start()

    def advance(self, record: Record) -> None:
        self._done += 1
        self._statuses[record["status"]] += 1
        counts = ", ".join(f"{count:,} {status}" for status, count in self._statuses.items())
        now = time.monotonic()
        due = now - self._last_line >= LINE_INTERVAL_S or self._statuses.total() == 1
        if self._bar.live.is_started:
            self._bar.update(self._task, completed=self._done, description=counts)
        elif due or self._done == self._total:
            self._last_line = now
            self.say(f"{self._done:,}/{self._total:,} cells, {now - self._start:.0f} s: {counts}")


@contextmanager
def shares_shown(console: Console) -> Iterator[Callable[[float], None]]:
    """Yield a function that is told each finished share of some work, and shows their sum."""
    interactive = console.is_terminal and console.is_interactive
    start = last_line = time.monotonic()
    with Bar(console=console, transient=True, disable=not interactive) as bar:
        task = bar.add_task("", total=1)

        def advance(share: float) -> None:
            nonlocal last_line
            bar.advance(task, share)
            if not interactive and (now := time.monotonic()) - last_line >= LINE_INTERVAL_S:
                last_line = now
                Progress(console).say(f"{bar.tasks[0].completed:.0%} done, {now - start:.0f} s")

        yield advance
