"""Cross-validated scores over gamma and C, or nu."""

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
from gpubench.report.wording import LARGE_SCORE, describe, score_text, value_text
from gpubench.results.settings import grouped, varying, without
from gpubench.study.metrics import Metric
from gpubench.study.tasks import TASKS
from gpubench.tuning.space import searched_axes, strength_axis

MOST_TICKS = 6
# Most of the colours go to the top of the range, where the choice is made.
NEAR_THE_BEST = [
    [0, "#fbdcc0"],
    [0.5, "#f6f1ea"],
    [0.85, "#cfe3f5"],
    [0.96, "#74b3ea"],
    [1, "#1d5ba6"],
]


def tuning_map(scores: pd.DataFrame, task: str = "svm") -> Chart:
    """A map over gamma and C, or nu, for each value of the other axes. Without gamma, a line.

    Parameters
    ----------
    scores
        `Tuning.scores`: a row for each setting, with its axes and its mean score over the folds.
    task
        The task that was tuned.
    """
    metric, along = TASKS[task].metrics[0], strength_axis(TASKS[task])
    apart = [a for a in without(searched_axes(TASKS[task]), along, "gamma") if a in scores]
    scores = scores.reset_index(drop=True)
    best = _winner(scores, metric)
    scores = scores.assign(
        label=scores[along].map(value_text),
        mark=(scores.index == best),
        hover=[_hover(row, along, metric) for row in scores.to_dict("records")],
    )
    named = {"normalization", "kernel", *varying(scores, apart)}
    panels = [
        (_line if part["gamma"].isna().all() else _map)(
            describe(part.iloc[0], named), part.sort_values(along), along, metric
        )
        for _, part in grouped(scores.sort_values(["kernel", *apart], kind="stable"), apart)
    ]
    top = scores.loc[best]
    setting = describe(top, {*named, along, "gamma"})
    title = f"Best (star): {titled(top[metric.name], metric)} with {setting}"
    x = _categories(scores[along].sort_values()) | {"title": along, "tickangle": 0}
    return panel_chart(title, panels, x, {}, 260, coloraxis=_colours(scores[metric.name], metric))


def fine_score(value: float, metric: Metric) -> str:
    """With a digit more than in a report, since the best settings lie close together."""
    if abs(value) >= LARGE_SCORE:
        return score_text(value, metric)
    return f"{value:.2%}" if metric.in_percent else f"{value:z.4f}"


def titled(value: float, metric: Metric) -> str:
    return ("" if metric.in_percent else f"{metric.title} ") + fine_score(value, metric)


def _winner(scores: pd.DataFrame, metric: Metric) -> int:
    """As in the ranking, a setting that did not converge wins only if none did."""
    if "converged" in scores and scores["converged"].any():
        scores = scores[scores["converged"]]
    return (metric.sign * scores[metric.name]).idxmax()


def _colours(values: pd.Series, metric: Metric) -> dict:
    colours: dict = {"colorscale": NEAR_THE_BEST, "colorbar": _ticks(metric) | {"thickness": 12}}
    if values.min() < 0 < values.max():  # one hopeless fit would leave the rest a single colour
        colours |= {"cmin": 0, "cmax": values.max()}
    return colours


def _ticks(metric: Metric) -> dict:
    return {"tickformat": "~%" if metric.in_percent else "~g"}


def _categories(values: pd.Series) -> dict:
    """An axis with a place for each value, and short labels at some of them."""
    ticks = values.unique()
    ticks = ticks[:: ceil(len(ticks) / MOST_TICKS)]
    short = [tick if isinstance(tick, str) else value_text(float(f"{tick:.2g}")) for tick in ticks]
    places = [*map(value_text, ticks)]
    return {"type": "category", "showgrid": False, "tickvals": places, "ticktext": short}


def _hover(row: dict, along: str, metric: Metric) -> str:
    mean, deviation = (fine_score(row[metric.name + end], metric) for end in ("", "_std"))
    return literal(f"{describe(row, [along, 'gamma'])}\n{mean} ± {deviation}")


def _line(title: str, part: pd.DataFrame, along: str, metric: Metric) -> Panel:
    hover = {"hovertext": part["hover"].tolist(), "hoverinfo": "text"}
    traces = [
        line(part.to_dict("records"), "label", metric.name, "", COLOURS[0], **hover),
        _star(part, metric.name),
    ]
    return Panel(f"{title}\n{metric.title} against {along}", traces, y=_ticks(metric))


def _map(title: str, part: pd.DataFrame, along: str, metric: Metric) -> Panel:
    part = part.assign(
        row=part["gamma"].map(value_text), order=pd.to_numeric(part["gamma"], errors="coerce")
    )
    rows, columns = part.sort_values("order")["row"].unique(), part["label"].unique()
    cells = part.pivot(index="row", columns="label", values=[metric.name, "hover"])
    trace = {
        "type": "heatmap",
        "x": list(columns),
        "y": list(rows),
        "z": cells[metric.name].loc[rows, columns].to_numpy().tolist(),
        "hovertext": cells["hover"].loc[rows, columns].to_numpy().tolist(),
        "hoverinfo": "text",
        "coloraxis": "coloraxis",
    }
    y = _categories(part.sort_values("order")["gamma"])
    return Panel(f"{title}\ngamma against {along}", [trace, _star(part, "row")], y=y)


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
