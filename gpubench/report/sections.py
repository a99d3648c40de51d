"""The figures of a report, each with its heading, caption and views."""

from collections.abc import Iterable, Iterator
from itertools import islice

import pandas as pd

from gpubench.data.origin import Target
from gpubench.measure.boundary import MOST_ROWS
from gpubench.report.document import Section
from gpubench.report.figures.accuracy import accuracy_curves, accuracy_maps
from gpubench.report.figures.boundaries import boundary_charts
from gpubench.report.figures.chart import Chart
from gpubench.report.figures.history import score_history, time_history
from gpubench.report.figures.shares import share_charts
from gpubench.report.figures.threads import thread_charts
from gpubench.report.figures.timing import COSTS, cost_curves, speedup_points
from gpubench.report.figures.tradeoffs import LEAST_GAP, gap_charts, score_time_charts
from gpubench.report.wording import capitalized
from gpubench.results.accuracy import answers
from gpubench.results.scores import metric_of
from gpubench.results.settings import grouped
from gpubench.study.axes import AXES
from gpubench.study.options import Role
from gpubench.study.tasks import TASKS

# Bounds the page's size and the time to build it. The table has every cell all the same.
MOST_CHARTS = 20
COST_CAPTION = "The median over seeds, of fits that are ok. An approximate fit is named as such."
# The axes along which the score is drawn, the model's own first.
CURVES = [
    name
    for role in (Role.TASK, Role.KERNEL, Role.OTHER, Role.DATA)
    for name, axis in AXES.items()
    if axis.curve and axis.role is role
]


def sections(frame: pd.DataFrame, pairs: pd.DataFrame) -> list[Section]:
    """Those that have something to show. `pairs` is from `shown_speedups`."""
    over_runs = "Ok and approximate fits, in the order of the runs' dates. Hover for what differs."
    found = [
        _section("Fit time over runs", f"The median over seeds. {over_runs}", time_history(frame)),
        _section("Score over runs", f"The mean over seeds. {over_runs}", score_history(frame)),
        *(
            section
            for _, answered in grouped(answers(frame), ["task", "metric"])
            for section in _score_sections(answered)
        ),
        _section("Decision boundaries", _boundary_caption(frame), boundary_charts(frame, {})),
        _section(
            "Who owns the distance",
            "Each feature's share of the squared distance between two training rows. A bar shows "
            "a feature only if it is among that bar's largest.",
            share_charts(frame),
        ),
        _section(
            "Speed-up by setting",
            "The median over seeds, transfers included. A circle compares ok fits. A triangle is "
            "a bound: it points up where the reference timed out, and down where the other did.",
            speedup_points(pairs),
        ),
        _section(
            "Time against distance from the optimum",
            "Medians over seeds. A line joins a backend's tolerances. Left of the dashed line a "
            "fit is within 1% of the optimum. A cross marks a fit that is not ok. A gap below "
            f"{LEAST_GAP:g} is drawn there.",
            gap_charts(frame),
        ),
        _section(
            "Score against time",
            "Each backend's own test score, as the mean over seeds. A line joins its tolerances. A "
            "diamond is an approximate fit, and a cross any other that is not ok.",
            score_time_charts(frame),
        ),
        _section(
            "Speed-up against threads",
            "Ok fits only, as the median over seeds. Runs of one count of threads each are joined "
            "if they have the same hardware and libraries.",
            thread_charts(frame),
        ),
        *(_section(name, COST_CAPTION, cost_curves(frame, cost)) for name, cost in COSTS.items()),
    ]
    return [section for section in found if section.charts]


def _score_sections(answered: pd.DataFrame) -> Iterator[Section]:
    """The figures on the fits of one task and metric."""
    task, title = TASKS[answered["task"].iloc[0]], capitalized(metric_of(answered).title)
    yield _section(
        title,
        f"{title} of {task.title} on the test rows, as the mean over seeds. Each fit is that of "
        f"the backend that came nearest to the optimum. Colours run from the {task.baseline} "
        "(orange) to the best score (blue). A question mark stands for a fit not to rely on.",
        accuracy_maps(answered),
    )
    for axis in CURVES:
        yield _section(
            f"{title} against {axis}",
            "The mean over seeds. A cross marks a fit that is not ok. Lines can coincide: click a "
            "name in the legend to hide its line. A score far below the baseline is off the chart.",
            accuracy_curves(answered, "n_train" if axis == "size" else axis),
        )


def _boundary_caption(frame: pd.DataFrame) -> str:
    legends = {
        Target.CLASSES: "Dashed lines are the margins between two classes.",
        Target.VALUES: "Rows and predictions run from blue for a low value to orange for a high.",
        Target.OUTLIERS: "The blue side of the line counts as normal.",
    }
    targets = {TASKS[task].target for task in frame["task"].unique()}
    return " ".join(
        [
            "Some of the models that were measured, at the smallest size and seed, with up to "
            f"{MOST_ROWS} of their training rows. Dark rings are support vectors.",
            *(legend for target, legend in legends.items() if target in targets),
        ]
    )


def _section(heading: str, caption: str, charts: Iterable[Chart]) -> Section:
    drawn = list(islice(charts, MOST_CHARTS + 1))
    if len(drawn) > MOST_CHARTS:
        caption += f" Only the first {MOST_CHARTS} views are drawn; the table has every cell."
    return Section(heading, caption, drawn[:MOST_CHARTS])
