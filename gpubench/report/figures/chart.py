"""A chart, and the look that all charts share.

Charts are built as Plotly's plain dictionaries: its figure classes validate every property, which
takes longer than all the rest of a report.
"""

import html
import json
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import ceil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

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
FONT = {"family": "Inter, system-ui, Segoe UI, Helvetica, Arial, sans-serif", "size": 12}
LOOK = {
    "font": FONT | {"color": INK},
    "plot_bgcolor": "white",
    "hoverlabel": {"bgcolor": "white", "font": FONT, "namelength": -1},
}
TITLE = {
    "font": {"size": 12, "color": MUTED},
    "x": 0,
    "xref": "paper",
    "y": 1,
    "yanchor": "top",
    "pad": {"t": 8},
}
AXIS = {
    "automargin": True,
    "gridcolor": RULE,
    "linecolor": RULE,
    "tickfont": {"color": MUTED, "size": 11},
    "ticklabelstandoff": 4,
    "ticks": "",
    "zeroline": False,
}
PANELS_ACROSS = 4
KEY_MARK = " \N{MIDDLE DOT} "
# In pixels: what tick labels and an axis title take below a panel.
AXIS_HEIGHT = 48
LEGEND_LINE = 30  # in pixels
# In pixels: a legend's room in an SVG file, the key before each name, and an average letter.
LEGEND_WIDTH, KEY_WIDTH, LETTER_WIDTH = 820, 45, 6
# In characters: what the titles of a row of panels may take, and one title on a phone.
TITLES_WIDTH, PHONE_TITLE_WIDTH = 116, 36
AXIS_TITLE_WIDTH = 36  # in characters
FRAME_MARGIN = 20  # in pixels, around a figure in a notebook


@dataclass(frozen=True)
class Chart:
    """One of the views of a figure.

    Attributes
    ----------
    title : str
        What is held fixed in this view.
    spec : dict
        Plotly's description of the figure.
    arrangement : dict
        The count and sizes of its panels, by which a page lays them out anew on a narrow screen.
    """

    title: str
    spec: dict[str, Any] = field(repr=False)
    arrangement: dict[str, Any] = field(repr=False)

    def figure(self) -> "Figure":
        """Build the chart as a Plotly figure, to show, change or save.

        Returns
        -------
        plotly.graph_objects.Figure
        """
        from plotly.graph_objects import Figure

        return Figure(self.spec)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        """For JupyterLab and VS Code, which draw Plotly's figures themselves."""
        return {"application/vnd.plotly.v1+json": json.loads(self.figure().to_json())}

    def _repr_html_(self) -> str:
        """For any other viewer. It needs no network, and a frame keeps its script apart."""
        page = html.escape(self.figure().to_html(config={"displaylogo": False}))
        size = f"width: 100%; height: {self.spec['layout']['height'] + FRAME_MARGIN}px; border: 0"
        return f'<iframe title="{html.escape(self.title)}" style="{size}" srcdoc="{page}"></iframe>'


@dataclass(frozen=True)
class Panel:
    title: str
    traces: list[dict[str, Any]]
    x: dict[str, Any] = field(default_factory=dict)
    y: dict[str, Any] = field(default_factory=dict)


def literal(text: str) -> str:
    """Text that Plotly shows as it is, reading no tags in it. A newline breaks the line."""
    return html.escape(text, quote=False).replace("\n", "<br>")


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def panel_chart(
    title: str,
    panels: Sequence[Panel],
    x: dict[str, Any],
    y: dict[str, Any],
    panel_height: int = 220,
    *,
    square: bool = False,
    key: str = "",
    **layout: Any,
) -> Chart:
    """Lay panels out in rows. `x` and `y` are Plotly's axis options, which a panel may extend.

    A page may lay them out anew for its width. `square` panels are then no higher than wide.
    `key` follows the title, and explains the symbols that the legend does not.
    """
    rows = ceil(len(panels) / PANELS_ACROSS)
    across = ceil(len(panels) / rows)
    traces, titles, in_legend = [], [], {""}
    for index, panel in enumerate(panels):
        number = str(index + 1) if index else ""
        at_bottom, at_left = index + across >= len(panels), index % across == 0
        layout[f"xaxis{number}"] = AXIS | x | panel.x | _axis_title(x, at_bottom)
        layout[f"yaxis{number}"] = AXIS | y | panel.y | _axis_title(y, at_left)
        titles.append(_panel_title(panel.title, number, across))
        for trace in panel.traces:
            name = trace.get("legendgroup", trace.get("name", ""))
            legend = {"legendgroup": name, "showlegend": name not in in_legend}
            traces.append(legend | trace | {"xaxis": f"x{number}", "yaxis": f"y{number}"})
            in_legend.add(name)
            if trace["type"] == "scatter" and "hoverinfo" not in trace:
                traces[-1].setdefault("hovertemplate", _hover_template(trace, x, y))
    # A Plotly axis must not be told to match itself.
    layout["yaxis"].pop("matches", None)
    title_height = (
        18 * max(t["text"].count("<br>") + 1 for t in titles) * any(p.title for p in panels)
    )
    legend_height = LEGEND_LINE * _legend_rows(in_legend - {""})
    frame = _frame(rows, across, panel_height, title_height, legend_height)
    arrangement = {
        "panels": len(panels),
        "panelHeight": panel_height,
        "titleHeight": title_height,
        "legendHeight": legend_height,
        "gap": _gap(title_height),
        "square": square,
        "titles": {"x": _shortened(x.get("title", "")), "y": _shortened(y.get("title", ""))},
    }
    heading = TITLE | {"text": literal(KEY_MARK.join(filter(None, [title, key])))}
    layout = LOOK | frame | {"title": heading, "annotations": titles} | layout
    return Chart(title, {"data": traces, "layout": layout}, arrangement)


