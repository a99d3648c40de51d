"""Data that knows its own types: arrays, DataFrames, npz, Parquet, ARFF and OpenML."""

import warnings
from typing import Any

import arff
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from scipy import sparse
from sklearn import datasets

from gpubench.data.columns import listed, quoted
from gpubench.data.limits import require_cells
from gpubench.data.readers.files import archive
from gpubench.data.readers.table import Arrays, Table, reading
from gpubench.errors import InputError

# The usual names of features and labels in an npz file, in lower case.
NPZ_NAMES = [("x", "y"), ("data", "target"), ("features", "labels"), ("arr_0", "arr_1")]


def read_frame(frame: pd.DataFrame, origin: str) -> Table:
    require_cells(frame.shape, origin)
    columns = [_arrow(column) for _, column in frame.items()]
    names = None if isinstance(frame.columns, pd.RangeIndex) else list(map(str, frame.columns))
    return Table(origin, names, columns, np.arange(len(frame)) + 1)


def _arrow(column: pd.Series) -> pa.ChunkedArray:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if column.dtype.kind not in "iuf" and not isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype("string")
    return pa.table(column.to_frame("values").reset_index(drop=True)).column(0)


def read_pair(X: Any, y: Any, origin: str) -> Table | Arrays:
    """Features and labels. The labels of a table become its last column."""
    with reading(origin, "features and labels"):
        if not sparse.issparse(X) and not isinstance(X, pd.DataFrame):
            X = np.asarray(X)
        shape = np.shape(y)
        if X.ndim < 2 or shape not in (X.shape[:1], (X.shape[0], 1)):
            raise InputError(
                f"{origin}: X has the shape {X.shape} and y {shape}. Give X a row for each example "
                "and a column for each feature, and y one label for each row."
            )
        labels = read_frame(pd.DataFrame(y), origin)
        if sparse.issparse(X):
            return Arrays(origin, sparse.csr_matrix(X, dtype=float), labels.columns[0])
        if isinstance(X, np.ndarray):
            X = X.reshape(len(X), np.prod(X.shape[1:]))
            require_cells(X.shape, origin)
            if X.dtype.kind in "biuf":
                return Arrays(origin, X, labels.columns[0])
        table = read_frame(pd.DataFrame(X), origin)
    names = [*(table.names or (f"x{i + 1}" for i in range(X.shape[1]))), *(labels.names or ["y"])]
    return Table(origin, names, [*table.columns, *labels.columns], table.rows, label_is_last=True)


def read_npz(content: bytes, origin: str) -> list[Table | Arrays]:
    """One pair of arrays, or a training pair and a test pair."""
    with reading(origin, "an npz file of plain arrays"):
        stored = np.load(archive(content, origin), allow_pickle=False)
        keys = {key.lower(): key for key in stored.files}
        choices = [[("x_train", "y_train"), ("x_test", "y_test")], *([pair] for pair in NPZ_NAMES)]
        for pairs in choices:
            if all(X in keys and y in keys for X, y in pairs):
                return [read_pair(stored[keys[X]], stored[keys[y]], origin) for X, y in pairs]
    raise InputError(
        f"{origin} holds {listed(map(quoted, stored.files))}. Save features and labels as X and y, "
        "as in numpy.savez(path, X=X, y=y)."
    )


def read_parquet(content: bytes, origin: str) -> Table:
    with reading(origin, "Parquet"):
        file = parquet.ParquetFile(pa.BufferReader(content))
        require_cells((file.metadata.num_rows, file.metadata.num_columns), origin)
        frame = file.read().to_pandas()
        named = [name for name in frame.index.names if name is not None]
        return read_frame(frame.reset_index(named) if named else frame, origin)


def read_arff(text: str, origin: str) -> Table:
    """Attributes with a list of values are categories, even where those values are numbers."""
    with reading(origin, "ARFF"):
        require_cells((text.count("\n"), text.lower().count("@attribute")), origin)
        loaded = arff.loads(text)
        frame = pd.DataFrame(loaded["data"], columns=[name for name, _ in loaded["attributes"]])
        nominal = {
            name: "category" for name, kind in loaded["attributes"] if isinstance(kind, list)
        }
        return read_frame(frame.astype(nominal), origin)


def read_bundled(name: str) -> Table:
    # scikit-learn would normalize the diabetes data, and leave a study nothing to compare.
    raw = {"scaled": False} if name == "diabetes" else {}
    frame = getattr(datasets, f"load_{name}")(as_frame=True, **raw).frame
    return read_frame(frame, name)


def read_openml(name: str) -> Table | Arrays:
    """Download a dataset by name or number. scikit-learn keeps a copy for the next run."""
    key = name.removeprefix("openml:")
    which = {"data_id": int(key)} if key.isdecimal() else {"name": key}
    try:
        with warnings.catch_warnings(action="ignore"):
            found = datasets.fetch_openml(**which, n_retries=1)
    except ValueError as error:
        raise InputError(
            f"OpenML has no usable dataset {key!r}: {error} Check its name or number at openml.org."
        ) from error
    except OSError as error:
        raise InputError(
            f"Cannot download {name}: {error}. Check the network connection, or download the ARFF "
            "file elsewhere and give its path as --data."
        ) from error
    if found.target is None:
        return read_frame(found.data, name)
    return read_pair(found.data, found.target, name)
