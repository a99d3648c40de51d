"""Test rows go below the training rows, so that a column means the same in both."""

from collections.abc import Container
from dataclasses import replace

import numpy as np
import pyarrow as pa

from gpubench.data.columns import find_column, quoted
from gpubench.data.readers.table import CATEGORIES, Table
from gpubench.errors import InputError


def joined(train: Table, test: Table | None = None, *, unused: Container[int] = ()) -> Table:
    """One table. The test table need not have the `unused` columns."""
    if test is None:
        return train
    columns = []
    for i, above in enumerate(train.columns):
        below = pa.nulls(len(test.rows), above.type) if i in unused else _matched(train, test, i)
        if above.type != below.type:
            declared = pa.types.is_dictionary(above.type) or pa.types.is_dictionary(below.type)
            shared = CATEGORIES if declared else pa.string()
            above, below = (part.cast(pa.string()).cast(shared) for part in (above, below))
        columns.append(pa.chunked_array(above.chunks + pa.chunked_array(below).chunks, above.type))
    rows, notes = np.append(train.rows, test.rows), train.notes + test.notes
    train = replace(train, test_origin=test.origin, test_rows=len(test.rows))
    return replace(train, columns=columns, rows=rows, notes=notes)


def _matched(train: Table, test: Table, i: int) -> pa.ChunkedArray:
    """The test table's column for one of training: by name if both have a header."""
    if i == train.label and test.label is not None:
        return test.columns[test.label]
    if train.names and test.names and train.names != test.names:
        if train.names[i].casefold() not in map(str.casefold, test.names):
            raise InputError(
                f"{test.origin} lacks the column {quoted(train.names[i])} of {train.origin}. Name "
                "the columns alike in both, or --drop it."
            )
        return test.columns[find_column(train.names[i], test.names, "--test-data")]
    if len(test.columns) != len(train.columns):
        raise InputError(
            f"{test.origin} has {len(test.columns)} columns and {train.origin} has "
            f"{len(train.columns)}. Give both the same columns, with the label."
        )
    return test.columns[i]
