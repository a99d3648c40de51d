"""Reading a source once, into a dataset with its test rows counted and its fingerprint taken."""

import hashlib
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from gpubench.data.bundled import BUNDLED
from gpubench.data.dataset import Dataset, Examples
from gpubench.data.generators import GENERATED_CLASSES, GENERATORS, parse_generator
from gpubench.data.normal import choose_normal
from gpubench.data.origin import Source, Target, WrongTarget
from gpubench.data.sample_hash import edition
from gpubench.errors import InputError

__all__ = ["Source", "raw_rows", "read"]

GENERATED_TEST_ROWS = 2000
STORED_TEST_SHARE = 0.25


def read(source: Source) -> Dataset:
    """Read and check a source.

    Parameters
    ----------
    source : Source
        The data, and how to read it.

    Returns
    -------
    Dataset
        Its rows, or for a generator only its name.

    Raises
    ------
    InputError
        If the data cannot be used. The message gives the remedy.
    """
    data = source.data
    if isinstance(data, str) and data.partition(":")[0] in GENERATORS:
        return _generated(source)
    if isinstance(data, str) and data in BUNDLED and source.label is None:
        _require_target(source, BUNDLED[data])
    from gpubench.data.examples.from_source import read_examples  # pandas takes a while

    try:
        examples = read_examples(source)
    except MemoryError:
        raise InputError(
            "The memory ran out while the data was read. Give a sample of its rows."
        ) from None
    if source.drop_duplicates:
        has_test_rows, examples = examples.given_test_rows, examples.without_duplicates()
        if has_test_rows and not examples.given_test_rows:
            raise InputError("Every test row is a copy of a training row. Give other test rows.")
    test_rows = _test_rows(examples, source)
    if isinstance(data, str | os.PathLike):
        name = Path(data).name
    else:
        name = "arrays" if isinstance(data, tuple | list) else "dataframe"
    normal = None
    if source.target is Target.OUTLIERS:
        trained = examples.y[: len(examples.y) - examples.given_test_rows]
        normal = choose_normal(source.normal, examples.classes, trained, name)
    fingerprint = _fingerprint(examples, test_rows, normal)
    dataset = Dataset(name, fingerprint, test_rows, examples, source.target, normal)
    if dataset.rows == 0:
        raise InputError(
            f"No row of the normal class of {name} is left for training. Give a smaller "
            "--test-size, or another class as --normal."
        )
    return dataset


def raw_rows(examples: Examples, positions: np.ndarray) -> Any:
    """The features of some examples as a tuned model takes them, with their gaps and text.

    Those of a table are a DataFrame, whose index is each row's position in the file, from 0.
    """
    import pandas as pd

    X = examples.X[positions]
    if examples.raw.label is None:
        return X
    table = pd.DataFrame(X, index=examples.rows[positions], columns=list(examples.names))
    for i, categories in examples.categories.items():
        codes = np.nan_to_num(X[:, i], nan=-1).astype(int)
        table.isetitem(i, pd.Categorical.from_codes(codes, categories))
    return table


def _require_target(source: Source, known: Target) -> None:
    """Refuse to read known classes as numbers, or known numbers as classes."""
    if (known is Target.VALUES) != (source.target is Target.VALUES):
        raise WrongTarget(f"{source.data} has {known}, not {source.target}.", known)


def _generated(source: Source) -> Dataset:
    _require_target(source, parse_generator(source.data)[0].target)
    given = source.test_data, source.label, source.groups
    if any(option is not None for option in given) or source.drop or source.keep:
        raise InputError(
            "--test-data, --label, --drop, --keep and --groups are for stored data, and "
            f"{source.data} is generated. Leave them out, or give a file as --data."
        )
    rows = GENERATED_TEST_ROWS if source.test_size is None else source.test_size
    if rows < 1 or rows % 1:
        raise InputError(
            f"--test-size {rows:g} is not a number of rows. All sizes of {source.data} share one "
            f"test set, so give its rows, such as --test-size {GENERATED_TEST_ROWS}."
        )
    described, normal = f"{source.data} {int(rows)}", None
    if source.target is Target.OUTLIERS:
        one_of_each = np.arange(len(GENERATED_CLASSES))
        normal = choose_normal(source.normal, GENERATED_CLASSES, one_of_each, source.data)
        described += f" normal {normal}"
    described += edition(source.data.partition(":")[0])
    fingerprint = hashlib.sha256(described.encode()).hexdigest()
    return Dataset(source.data, fingerprint, int(rows), None, source.target, normal)


def _test_rows(examples: Examples, source: Source) -> int:
    if examples.given_test_rows:
        if source.test_size is not None:
            raise InputError("--test-data and --test-size both set the test rows. Give only one.")
        return examples.given_test_rows
    total, needed, training = len(examples.y), 2, "two training rows"
    if source.target is Target.CLASSES:
        needed = len(examples.classes)
        training = f"a training row for each of {needed} classes"
    size = STORED_TEST_SHARE if source.test_size is None else source.test_size
    rows = math.ceil(size * total) if 0 < size < 1 else size
    if rows % 1 or not 1 <= rows <= total - needed:
        raise InputError(
            f"--test-size {size:g} does not leave both test rows and {training} among {total:,} "
            "rows. Give a share between 0 and 1, or a smaller whole number of rows."
        )
    return int(rows)


def _fingerprint(examples: Examples, test_rows: int, normal: int | None) -> str:
    """A hash of the values as read, so that saving the file again does not change it."""
    X = examples.X
    described = X.shape, test_rows, examples.given_test_rows, list(examples.categories)
    digest = hashlib.sha256(repr((described, examples.names, examples.positions)).encode())
    for array in (X,) if isinstance(X, np.ndarray) else (X.data, X.indices, X.indptr):
        digest.update(np.ascontiguousarray(array).data)
    digest.update(examples.y.tobytes())
    if examples.groups is not None:
        digest.update(examples.groups.tobytes())
    if normal is not None:
        digest.update(f"normal {normal}".encode())
    return digest.hexdigest()
