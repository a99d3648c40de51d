"""Where data comes from, and what its label column is to be read as."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from gpubench.errors import InputError


class Target(StrEnum):
    """What a model is to predict. It decides how labels are read, and how rows are split."""

    CLASSES = "classes"
    VALUES = "a numeric target"
    OUTLIERS = "one normal class"


class WrongTarget(InputError):
    """The labels cannot be read as was asked, but they could be as the target in `suits`."""

    def __init__(self, message: str, suits: Target) -> None:
        super().__init__(message)
        self.suits = suits


@dataclass(frozen=True)
class Source:
    """Data, with the options that say how to read it.

    Parameters
    ----------
    data, test_data : str, path, DataFrame or (X, y)
        A generator, a bundled dataset, ``openml:NAME``, a file, or the rows themselves.
    test_size : float or int, optional
        The rows to hold out: a share below 1, or their number.
    label : str or int, optional
        The column to predict, by name or by position from 1. By default one that is named
        like a label, or else the last.
    drop : sequence of str or int
        Columns to leave out.
    keep : sequence of str or int
        Columns to use although they look like an ID or free text.
    groups : str or int, optional
        A column whose equal values keep their rows on one side of every split. It is no feature.
    drop_duplicates : bool
        Use only the first of the rows that have the same features and label.
    decimal : {".", ","}, optional
        The decimal mark in text, which makes the other a thousands separator.
    header : bool, optional
        Whether a table's first row names its columns. By default the file itself has to tell.
    target : Target
        What the labels are.
    normal : str, optional
        For `Target.OUTLIERS`, the class to train on. By default the most frequent.
    """

    data: Any
    test_data: Any = None
    test_size: float | None = None
    label: str | int | None = None
    drop: Sequence[str | int] = ()
    header: bool | None = None
    target: Target = Target.CLASSES
    normal: str | None = None
    keep: Sequence[str | int] = ()
    groups: str | int | None = None
    drop_duplicates: bool = False
    decimal: str | None = None
