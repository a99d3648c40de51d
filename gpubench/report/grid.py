"""Scores as a grid of settings, for the terminal's table and the page's heat maps."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gpubench.measure.status import Status
from gpubench.report.wording import NAMED, TIMES, describe, shared
from gpubench.results.accuracy import accuracy_by_setting
from gpubench.results.settings import (
    CONDITIONS,
    KERNEL_PARAMETERS,
    fitting,
    grouped,
    slices,
    varying,
    without,
)

TIMED_NAMED = without(NAMED, "seed")
SETTING_NAMED = without(TIMED_NAMED, *CONDITIONS)
# Scores on different rows, or of different tasks, never share a figure.
APART = ["task", "data", "n_train"]
DOWN = ["normalization", "scale", "class_weight"]


def preferring(*axes: str) -> list[str]:
    """All the axes that may share a figure, in the order in which they get a place in it."""
    return [*axes, *without(SETTING_NAMED, *axes, *APART)]


ACROSS = without(preferring("kernel", "distortion", "gamma", "degree", "loss", "C"), *DOWN)


@dataclass(frozen=True)
class Grid:
    """Settings with a `row` and a `column` label each. They share what the title says.

    A setting is `doubtful` if a fit is not ok, or was made on data that the cast erased.
    """

    title: str
    settings: pd.DataFrame

    def of(self, values: str) -> pd.DataFrame:
        """One column of the settings, laid out as the grid."""
        (down, rows), (across, columns) = (self.settings[n].factorize() for n in ("row", "column"))
        cells = np.full((len(rows), len(columns)), np.nan, dtype=object)
        cells[down, across] = self.settings[values]
        return pd.DataFrame(cells, rows, columns).infer_objects()


def row_label(row: Mapping[str, Any], axes: Collection[str]) -> str:
    """Such as "minmax x50, class weight balanced": a scale stays with its normalization."""
    return describe(row, axes).replace(f", {TIMES}", f" {TIMES}")


def score_grids(
    frame: pd.DataFrame,
    most_columns: int,
    most_rows: int = 0,
    width: float = math.inf,
) -> Iterator[Grid]:
    """Yield a grid for each value of the axes that do not fit in one, the most telling first.

    `width` is the characters that the columns' labels may take. An axis for which the columns have
    no room joins the rows, while those stay within `most_rows`.
    """
    table = accuracy_by_setting(frame)
    if table["score"].isna().all():
        return
    table["doubtful"] = (table["status"] != Status.OK) | table["erased_features"].notna()
    titled = {"data", "kernel", "n_train", *varying(table, SETTING_NAMED)}
    always_down = {"normalization", *varying(table, DOWN)}
    for scored in slices(table[table["score"].notna()], APART):
        sized = table.merge(scored[APART].head(1))
        across = _columns(sized, most_columns, width)
        room = most_rows // grouped(sized, DOWN).ngroups
        down = always_down | {*fitting(sized, without(ACROSS, *across), room)}
        for part in slices(sized, without(SETTING_NAMED, *down, *across)):
            rows = part.to_dict("records")
            settings = part.assign(
                row=[row_label(row, down) for row in rows],
                column=[describe(row, across, "\n") for row in rows],
            )
            yield Grid(shared(part, titled - down - across), settings)


def _columns(settings: pd.DataFrame, most: int, width: float) -> set[str]:
    axes = fitting(settings, ACROSS, most)
    while len(axes) > 1 and _labels_width(settings, axes) > width:
        axes.pop()
    return {*axes, "kernel"} if {*axes} <= {*KERNEL_PARAMETERS} else {*axes}


def _labels_width(settings: pd.DataFrame, axes: list[str]) -> int:
    """Every column is as wide as the longest line of any label, with a space."""
    columns = settings[axes].drop_duplicates().to_dict("records")
    longest = max(len(describe(column, [axis])) for column in columns for axis in axes)
    return len(columns) * (longest + 1)
