"""A chart, and the look that all charts share.

Charts are built as Plotly's plain dictionaries: its figure classes validate every property, which
takes longer than all the rest of a report.
"""

import html
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Any

from gpubench.runner.progress import printable

# Distinct with the common kinds of colour blindness.
COLOURS = [
    "#2f6fdb",
    "#e8862e",
    "#1b9e77",
    "#c94f8e",
    "#7560c9",
    "#56b4e9",
    "#a6761d",
    "#d1403f",
    "#59636e",
]
INK, MUTED, RULE = "#1c2430", "#66707f", "#e6e9ee"
ACCURACY_SCALE = [[0, "#fdf3e7"], [0.35, "#d3e6ee"], [0.7, "#77b3d6"], [1, "#1d5ba6"]]
FONT = {"family": "Inter, system-ui, Segoe UI, Helvetica, Arial, sans-serif", "size": 12}
PANELS_ACROSS = 4
# In pixels: what lies between two rows of panels, for tick labels and a title.
ROW_GAP = 84


@dataclass(frozen=True)
class Chart:
    """One of the views of a figure. The title says what is held fixed in it."""

    title: str
    spec: dict[str, Any]

    def figure(self) -> Any:
        """The chart as a `plotly.graph_objects.Figure`, to show, change or save."""
        from plotly.graph_objects import Figure

        return Figure(self.spec)


@dataclass(frozen=True)
class Panel:
    title: str
    traces: list[dict[str, Any]]
    x: dict[str, Any] = field(default_factory=dict)
    y: dict[str, Any] = field(default_factory=dict)


def literal(text: str) -> str:
    """Text that Plotly shows as it is, reading no tags in it. A newline breaks the line."""
    return html.escape(printable(text), quote=False).replace("\n", "<br>")


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def panel_chart(
    title: str,
    panels: Sequence[Panel],
    x: dict[str, Any],
    y: dict[str, Any],
    panel_height: int = 250,
    **layout: Any,
) -> Chart:
    """Lay panels out in rows. `x` and `y` are Plotly's axis options, which a panel may extend."""
    rows = ceil(len(panels) / PANELS_ACROSS)
    across = ceil(len(panels) / rows)
    height = rows * (panel_height + ROW_GAP) - ROW_GAP
    axis = {"gridcolor": RULE, "zeroline": False, "automargin": True, "tickfont": {"color": MUTED}}
    traces, titles, in_legend = [], [], set()
    for index, panel in enumerate(panels):
        number = str(index + 1) if index else ""
        layout[f"xaxis{number}"] = (
            axis | x | panel.x | _axis_title(x, index + across >= len(panels))
        )
        layout[f"yaxis{number}"] = axis | y | panel.y | _axis_title(y, index % across == 0)
        titles.append(_panel_title(panel.title, number))
        for trace in panel.traces:
            name = trace.get("name", "")
            legend = {"legendgroup": name, "showlegend": bool(name) and name not in in_legend}
            traces.append(legend | trace | {"xaxis": f"x{number}", "yaxis": f"y{number}"})
            in_legend.add(name)
    title_lines = max(len(panel.title.splitlines()) for panel in panels)
    top = 40 + 18 * title_lines + 28 * bool(in_legend - {""})
    look = {
        "grid": {
            "rows": rows,
            "columns": across,
            "pattern": "independent",
            "xgap": 0.2,
            "ygap": ROW_GAP / (panel_height + ROW_GAP),
        },
        "title": {
            "text": literal(title),
            "font": {"size": 12, "color": MUTED},
            **{"x": 0, "xref": "paper", "y": 1, "yanchor": "top", "pad": {"t": 8}},
        },
        "legend": {"orientation": "h", "x": 0, "yanchor": "bottom"}
        | {"y": 1 + (10 + 18 * title_lines) / height},
        "annotations": titles,
        "height": height + top + 50,
        "margin": {"l": 60, "r": 16, "t": top, "b": 50},
        "font": FONT | {"color": INK},
        "plot_bgcolor": "white",
        "hoverlabel": {"bgcolor": "white", "font": FONT},
    }
    return Chart(title, {"data": traces, "layout": look | layout})


def _axis_title(options: dict[str, Any], shown: bool) -> dict[str, Any]:
    return {"title": {"text": options.get("title", "") if shown else "", "font": {"size": 12}}}


def _panel_title(title: str, number: str) -> dict[str, Any]:
    return {
        "text": f"<b>{literal(title)}</b>",
        "showarrow": False,
        **{"xref": f"x{number} domain", "x": 0, "xanchor": "left", "align": "left"},
        **{"yref": f"y{number} domain", "y": 1, "yanchor": "bottom"},
    }
