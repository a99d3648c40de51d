"""Time and score from run to run, in date order."""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

from gpubench.measure.status import Status
from gpubench.report.figures.accuracy import score_axis
from gpubench.report.figures.chart import Chart, literal
from gpubench.report.figures.lines import Points, Traces, line, line_charts, log_axis
from gpubench.report.grid import TIMED_NAMED
from gpubench.report.runs import run_facts, with_conditions_in_run
from gpubench.report.wording import marked_backends
from gpubench.results.scores import with_scores
from gpubench.results.settings import comparable, grouped, in_order, without


def time_history(frame: pd.DataFrame) -> Iterator[Chart]:
    """Draw each backend's fit time over the runs, the earliest first.

    Parameters
    ----------
    frame : DataFrame
        Results of several runs, as from `gpubench.load`.

    Yields
    ------
    Chart
        One for each view. There is none unless two runs have a cell in common.
    """
    yield from _history(frame, "fit_s", lambda table: log_axis("seconds to fit", table["fit_s"]))


def score_history(frame: pd.DataFrame) -> Iterator[Chart]:
    """Draw each backend's own test score over the runs, the earliest first.

    Parameters
    ----------
    frame : DataFrame
        Results of several runs, as from `gpubench.load`.

    Yields
    ------
    Chart
        One for each view. There is none unless two runs have a cell in common.
    """
    yield from _history(frame, "score", score_axis)


def _history(
    frame: pd.DataFrame, column: str, axis: Callable[[pd.DataFrame], dict]
) -> Iterator[Chart]:
    frame = comparable(frame)
    if frame["run"].nunique() < 2:
        return
    frame = with_scores(with_conditions_in_run(frame))
    facts = run_facts(frame).drop(columns="cells").to_dict("index")
    fits = frame[frame["status"].isin([Status.OK, Status.APPROXIMATE]) & frame[column].notna()]
    fits = in_order(fits.assign(backend=marked_backends(fits)))
    series = [*without(TIMED_NAMED, "run"), "backend", "metric"]
    # A seed that only some of the runs have would put a step in the line.
    runs = grouped(fits, [*series, "seed"])["run"].transform("nunique")
    most = grouped(fits.assign(runs=runs), series)["runs"].transform("max")
    table = grouped(fits[(runs == most) & (runs > 1)], [*series, "run"]).agg(
        fit_s=("fit_s", "median"), score=("score", "mean"), baseline=("baseline", "mean")
    )
    table = table.reset_index().sort_values(
        "run", key=lambda run: run.map([*facts].index), kind="stable"
    )
    table["x"] = table["run"].map(literal)
    x = {"title": "run", "type": "category", "categoryarray": [*map(literal, facts)]}
    draw = partial(_line, column=column, facts=facts)
    for _, own in grouped(table, ["task", "metric"]):
        yield from line_charts(own, "run", ["backend"], draw, x, axis(own))


def _line(points: Points, name: str, ink: str, column: str, facts: dict) -> Traces:
    hover = [
        literal("\n".join(f"{what} {value}" for what, value in facts[p["run"]].items() if value))
        for p in points
    ]
    return [line(points, "x", column, name, ink, hovertext=hover)]
