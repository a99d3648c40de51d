"""Older records as this gpubench would have written them. Only copies in memory are changed."""

import re
from typing import TYPE_CHECKING

from gpubench.measure.record import Record
from gpubench.study.axes import AXES
from gpubench.study.cells import ignored_axes

if TYPE_CHECKING:
    import pandas as pd

# Format 1 has no column for what a cast erased, and says it only in the message.
_ERASED = re.compile(r"The cast to \w+ lost the data in (.+?): it cannot tell such values apart")


def from_format_1(record: Record) -> Record:
    if erased := _ERASED.match(record.get("message", "")):
        record["erased_features"] = erased[1]
    return record


def with_default_axes(frame: "pd.DataFrame") -> "pd.DataFrame":
    """Give an axis its default where a record lacks it, though it applies.

    Such a record is older than the axis, so a new axis needs no new format.
    """
    kinds = frame.groupby(["task", "kernel"]).indices
    for name, axis in AXES.items():
        lacking = frame[name].isna().to_numpy(copy=True)
        for kind, rows in kinds.items():
            lacking[rows] &= name not in ignored_axes(*kind)
        if lacking.any() and (defaults := axis.default_value()):
            frame[name] = frame[name].mask(lacking, defaults[0])
    return frame
