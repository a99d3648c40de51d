"""Cross-validated scores over gamma and C, or nu."""

from math import ceil
from typing import Any

import pandas as pd

from gpubench.report.figures.chart import COLOURS, Chart, Panel, literal, panel_chart
from gpubench.report.figures.lines import line
from gpubench.report.wording import LARGE_SCORE, describe, score_text, value_text
from gpubench.results.settings import grouped, varying, without
from gpubench.study.metrics import METRICS, Metric
from gpubench.study.tasks import TASKS
from gpubench.tuning.space import searched_axes, strength_axis

MOST_TICKS = 6
MOST_WIDE_VALUES = 7  # in a row of a map; more of them have room for two digits only
# Most of the colours go to the top of the range, where the choice is made.
NEAR_THE_BEST = [
    (0, "#fbdcc0"),
    (0.5, "#f6f1ea"),
    (0.85, "#cfe3f5"),
    (0.96, "#74b3ea"),
    (1, "#1d5ba6"),
]
MARGIN = 0.1  # of the scores' range, above and below a line, for its values
STAR_OFFSET = 15  # pixels
STAR = {
    "symbol": "star",
    "size": 12,
    "color": COLOURS[1],
    "line": {"color": "white", "width": 1},
}


def tuning_map(scores: pd.DataFrame, task: str = "svm", name: str | None = None) -> Chart:
    """A map over gamma and C, or nu, for each value of the other axes. Without gamma, a line.

    All maps have one scale of colours, and all lines its range. Each kernel's panels come in the
    same order.

    Parameters
    ----------
    scores
        `Tuning.scores`: a row for each setting, with its axes and its mean score over the folds.
        Of scores on different numbers of rows, only those on the most are drawn. Those of the
        others are in `Tuning.rounds`.
    task
        The task that was tuned.
    name
        `Tuning.metric`. By default the task's first.
    """
    metric = METRICS[name] if name else TASKS[task].metrics[0]
    along = strength_axis(TASKS[task])
    apart = [a for a in without(searched_axes(TASKS[task]), along, "gamma") if a in scores]
    rows = scores["n_train"].max() if "n_train" in scores else None
    scores = (scores[scores["n_train"] == rows] if rows else scores).reset_index(drop=True)
    scores = scores.assign(converged=scores.get("converged", True))
    best, records = _winner(scores, metric), scores.to_dict("records")
    crowded = scores[along].nunique() > MOST_WIDE_VALUES
    scores = scores.assign(
        label=scores[along].map(value_text),
        mark=(scores.index == best),
        text=[_value(row, metric, crowded) for row in records],
        hover=[_hover(row, along, metric) for row in records],
    )
    low, high = _range(scores[metric.name], metric)
    named = {"normalization", "kernel", *varying(scores, apart)}
    if "class_weight" in scores and (scores["class_weight"] == "balanced").any():
        named.add("class_weight")
    x: dict[str, Any] = _categories(scores[along].sort_values()) | {"title": along, "tickangle": 0}
    x["range"] = [-0.5, len(x["categoryarray"]) - 0.5]  # also where a panel lacks some values
    order = ["kernel", *without(apart, "kernel", "normalization"), "normalization"]
    panels = []
    for _, part in grouped(scores.sort_values(order, kind="stable"), apart):
        title, part = describe(part.iloc[0], named), part.sort_values(along)
        if part["gamma"].isna().all():
            panels.append(_line(title, part, along, metric, (low, high)))
        else:
            panels.append(_map(title, part, along, metric, x["categoryarray"]))
    top = scores.loc[best]
    setting = describe(top, {*named, along, "gamma"})
    score = fine_score(top[metric.name], metric)
    title = (
        f"Best (star){f' on {rows:,} rows' if rows else ''}: {metric.title} {score} with {setting}"
    )
    colours = {
        "colorscale": NEAR_THE_BEST,
        "cmin": low,
        "cmax": high,
        "colorbar": _ticks(metric) | {"thickness": 12},
    }
    if not metric.higher_is_better:
        colours["colorscale"] = [(1 - place, colour) for place, colour in NEAR_THE_BEST[::-1]]
    return panel_chart(title, panels, x, {}, 220, coloraxis=colours)


def fine_score(value: float, metric: Metric) -> str:
    """With a digit more than in a report, since the best settings lie close together."""
    if abs(value) >= LARGE_SCORE:
        return score_text(value, metric)
    return f"{value:.2%}" if metric.in_percent else f"{value:z.4f}"


