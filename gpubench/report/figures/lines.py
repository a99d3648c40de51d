"""Spread a table over charts, panels and lines, so that a line's points differ in x alone."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import ceil, floor, isclose
from typing import Any

import numpy as np
import pandas as pd

from gpubench.backends.registry import BACKENDS
from gpubench.report.figures.chart import COLOURS, Chart, Panel, colour, literal, panel_chart
from gpubench.report.grid import APART, TIMED_NAMED, row_label
from gpubench.report.wording import describe, shared, value_text
from gpubench.results.settings import KERNEL_PARAMETERS, fitting, slices, varying, without

KERNEL_AXES = ["kernel", *KERNEL_PARAMETERS, "loss"]
MOST_PANELS = 8
MOST_TICKS = 6
FLAT_SPAN = 0.05  # of a flat line's value, the part of its axis that is shown below it

Points = list[dict[Any, Any]]
Traces = list[dict[str, Any]]


def line_charts(
    table: pd.DataFrame,
    along: str,
    line_axes: Sequence[str],
    draw: Callable[[Points, str, str], Traces],
    x: dict[str, Any],
    y: dict[str, Any],
    key: str = "",
) -> Iterator[Chart]:
    """A panel for each kernel; `draw(points, name, colour)` gives the traces of one line."""
    named = [axis for axis in TIMED_NAMED if axis in table]
    axes = without(named, along)
    titled = {"data", "n_train", *varying(table, axes)} - {along}
    lines = {line_axes[0], *fitting(table, without(line_axes, along), len(COLOURS))}
    distinct = table[[*lines]].drop_duplicates().to_dict("records")
    colours = line_colours(row_label(values, lines) for values in distinct)
    columns, cells = list(table), table.to_numpy(object)
    for sized in slices(table[named].reset_index(drop=True), without(APART, along)):
        across = {"kernel", *fitting(sized, without(KERNEL_AXES, along), MOST_PANELS)}
        for part in slices(sized, without(axes, *lines, *across)):
            titles: dict[str, dict[str, Points]] = defaultdict(lambda: defaultdict(list))
            points = [dict(zip(columns, row, strict=True)) for row in cells[part.index]]
            for point in points:
                titles[describe(point, across)][row_label(point, lines)].append(point)
            panels = [
                Panel(title, [t for n in own for t in draw(own[n], literal(n), colours[n])])
                for title, own in titles.items()
            ]
            title = shared(part, titled - lines - across)
            yield panel_chart(title, panels, x, _if_flat(panels) | y | {"matches": "y"}, key=key)


def _if_flat(panels: list[Panel]) -> dict[str, Any]:
    """Around a single value, Plotly's axis would reach 1 either way, as to an accuracy of 190%."""
    values = [y for panel in panels for trace in panel.traces for y in trace["y"] if pd.notna(y)]
    if not values or not isclose(min(values), max(values)):
        return {}
    below = FLAT_SPAN * (abs(values[0]) or 1)
    return {"range": [values[0] - below, values[0] + below / 10]}


def line_colours(names: Iterable[str]) -> dict[str, str]:
    """Colours in order of appearance, except that a backend has the same one in every chart."""
    distinct = list(dict.fromkeys(names))
    order = list(BACKENDS) if set(distinct) <= set(BACKENDS) else distinct
    return {name: colour(order.index(name)) for name in distinct}


def line(points: Points, x: str, y: str, name: str, ink: str, **style: Any) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": name,
        "x": [point[x] for point in points],
        "y": [point[y] for point in points],
        "line": {"color": ink, "width": 2},
        "marker": {"color": ink, "size": 6},
    } | style


def log_axis(title: str, values: pd.Series) -> dict[str, Any]:
    """A logarithmic axis of whole decades, so that no view magnifies noise."""
    low, high = floor(np.log10(values.min())), floor(np.log10(values.max())) + 1
    axis = {"title": title, "type": "log", "tickformat": ",~g", "hoverformat": ",.3~r"}
    return axis | {"range": [low - 0.05, high + 0.05], "dtick": ceil((high - low) / 6)}


def axis_of_values(title: str, values: pd.Series) -> dict[str, Any]:
    """A logarithmic axis for a study's own values, with ticks at some or all of them."""
    ticks = sorted(values.unique().tolist())
    ticks = ticks[:: ceil(len(ticks) / MOST_TICKS)]
    return {
        "title": title,
        "type": "log",
        "hoverformat": ",~r",
        "tickvals": ticks,
        "ticktext": [*map(value_text, ticks)],
    }
