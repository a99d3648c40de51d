"""The HTML page: one file that needs no network, with Plotly's script inside it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from gpubench.data.origin import Target
from gpubench.errors import InputError
from gpubench.measure.boundary import MOST_ROWS
from gpubench.measure.record import SAMPLES
from gpubench.measure.status import Status
from gpubench.report.figures.accuracy import accuracy_curves, accuracy_maps
from gpubench.report.figures.boundaries import boundary_charts
from gpubench.report.figures.chart import Chart
from gpubench.report.figures.shares import share_charts
from gpubench.report.figures.timing import COSTS, cost_curves, speedup_charts
from gpubench.report.figures.tuning import tuning_map
from gpubench.report.findings import findings
from gpubench.report.wording import capitalized, count, listed, value_text
from gpubench.results.accuracy import answers
from gpubench.results.scores import metric_of
from gpubench.results.settings import comparable, grouped, varying, without
from gpubench.store.reader import load, read_header
from gpubench.study.axes import AXES
from gpubench.study.metrics import Metric
from gpubench.study.options import Role
from gpubench.study.tasks import TASKS

# Bounds the page's size and the time to build it. The table has every cell all the same.
MOST_CHARTS = 20
# The axes along which the score is drawn, the model's own first.
CURVES = [
    name
    for role in (Role.TASK, Role.KERNEL, Role.OTHER, Role.DATA)
    for name, axis in AXES.items()
    if axis.curve and axis.role is role
]
MEASURED = [
    "fit_s",
    "predict_s",
    "transfer_s",
    "peak_memory_bytes",
    "n_support",
    "iterations",
    "duality_gap",
    "message",
]


@dataclass(frozen=True)
class Section:
    heading: str
    caption: str
    charts: list[Chart]


def write_report(directory: str | Path) -> Path:
    """Write a run's findings and figures as one page.

    Parameters
    ----------
    directory : path
        A run directory.

    Returns
    -------
    Path
        Of `report.html` in that directory.
    """
    header, frame = read_header(directory), load(directory)
    if frame.empty:
        raise InputError(f"{directory} holds no results yet. Run the study again to fill it.")
    frame = comparable(frame.drop(columns=list(SAMPLES)))  # every selection would copy them
    ok, data = (frame["status"] == Status.OK).sum(), listed(frame["data"].unique())
    return _write(
        Path(directory) / "report.html",
        title=header["study"].get("name") or data,
        description=header["study"].get("description", ""),
        facts=[
            *([data] if header["study"].get("name") else []),
            listed(TASKS[task].title for task in frame["task"].unique()),
            f"{count(len(frame), 'cell')}, {ok:,} ok",
            listed(frame["backend"].unique()),
            *frame["hardware"].dropna().unique(),
        ],
        findings=findings(frame),
        sections=_sections(frame, header),
        table=_table(frame),
        machine=header["machine"],
    )


def write_tuning_map(scores: pd.DataFrame, path: str | Path, task: str = "svm") -> Path:
    """Write the C x gamma maps of `tune`'s scores as a page, and return its path."""
    score = TASKS[task].metrics[0].title
    caption = f"Mean {score} over the folds. Hover for its standard deviation."
    return _write(
        Path(path),
        title="Tuning",
        description="",
        facts=[count(len(scores), "setting")],
        findings={},
        sections=[Section(f"Cross-validated {score}", caption, [tuning_map(scores, task)])],
        table={},
        machine={},
    )


def _sections(frame: pd.DataFrame, header: Mapping[str, Any]) -> list[Section]:
    sections = [
        *(
            section
            for _, answered in grouped(answers(frame), ["task", "metric"])
            for section in _score_sections(answered)
        ),
        _section("Decision boundaries", _boundary_caption(frame), boundary_charts(frame, header)),
        _section(
            "Who owns the distance",
            "Each feature's share of the squared distance between two training rows.",
            share_charts(frame),
        ),
        _section(
            "Speed-up by setting",
            "The median over seeds, transfers included. A circle compares ok fits. A triangle is "
            "a bound: it points up where the reference timed out, and down where the other did.",
            speedup_charts(frame),
        ),
        *(
            _section(name, "Ok fits only, as the median over seeds.", cost_curves(frame, cost))
            for name, cost in COSTS.items()
        ),
    ]
    return [section for section in sections if section.charts]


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


def _table(frame: pd.DataFrame) -> dict[str, Any]:
    axes = {*varying(frame, AXES), "normalization", "kernel", "backend"}
    filters = [axis for axis in without(AXES, "size") if axis in axes] + ["n_train", "status"]
    scores = _score_columns(frame)
    cells = frame[[*filters, *scores, *MEASURED]].replace("", None)
    cells = cells.dropna(axis="columns", how="all")
    for name in cells.columns.intersection(filters):
        # JSON has no infinity, and an axis is filtered by what it reads.
        cells[name] = cells[name].map({value: value_text(value) for value in cells[name].unique()})
    if not (frame["device"] == "gpu").any():
        cells = cells.drop(columns="transfer_s", errors="ignore")
    return {
        "columns": list(cells),
        "filters": filters,
        "percentages": [name for name, metric in scores.items() if metric.in_percent],
        "rows": cells.to_numpy().tolist(),
    }


def _score_columns(frame: pd.DataFrame) -> dict[str, Metric]:
    """Every metric on the test rows, and the one that a task goes by on the training rows too."""
    columns = {}
    for task in frame["task"].unique():
        for metric in TASKS[task].metrics:
            columns[metric.name] = metric
            if metric is TASKS[task].metrics[0]:
                columns[metric.train_column] = metric
    return columns


def _write(path: Path, **content: Any) -> Path:
    from plotly.io.json import to_json_plotly
    from plotly.offline import get_plotlyjs

    templates = Environment(
        loader=PackageLoader("gpubench.report"), autoescape=True, undefined=StrictUndefined
    )
    # Jinja's tojson escapes for HTML what Plotly's encoder, which knows NaN and NumPy, returns.
    templates.policies.update({"json.dumps_function": to_json_plotly, "json.dumps_kwargs": {}})
    page = templates.get_template("page.html").render(plotly=get_plotlyjs(), **content)
    try:
        path.write_text(page, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise InputError(
            f"cannot write {path}: {error.strerror}. Make room there, or allow writing."
        ) from None
    return path
