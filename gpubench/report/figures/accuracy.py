"""Scores as heat maps and as curves. Each task has its own: accuracy, R² or ROC AUC."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gpubench.measure.status import Status
from gpubench.report.figures.chart import INK, Chart, Panel, literal, panel_chart
from gpubench.report.figures.lines import Points, Traces, axis_of_values, line, line_charts
from gpubench.report.grid import DOWN, SETTING_NAMED, Grid, score_grids
from gpubench.report.wording import count, precise_score, score_text, span, value_text
from gpubench.results.accuracy import accuracy_by_setting
from gpubench.results.scores import metric_of
from gpubench.results.settings import SETTING, complete, grouped, varying, without
from gpubench.study.axes import AXES
from gpubench.study.metrics import METRICS, Metric
from gpubench.study.tasks import TASKS

MOST_COLUMNS = MOST_ROWS = 12
LABELS_WIDTH = 110  # in characters, of the labels below a heat map
UNDER_TEXT = [[0, "#fbdcc0"], [0.3, "#f6f1ea"], [0.7, "#cfe3f5"], [1, "#74b3ea"]]
# Of the way from the baseline to a perfect score, so that noise does not look like a result.
LEAST_COLOUR_RANGE = 0.2
# An R² has no lower end. A curve's axis stops this far below the baseline, and its line leaves it.
SHOWN_BELOW_BASELINE = 1.0


def accuracy_maps(frame: pd.DataFrame) -> Iterator[Chart]:
    """Draw heat maps of the test score, by normalization and scale against kernel.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.

    Yields
    ------
    Chart
        One for each task, dataset and size, and for each value of the axes that do not fit in.
    """
    axis = {"type": "category", "showgrid": False, "tickfont": {"size": 12}}
    x, y = axis | {"autotickangles": [0, 45, 90]}, axis | {"autorange": "reversed"}
    for grid in score_grids(frame, MOST_COLUMNS, MOST_ROWS, LABELS_WIDTH):
        trace = _heat_map(grid)
        panel, height = Panel(_quantity(grid.settings), [trace]), 10 + 38 * len(trace["y"])
        yield panel_chart(grid.title, [panel], x, y, height)


def _quantity(settings: pd.DataFrame) -> str:
    metric = metric_of(settings)
    title = f"Test {metric.title}" + ("" if metric.higher_is_better else ", lower is better")
    if (baselines := settings["baseline"].dropna()).empty:
        return title
    baseline = span(baselines, partial(score_text, metric=metric))
    return f"{title}\n{TASKS[settings['task'].iloc[0]].baseline} {baseline}"


def _heat_map(grid: Grid) -> dict[str, Any]:
    rows, metric = grid.settings.to_dict("records"), metric_of(grid.settings)
    texts = {"label": [*map(_label, rows)], "hover": [*map(_cell_hover, rows)]}
    grid = replace(grid, settings=grid.settings.assign(**texts))
    scores, (worst, best) = grid.of("score"), _colour_range(grid.settings, metric)
    return {
        "type": "heatmap",
        "x": [literal(name) for name in scores.columns],
        "y": [literal(name) for name in scores.index],
        # Where there is no score, the colour of the worst leaves the status readable.
        "z": scores.mask(scores.isna() & grid.of("status").notna(), worst).to_numpy().tolist(),
        "text": grid.of("label").fillna("").to_numpy().tolist(),
        "hovertext": grid.of("hover").fillna("").to_numpy().tolist(),
        "texttemplate": "%{text}",
        "textfont": {"size": 13, "color": INK},
        "hoverinfo": "text",
        "hoverongaps": False,
        "zmin": min(worst, best),
        "zmax": max(worst, best),
        "colorscale": UNDER_TEXT,
        "reversescale": not metric.higher_is_better,
        "showscale": False,
        "xgap": 3,
        "ygap": 3,
    }


def _colour_range(settings: pd.DataFrame, metric: Metric) -> tuple[float, float]:
    """From the baseline to the best score. A metric that no advice rests on starts at its worst."""
    scores, baselines = metric.sign * settings["score"], metric.sign * settings["baseline"]
    worst = baselines.min() if metric.interval else scores.min()
    room = metric.sign * metric.perfect - worst
    if not room > 0:  # every score is perfect
        worst, room = scores.max() - 1, 1
    return metric.sign * worst, metric.sign * max(scores.max(), worst + LEAST_COLOUR_RANGE * room)


def _label(setting: dict[Any, Any]) -> str:
    if pd.isna(setting["score"]):
        return setting["status"]
    return score_text(setting["score"], METRICS[setting["metric"]]) + "?" * setting["doubtful"]


def _cell_hover(setting: dict[Any, Any]) -> str:
    name = f"{setting['row']}, {setting['column']}".replace("\n", ", ")
    return f"{literal(name)}<br>{_hover(setting)}"


def _hover(setting: dict[Any, Any]) -> str:
    lines = [*_score_lines(setting)] if pd.notna(setting["score"]) else []
    lines.append(f"status {setting['status']}")
    if pd.notna(setting["erased_features"]):
        lines.append(f"the cast erased {setting['erased_features']}")
    return literal("\n".join(lines))


def _score_lines(setting: dict[Any, Any]) -> Iterator[str]:
    task, metric = TASKS[setting["task"]], METRICS[setting["metric"]]
    spread = f" ± {score_text(setting['score_std'], metric)} between"
    seeds = f"{spread if setting['seeds'] > 1 else ','} {count(setting['seeds'], 'seed')}"
    yield f"test {metric.title} {precise_score(setting['score'], metric)}{seeds}"
    if pd.notna(setting["train_score"]):
        yield f"training {score_text(setting['train_score'], metric)}"
    yield f"{task.baseline} {score_text(setting['baseline'], metric)}"
    for other in task.metrics:
        if other is not metric and pd.notna(setting[other.name]):
            yield f"{other.title} {score_text(setting[other.name], other)}"
    if pd.notna(setting["n_support"]):
        yield f"{setting['n_support']:,.0f} support vectors"


def accuracy_curves(frame: pd.DataFrame, along: str) -> Iterator[Chart]:
    """Draw the test and the training score along one axis.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.
    along : str
        An axis such as ``"C"``, or ``"n_train"`` for the size.

    Yields
    ------
    Chart
        One for each view. There is none if the axis has fewer than three values, or two sizes.
    """
    frame, axis = complete(frame), "size" if along == "n_train" else along
    fewest = 2 if along == "n_train" else 3
    if frame[along].nunique() < fewest:
        return
    table = accuracy_by_setting(_on_common_seeds(frame, axis))
    table = table[table["score"].notna()]
    if AXES[axis].column_type is not str:  # gamma's words have no place among its numbers
        numbers = pd.to_numeric(table[along], errors="coerce")
        table = table.assign(**{along: numbers}).sort_values(along, kind="stable")
    table = table[table[along].notna()]
    points = grouped(table, without(SETTING_NAMED, along))[along].transform("size")
    for _, own in grouped(table[points >= fewest], ["task", "metric"]):
        yield from _curves(own, along)


def _curves(table: pd.DataFrame, along: str) -> Iterator[Chart]:
    title, values = "training rows" if along == "n_train" else along, table[along]
    is_ratio = along == "n_train" or AXES[along].column_type in (float, object)
    if is_ratio and values.between(0, np.inf, inclusive="neither").all():
        table, x = table.assign(x=values), axis_of_values(title, values)
    else:
        table = table.assign(x=values.map(value_text).map(literal))
        x = {"title": title, "type": "category", "categoryarray": list(table["x"].unique())}
    # Training scores would double a crowd of lines.
    one_line = grouped(table, varying(table, DOWN)).ngroups == 1
    draw = partial(_curve, along=title, training=one_line and table["train_score"].notna().any())
    yield from line_charts(table, along, DOWN, draw, x, score_axis(table))


def score_axis(table: pd.DataFrame) -> dict[str, Any]:
    metric = metric_of(table)
    axis: dict[str, Any] = {"title": metric.title, "hoverformat": ",.4~r"}
    if metric.in_percent:
        return axis | {"tickformat": "~%", "hoverformat": ".2%"}
    floor = table["baseline"].min() - SHOWN_BELOW_BASELINE
    if metric.higher_is_better and table["score"].min() < floor:
        axis["autorangeoptions"] = {"clipmin": floor, "clipmax": 1.05}
    return axis


def _on_common_seeds(frame: pd.DataFrame, along: str) -> pd.DataFrame:
    """Leave out seeds that only part of a line was run on: they would put a step in it."""
    line_axes = without(SETTING, along)
    points = grouped(frame, [*line_axes, "seed"])[along].transform("nunique")
    return frame[
        points == grouped(frame.assign(points=points), line_axes)["points"].transform("max")
    ]


def _curve(points: Points, name: str, ink: str, along: str, training: bool) -> Traces:
    hover = [_hover(point) for point in points]
    template = f"<b>%{{fullData.name}}</b><br>{along}: %{{x}}<br>%{{hovertext}}<extra></extra>"
    test = line(points, "x", "score", name, ink, hovertext=hover, hovertemplate=template)
    test["marker"]["symbol"] = ["circle" if p["status"] == Status.OK else "x" for p in points]
    if not training:
        return [test]
    dotted = {"mode": "lines", "line": {"color": ink, "width": 1.5, "dash": "dot"}}
    return [test, line(points, "x", "train_score", f"{name}, training rows", ink, **dotted)]
