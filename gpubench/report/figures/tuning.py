"""Cross-validated accuracy over C and gamma."""

from math import ceil

import pandas as pd

from gpubench.report.figures.chart import (
    COLOURS,
    Chart,
    Panel,
    literal,
    panel_chart,
)
from gpubench.report.figures.lines import line
from gpubench.report.wording import describe, value_text
from gpubench.results.settings import grouped, varying

PANEL_AXES = ["kernel", "degree", "coef0", "normalization", "scale"]
MOST_TICKS = 6
# Most of the colours go to the top of the range, where the choice is made.
NEAR_THE_BEST = [
    [0, "#fbdcc0"],
    [0.5, "#f6f1ea"],
    [0.85, "#cfe3f5"],
    [0.96, "#74b3ea"],
    [1, "#1d5ba6"],
]


def tuning_map(scores: pd.DataFrame) -> Chart:
    """The C x gamma map of each normalization and kernel; a line over C where gamma is ignored.

    Parameters
    ----------
    scores
        A row for each setting: `normalization`, `scale`, `kernel`, `C`, `gamma`, `degree`,
        `coef0`, and the mean `accuracy` over folds with its `accuracy_std`.
    """
    scores = scores.reset_index(drop=True)
    best = scores["accuracy"].idxmax()
    scores = scores.assign(
        label=scores["C"].map(value_text),
        mark=(scores.index == best),
        hover=[_hover(row) for row in scores.to_dict("records")],
    )
    named = {"normalization", "kernel", *varying(scores, PANEL_AXES)}
    panels = [
        (_line if part["gamma"].isna().all() else _map)(describe(part.iloc[0], named), part)
        for _, part in grouped(scores.sort_values("kernel", kind="stable"), PANEL_AXES)
    ]
    top = scores.loc[best]
    colours = {"colorscale": NEAR_THE_BEST, "colorbar": {"tickformat": "~%", "thickness": 12}}
    title = f"Best (star): {top['accuracy']:.2%} with {describe(top, {*named, 'C', 'gamma'})}"
    x = _categories(scores["C"].sort_values()) | {"title": "C", "tickangle": 0}
    return panel_chart(title, panels, x, {}, 260, coloraxis=colours)


def _categories(values: pd.Series) -> dict:
    """An axis with a place for each value, and short labels at some of them."""
    ticks = values.unique()
    ticks = ticks[:: ceil(len(ticks) / MOST_TICKS)]
    short = [tick if isinstance(tick, str) else value_text(float(f"{tick:.2g}")) for tick in ticks]
    places = [*map(value_text, ticks)]
    return {"type": "category", "showgrid": False, "tickvals": places, "ticktext": short}


def _hover(row: dict) -> str:
    score = f"{row['accuracy']:.2%} ± {row['accuracy_std']:.2%}"
    return literal(f"{describe(row, ['C', 'gamma'])}\n{score}")


def _line(title: str, part: pd.DataFrame) -> Panel:
    part = part.sort_values("C")
    hover = {"hovertext": part["hover"].tolist(), "hoverinfo": "text"}
    traces = [
        line(part.to_dict("records"), "label", "accuracy", "", COLOURS[0], **hover),
        _star(part, "accuracy"),
    ]
    return Panel(f"{title}\naccuracy against C", traces, y={"tickformat": "~%"})


def _map(title: str, part: pd.DataFrame) -> Panel:
    part = part.assign(
        row=part["gamma"].map(value_text), order=pd.to_numeric(part["gamma"], errors="coerce")
    )
    rows, columns = (
        part.sort_values("order")["row"].unique(),
        part.sort_values("C")["label"].unique(),
    )
    cells = part.pivot(index="row", columns="label", values=["accuracy", "hover"])
    trace = {
        "type": "heatmap",
        "x": list(columns),
        "y": list(rows),
        "z": cells["accuracy"].loc[rows, columns].to_numpy().tolist(),
        "hovertext": cells["hover"].loc[rows, columns].to_numpy().tolist(),
        "hoverinfo": "text",
        "coloraxis": "coloraxis",
    }
    y = _categories(part.sort_values("order")["gamma"])
    return Panel(f"{title}\ngamma against C", [trace, _star(part, "row")], y=y)


def _star(part: pd.DataFrame, y: str) -> dict:
    marker = {
        "symbol": "star",
        "size": 14,
        "color": COLOURS[1],
        "line": {"color": "white", "width": 1},
    }
    return line(
        part[part["mark"]].to_dict("records"),
        "label",
        y,
        "",
        "",
        mode="markers",
        line={},
        marker=marker,
        hoverinfo="skip",
    )
