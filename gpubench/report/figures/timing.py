"""Time, memory and speed-ups."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import pandas as pd

from gpubench.measure.status import Status
from gpubench.report.figures.chart import Chart, Panel, literal, panel_chart
from gpubench.report.figures.lines import (
    Points,
    Traces,
    axis_of_values,
    line,
    line_charts,
    line_colours,
    log_axis,
)
from gpubench.report.grid import TIMED_NAMED
from gpubench.report.references import shown_speedups
from gpubench.report.runs import with_conditions_in_run
from gpubench.report.wording import NAMED, at_least, describe, marked_backends, ratio, shared
from gpubench.results.runs import joined
from gpubench.results.settings import comparable, grouped, in_order, slices, varying
from gpubench.study.tasks import TASKS

# Beside each backend's name, these would make the legend three times as long.
SYMBOLS = {"total": "dashed: with transfer", "limit": "\N{WHITE UP-POINTING TRIANGLE} timed out"}
NOTE_WIDTH = 70  # in characters, of what else differs between the two sides of a speed-up


@dataclass(frozen=True)
class Cost:
    """A column to draw, of the tasks that fit a model or of those that do not.

    `title` is the quantity with its unit, and `per_unit` that unit in the column's own.
    """

    column: str
    title: str
    per_unit: float = 1.0
    of_models: bool = True


COSTS = {
    "Fit time": Cost("fit_s", "seconds to fit"),
    "Prediction time": Cost("predict_s", "seconds to predict"),
    "Kernel matrix time": Cost("fit_s", "seconds for the kernel matrix", of_models=False),
    "Peak host memory": Cost("peak_memory_bytes", "peak host memory (MB)", 1e6),
    "Peak GPU memory": Cost("peak_device_memory_bytes", "peak GPU memory (MB)", 1e6),
}


def cost_curves(frame: pd.DataFrame, cost: Cost = COSTS["Fit time"]) -> Iterator[Chart]:
    """Draw a cost against size for each backend: of its `ok` fits, and apart its approximate ones.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.
    cost : Cost
        One of `COSTS`.

    Yields
    ------
    Chart
        One for each view. With only one size, it has the fit time by normalization.
    """
    tasks = [name for name, task in TASKS.items() if (task.target is not None) == cost.of_models]
    own = frame["task"].isin(tasks).to_numpy()
    if cost.column not in frame or frame[cost.column][own].isna().all():
        return
    used = [*NAMED, "backend", "status", "device", "transfer_s", "time_limit_s", cost.column]
    frame = in_order(with_conditions_in_run(comparable(frame).loc[own, used]))
    ended = frame["status"].isin([Status.OK, Status.APPROXIMATE])
    value = frame[cost.column].astype(float).where(ended) / cost.per_unit
    timed = cost.column == "fit_s"
    frame = frame.assign(
        backend=marked_backends(frame),
        value=value.where(value > 0),
        total=(value + frame["transfer_s"].astype(float)).where((frame["device"] == "gpu") & timed),
        limit=frame["time_limit_s"]
        .astype(float)
        .where((frame["status"] == Status.TIMEOUT) & timed),
    )
    table = grouped(frame, [*TIMED_NAMED, "backend"])[["value", "total", "limit"]].median()
    table = table.dropna(how="all").reset_index()
    if table["value"].isna().all():
        return
    y = log_axis(cost.title, table[["value", "total", "limit"]].stack())
    if (table.groupby(["task", "data"])["n_train"].nunique() > 1).any():
        along, x = "n_train", axis_of_values("training rows", table["n_train"])
        table = table.sort_values("n_train", kind="stable")
    elif timed and varying(table, ["normalization", "backend", "run"]):
        along, x = "normalization", {"type": "category"}
    else:
        return
    key = ", ".join(text for column, text in SYMBOLS.items() if table[column].notna().any())
    draw = partial(_cost_line, along=along)
    yield from line_charts(table, along, ["backend", "run"], draw, x, y, key)


def _cost_line(points: Points, name: str, ink: str, along: str) -> Traces:
    mode = "lines+markers" if along == "n_train" else "markers"
    traces = [line(points, along, "value", name, ink, mode=mode)]
    traces[0]["marker"]["size"] = 6 if along == "n_train" else 10
    if any(point["total"] > 0 for point in points):
        style = {"line": {"color": ink, "dash": "dash"}, "marker": {"symbol": "circle-open"}}
        traces.append(
            line(points, along, "total", f"{name} with transfer", ink, mode=mode, **style)
        )
    if any(point["limit"] > 0 for point in points):
        marker = {"color": ink, "symbol": "triangle-up-open", "size": 10}
        traces.append(
            line(points, along, "limit", f"{name} timed out", ink, mode="markers", marker=marker)
        )
    return [trace | {"legendgroup": name} for trace in traces]


def speedup_charts(
    frame: pd.DataFrame, reference: str | None = None, reference_run: str | None = None
) -> Iterator[Chart]:
    """Draw each setting's speed-up as a point against size, and a bound as a triangle.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.
    reference, reference_run : str, optional
        As for `gpubench.results.speed.speedups`.

    Yields
    ------
    Chart
        One for each reference, task and dataset. Transfers are included.
    """
    yield from speedup_points(shown_speedups(frame, reference, reference_run))


def speedup_points(pairs: pd.DataFrame) -> Iterator[Chart]:
    """The charts of what `shown_speedups` gives."""
    several_runs = pd.concat([pairs["run"], pairs["reference_run"]]).nunique() > 1
    for (against,), fits in grouped(pairs, ["against"]):
        yield from _speedups_over(str(against), fits, several_runs)


def _speedups_over(against: str, fits: pd.DataFrame, several_runs: bool) -> Iterator[Chart]:
    if several_runs:
        fits = fits.assign(backend=fits["backend"] + ", run " + fits["run"])
    by_setting = grouped(fits, [*TIMED_NAMED, "backend", "bound", "differs"])
    pairs = by_setting.agg(ratio=("speedup_with_transfer", "median")).reset_index()
    axes, colours = varying(pairs, TIMED_NAMED), line_colours(pairs["backend"])
    y = log_axis(f"speed-up over {literal(against)}", pd.Series([1, *pairs["ratio"]]))
    for part in slices(pairs, ["task", "data"]):
        panels = []
        for kernel, points in part.groupby("kernel"):
            traces = [
                _speedup_trace(own, backend, bound, colours[backend], axes, against)
                for (backend, bound), own in points.groupby(["backend", "bound"])
            ]
            panels.append(Panel(kernel, [_parity(part), *traces], y={"matches": "y"}))
        title = shared(part, ["data", *varying(pairs, ["task"])])
        if several_runs:
            title += f", over {against}"
        if differs := joined(part["differs"]):
            title += f" ({textwrap.shorten(differs, NOTE_WIDTH, placeholder=' and more')})"
        yield panel_chart(title, panels, axis_of_values("training rows", part["n_train"]), y)


def _parity(points: pd.DataFrame) -> dict:
    ends = [
        {"x": x, "y": 1} for x in (points["n_train"].min() / 1.4, points["n_train"].max() * 1.4)
    ]
    return line(ends, "x", "y", "", "#aab2bd", mode="lines", hoverinfo="skip")


def _speedup_trace(
    pairs: pd.DataFrame, backend: str, bound: str, ink: str, axes: list[str], against: str
) -> dict:
    note, symbol, text = {
        "exact": ("", "circle", ratio),
        "lower": (", at least", "triangle-up-open", at_least),
        "upper": (", at most", "triangle-down-open", lambda factor: f"below {ratio(factor)}"),
    }[bound]
    points = pairs.to_dict("records")

    def hover(point: dict) -> str:
        speedup = f"{backend}: {text(point['ratio'])} the speed of {against}"
        return literal("\n".join(filter(None, [speedup, describe(point, axes), point["differs"]])))

    marker = {"color": ink, "size": 9, "opacity": 0.7 if bound == "exact" else 1, "symbol": symbol}
    texts = [*map(hover, points)]
    style = {"mode": "markers", "marker": marker, "hovertext": texts, "hoverinfo": "text"}
    return line(points, "n_train", "ratio", literal(backend + note), ink, **style)
