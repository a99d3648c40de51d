"""Speed-up against threads."""

from collections.abc import Iterator

import pandas as pd

from gpubench.report.figures.chart import Chart, literal
from gpubench.report.figures.lines import Points, Traces, axis_of_values, line, line_charts
from gpubench.report.grid import TIMED_NAMED
from gpubench.results.runs import joined
from gpubench.results.settings import complete, grouped, in_order, without
from gpubench.results.threads import thread_speedups


def thread_charts(frame: pd.DataFrame) -> Iterator[Chart]:
    """Draw each backend's speed-up over its fewest threads, within a run or between like runs.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.

    Yields
    ------
    Chart
        One for each view. There is none unless a cell is `ok` on two counts of threads.
    """
    if complete(frame)["threads"].nunique() < 2 or (pairs := thread_speedups(frame)).empty:
        return
    # A line that passes through several runs goes by the run in which it starts.
    pairs = in_order(pairs).assign(run=pairs["reference_run"])
    starts = pairs.assign(threads=pairs["reference_threads"], speedup=1.0, differs="")
    axes = [*without(TIMED_NAMED, "threads"), "backend", "threads"]
    table = grouped(pd.concat([starts, pairs], ignore_index=True), axes).agg(
        speedup=("speedup", "median"), differs=("differs", joined)
    )
    table = table.reset_index().sort_values("threads", kind="stable")
    y = {"title": "speed-up over the fewest threads", "rangemode": "tozero", "hoverformat": ".2f"}
    x = axis_of_values("threads", table["threads"])
    yield from line_charts(table, "threads", ["backend", "run"], _line, x, y)


def _line(points: Points, name: str, ink: str) -> Traces:
    hover = [literal(point["differs"]) for point in points]
    return [line(points, "threads", "speedup", name, ink, hovertext=hover)]
