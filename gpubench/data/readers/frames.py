"""Data that knows its own types: DataFrames, arrays, and the files and services that hold them."""

import warnings
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from scipy import sparse
from sklearn import datasets

from gpubench.data.columns import listed, quoted
from gpubench.data.limits import require_cells
from gpubench.data.readers.files import archive, reading
from gpubench.data.readers.spelling import TYPED_MISSING
from gpubench.data.readers.table import NESTED, Arrays, Table
from gpubench.errors import InputError

MILLISECOND = pd.Timedelta(1, "ms")
# The usual names in an npz file, in lower case: features and labels, then those for testing.
NPZ_NAMES = [
    ("x_train", "y_train", "x_test", "y_test"),
    ("x", "y", "x_test", "y_test"),
    ("xtrain", "ytrain", "xtest", "ytest"),
    ("train_x", "train_y", "test_x", "test_y"),
    ("train_images", "train_labels", "test_images", "test_labels"),
    ("data", "target", "data_test", "target_test"),
    ("features", "labels", "test_features", "test_labels"),
    ("arr_0", "arr_1", "arr_2", "arr_3"),
]


def read_frame(frame: pd.DataFrame, origin: str, missing: tuple[str, ...] = ("", "?")) -> Table:
    """pandas has marked the gaps, except for those that are `missing` here."""
    require_cells(frame.shape, origin)
    pairs = [pair for name, column in frame.items() for pair in _arrow(str(name), column)]
    names = None if isinstance(frame.columns, pd.RangeIndex) else [name for name, _ in pairs]
    return Table(origin, names, [c for _, c in pairs], np.arange(len(frame)) + 1, missing=missing)


def _arrow(name: str, column: pd.Series) -> list[tuple[str, pa.ChunkedArray]]:
    """The column as numbers, text or categories. Lists of numbers give a column for each place."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    first = next(iter(column.dropna()), None) if column.dtype.kind == "O" else None
    if isinstance(first, list | tuple | np.ndarray | dict):
        try:
            lists = np.array([[np.nan] * len(first) if v is None else v for v in column], float)
        except (TypeError, ValueError):
            return [(name, pa.chunked_array([column.map(repr).tolist()], NESTED))]
        places = enumerate(lists.reshape(len(column), -1).T)
        return [(f"{name}[{i}]", pa.chunked_array([values])) for i, values in places]
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.cat.rename_categories(str) if isinstance(first, pd.Interval) else column
    elif column.dtype.kind == "m":
        column = column / MILLISECOND
    elif column.dtype.kind == "M" or isinstance(first, date):  # as Weka has them
        column = (pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")) / MILLISECOND
    elif column.dtype.kind not in "biuf":
        return [(name, pa.chunked_array(pa.array(column.astype("string"), pa.string())))]
    return [(name, pa.chunked_array(pa.array(column)))]


def read_pair(X: Any, y: Any, origin: str) -> Table | Arrays:
    """Features and labels. The labels of a table become its last column."""
    X = X if sparse.issparse(X) or isinstance(X, pd.DataFrame) else np.asarray(X)
    if X.ndim < 2 or not X.shape[0] or np.shape(y) not in (X.shape[:1], (X.shape[0], 1)):
        raise InputError(
            f"{origin}: X has the shape {X.shape} and y {np.shape(y)}. Give X a row for each "
            "example and a column for each feature, and y one label for each row."
        )
    labels = read_frame(pd.DataFrame(y), origin, TYPED_MISSING)
    if isinstance(X, np.ndarray):
        X = X.reshape(len(X), -1)
        require_cells(X.shape, origin)
    if not isinstance(X, pd.DataFrame) and X.dtype.kind in "biuf":
        return Arrays(X, labels)
    table = read_frame(pd.DataFrame(X), origin)
    width = len(table.columns)
    names = [*(table.names or (f"x{i + 1}" for i in range(width))), *(labels.names or ["y"])]
    return replace(table, names=names, columns=table.columns + labels.columns, label=width)


def read_npz(content: bytes, origin: str) -> list[Table | Arrays]:
    """One pair of arrays, or a training pair and a test pair."""
    with reading(origin, "an npz file of plain arrays (save text as str, not as object)"):
        stored = np.load(archive(content, origin), allow_pickle=False)
        keys = {key.lower(): key for key in stored.files}
        names = next((names for names in NPZ_NAMES if keys.keys() >= {*names[:2]}), ())
        arrays = [stored[keys[name]] for name in names if name in keys]
    if len(arrays) == 2 and not any("test" in key for key in keys):  # rows that would go unused
        return [read_pair(arrays[0], arrays[1], origin)]
    if len(arrays) != 4:
        raise InputError(
            f"{origin} holds {listed(map(quoted, stored.files))}. Save features and labels as X "
            "and y, as in numpy.savez(path, X=X, y=y), and any test rows as X_test and y_test."
        )
    X, y, X_test, y_test = arrays
    if X_test.ndim < 2:  # in the order of train_test_split
        y, X_test = X_test, y
    return [read_pair(X, y, origin), read_pair(X_test, y_test, origin)]


def read_parquet(place: pa.BufferReader | Path, origin: str) -> Table:
    """A file's content, or a folder of files."""
    files = parquet.ParquetDataset(place)
    require_cells((sum(f.metadata.num_rows for f in files.fragments), len(files.schema)), origin)
    frame = files.read().to_pandas()
    # Parquet stores categories that are numbers as numbers, and pandas notes what they were.
    for noted in (files.schema.pandas_metadata or {}).get("columns", ()):
        if noted["pandas_type"] == "categorical" and noted["name"] in frame:
            frame[noted["name"]] = frame[noted["name"]].astype("category")
    named = [name for name in frame.index.names if name is not None]
    return read_frame(frame.reset_index(named) if named else frame, origin, TYPED_MISSING)


def read_bundled(name: str) -> Table:
    # scikit-learn would normalize the diabetes data, and leave a study nothing to compare.
    raw = {"scaled": False} if name == "diabetes" else {}
    return read_frame(getattr(datasets, f"load_{name}")(as_frame=True, **raw).frame, name)


def read_openml(name: str, has_label: bool) -> Table | Arrays:
    """Download a dataset by name or number. scikit-learn keeps a copy for the next run."""
    key = name.removeprefix("openml:")
    which = {"data_id": int(key)} if key.isdecimal() else {"name": key}
    try:
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
            # The other parser fails on categories that look like numbers, with pandas 3.1.
            found = datasets.fetch_openml(**which, n_retries=1, parser="liac-arff")
    except ValueError as error:
        raise InputError(f"Cannot use {name}: {error} Check its name or number.") from error
    except OSError as error:
        raise InputError(
            f"Cannot download {name}: {error}. Check the network connection, or download the ARFF "
            "file elsewhere and give its path as --data."
        ) from error
    texts = (" ".join(str(w.message).split()) for w in caught if w.category is UserWarning)
    notes = tuple(f"OpenML: {quoted(text, 400)}" for text in texts)
    if sparse.issparse(found.data):
        labels = read_frame(pd.DataFrame(found.target), name, TYPED_MISSING)
        return Arrays(found.data, replace(labels, notes=notes))
    if np.ndim(found.target) > 1 and not has_label:
        raise InputError(
            f"{name} has several targets: {listed(map(quoted, found.target))}. Choose one with "
            "--label, and --drop the others."
        )
    table = read_frame(pd.concat([found.data, found.target], axis=1), name, TYPED_MISSING)
    label = len(table.columns) - 1 if np.ndim(found.target) == 1 else None
    return replace(table, notes=notes, label=label)
