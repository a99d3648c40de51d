"""Spread a table over charts, panels and lines, so that a line's points differ in x alone."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd

from gpubench.report.figures.chart import COLOURS, Chart, Panel, colour, literal, panel_chart
from gpubench.report.grid import SETTING_NAMED
from gpubench.report.wording import describe, shared
from gpubench.results.settings import fitting, grouped, slices, varying, without

KERNEL_AXES = ["kernel", "gamma", "degree", "loss", "coef0"]
MOST_PANELS = 8

Traces = list[dict[str, Any]]


def line_charts(
    table: pd.DataFrame,
    along: str,
    line_axes: Sequence[str],
    draw: Callable[[pd.DataFrame, str, str], Traces],
    x: dict[str, Any],
    y: dict[str, Any],
) -> Iterator[Chart]:
    """A panel for each kernel; `draw(points, name, colour)` gives the traces of one line."""
    if table.empty:
        return
    axes = without(SETTING_NAMED, along)
    titled = {"data", "n_train", *varying(table, axes)} - {along}
    lines = {line_axes[0], *fitting(table, without(line_axes, along), len(COLOURS))}
    table = table.assign(
        line=[describe(row, lines, " ") for row in table[[*lines]].to_dict("records")]
    )
    colours = {name: colour(index) for index, name in enumerate(table["line"].unique())}
    for sized in slices(table, without(["data", "n_train"], along)):
        across = {"kernel", *fitting(sized, without(KERNEL_AXES, along), MOST_PANELS)}
        for part in slices(sized, without(axes, *lines, *across)):
            panels = [
                Panel(
                    describe(points.iloc[0], across),
                    [
                        trace
                        for name, line in points.groupby("line", sort=False)
                        for trace in draw(line, literal(name), colours[name])
                    ],
                )
                for _, points in grouped(part, [*across])
            ]
            yield panel_chart(
                shared(part, titled - lines - across), panels, x, y | {"matches": "y"}
            )


def line(points: pd.DataFrame, x: str, y: str, name: str, ink: str, **style: Any) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": name,
        "x": points[x].tolist(),
        "y": points[y].tolist(),
        "line": {"color": ink, "width": 2},
        "marker": {"color": ink, "size": 6},
    } | style


def log_axis(title: str, values: pd.Series, **options: Any) -> dict[str, Any]:
    """A logarithmic axis, with ticks at the values themselves when they are few."""
    distinct = sorted(values.dropna().unique().tolist())
    ticks = {"tickvals": distinct} if len(distinct) <= 5 else {"exponentformat": "power"}
    if len(distinct) > 5 and distinct[-1] >= 50 * distinct[0]:
        ticks = {"exponentformat": "power", "minorloglabels": "none"}
    return {"title": title, "type": "log"} | ticks | options
