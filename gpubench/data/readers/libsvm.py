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
from gpubench.data.readers.files import lines
from gpubench.data.readers.table import Arrays
from gpubench.errors import InputError

# Loose enough that a line with a mistake still counts, and gets this format's message.
LINE = re.compile(r"\s*[^\s:]+(\s+(qid|\d+):(?!0\d)[^\s:;]+)+\s*(#.*)?$")
# Lines that the format is recognised from.
SAMPLE_LINES = 20


def is_libsvm(text: bytes) -> bool:
    """Whether most of the first lines with more than a label have this format."""
    data = (line for line in lines(text) if line.strip() and not line.startswith("#"))
    sample = [line for line in islice(data, SAMPLE_LINES) if len(line.split()) > 1]
    return 2 * sum(LINE.match(line) is not None for line in sample) > len(sample)


def read_libsvm(text: bytes, origin: str) -> Arrays:
    """Column i of the result is index i. Which index is the first is decided with the test file."""
    loaded = _load(text)
    if loaded is None:
        rows = text.split(b"\n")
        # The loader does not say where it failed, so find the shortest start that it refuses.
        bad = bisect_left(
            range(len(rows)), True, key=lambda i: not _load(b"\n".join(rows[: i + 1]))
        )
        kind = "in the multi-label form of" if re.match(rb"\d+,\d", rows[bad]) else "not in"
        raise InputError(
            f"{origin}, row {bad + 1} is {kind} the LIBSVM format: {quoted(rows[bad].decode())}. "
            "Write one numeric label, then INDEX:VALUE with rising indexes and decimal points."
        )
    X, labels = loaded
    if X.shape[1] > X.shape[0] > 2 and (np.arange(len(labels)) + 1 == X[:, 0].toarray().T).all():
        raise InputError(
            f"{origin} is a precomputed kernel in the LIBSVM format, with row numbers at index 0. "
            "A study compares kernels, so give the features that it was computed from."
        )
    notes = ("Read 0 as a class. To SVMlight it is a row with no label: if so, remove those.",)
    return Arrays(origin, X, pa.chunked_array([labels]), True, notes * ({*labels} == {-1, 0, 1}))


def _load(text: bytes) -> tuple[Matrix, np.ndarray] | None:
    try:
        return load_svmlight_file(BytesIO(text), zero_based=True)
    except (ValueError, OverflowError):
        return None
