"""Spread a table over charts, panels and lines, so that a line's points differ in x alone."""

from collections.abc import Callable, Iterator, Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from gpubench.backends.registry import BACKENDS
from gpubench.report.figures.chart import COLOURS, Chart, Panel, colour, literal, panel_chart
from gpubench.report.grid import SETTING_NAMED
from gpubench.report.wording import describe, shared, value_text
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
    colours = line_colours(table["line"])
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


def line_colours(names: pd.Series) -> dict[str, str]:
    """Colours in order of appearance, except that a backend has the same one in every chart."""
    distinct = list(names.unique())
    order = list(BACKENDS) if set(distinct) <= set(BACKENDS) else distinct
    return {name: colour(order.index(name)) for name in distinct}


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


def log_axis(title: str, values: pd.Series) -> dict[str, Any]:
    """A logarithmic axis with few ticks, and none of Plotly's bare digits between decades."""
    axis = {"title": title, "type": "log", "tickformat": ",~g", "hoverformat": ",.3~r"}
    decades = np.log10(values.max() / values.min())
    return axis | ({"dtick": ceil(decades / 5)} if decades > 1.5 else {"nticks": 5})


def axis_of_values(title: str, values: pd.Series) -> dict[str, Any]:
    """A logarithmic axis for a study's own values, with a tick at each while they are few."""
    ticks = sorted(values.unique().tolist())
    if len(ticks) > 5:
        return log_axis(title, values) | {"tickformat": "~s" if ticks[0] >= 1 else "~g"}
    return {"title": title, "type": "log", "tickvals": ticks, "ticktext": [*map(value_text, ticks)]}
