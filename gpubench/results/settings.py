"""Group the rows of a results DataFrame so that only like is compared with like.

A problem is what a cell asks a backend to solve, and its conditions are those under which it was
timed: tolerance, threads and run. A setting is a problem without its seed. An axis that a kernel or
a task ignores is null, so every grouping here keeps nulls.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
from pandas.api.typing import DataFrameGroupBy

from gpubench.engine.kernels.formulas import Kernel
from gpubench.measure.record import COLUMNS, ENCODED, RUN_COLUMNS, SAMPLES
from gpubench.study.axes import AXES, SOLVER_AXES, axes_of
from gpubench.study.options import Role

CONDITIONS = [*SOLVER_AXES, "run"]
PROBLEM = [axis for axis in AXES if axis not in ("backend", *CONDITIONS)]
SETTING = [axis for axis in PROBLEM if axis != "seed"]
KERNEL_PARAMETERS = axes_of(Role.KERNEL)

# A size still stands for a study when a few of its settings ran out of time there.
ENOUGH_OF_THE_SETTINGS = 0.8


def grouped(frame: pd.DataFrame, columns: Sequence[str]) -> DataFrameGroupBy:
    """Group in order of appearance, keeping nulls. No columns make one group."""
    keys = list(columns) or [pd.Series(0, index=frame.index)]
    return frame.groupby(keys, dropna=False, sort=False)


def without(axes: Iterable[str], *left_out: str) -> list[str]:
    return [axis for axis in axes if axis not in left_out]


def alike(frame: pd.DataFrame, row: Mapping[Any, Any], axes: Iterable[str]) -> pd.Series:
    """Which rows of the frame have this row's value on each of the axes, or are null like it."""
    same = pd.Series(True, frame.index)
    for axis in axes:
        same &= frame[axis].isna() if pd.isna(row[axis]) else frame[axis] == row[axis]
    return same


def varying(frame: pd.DataFrame, axes: Iterable[str]) -> list[str]:
    """Those of the axes that take more than one value; a kernel's parameter, within one kernel."""
    return [
        axis
        for axis in axes
        if frame[axis].nunique() > 1
        and (axis not in KERNEL_PARAMETERS or frame.groupby("kernel")[axis].nunique().max() > 1)
    ]


def disjoint_axes(one: pd.DataFrame, other: pd.DataFrame) -> list[str]:
    """The axes on which `one` has values, and `other` has none of them."""
    values = {axis: set(one[axis].dropna()) for axis in AXES}
    return [axis for axis, own in values.items() if own and own.isdisjoint(other[axis].dropna())]


def complete(frame: pd.DataFrame) -> pd.DataFrame:
    """Add the columns that a table lacks, as an export of an older run or a selection does."""
    lacking = without([*COLUMNS, *RUN_COLUMNS], *frame, *SAMPLES)
    # The copy joins the new columns, each of which is a block of its own, and slow.
    return frame.reindex(columns=[*frame, *lacking]).copy() if lacking else frame


def comparable(frame: pd.DataFrame) -> pd.DataFrame:
    """Give cells that never ran their size and device, and name apart what must not be mixed.

    A backend that ran on several kinds of hardware in one run gets a name for each, such as
    "cupy on NVIDIA L4". So does data that has other rows in another run, such as "wine (3f2a9c)".
    Applying this twice changes nothing.
    """
    # Selecting rows would copy Arrow strings, and these are long.
    frame = complete(frame).reset_index(drop=True)
    frame = frame.assign(**{name: frame[name].astype(object) for name in ENCODED})
    frame.attrs = {}  # pandas deep-copies them in every operation
    fingerprints = " (" + frame["data_fingerprint"].astype("str").str[:6] + ")"
    frame["data"] = _named_apart(frame, "data", fingerprints, within="task")
    rows = frame["n_train"].fillna(grouped(frame, ["data", "size"])["n_train"].transform("max"))
    return frame.assign(
        n_train=rows.astype(float).fillna(pd.to_numeric(frame["size"], errors="coerce")),
        device=frame["device"].fillna(frame.groupby("backend")["device"].transform("first")),
        backend=_named_apart(frame, "backend", " on " + hardware_models(frame), within="run"),
    )


def _named_apart(frame: pd.DataFrame, column: str, endings: pd.Series, within: str) -> pd.Series:
    if endings.nunique() < 2:
        return frame[column]
    kinds = endings.groupby([frame[column], frame[within]], dropna=False).transform("nunique")
    return frame[column].mask((kinds > 1) & endings.notna(), frame[column] + endings)


def hardware_models(frame: pd.DataFrame) -> pd.Series:
    """Each row's CPU or GPU, without the threads, which have a column of their own."""
    codes, labels = frame["hardware"].astype("str").factorize(use_na_sentinel=False)
    return pd.Series(labels.str.replace(r", \d+ threads?$", "", regex=True)[codes], frame.index)


def is_convex(frame: pd.DataFrame) -> pd.Series:
    """Which rows pose a problem with a single optimum. Sigmoid's has many."""
    kernels = list(zip(frame["kernel"], frame["coef0"].astype(float).fillna(0), strict=True))
    convex = {(name, coef0): Kernel(name, coef0=coef0).convex for name, coef0 in set(kernels)}
    return pd.Series([convex[kernel] for kernel in kernels], frame.index, bool)


def in_order(frame: pd.DataFrame) -> pd.DataFrame:
    """Sort by setting: numbers by value, and names as they first appear."""

    def rank(column: pd.Series) -> pd.Series:
        if pd.api.types.is_numeric_dtype(column):
            return column
        return pd.Series(column.factorize()[0], column.index)

    return frame.sort_values(
        ["task", "kernel", *without(SETTING, "task", "kernel", "size")], key=rank
    )


def at_largest_size(frame: pd.DataFrame, within: Sequence[str]) -> pd.DataFrame:
    """Keep, in each group, the largest size that most of its settings reached."""
    reached = grouped(frame, [*within, "n_train"])["n_train"].transform("size")
    most = grouped(frame.assign(reached=reached), within)["reached"].transform("max")
    frame = frame[reached >= ENOUGH_OF_THE_SETTINGS * most]
    return frame[frame["n_train"] == grouped(frame, within)["n_train"].transform("max")]


def fitting(frame: pd.DataFrame, axes: Sequence[str], limit: int) -> list[str]:
    """Those of the axes, most wanted first, whose combinations number at most the limit."""
    kept: list[str] = []
    for axis in varying(frame, axes):
        if grouped(frame, [*kept, axis]).ngroups <= limit:
            kept.append(axis)
    return kept


def slices(frame: pd.DataFrame, axes: Sequence[str]) -> Iterator[pd.DataFrame]:
    """Yield the parts in which each of the axes has one value, the most telling part first.

    Rows that ignore an axis, as the linear kernel ignores gamma, belong to each of its parts.
    """
    axes = varying(frame, axes)
    if not axes:
        yield frame
        return
    column = frame[axes[0]]
    for value in _most_telling_first(column):
        yield from slices(frame[column.isna() | (column == value)], axes[1:])


def _most_telling_first(column: pd.Series) -> list[Any]:
    counts = column.value_counts(sort=False).to_dict()
    if column.name == "n_train":
        enough = ENOUGH_OF_THE_SETTINGS * max(counts.values())
        return sorted(counts, key=lambda rows: (counts[rows] < enough, -rows))
    if column.name in ("task", "data"):
        return list(counts)
    # 1 is the usual C, gamma and scale.
    return sorted(counts, key=lambda value: (-counts[value], value != 1))
