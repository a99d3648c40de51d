"""Add to a run directory: one run at a time, and only where the results belong together."""

import errno
import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, Self

from gpubench.errors import InputError
from gpubench.measure.record import Record
from gpubench.store.provenance import stamp
from gpubench.store.reader import FORMAT, HEADER, RECORDS, count_records, read_header, read_records

DEFAULT_PARENT = Path("runs")
NO_LOCKS = errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP  # as on some mounts of NFS and Lustre
NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


class Writer:
    """The sole right to add to a run directory, which is new or holds a run that `header` fits."""

    def __init__(self, directory: Path | None, header: dict[str, Any]) -> None:
        self._stamp = stamp()
        with writing(directory or DEFAULT_PARENT), ExitStack() as undo:
            self.directory = directory or new_directory()
            self.directory.mkdir(parents=True, exist_ok=True)
            _refuse_foreign(self.directory)
            self._file = undo.enter_context((self.directory / RECORDS).open("ab", buffering=0))
            self._lock()
            self.continued = (self.directory / HEADER).exists()
            if self.continued:
                header = _continuation(read_header(self.directory), header, self.directory)
            self._header = {"format": FORMAT, **header, **self._stamp}
            self._replace_header(self._header | {"records": None})
            with (self.directory / RECORDS).open("rb") as lines:
                self._file.truncate(sum(len(line) for line in lines if line.endswith(b"\n")))
            undo.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *details: object) -> None:
        """A run that has reached its end says how many records it has."""
        with closing(self._file), writing(self.directory):
            if error is None:
                self._replace_header(self._header | {"records": count_records(self.directory)})

    def stored(self) -> Iterator[Record]:
        return read_records(self.directory)

    def append(self, record: Record) -> None:
        record = record | self._stamp
        filled = {name: value for name, value in record.items() if not _is_missing(value)}
        rest = (json.dumps(filled, separators=(",", ":")) + "\n").encode()
        with writing(self.directory), ExitStack() as undo:
            undo.callback(self._file.close)  # nothing may follow a line that was cut off
            while rest:
                rest = rest[self._file.write(rest) :]
            undo.pop_all()

    def _lock(self) -> None:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"another run is writing to {self.directory}. Wait for it, or give another --out."
            ) from None
        except OSError as error:
            if error.errno not in NO_LOCKS:
                raise

    def _replace_header(self, header: dict[str, Any]) -> None:
        draft = self.directory / f"{HEADER}.new"
        with draft.open("w") as file:
            file.write(json.dumps(header, indent=2) + "\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.directory / HEADER)


def _is_missing(value: Any) -> bool:
    return value is None or value != value


@contextmanager
def writing(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "Make room" if error.errno in NO_ROOM else "Mend that"
        raise InputError(
            f"cannot write to {directory}: {error.strerror}. Cells stored there are kept. "
            f"{remedy} and continue with the same --out, or give another."
        ) from None


def new_directory() -> Path:
    stamp = f"{datetime.now():%Y%m%d-%H%M%S}"
    for attempt in count(1):
        directory = DEFAULT_PARENT / (stamp if attempt == 1 else f"{stamp}-{attempt}")
        try:
            directory.mkdir(parents=True)
            break
        except FileExistsError:
            continue
    return directory


def _refuse_foreign(directory: Path) -> None:
    if (directory / HEADER).exists():
        read_header(directory)
        return
    for path in (directory / RECORDS, directory / "report.html"):
        if path.exists() and path.stat().st_size:
            raise InputError(f"{path} is not part of a run and would be lost. Give another --out.")


def _continuation(old: dict[str, Any], new: dict[str, Any], directory: Path) -> dict[str, Any]:
    """The header for both runs. What only one of them has, such as a dataset, is no change."""
    changes = [f"the data {name}" for name in _differing(old["data"], new["data"])]
    changes += [
        f"{name} ({old['machine'][name]} -> {new['machine'][name]})"
        for name in _differing(old["machine"], new["machine"])
    ]
    # A backend that could not be loaded has no hash, and no results that could be mixed up.
    loaded = {name: code for name, code in old.get("backends", {}).items() if code}
    backends = new.get("backends", {})
    changes += [
        f"the code of {name}" if backends[name] else f"{name}, which can no longer run"
        for name in _differing(loaded, backends)
    ]
    if old["format"] != FORMAT:
        changes.append(f"the results format ({old['format']} -> {FORMAT})")
    if changes:
        raise InputError(
            f"cannot continue the run in {directory}, since this has changed: "
            f"{'; '.join(changes)}. Give another --out, so that the results are not mixed."
        )
    joined = {p: old.get(p, {}) | new.get(p, {}) for p in ("data", "facts", "machine")}
    return new | joined | {"backends": loaded | backends}


def _differing(old: dict[str, str], new: dict[str, str]) -> list[str]:
    return [name for name in old if new.get(name, old[name]) != old[name]]
