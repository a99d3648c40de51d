"""One side of a gate: that environment's own `gpubench.run`, with the gate as its dispatcher.

The side's Python runs this file as a script, so the gpubench that it imports can be any since
0.1.0. That gpubench plans the study, measures a cell and writes the run directory as it always
does. Only the choice of the next cell is taken from it. Where a name has changed since 0.1.0, both
are tried. Requests and replies are lines of JSON on a socket.
"""

import hashlib
import json
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TextIO


def main() -> None:
    channel = socket.socket(fileno=int(sys.argv[1])).makefile("rw")
    order = json.loads(channel.readline())
    if not _location("gpubench"):
        _send(channel, error="gpubench is not installed there.")
        return
    import gpubench
    from gpubench.errors import InputError

    runner: Any = import_module("gpubench.runner.run")
    runner.Progress.say = lambda progress, text: _send(channel, notice=text)
    runner.Progress.advance = lambda progress, record: None
    runner.Dispatch.run = lambda dispatch, series: Turns(dispatch, series).serve(channel, order)
    try:
        gpubench.run(gpubench.Study(**order["study"]), order["out"], quiet=True)
    except InputError as error:
        _send(channel, error=str(error))
    else:
        _send(channel, reply=None)


def _send(channel: TextIO, **message: Any) -> None:
    print(json.dumps(message), file=channel, flush=True)


def _attribute(owner: Any, *names: str) -> Any:
    return next(getattr(owner, name) for name in names if hasattr(owner, name))


class Turns:
    """Measures and stores the cells that the gate names by their position in `cells`."""

    def __init__(self, dispatch: Any, all_series: list[list[Any]]) -> None:
        self.dispatch, self.plan = dispatch, getattr(dispatch, "plan", dispatch)
        self.state = _attribute(dispatch, "state", "ledger")
        (self.node,) = _attribute(dispatch, "nodes", "stations")()
        self.pool = self.node.measure.__self__
        self.all_series = all_series
        self.cells = [(cell, series) for series in all_series for cell in series]
        self.suspended: list[int] = []

    def serve(self, channel: TextIO, order: dict[str, Any]) -> None:
        series = [[cell._asdict() for cell in series] for series in self.all_series]
        outside = getattr(self.dispatch, "outside", {}).values()
        found = _environment(order["packages"], {cell.backend for cell, _ in self.cells}, outside)
        _send(channel, reply={"series": series, **found})
        for request, *arguments in map(json.loads, iter(channel.readline, "")):
            if request == "finish":
                return
            _send(channel, reply=getattr(self, request)(*arguments))
        sys.exit(1)  # the gate has gone

    def measure(self, position: int, limit_factor: float) -> dict[str, Any]:
        """The record, and whether a worker now keeps the other side off the GPU."""
        from gpubench.measure.stages import Rules

        cell, _ = self.cells[position]
        rules = getattr(self.dispatch, "rules", None) or Rules(self.plan.timeouts[cell])
        rules = replace(rules, timeout=limit_factor * rules.timeout)
        if cell in getattr(self.dispatch, "drawn", ()):
            rules = replace(rules, draw=True)
        dataset = self.plan.datasets[_attribute(cell, "dataset_key", "data")]
        self._signal(signal.SIGCONT)
        record = self.node.measure(cell, dataset, rules)
        # Idle thread pools spin for a while, which would be on the other side's time.
        workers = self.pool._workers
        self.suspended = [workers[cell.backend].pid] if cell.backend in workers else []
        self._signal(signal.SIGSTOP)
        machine = self.node.machine
        record.update(host=machine.host, hardware=machine.label(record["device"]))
        exclusive = any(getattr(worker, "exclusive", False) for worker in workers.values())
        return {"record": record, "exclusive": exclusive}

    def store(self, position: int, record: dict[str, Any]) -> None:
        cell, series = self.cells[position]
        self.state.add(cell, record)
        next(self.state.open_cells(series), None)  # which records the cells that are now skipped

    def end_workers(self) -> None:
        self.suspended = []
        while self.pool._workers:
            self.pool._reap(next(iter(self.pool._workers)))

    def _signal(self, number: int) -> None:
        for pid in self.suspended:
            with suppress(ProcessLookupError):
                os.kill(pid, number)


def _environment(packages: list[str], backends: set[str], outside: Any) -> dict[str, Any]:
    """What this Python would import, found without running any of it."""
    sys.path.append(os.curdir)  # as for an outside backend
    modules = [backend.module.partition(".")[0] for backend in outside if not backend.path]
    places = {name: _location(name) for name in ["gpubench", *modules, *packages]}
    files = {backend.name: str(backend.path) for backend in outside if backend.path}
    used = [name for name in packages if outside or name in {*sys.modules, *backends}]
    return {
        "prefix": sys.prefix,
        "places": {name: place for name, place in (places | files).items() if place},
        "measured": ["gpubench", *modules, *files, *used],
        "installed": hashlib.sha256(repr(sorted(_installed())).encode()).hexdigest(),
        "editable": sorted(_editable()),
    }


def _location(package: str) -> str | None:
    """A package's folder, or a module's file."""
    spec = find_spec(package)
    place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return str(Path(place).resolve()) if place else None


def _installed() -> Iterator[str]:
    """The names and versions of the distributions, and the code that Python starts with."""
    yield from {path.name for folder in sys.path for path in Path(folder).glob("*.dist-info")}
    if start := _location("sitecustomize"):
        yield Path(start).read_bytes().hex() if Path(start).is_file() else start


def _editable() -> Iterator[str]:
    """The folders that this environment itself has as editable installs."""
    own = [folder for folder in sys.path if Path(folder).is_relative_to(sys.prefix)]
    for distribution in metadata.distributions(path=own):
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if origin.get("dir_info", {}).get("editable"):
            yield origin["url"].removeprefix("file://")


if __name__ == "__main__":
    main()
