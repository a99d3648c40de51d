"""What reading a source gives: rows that are stored, or the name of a generator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpubench.data.generators import GENERATED_CLASSES
from gpubench.data.origin import Target

# A float64 array or a CSR matrix.
Matrix = Any


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled rows, as every reader returns them: a test file's rows follow the training file's.

    In `X` a missing value is NaN, and a text column holds indexes into its `categories`. `y` holds
    indexes into `classes`, or a numeric target if there are none. `positions` are the features'
    column numbers in the file, from 1.
    """

    X: Matrix
    y: np.ndarray
    classes: tuple[str, ...]
    names: Sequence[str]
    positions: Sequence[int]
    label: str
    given_test_rows: int = 0
    categories: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Dataset:
    """One value of the `data` axis, read for one target.

    `examples` is None for a generator. `normal` is the index of the class that an outlier
    detector trains on, and None for any other target.
    """

    name: str
    fingerprint: str
    test_rows: int
    examples: Examples | None = None
    target: Target = Target.CLASSES
    normal: int | None = None

    @property
    def classes(self) -> tuple[str, ...]:
        if self.examples is not None:
            return self.examples.classes
        return () if self.target is Target.VALUES else GENERATED_CLASSES

    @property
    def rows(self) -> int | None:
        """The rows available for training, or None when a generator can make any number."""
        if self.examples is None:
            return None
        if self.normal is None:
            return len(self.examples.y) - self.test_rows
        normal_rows = int(np.count_nonzero(self.examples.y == self.normal))
        return normal_rows - (self.test_rows - self.test_outliers)

    @property
    def test_outliers(self) -> int:
        """How many stored test rows are outside the normal class. It is the same for every seed.

        Rows that are held out have outliers in their share of the whole, and at least one row of
        each kind if they can.
        """
        assert self.examples is not None
        is_outlier = self.examples.y != self.normal
        if self.examples.given_test_rows:
            return int(is_outlier[-self.test_rows :].sum())
        in_proportion = round(self.test_rows * float(is_outlier.mean()))
        return min(max(in_proportion, int(is_outlier.any())), self.test_rows - 1)
