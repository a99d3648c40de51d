"""What a fit's time buys: nearness to the optimum, and score."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from gpubench.check.gaps import CLASS_GAP
from gpubench.measure.status import Status
from gpubench.report.figures.accuracy import score_axis
from gpubench.report.figures.chart import MUTED, Chart, literal
from gpubench.report.figures.lines import Points, Traces, line, line_charts, log_axis
from gpubench.report.grid import TIMED_NAMED
from gpubench.report.runs import with_conditions_in_run
from gpubench.report.wording import NAMED, count, describe, duration, marked_backends, precise_score
from gpubench.results.accuracy import SCORED
from gpubench.results.scores import with_scores
from gpubench.results.settings import comparable, grouped, in_order, is_convex, without
from gpubench.study.metrics import METRICS

LEAST_GAP = 1e-9  # a gap can be 0, or below it by rounding, and a log axis has no place for that
SYMBOLS = {Status.OK.value: "circle", Status.APPROXIMATE.value: "diamond-open"}
LINES = ["backend", "run"]


def gap_charts(frame: pd.DataFrame) -> Iterator[Chart]:
    """Draw fit time against the duality gap, with a line for each backend through its `tol`s.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.

    Yields
    ------
    Chart
        One for each view. There is none unless a setting has several `tol`s, backends or runs.
    """
    frame = comparable(frame)
    checked = frame["status"].isin([Status.OK, Status.UNCONVERGED]) & is_convex(frame)
    table = _points(frame[checked & frame["duality_gap"].astype(float).lt(float("inf"))])
    if not _has_rivals(table):
        return
    table["gap"] = table["duality_gap"].clip(lower=LEAST_GAP)
    x = log_axis("duality gap", pd.Series([CLASS_GAP, *table["gap"]])) | {"tickformat": ".0e"}
    y = log_axis("seconds to fit", table["fit_s"])
    draw = partial(_line, x="gap", y="fit_s")
    for chart in line_charts(table, "tol", LINES, draw, x, y):
        panels = dict.fromkeys(trace["xaxis"][1:] for trace in chart.spec["data"])
        chart.spec["layout"]["shapes"] = [*map(_one_percent, panels)]
        yield chart


def score_time_charts(frame: pd.DataFrame) -> Iterator[Chart]:
    """Draw the test score against fit time, for exact and approximate fits.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.

    Yields
    ------
    Chart
        One for each view. There is none unless a setting has several `tol`s, backends or runs.
    """
    frame = comparable(frame)
    table = _points(frame[frame["status"].isin([*SCORED, Status.APPROXIMATE])])
    for _, own in grouped(table[table["score"].notna()], ["task", "metric"]):
        if _has_rivals(own):
            x, draw = log_axis("seconds to fit", own["fit_s"]), partial(_line, x="fit_s", y="score")
            yield from line_charts(own, "tol", LINES, draw, x, score_axis(own))


def _has_rivals(points: pd.DataFrame) -> bool:
    """Whether any setting has two points to compare."""
    return bool(points.duplicated(without(TIMED_NAMED, "tol", "run")).any())


def _points(fits: pd.DataFrame) -> pd.DataFrame:
    """A row for each setting, conditions and backend, from loose tolerances to tight ones."""
    used = [*NAMED, "backend", "status", "fit_s", "duality_gap", "metric", "score", "baseline"]
    fits = with_scores(fits[fits["fit_s"] > 0])[used].dropna(subset="metric")
    fits = in_order(with_conditions_in_run(fits))
    fits = fits.assign(
        backend=marked_backends(fits), trouble=fits["status"].mask(fits["status"] == Status.OK)
    )
    table = grouped(fits, [*TIMED_NAMED, "backend", "metric"]).agg(
        **{name: (name, "median") for name in ("fit_s", "duality_gap")},
        **{name: (name, "mean") for name in ("score", "baseline")},
        seeds=("fit_s", "size"),
        status=("trouble", "first"),
    )
    table["status"] = table["status"].astype(object).fillna(Status.OK.value)
    return table.reset_index().sort_values("tol", ascending=False, kind="stable")


def _line(points: Points, name: str, ink: str, x: str, y: str) -> Traces:
    trace = line(points, x, y, name, ink, hovertext=[*map(_hover, points)], hoverinfo="text+name")
    trace["marker"] |= {"size": 9, "symbol": [SYMBOLS.get(p["status"], "x") for p in points]}
    return [trace | {"cliponaxis": False}]


def _hover(point: dict) -> str:
    metric = METRICS[point["metric"]]
    lines = [
        describe(point, ["tol"]),
        f"{point['status']}, {count(point['seeds'], 'seed')}",
        f"fit {duration(point['fit_s'])}",
        f"duality gap {point['duality_gap']:.1e}" if pd.notna(point["duality_gap"]) else "",
        f"test {metric.title} {precise_score(point['score'], metric)}",
    ]
    return literal("\n".join(filter(None, lines)))


def _one_percent(panel: str) -> dict:
    ends = {"x0": CLASS_GAP, "x1": CLASS_GAP, "y0": 0, "y1": 1}
    style = {"type": "line", "line": {"color": MUTED, "width": 1, "dash": "dash"}}
    return style | ends | {"xref": f"x{panel}", "yref": f"y{panel} domain"}
