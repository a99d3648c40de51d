"""The account of what was read, shown before the first fit."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from gpubench.data.columns import listed, quoted
from gpubench.data.dataset import Examples
from gpubench.data.generators import parse_generator


def describe_generator(name: str, test_rows: int) -> str:
    features = parse_generator(name)[1]
    return f"{name}: generated, {features:,} features, 2 classes, {test_rows:,} test rows"


def describe_examples(name: str, examples: Examples, test_rows: int) -> list[str]:
    return [f"{name}: {len(examples.y):,} rows", *examples.notes]
