"""The LIBSVM format: a label, then INDEX:VALUE for each feature that is not zero."""

import re
from bisect import bisect_left
from io import BytesIO
from itertools import islice

import numpy as np
import pyarrow as pa
from sklearn.datasets import load_svmlight_file

from gpubench.data.columns import quoted
from gpubench.data.dataset import Matrix
from gpubench.data.readers.spelling import TYPED_MISSING
from gpubench.data.readers.table import Arrays, Table
from gpubench.errors import InputError

# Loose enough that a line with a mistake still counts, and gets this format's message.
LINE = re.compile(rb"\s*[^\s:]+(\s+(qid|\d+):(?!0\d)[^\s:;]+)+\s*(#.*)?$")
# Lines that the format is recognised from.
SAMPLE_LINES = 20


def is_libsvm(text: bytes) -> bool:
    """Whether most of the first lines with more than a label have this format."""
    data = (line for line in BytesIO(text) if line.strip() and not line.startswith(b"#"))
    sample = [line for line in islice(data, SAMPLE_LINES) if len(line.split()) > 1]
    return 2 * sum(LINE.match(line) is not None for line in sample) > len(sample)


def read_libsvm(text: bytes, origin: str) -> Arrays:
    """Column i of the result is index i. Which index is the first is decided with the test file."""
    if (loaded := _load(text)) is None:
        lines = text.splitlines(keepends=True)
        # The loader does not say where it failed, so find the shortest start that it refuses.
        bad = bisect_left(range(len(lines)), True, key=lambda n: not _load(b"".join(lines[:n])))
        line = lines[bad - 1].decode().strip()
        kind = "in the multi-label form of" if re.match(r"\d+,\d", line) else "not in"
        raise InputError(
            f"{origin}, row {bad} is {kind} the LIBSVM format: {quoted(line)}. Write one numeric "
            "label, then INDEX:VALUE with rising indexes and decimal points."
        )
    (X, y), rows = loaded, np.arange(len(loaded[1])) + 1
    if X.shape[1] > X.shape[0] > 2 and (rows == X[:, 0].toarray().T).all():
        raise InputError(
            f"{origin} is a precomputed kernel in the LIBSVM format, with row numbers at index 0. "
            "A study compares kernels, so give the features that it was computed from."
        )
    note = "Read 0 as a class. To SVMlight it is a row with no label: if so, remove those."
    notes = (note,) if {*y} == {-1, 0, 1} else ()
    labels = Table(origin, None, [pa.chunked_array([y])], rows, notes, missing=TYPED_MISSING)
    return Arrays(X, labels, indexed=True)


def _load(text: bytes) -> tuple[Matrix, np.ndarray] | None:
    try:
        return load_svmlight_file(BytesIO(text), zero_based=True)
    except (ValueError, OverflowError):
        return None
