"""Older records as this gpubench would have written them. Only copies in memory are changed."""

import math
import re
from typing import TYPE_CHECKING, Any

from gpubench.measure.record import Record
from gpubench.study.axes import AXES
from gpubench.study.cells import Cell, ignored_axes

if TYPE_CHECKING:
    import pandas as pd

# Format 1 has no column for what a cast erased, and says it only in the message.
_ERASED = re.compile(r"The cast to \w+ lost the data in (.+?): it cannot tell such values apart")


def from_format_1(record: Record) -> Record:
    if erased := _ERASED.match(record.get("message", "")):
        record["erased_features"] = erased[1]
    if "majority_accuracy" in record and record.get("n_classes"):
        record["baseline_balanced_accuracy"] = 1 / record["n_classes"]
    return record


def with_threads(frame: "pd.DataFrame", header: dict[str, Any]) -> "pd.DataFrame":
    """Fill in the threads of records that are older than that axis.

    A CPU's record names them in its hardware. A GPU's had those of the machine.
    """
    if frame["threads"].isna().any():
        named = frame["hardware"].str.extract(r", (\d+) threads$", expand=False).astype(float)
        of_machines = re.findall(r"\d+", header.get("machine", {}).get("threads", ""))
        fewest = min(map(int, of_machines), default=math.nan)
        threads = frame["threads"].fillna(named).fillna(fewest)
        frame["threads"] = threads if threads.isna().any() else threads.astype(int)
    return frame


def stored_cell(record: Record) -> Cell:
    """The cell of a record, with the default of an axis that it is older than."""
    ignored = ignored_axes(record["task"], record["kernel"])
    return Cell._make(
        record.get(name) if name in record or name in ignored else _default(name) for name in AXES
    )


def _default(axis: str) -> Any:
    return next(iter(AXES[axis].default_value()), None)


def with_default_axes(frame: "pd.DataFrame") -> "pd.DataFrame":
    """Give an axis its default where a record lacks it, though it applies.

    Such a record is older than the axis, so a new axis needs no new format.
    """
    kinds = frame.groupby(["task", "kernel"]).indices
    for name in AXES:
        lacking = frame[name].isna().to_numpy(copy=True)
        for kind, rows in kinds.items():
            lacking[rows] &= name not in ignored_axes(*kind)
        if lacking.any() and (default := _default(name)) is not None:
            frame[name] = frame[name].mask(lacking, default)
    return frame
