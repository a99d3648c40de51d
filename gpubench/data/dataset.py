"""What reading a source gives: rows that are stored, or the name of a generator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpubench.data.generators import parse_generator

# A float64 array or a CSR matrix.
Matrix = Any


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled rows, as every reader returns them: a test file's rows follow the training file's.

    In `X` a missing value is NaN, and a text column holds indexes into its `categories`. `y` holds
    indexes into `classes`. `positions` are the features' column numbers in the file, from 1.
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
    """One value of the `data` axis. `examples` is None for a generator."""

    name: str
    fingerprint: str
    test_rows: int
    examples: Examples | None = None

    @property
    def rows(self) -> int | None:
        """The rows available for training, or None when a generator can make any number."""
        return None if self.examples is None else len(self.examples.y) - self.test_rows

    def account(self) -> list[str]:
        """Plain lines on what was read, and on what in it deserves a second look."""
        if self.examples is None:
            features = parse_generator(self.name)[1]
            return [
                f"{self.name}: generated, {features:,} features, 2 classes, "
                f"{self.test_rows:,} rows for testing."
            ]
        from gpubench.data.account import describe

        return describe(self.name, self.examples, self.test_rows)
