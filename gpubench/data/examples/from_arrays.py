"""From a numeric matrix, and its test matrix if any, to examples."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from gpubench.data.columns import quoted
from gpubench.data.dataset import Examples, Matrix, RawShape
from gpubench.data.examples.joining import joined
from gpubench.data.examples.labels import read_labels
from gpubench.data.examples.roles import asked_roles, read_groups
from gpubench.data.facts import Reason
from gpubench.data.limits import MAX_FEATURES
from gpubench.data.origin import Source
from gpubench.data.readers.table import Arrays, Table
from gpubench.errors import InputError

# Dense arithmetic is faster unless the data is both wide and mostly zeros. A matrix that would
# have more values than DENSE_CELLS (1 GB) stays sparse either way.
DENSE_FEATURES = 1000
DENSE_SHARE = 0.1
DENSE_CELLS = 125_000_000


def examples_from_arrays(parts: list[Arrays], source: Source) -> Examples:
    """The examples of a training matrix, then those of any test matrix."""
    labels = joined(*(replace(part.labels, names=["label"]) for part in parts))
    if source.label is not None and not (parts[0].indexed and str(source.label) == "1"):
        raise InputError(f"{labels.origin} has its labels apart. Leave out --label.")
    examples, (X, first) = read_labels(labels, source), _stacked(parts)
    labels, positions = labels.take(examples.rows), range(first, first + X.shape[1])
    X = X[examples.rows] if examples.facts.unlabelled_rows else X
    names = [f"x{position}" for position in positions]
    roles = asked_roles(source, names, positions, None)
    if not (kept := roles.features(len(names))):
        raise InputError(f"{labels.origin} has no feature beside the label. Give it at least one.")
    unused = tuple(np.delete(np.arange(len(names)), kept).tolist())
    examples = replace(
        examples,
        X=_dense_if_faster(X[:, kept] if unused else X),
        names=[names[i] for i in kept],
        positions=[positions[i] for i in kept] if unused else positions,
        raw=RawShape(len(names), unused),
    ).with_facts(left_out={names[i]: Reason.ASKED for i in roles.dropped})
    _refuse_non_finite(examples, labels)
    if roles.groups is None:
        return examples
    codes = sparse.csr_matrix(X[:, [roles.groups]]).toarray().ravel()
    return read_groups(examples, names[roles.groups], codes, labels)


def _stacked(parts: list[Arrays]) -> tuple[Matrix, int]:
    """All rows as float64, and the number of the first column."""
    widths = [part.X.shape[1] for part in parts]
    if max(widths) > MAX_FEATURES:
        raise InputError(
            f"The data has {max(widths):,} features, and the limit is {MAX_FEATURES:,}. "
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


def _refuse_non_finite(examples: Examples, labels: Table) -> None:
    """Infinities are refused, and so is NaN in sparse data, which is not imputed."""
    if sparse.issparse(X := examples.X):
        bad = sparse.csr_matrix((~np.isfinite(X.data), X.indices, X.indptr), shape=X.shape)
    else:
        bad = np.isinf(X)
    for row, i in zip(*bad.nonzero(), strict=True):
        name = quoted(examples.names[i])
        raise InputError(f"{labels.place(row)}: column {name} is {X[row, i]}. Correct the value.")
