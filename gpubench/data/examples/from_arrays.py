"""From a numeric matrix, and its test matrix if any, to examples."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from gpubench.data.columns import quoted
from gpubench.data.dataset import Examples, Matrix, RawShape
from gpubench.data.examples.labels import read_labels
from gpubench.data.examples.roles import asked_roles, read_groups
from gpubench.data.facts import Reason
from gpubench.data.limits import MAX_FEATURES
from gpubench.data.origin import Source
from gpubench.data.readers.spelling import TYPED_MISSING
from gpubench.data.readers.table import Arrays, Places, join_columns, join_places
from gpubench.errors import InputError

# Dense arithmetic is faster unless the data is both wide and mostly zeros. A matrix that would
# have more values than DENSE_CELLS (1 GB) stays sparse either way.
DENSE_FEATURES = 1000
DENSE_SHARE = 0.1
DENSE_CELLS = 125_000_000


def examples_from_arrays(parts: list[Arrays], source: Source) -> Examples:
    train = parts[0]
    if source.label is not None and not (train.indexed and str(source.label) == "1"):
        raise InputError(
            f"{train.origin} keeps its labels apart from its columns. Leave out --label."
        )
    rows = [np.arange(part.X.shape[0]) + 1 for part in parts]
    places = join_places([part.origin for part in parts], rows)
    label_column = join_columns([part.labels for part in parts])
    labels = read_labels("label", label_column, places, source, TYPED_MISSING)
    X, first = _stacked(parts)
    X, width = X if labels.keep.all() else X[labels.keep], X.shape[1]
    positions = range(first, first + width)
    names = [f"x{position}" for position in positions]
    roles = asked_roles(source, names, positions, None)
    kept = roles.features(width)
    unused = tuple(np.delete(np.arange(width), kept).tolist())
    if not kept:
        raise InputError(f"{train.origin} has no feature beside the label. Give it at least one.")
    examples = labels.examples(
        _dense_if_faster(X[:, kept] if unused else X),
        names=[names[i] for i in kept],
        positions=[positions[i] for i in kept] if unused else positions,
        raw=RawShape(width, unused),
        notes=train.notes,
    ).with_facts(left_out={names[i]: Reason.ASKED for i in roles.dropped})
    _refuse_non_finite(examples.X, examples.names, labels.places)
    if roles.groups is None:
        return examples
    codes = sparse.csr_matrix(X[:, [roles.groups]]).toarray().ravel()
    return read_groups(examples, names[roles.groups], codes, labels.places)


def _stacked(parts: list[Arrays]) -> tuple[Matrix, int]:
    """All rows as float64, and the number of the first column."""
    widths = [part.X.shape[1] for part in parts]
    if max(widths) > MAX_FEATURES:
        raise InputError(
            f"{parts[0].origin} has {max(widths):,} features, and the limit is {MAX_FEATURES:,}. "
            "Number the features that occur from 1 upwards."
        )
    indexed = all(part.indexed for part in parts)
    if len(set(widths)) > 1 and not indexed:
        raise InputError(
            f"The training data has {widths[0]} features and the test data {widths[1]}. Give both "
            "the same columns, in the same format."
        )
    if not any(sparse.issparse(part.X) for part in parts):
        return np.concatenate([part.X for part in parts], dtype=float), 1
    matrices = [sparse.csr_matrix(part.X, dtype=float, copy=True) for part in parts]
    for matrix in matrices:
        matrix.resize(matrix.shape[0], max(widths))
    X = sparse.vstack(matrices, format="csr")
    X.sum_duplicates()
    if not indexed:
        return X, 1
    return (X, 0) if 0 in X.indices else (X[:, 1:], 1)


def _dense_if_faster(X: Matrix) -> Matrix:
    if not sparse.issparse(X):
        return X
    cells = X.shape[0] * X.shape[1]
    faster = X.shape[1] <= DENSE_FEATURES or X.nnz >= DENSE_SHARE * cells
    return X.toarray() if faster and cells <= DENSE_CELLS else X


def _refuse_non_finite(X: Matrix, names: Sequence[str], places: Places) -> None:
    """Infinities are refused, and so is NaN in sparse data, which is not imputed."""
    if sparse.issparse(X):
        bad = sparse.csr_matrix((~np.isfinite(X.data), X.indices, X.indptr), shape=X.shape)
    else:
        bad = np.isinf(X)
    rows, columns = bad.nonzero()
    if len(rows):
        raise InputError(
            f"{places[rows[0]]}: column {quoted(names[columns[0]])} is {X[rows[0], columns[0]]}. "
            "Correct the value."
        )
