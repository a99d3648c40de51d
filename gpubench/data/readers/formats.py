"""Choosing the reader for a source."""

import os
from pathlib import Path
from typing import Any

import pandas as pd
from pyarrow import BufferReader

from gpubench.data.bundled import BUNDLED
from gpubench.data.generators import GENERATORS
from gpubench.data.origin import Source
from gpubench.data.readers import arff, frames, libsvm
from gpubench.data.readers.delimited import read_delimited
from gpubench.data.readers.files import as_text, read_bytes, reading
from gpubench.data.readers.table import Arrays, Table
from gpubench.data.readers.workbook import read_workbook
from gpubench.errors import InputError

# Formats that people do have, and that would make no sense read as a table of text.
UNREAD = (".json", ".jsonl", ".npy", ".mat", ".pkl", ".h5", ".tar", ".tgz")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_parts(data: Any, source: Source, role: str) -> list[Table | Arrays]:
    """The rows of `data`: in one part, or in two if it keeps training and test rows apart."""
    if isinstance(data, pd.DataFrame):
        return [frames.read_frame(data, role)]
    if isinstance(data, tuple | list) and len(data) == 2:
        if source.label is not None and data is source.data:
            raise InputError("y holds the labels. Leave out `label`, or give one DataFrame.")
        with reading(role, "features and labels"):
            return [frames.read_pair(data[0], data[1], role)]
    if not isinstance(data, str | os.PathLike):
        kind = type(data).__name__
        raise InputError(f"{role.capitalize()} is a {kind}. Give a path, (X, y) or a DataFrame.")
    if isinstance(data, str) and data in BUNDLED:
        return [frames.read_bundled(data)]
    if str(data).startswith("openml:"):
        return [frames.read_openml(str(data), source.label is not None)]
    # Unlike their namesakes in pathlib, the functions of os.path take any text without raising.
    if not os.path.exists(path := Path(os.path.expanduser(data))):  # noqa: PTH110, PTH111
        raise InputError(
            f"There is no file {str(path)!r}. Give the path of a data file, openml:NAME, or one of "
            f"{', '.join([*GENERATORS, *BUNDLED])}."
        )
    with reading(path.name, f"a {path.suffix or 'data'} file"):
        return _read_file(path, path.name, source)


def _read_file(path: Path, origin: str, source: Source) -> list[Table | Arrays]:
    if path.is_dir():
        if path.suffix.lower() != ".parquet" and not any(path.rglob("*.parquet")):
            raise InputError(f"{path} is a folder, and not of Parquet files. Give a file in it.")
        return [frames.read_parquet(path, origin)]
    content, suffix = read_bytes(path)
    if not content:
        raise InputError(f"{origin} is empty. Give a file with a row for each example.")
    if suffix in UNREAD:
        raise InputError(f"{origin}: {suffix} files are not read. Save it as CSV, xlsx or npz.")
    if suffix in WORKBOOKS:
        return [read_workbook(content, suffix, origin, source)]
    if suffix in (".parquet", ".pq"):
        return [frames.read_parquet(BufferReader(content), origin)]
    if suffix == ".npz":
        return frames.read_npz(content, origin)
    text = as_text(content, origin)
    if suffix == ".arff" or arff.OPENING.match(text):
        return [arff.read_arff(text.decode(), origin)]
    if libsvm.is_libsvm(text):
        return [libsvm.read_libsvm(text, origin)]
    return [read_delimited(text, origin, source)]
