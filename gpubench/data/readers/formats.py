"""Choosing the reader for a source."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from gpubench.data.bundled import BUNDLED
from gpubench.data.generators import GENERATORS
from gpubench.data.origin import Source
from gpubench.data.readers import arff, frames
from gpubench.data.readers.delimited import read_delimited
from gpubench.data.readers.files import as_text, read_bytes
from gpubench.data.readers.libsvm import is_libsvm, read_libsvm
from gpubench.data.readers.table import Arrays, Table, reading
from gpubench.data.readers.workbook import read_workbook
from gpubench.errors import InputError

# Formats that people do have, and that would make no sense read as a table of text.
UNREAD = (".json", ".jsonl", ".npy", ".mat", ".pkl", ".h5", ".tar", ".tgz")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_parts(source: Source) -> list[Table | Arrays]:
    """The data, and the test data if there is any."""
    parts = _read(source.data, source, "data")
    if source.test_data is not None:
        parts += _read(source.test_data, source, "test data")
    if len(parts) > 2:
        raise InputError(f"{parts[0].origin} is split already. Leave out --test-data.")
    return parts


def _read(data: Any, source: Source, role: str) -> list[Table | Arrays]:
    if isinstance(data, pd.DataFrame):
        return [frames.read_frame(data, f"the {role}")]
    if isinstance(data, tuple | list) and len(data) == 2:
        if source.label is not None and role == "data":
            raise InputError("y holds the labels. Leave out `label`, or give one DataFrame.")
        return [frames.read_pair(data[0], data[1], f"the {role}")]
    if not isinstance(data, str | os.PathLike):
        raise InputError(
            f"The {role} is a {type(data).__name__}. Give a name, a path, (X, y) or a DataFrame."
        )
    if isinstance(data, str) and data in BUNDLED:
        return [frames.read_bundled(data)]
    if str(data).startswith("openml:"):
        return [frames.read_openml(str(data), source.label is not None)]
    # Unlike their namesakes in pathlib, the functions of os.path take any text without raising.
    return _read_file(Path(os.path.expanduser(data)), source)  # noqa: PTH111


def _read_file(path: Path, source: Source) -> list[Table | Arrays]:
    if os.path.isdir(path):  # noqa: PTH112
        if path.suffix.lower() != ".parquet" and not any(path.rglob("*.parquet")):
            raise InputError(f"{path} is a folder, and not of Parquet files. Give a file in it.")
        return [frames.read_parquet(path, path.name)]
    if not os.path.exists(path):  # noqa: PTH110
        raise InputError(
            f"There is no file {str(path)!r}. Give the path of a data file, openml:NAME, or one of "
            f"{', '.join([*GENERATORS, *BUNDLED])}."
        )
    content, suffix = read_bytes(path)
    origin = path.name
    if not content:
        raise InputError(f"{origin} is empty. Give a file with a row for each example.")
    if suffix in UNREAD:
        raise InputError(f"{origin}: {suffix} files are not read. Save it as CSV, xlsx or npz.")
    if suffix in WORKBOOKS:
        return [read_workbook(content, suffix, origin, source)]
    if suffix in (".parquet", ".pq"):
        return [frames.read_parquet(content, origin)]
    if suffix == ".npz":
        return frames.read_npz(content, origin)
    with reading(origin, "text"):
        text = as_text(content, origin)
        if suffix == ".arff" or arff.OPENING.match(text):
            return [arff.read_arff(text.decode(), origin)]
        if is_libsvm(text):
            return [read_libsvm(text, origin)]
        return [read_delimited(text, origin, source)]
