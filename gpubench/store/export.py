"""Write the results as one file for other programs."""

import hashlib
import json
import math
import os
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from gpubench.errors import InputError
from gpubench.measure.record import ENCODED, SAMPLES
from gpubench.store.reader import HEADER, RECORDS
from gpubench.study.axes import AXES

# A spreadsheet runs text that starts with one of these as a formula.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
MAPPINGS = ["feature_shares", "jackknife"]
# An export holds a hash of its own bytes, taken with BLANK in the hash's place. That tells it from
# any other file, and from an export that somebody has edited since.
BLANK = "gpubench-" + "0" * 16
CHECKSUM = re.compile(rb"gpubench-[0-9a-f]{16}")


def export(frame: pd.DataFrame, path: Path, force: bool = False) -> None:
    """Write all of `frame` or nothing. Only an unchanged export is replaced, unless forced."""
    formats = {".csv": _as_csv, ".parquet": _as_parquet, ".json": _as_json}
    if (in_format := formats.get(path.suffix.lower())) is None:
        raise InputError(f"cannot tell the format of {path}. End it in {', '.join(formats)}.")
    content = in_format(frame)
    content = content.replace(BLANK.encode(), _checksum(content))
    try:
        target = path.resolve()  # a link goes on pointing at its file
        if target.name == HEADER and target.with_name(RECORDS).exists():
            raise InputError(f"{path} is part of a run. Choose another name.")
        if target.exists() and not force and not _is_export(target, content):
            raise InputError(
                f"{path} is not as `gpubench export` wrote it, and would be lost. Choose another "
                "name, or give --force to replace it."
            )
        _replace(target, content)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}.") from None


def refuse_inputs(path: Path, header: dict[str, Any]) -> None:
    """Not even an earlier export may be replaced if the run read it as its data."""
    for table in (header["study"], *header["study"].get("grid", ())):
        files = [*table.get("data", ()), table.get("test_data")]
        if path.resolve() in [Path(file).resolve() for file in files if file]:
            raise InputError(f"{path} is this run's data and would be lost. Choose another name.")


def _checksum(blank_content: bytes) -> bytes:
    return f"gpubench-{hashlib.sha256(blank_content).hexdigest()[:16]}".encode()


def _is_export(path: Path, new: bytes) -> bool:
    """Whether nothing is lost with the file: it matches its checksum, is the same, or is empty."""
    if not path.is_file():
        return False
    old = path.read_bytes()
    if found := CHECKSUM.search(old):
        return found[0] == _checksum(old.replace(found[0], BLANK.encode()))
    return old in (new, b"")


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".export-") as folder:
        draft = Path(folder) / path.name
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def _as_csv(frame: pd.DataFrame) -> bytes:
    table = _as_json_text(frame, [*SAMPLES, *MAPPINGS]).drop(columns=list(ENCODED))
    texts = table.select_dtypes(include=["object", "str"])
    table[texts.columns] = texts.map(_inert)
    return table.assign(checksum=BLANK).to_csv(index=False).encode()


def _as_parquet(frame: pd.DataFrame) -> bytes:
    # A Parquet column has one type, and an axis such as gamma can mix numbers and words.
    mixed = {axis: "string" for axis in AXES if frame[axis].dtype == object}
    table = _as_json_text(frame, MAPPINGS).astype(mixed)
    table.attrs["checksum"] = BLANK  # pandas puts it in the footer, which is not compressed
    return table.to_parquet(index=False)


def _as_json(frame: pd.DataFrame) -> bytes:
    # pandas would round to 15 decimals and write a hard margin's C as null.
    rows = [{name: _in_json(x) for name, x in row.items()} for row in frame.to_dict("records")]
    return (json.dumps([row | {"checksum": BLANK} for row in rows]) + "\n").encode()


def _in_json(value: Any) -> Any:
    if value is pd.NaT:
        return None
    if isinstance(value, pd.Timestamp):
        return value.isoformat()
    if not isinstance(value, float) or math.isfinite(value):
        return value
    return None if math.isnan(value) else str(value)


def _as_json_text(frame: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return frame.assign(**{c: frame[c].map(json.dumps, na_action="ignore") for c in columns})


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value