def _hover_template(trace: dict[str, Any], x: dict[str, Any], y: dict[str, Any]) -> str:
    """A point's series, its values under the titles of their axes, and any text that it has."""
    # A title can be a user's column, and Plotly would fill in a %{...} there.
    across, up = (axis.get("title", "").replace("%", "&#37;") for axis in (x, y))
    lines = [
        "<b>%{fullData.name}</b>" if trace.get("name") else "",
        f"{across}: %{{x}}".removeprefix(": "),
        f"{up}: %{{y}}".removeprefix(": "),
        "%{hovertext}" if any(trace.get("hovertext", ())) else "",
    ]
    return "<br>".join(filter(None, lines)) + "<extra></extra>"


def _legend_rows(names: set[str]) -> int:
    """At most so many, as Plotly wraps a long legend into columns as wide as its longest name."""
    widths = [KEY_WIDTH + LETTER_WIDTH * len(name) for name in names]
    if sum(widths) <= LEGEND_WIDTH:
        return int(bool(names))
    return ceil(len(names) / max(1, LEGEND_WIDTH // max(widths)))


def _gap(title_height: int) -> int:
    return AXIS_HEIGHT + title_height + 12


def _frame(
    rows: int, across: int, panel_height: int, title_height: int, legend_height: int
) -> dict:
    gap = _gap(title_height)
    height = rows * (panel_height + gap) - gap
    top = 36 + title_height + legend_height
    spacing = {"xgap": 0.05 * across + 0.02, "ygap": gap / (panel_height + gap)}
    above_titles = 1 + (10 + title_height) / height
    return {
        "grid": {"rows": rows, "columns": across, "pattern": "independent"} | spacing,
        "legend": {"orientation": "h", "x": 0, "yanchor": "bottom", "y": above_titles},
        "height": top + height + AXIS_HEIGHT,
        "margin": {"l": 60, "r": 16, "t": top, "b": AXIS_HEIGHT},
    }


def _shortened(title: str) -> str:
    """An axis's `literal` title, without its middle if it is too long. Hovering shows it whole."""
    plain, end = html.unescape(title), AXIS_TITLE_WIDTH // 2
    return literal(f"{plain[:end]}…{plain[-end:]}") if len(plain) > AXIS_TITLE_WIDTH else title


def _axis_title(options: dict[str, Any], shown: bool) -> dict[str, Any]:
    text = _shortened(options.get("title", "")) if shown else ""
    return {"title": {"text": text, "font": {"size": 11, "color": MUTED}, "standoff": 8}}


@lru_cache(maxsize=1024)
def _wrapped(text: str, width: int) -> str:
    """Broken into lines after commas, and within a phrase only if that is too long for one."""
    lines: list[str] = []
    for phrase in re.split(r"(?<=,) ", text):
        if lines and len(lines[-1]) + len(phrase) < width:
            lines[-1] += " " + phrase
        else:
            lines += textwrap.wrap(phrase, width)
    return literal("\n".join(lines))


def _panel_title(title: str, number: str, across: int) -> dict[str, Any]:
    width = min(TITLES_WIDTH // across, PHONE_TITLE_WIDTH)
    first, *rest = (_wrapped(line, width) for line in title.split("\n"))
    return {
        "text": "<br>".join([f"<b>{first}</b>", *rest]),
        "showarrow": False,
        "align": "left",
        "xref": f"x{number} domain",
        "x": 0,
        "xanchor": "left",
        "yref": f"y{number} domain",
        "y": 1,
        "yanchor": "bottom",
    }
