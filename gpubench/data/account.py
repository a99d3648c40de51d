"""The account of what was read, shown before the first fit."""

import warnings
from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from gpubench.data.columns import listed, quoted
from gpubench.data.dataset import Dataset, Examples
from gpubench.data.examples.identifiers import ID_NAME
from gpubench.data.examples.labels import lookalikes
from gpubench.data.generators import parse_generator
from gpubench.data.origin import Target
from gpubench.data.scalers import column_range, is_constant

# A few columns dwarf the rest when they hold this share of the squared distance between rows, and
# their standard deviation is this many times the others' median.
DWARFING_COLUMNS = 3
DWARFING_SHARE = 0.9
DWARFING_RATIO = 10


def account(dataset: Dataset) -> list[str]:
    """What the rows, label and features are, then what was done to them or looks wrong."""
    examples = dataset.examples
    if examples is None:
        return [_generated(dataset)]
    rows, features = examples.X.shape
    kind = "sparse features" if sparse.issparse(examples.X) else "features"
    training = "rows" if dataset.normal is None else "normal rows"
    test = "given apart" if examples.given_test_rows else "held out"
    about = "" if examples.groups is None or examples.given_test_rows else "about "
    return [
        f"{dataset.name}: {rows:,} rows, {features:,} {kind}; {about}{dataset.rows:,} {training} "
        f"for training, {about}{dataset.test_rows:,} {test} for testing.",
        *_labels(dataset, examples),
        *(dataset.facts.remarks() if dataset.facts else ()),
        *examples.notes,
        *(f"{heading}: {items}." for heading, items in _remarks(dataset, examples) if items),
    ]


def _generated(dataset: Dataset) -> str:
    labels = f"{len(dataset.classes)} classes" if dataset.classes else str(dataset.target)
    if dataset.normal is not None:
        labels += f" of which {quoted(dataset.classes[dataset.normal])} is the normal one"
    return (
        f"{dataset.name}: generated, {parse_generator(dataset.name)[1]:,} features, {labels}, "
        f"{dataset.test_rows:,} rows for testing."
    )


def _labels(dataset: Dataset, examples: Examples) -> Iterator[str]:
    y, label = examples.y, f"Label {quoted(examples.label)}" if examples.label else "Label"
    if dataset.target is Target.VALUES:
        yield f"{label}, {dataset.target} from {y.min():,.6g} to {y.max():,.6g}."
        if np.isin(y, [y.min(), y.max()]).all():
            yield "It has only two values, so it may be classes, which are for --task svm."
        return
    counts = np.bincount(y)
    classes = listed(f"{quoted(c)} ({n:,})" for c, n in zip(examples.classes, counts, strict=True))
    yield f"{label}, {len(counts)} {'classes' if len(counts) > 1 else 'class'}: {classes}."
    if dataset.normal is not None:
        outliers = dataset.test_outliers
        yield (
            f"The normal class is {quoted(examples.classes[dataset.normal])}. "
            f"Outliers among the test rows: {outliers:,}."
        )
        if outliers in (0, dataset.test_rows):
            yield "ROC AUC needs both normal rows and outliers to test on, so it is left out."


def _remarks(dataset: Dataset, examples: Examples) -> Iterator[tuple[str, str]]:
    X, names = examples.X, examples.names

    def columns(indexes: Iterable[int]) -> str:
        return listed(quoted(names[i]) for i in indexes)

    yield (
        "One-hot encoded (categories)",
        listed(f"{quoted(names[i])} ({len(found):,})" for i, found in examples.categories.items()),
    )
    if not sparse.issparse(X):
        gaps = np.isnan(X).sum(axis=0)
        yield (
            "Imputed from the training rows (missing values)",
            listed(f"{quoted(names[i])} ({gaps[i]:,})" for i in np.flatnonzero(gaps).tolist()),
        )
        ids = (i for i, name in enumerate(names) if ID_NAME.search(name))
        yield "Named like an ID, so perhaps for --groups or --drop", columns(ids)
        yield "Constant, so of no use", columns(np.flatnonzero(is_constant(*column_range(X))))
    yield "Dwarfs the other columns unless normalized", columns(_dwarfing(examples))
    if dataset.target is Target.CLASSES:
        small = _small_classes(examples, dataset.test_rows)
        yield "Classes too small to split between training and test", small
    yield "Kept apart though spelt nearly alike", _lookalikes(examples)


def _dwarfing(examples: Examples) -> np.ndarray:
    X = examples.X
    with warnings.catch_warnings(action="ignore"):  # empty columns, and squares that overflow
        variances = mean_variance_axis(X, axis=0)[1] if sparse.issparse(X) else np.nanvar(X, axis=0)
    variances[list(examples.categories)] = 0
    order = np.argsort(-variances)[: np.count_nonzero(variances > 0)]
    ranked = variances[order]
    count = np.searchsorted(np.cumsum(ranked), DWARFING_SHARE * ranked.sum()) + 1
    few = count <= DWARFING_COLUMNS and count < len(ranked)
    dwarfs = few and ranked[count - 1] >= DWARFING_RATIO**2 * np.median(ranked[count:])
    return order[: count if dwarfs else 0]


def _small_classes(examples: Examples, test_rows: int) -> str:
    """The classes that cannot expect two rows on each side."""
    if examples.given_test_rows:
        return ""
    counts = np.bincount(examples.y)
    share = test_rows / len(examples.y)
    small = np.flatnonzero(counts * min(share, 1 - share) < 2)
    return listed(f"{quoted(examples.classes[i])} ({counts[i]})" for i in small)


def _lookalikes(examples: Examples) -> str:
    columns = (examples.classes, *examples.categories.values())
    return listed(
        quoted(values[i]) for values in columns for group in lookalikes(values) for i in group
    )
