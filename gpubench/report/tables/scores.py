"""Each task's score, by normalization and scale against kernel."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from gpubench.report.grid import DOWN, Grid, score_grids
from gpubench.report.tables.layout import MOST_ROWS, Table
from gpubench.report.wording import (
    capitalized,
    score_gap,
    score_text,
    span,
)
from gpubench.results.scores import metric_of
from gpubench.results.settings import grouped
from gpubench.study.tasks import TASKS

# In characters: the row labels, and each column.
LABEL_WIDTH, COLUMN_WIDTH = 16, 9


def score_tables(frame: pd.DataFrame, width: int) -> Iterator[Table]:
    """The most telling grid of each task."""
    most_columns = (width - LABEL_WIDTH) // COLUMN_WIDTH
    for _, own in grouped(frame, ["task"]):
        turned = grouped(own, DOWN).ngroups <= min(most_columns, MOST_ROWS // 3)
        if grid := next(score_grids(own, MOST_ROWS if turned else most_columns), None):
            yield Table(*_title_and_note(grid), _grid_rows(grid, turned), labels=[""])


def _title_and_note(grid: Grid) -> tuple[str, str]:
    settings, metric = grid.settings, metric_of(grid.settings)
    baseline = span(settings["baseline"], partial(score_text, metric=metric))
    name = "baseline" if metric.name == "f1" else TASKS[settings["task"].iloc[0]].baseline
    notes = [f"{name} {baseline}"]
    if (seeds := settings["seeds"].max()) > 1:
        notes.append(f"mean of {seeds} seeds")
    if (settings["doubtful"] & settings["score"].notna()).any():
        notes.append("? = not to rely on")
    quantity = capitalized(metric.title) + " in %" * metric.in_percent
    return f"{quantity}: {grid.title}", "; ".join(notes)


def _grid_rows(grid: Grid, turned: bool) -> pd.DataFrame:
    metric = metric_of(grid.settings)
    texts = [
        status if pd.isna(score) else score_gap(score, metric) + "?" * doubtful
        for score, status, doubtful in grid.settings[["score", "status", "doubtful"]].to_numpy()
    ]
    scores = Grid(grid.title, grid.settings.assign(text=texts)).of("text")
    if turned:
        scores = scores.rename(columns=lambda name: name.replace("\n", ", ")).T
    else:
        scores.columns = scores.columns.str.replace("gamma ", "\N{GREEK SMALL LETTER GAMMA} ")
    return scores.reset_index(names="")