def _winner(scores: pd.DataFrame, metric: Metric) -> int:
    """As in the ranking, a setting that did not converge wins only if none did."""
    if scores["converged"].any():
        scores = scores[scores["converged"]]
    return (metric.sign * scores[metric.name]).idxmax()


def _range(values: pd.Series, metric: Metric) -> tuple[float, float]:
    """One hopeless fit would leave the rest a single colour, so the worse end is cut."""
    low, high = float(values.min()), float(values.max())
    if not metric.higher_is_better:
        return low, min(high, 2 * float(values.median()))
    return (0.0 if low < 0 < high else low), high


def _ticks(metric: Metric) -> dict:
    return {"tickformat": "~%" if metric.in_percent else "~g"}


def _categories(values: pd.Series) -> dict:
    """An axis with a place for each value, and short labels at some of them."""
    every = values.unique()
    ticks = every[:: ceil(len(every) / MOST_TICKS)]
    short = [tick if isinstance(tick, str) else value_text(float(f"{tick:.2g}")) for tick in ticks]
    return {
        "type": "category",
        "categoryarray": [*map(value_text, every)],
        "showgrid": False,
        "tickvals": [*map(value_text, ticks)],
        "ticktext": short,
    }


def _value(row: dict[Any, Any], metric: Metric, crowded: bool) -> str:
    if pd.isna(score := row[metric.name]):
        return ""
    if metric.in_percent:
        text = f"{100 * score:.{1 - crowded}f}"
    else:
        text = f"{score:z.{3 - crowded}f}" if abs(score) < 10 else f"{score:.{3 - crowded}g}"
    return text if row["converged"] else f"({text})"


def _hover(row: dict[Any, Any], along: str, metric: Metric) -> str:
    mean, deviation = (fine_score(row[metric.name + end], metric) for end in ("", "_std"))
    score = row["status"] if pd.isna(row[metric.name]) else f"{metric.title} {mean} ± {deviation}"
    return literal(f"{describe(row, [along, 'gamma'])}\n{score}")


def _line(
    title: str, part: pd.DataFrame, along: str, metric: Metric, extent: tuple[float, float]
) -> Panel:
    options = {
        "hovertext": part["hover"].tolist(),
        "hoverinfo": "text",
        "mode": "lines+markers+text",
        "text": part["text"].tolist(),
        "textposition": "top center",
        "textfont": {"size": 10},
    }
    traces = [
        line(part.to_dict("records"), "label", metric.name, "", COLOURS[0], **options),
        _star(part, metric.name),
    ]
    margin = MARGIN * (extent[1] - extent[0] or abs(extent[1]) or 1)
    y = _ticks(metric) | {"range": [extent[0] - margin, extent[1] + margin]}
    return Panel(f"{title}\n{metric.title} against {along}", traces, y=y)


def _map(title: str, part: pd.DataFrame, along: str, metric: Metric, columns: list[str]) -> Panel:
    part = part.assign(
        row=part["gamma"].map(value_text), order=pd.to_numeric(part["gamma"], errors="coerce")
    )
    rows = part.sort_values("order")["row"].unique()
    cells = part.pivot(index="row", columns="label", values=[metric.name, "text", "hover"])
    z, text, hover = (
        cells[name].reindex(rows, columns=columns) for name in (metric.name, "text", "hover")
    )
    trace = {
        "type": "heatmap",
        "x": columns,
        "y": list(rows),
        "z": z.to_numpy().tolist(),
        "text": text.where(text.notna(), "").to_numpy().tolist(),
        "texttemplate": "%{text}",
        "textfont": {"size": 10},
        "hovertext": hover.to_numpy().tolist(),
        "hoverinfo": "text",
        "coloraxis": "coloraxis",
    }
    y = _categories(part.sort_values("order")["gamma"])
    return Panel(f"{title}\ngamma against {along}", [trace, _star(part, "row")], y=y)


def _star(part: pd.DataFrame, y: str) -> dict:
    marked = part[part["mark"]].to_dict("records")
    # An arrow's offset is the one way to set a marker off its point, and so clear of the value.
    marker = STAR | {"angle": 0, "standoff": STAR_OFFSET * (y == "row")}
    return line(
        marked, "label", y, "", "", mode="markers", line={}, marker=marker, hoverinfo="skip"
    )
