"""Where data comes from, and reading it once."""

import hashlib
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gpubench.data.dataset import Dataset, Examples
from gpubench.data.generators import GENERATORS, parse_generator
from gpubench.errors import InputError

BUNDLED = ("breast_cancer", "digits", "iris", "wine")
GENERATED_TEST_ROWS = 2000
STORED_TEST_SHARE = 0.25


@dataclass(frozen=True)
class Source:
    """A name, a path, an (X, y) pair or a DataFrame, with the options that say how to read it.

    `test_size` is a share below 1 or a number of rows. `label` and `drop` take names, or positions
    from 1. `header` is None when the file itself has to tell.
    """

    data: Any
    test_data: Any = None
    test_size: float | None = None
    label: str | int | None = None
    drop: Sequence[str | int] = ()
    header: bool | None = None


def read(source: Source) -> Dataset:
    """Read and check a source. Raises InputError, with the remedy, if it cannot be used."""
    data = source.data
    if isinstance(data, str) and data.partition(":")[0] in GENERATORS:
        return _generated(source)
    from gpubench.data.readers.formats import read_examples

    examples = read_examples(source)
    test_rows = _test_rows(examples, source.test_size)
    if isinstance(data, str | os.PathLike):
        name = Path(data).name
    else:
        name = "arrays" if isinstance(data, tuple | list) else "dataframe"
    return Dataset(name, _fingerprint(examples, test_rows), test_rows, examples)


def _generated(source: Source) -> Dataset:
    parse_generator(source.data)
    if source.test_data is not None or source.label is not None or source.drop:
        raise InputError(
            f"--test-data, --label and --drop are for stored data, and {source.data} is generated. "
            "Leave them out, or give a file as --data."
        )
    rows = GENERATED_TEST_ROWS if source.test_size is None else source.test_size
    if rows < 1 or rows % 1:
        raise InputError(
            f"--test-size {rows:g} is not a number of rows. All sizes of {source.data} share one "
            f"test set, so give its rows, such as --test-size {GENERATED_TEST_ROWS}."
        )
    fingerprint = hashlib.sha256(f"{source.data} {int(rows)}".encode()).hexdigest()
    return Dataset(source.data, fingerprint, int(rows))


def _test_rows(examples: Examples, test_size: float | None) -> int:
    if examples.given_test_rows:
        if test_size is not None:
            raise InputError("--test-data and --test-size both set the test rows. Give only one.")
        return examples.given_test_rows
    total, classes = len(examples.y), len(examples.classes)
    size = STORED_TEST_SHARE if test_size is None else test_size
    rows = math.ceil(size * total) if 0 < size < 1 else size
    if rows % 1 or not 1 <= rows <= total - classes:
        raise InputError(
            f"--test-size {size:g} does not leave both test rows and a training row for each of "
            f"{classes} classes among {total:,} rows. Give a share between 0 and 1, or a smaller "
            "whole number of rows."
        )
    return int(rows)


def _fingerprint(examples: Examples, test_rows: int) -> str:
    """A hash of the values as read, so that saving the file again does not change it."""
    X = examples.X
    described = X.shape, test_rows, examples.given_test_rows, list(examples.categories)
    digest = hashlib.sha256(repr((described, examples.names, examples.positions)).encode())
    for array in (X,) if isinstance(X, np.ndarray) else (X.data, X.indices, X.indptr):
        digest.update(np.ascontiguousarray(array).data)
    digest.update(examples.y.tobytes())
    return digest.hexdigest()
