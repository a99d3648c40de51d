"""Accuracy as heat maps and as curves."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from gpubench.report.figures.chart import INK, Chart, Panel, literal, panel_chart
from gpubench.report.figures.lines import Points, Traces, axis_of_values, line, line_charts
from gpubench.report.grid import SETTING_NAMED, accuracy_grids
from gpubench.report.wording import count, value_text
from gpubench.results.accuracy import accuracy_by_setting
from gpubench.results.settings import SETTING, grouped, varying, without

MOST_COLUMNS = 12
UNDER_TEXT = [[0, "#fbdcc0"], [0.3, "#f6f1ea"], [0.7, "#cfe3f5"], [1, "#74b3ea"]]


def accuracy_maps(frame: pd.DataFrame) -> Iterator[Chart]:
    """Heat maps of test accuracy, by normalization and scale against kernel."""
    for grid in accuracy_grids(frame, MOST_COLUMNS):
        rows = grid.settings.to_dict("records")
        texts = {"label": [*map(_label, rows)], "hover": [*map(_cell_hover, rows)]}
        grid = replace(grid, settings=grid.settings.assign(**texts))
        scores = grid.of("accuracy")
        trace = {
            "type": "heatmap",
            "x": [literal(name) for name in scores.columns],
            "y": [literal(name) for name in scores.index],
            # Where there is no accuracy the palest colour leaves the status readable.
            "z": scores.mask(scores.isna() & grid.of("status").notna(), 0).to_numpy().tolist(),
            "text": grid.of("label").fillna("").to_numpy().tolist(),
            "hovertext": grid.of("hover").fillna("").to_numpy().tolist(),
            "texttemplate": "%{text}",
            "textfont": {"size": 13, "color": INK},
            "hoverinfo": "text",
            "hoverongaps": False,
            # The colours run from guessing to the best score, so noise does not look like a result.
            "zmin": grid.settings["majority_accuracy"].min(),
            "zmax": max(scores.max(axis=None), grid.settings["majority_accuracy"].min() + 0.1),
            "colorscale": UNDER_TEXT,
            "showscale": False,
            "xgap": 3,
            "ygap": 3,
        }
        axis = {"type": "category", "showgrid": False, "tickfont": {"size": 12}}
        x, y = axis | {"tickangle": 0}, axis | {"autorange": "reversed"}
        yield panel_chart(grid.title, [Panel("", [trace])], x, y, 20 + 38 * len(scores))


def _label(setting: dict) -> str:
    if pd.isna(setting["accuracy"]):
        return setting["status"]
    return f"{setting['accuracy']:.1%}" + ("" if setting["status"] == "ok" else "?")


def _cell_hover(setting: dict) -> str:
    name = f"{setting['row']}, {setting['column']}".replace("\n", ", ")
    return f"{literal(name)}<br>{_hover(setting)}"


def _hover(setting: dict) -> str:
    lines = []
    if pd.notna(setting["accuracy"]):
        spread = f" ± {setting['accuracy_std']:.1%} between" if setting["seeds"] > 1 else ","
        lines = [
            f"test {setting['accuracy']:.3%}{spread} {count(setting['seeds'], 'seed')}",
            f"training {setting['train_accuracy']:.1%}",
            f"majority baseline {setting['majority_accuracy']:.1%}",
            f"{setting['n_support']:,.0f} support vectors",
        ]
    return literal("\n".join([*lines, f"status {setting['status']}"]))


def accuracy_curves(frame: pd.DataFrame, along: str) -> Iterator[Chart]:
    """Test and training accuracy along one axis, such as `C`, or `n_train` for the size."""
    fewest = 2 if along == "n_train" else 3
    if frame[along].nunique() < fewest:
        return
    table = accuracy_by_setting(_on_common_seeds(frame, "size" if along == "n_train" else along))
    table = table[table["accuracy"].notna()]
    if along != "distortion":
        table = table.assign(**{along: pd.to_numeric(table[along], errors="coerce")})
    table = table[table[along].notna()]
    points = grouped(table, without(SETTING_NAMED, along))[along].transform("size")
    table = table[points >= fewest]
    if table.empty:
        return
    table = table if along == "distortion" else table.sort_values(along, kind="stable")
    title = "training rows" if along == "n_train" else along
    if along in ("distortion", "degree") or np.isinf(table[along]).any():
        table = table.assign(x=table[along].map(value_text).map(literal))
        x = {"title": title, "type": "category", "categoryarray": list(table["x"].unique())}
    else:
        table, x = table.assign(x=table[along]), axis_of_values(title, table[along])
    # Training accuracy would double a crowd of lines.
    draw = partial(
        _curve, training=grouped(table, varying(table, ["normalization", "scale"])).ngroups == 1
    )
    y = {"title": "accuracy", "tickformat": "~%", "hoverformat": ".2%"}
    yield from line_charts(table, along, ["normalization", "scale"], draw, x, y)


def _on_common_seeds(frame: pd.DataFrame, along: str) -> pd.DataFrame:
    """Leave out seeds that only part of a line was run on: they would put a step in it."""
    line_axes = without(SETTING, along)
    points = grouped(frame, [*line_axes, "seed"])[along].transform("nunique")
    return frame[
        points == grouped(frame.assign(points=points), line_axes)["points"].transform("max")
    ]


def _curve(points: Points, name: str, ink: str, training: bool) -> Traces:
    hover = [_hover(point) for point in points]
    test = line(points, "x", "accuracy", name, ink, hovertext=hover, hoverinfo="x+text+name")
    test["marker"]["symbol"] = ["circle" if point["status"] == "ok" else "x" for point in points]
    if not training:
        return [test]
    dotted = {"mode": "lines", "line": {"color": ink, "width": 1.5, "dash": "dot"}}
    return [test, line(points, "x", "train_accuracy", f"{name}, training rows", ink, **dotted)]
