"""The gate's handle on the process that measures one side."""

import json
import socket
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from gpubench.errors import InputError
from gpubench.gate.environments import Environment
from gpubench.measure.record import Record
from gpubench.study.model import Study

SCRIPT = Path(__file__).with_name("side_script.py")
LAST_WORDS = 15  # lines of the output of a side that ended early


@dataclass(frozen=True)
class Contents:
    """What a side has planned, and what it found in its environment.

    `places` has the folder or file of gpubench, of each outside backend, and of the packages that
    were asked for. `measured` names those that the study runs. `installed` is a hash of the names
    and versions of all distributions, and `editable` has the folders of its editable installs.
    """

    series: list[list[Record]]
    prefix: str
    places: dict[str, str]
    measured: list[str]
    installed: str
    editable: list[str]


class Side:
    """Starts to plan `study` in `environment`, for a run in `directory`."""

    def __init__(
        self,
        name: str,
        environment: Environment,
        study: Study,
        packages: Sequence[str],
        directory: Path,
        notify: Callable[[str], None],
    ) -> None:
        self.name, self.environment, self.directory = name, environment, directory
        self._notify = notify
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self._channel = ours.makefile("rw")
            try:
                self._process = subprocess.Popen(
                    [environment.python, "-P", SCRIPT, str(theirs.fileno())],
                    cwd=environment.folder,
                    env=environment.variables,
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.DEVNULL,
                    stdout=self._output,
                    stderr=self._output,
                    start_new_session=True,
                )
            except OSError as error:
                raise InputError(f"cannot start {environment.python}: {error.strerror}.") from None
        fields = _for_any_version(study.stored(), environment)
        fields.pop("metric", None)  # it changes no measurement
        self._send({"study": fields, "out": str(directory.absolute()), "packages": packages})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._process.kill()  # its fork server then ends the workers
        self._process.wait()
        self._output.close()
        with suppress(OSError):
            self._channel.close()

    def wait_until_ready(self) -> None:
        self.contents = Contents(**self._reply())

    def measure(self, position: int, limit_factor: float) -> tuple[Record, bool]:
        """A record of the cell, and whether the side now holds a GPU that takes one process."""
        reply = self._ask("measure", position, limit_factor)
        return reply["record"], reply["exclusive"]

    def store(self, position: int, record: Record) -> None:
        self._ask("store", position, record)

    def end_workers(self) -> None:
        self._ask("end_workers")

    @staticmethod
    def finish(*sides: "Side") -> None:
        """Let the sides close their runs, at the same time."""
        for side in sides:
            side._send(["finish"])
        for side in sides:
            side._reply()

    def _ask(self, *request: Any) -> Any:
        self._send(request)
        return self._reply()

    def _send(self, message: Any) -> None:
        with suppress(ConnectionError):  # reading the reply finds the cause
            print(json.dumps(message), file=self._channel, flush=True)

    def _reply(self) -> Any:
        who = f"the {self.name} side ({self.environment.title})"
        with suppress(ConnectionError):
            for message in map(json.loads, iter(self._channel.readline, "")):
                if "reply" in message:
                    return message["reply"]
                if "error" in message:
                    raise InputError(f"{who} cannot run this study: {message['error']}")
                self._notify(message["notice"])
        code = self._process.wait()
        self._output.seek(0)
        lines = self._output.read().decode(errors="replace").splitlines()[-LAST_WORDS:]
        raise InputError("\n".join([f"{who} ended early, with exit code {code}.", *lines]))


def _for_any_version(table: dict[str, Any], environment: Environment) -> dict[str, Any]:
    """A table of a stored study, with the side's own backend files.

    One tolerance stands without a list, since `tol` is no axis in gpubench 0.1.0.
    """
    fields = dict(table)
    if "backend" in fields:
        fields["backend"] = [environment.backend(backend) for backend in fields["backend"]]
    if "tol" in fields and len(fields["tol"]) == 1:
        (fields["tol"],) = fields["tol"]
    if "grid" in fields:
        fields["grid"] = [_for_any_version(grid, environment) for grid in fields["grid"]]
    return fields
