"""What reading a source gives: rows that are stored, or the name of a generator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from gpubench.data.facts import Facts
from gpubench.data.generators import GENERATED_CLASSES
from gpubench.data.origin import Target
from gpubench.data.repeats import first_occurrences, row_hashes

# A float64 array or a CSR matrix.
Matrix = Any


class RawShape(NamedTuple):
    """The user's table: its columns, those that are no features, and the label's, all from 0."""

    width: int
    unused: tuple[int, ...] = ()
    label: int | None = None
    decimal: str | None = None


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled rows, as every reader returns them: a test file's rows follow the training file's.

    In `X` a missing value is NaN, and a text column holds indexes into its `categories`. `y` holds
    indexes into `classes`, or a numeric target if there are none. `positions` are the features'
    column numbers in the file, from 1, and `rows` the examples' row numbers, from 0.
    `class_values` are the classes in the user's own type, and `groups` has a code for each row.
    """

    X: Matrix
    y: np.ndarray
    classes: tuple[str, ...]
    names: Sequence[str]
    positions: Sequence[int]
    raw: RawShape
    rows: np.ndarray
    facts: Facts
    class_values: np.ndarray | None = None
    groups: np.ndarray | None = None
    given_test_rows: int = 0
    categories: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.facts.label

    @cached_property
    def hashes(self) -> np.ndarray:
        """A number for each row, which is the same for rows with the same features."""
        return row_hashes(self.X)

    def with_facts(self, **facts: Any) -> Self:
        return replace(self, facts=replace(self.facts, **facts))

    def without_duplicates(self) -> Self:
        """Only the first of the rows that are equal in features and label."""
        first = first_occurrences(self.hashes, self.y)
        return replace(
            self,
            X=self.X[first],
            y=self.y[first],
            rows=self.rows[first],
            groups=None if self.groups is None else self.groups[first],
            given_test_rows=int(np.sum(first >= len(self.y) - self.given_test_rows)),
        ).with_facts(dropped_duplicates=len(self.y) - len(first))


@dataclass(frozen=True, eq=False)
class Dataset:
    """One value of the `data` axis, read for one target.

    `examples` is None for a generator. `normal` is the index of the class that an outlier
    detector trains on, and None for any other target. Where whole groups are held out, `test_rows`
    and `rows` are what a split comes close to.
    """

    name: str
    fingerprint: str
    test_rows: int
    examples: Examples | None = None
    target: Target = Target.CLASSES
    normal: int | None = None

    @cached_property
    def facts(self) -> Facts | None:
        """What was guessed, left out or repeated. A generator has none."""
        if self.examples is None:
            return None
        hashes = np.sort(self.examples.hashes)
        repeated = int(np.count_nonzero(hashes[1:] == hashes[:-1]))
        return replace(self.examples.facts, rows=len(hashes), repeated_rows=repeated)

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
