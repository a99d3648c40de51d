"""Scores as a grid of settings, for the terminal's table and the page's heat maps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpubench.measure.status import Status
from gpubench.report.wording import NAMED, describe, shared
from gpubench.results.accuracy import accuracy_by_setting
from gpubench.results.settings import (
    CONDITIONS,
    KERNEL_PARAMETERS,
    fitting,
    slices,
    varying,
    without,
)

TIMED_NAMED = without(NAMED, "seed")
SETTING_NAMED = without(TIMED_NAMED, *CONDITIONS)
# Scores on different rows, or of different tasks, never share a figure.
APART = ["task", "data", "n_train"]
DOWN = ["normalization", "scale"]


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


def score_grids(frame: pd.DataFrame, most_columns: int) -> Iterator[Grid]:
    """Yield a grid for each value of the axes that do not fit in one, the most telling first."""
    table = accuracy_by_setting(frame)
    if table["score"].isna().all():
        return
    table["doubtful"] = (table["status"] != Status.OK) | table["erased_features"].notna()
    titled = {"data", "kernel", "n_train", *varying(table, SETTING_NAMED)}
    down = {"normalization", *varying(table, DOWN)}
    for scored in slices(table[table["score"].notna()], APART):
        sized = table.merge(scored[APART].head(1))
        across = {*fitting(sized, ACROSS, most_columns)}
        across |= {"kernel"} if across <= {*KERNEL_PARAMETERS} else set()
        for part in slices(sized, without(SETTING_NAMED, *DOWN, *across)):
            rows = part.to_dict("records")
            settings = part.assign(
                row=[describe(row, down, " ") for row in rows],
                column=[describe(row, across, "\n") for row in rows],
            )
            yield Grid(shared(part, titled - down - across), settings)
