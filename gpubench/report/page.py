"""The HTML page: one file that needs no network, with Plotly's script inside it."""

from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from gpubench.measure.status import Status
from gpubench.report.contents import Contents, read_contents, writing_to
from gpubench.report.figures.tuning import tuning_map
from gpubench.report.findings import findings
from gpubench.report.references import shown_speedups
from gpubench.report.runs import days
from gpubench.report.sections import Section, sections
from gpubench.report.summary import overview_tables
from gpubench.report.tables.runs import run_tables
from gpubench.report.wording import count, listed, span, value_text
from gpubench.results.runs import commits
from gpubench.results.settings import hardware_models, varying, without
from gpubench.study.axes import AXES
from gpubench.study.metrics import Metric
from gpubench.study.tasks import TASKS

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
    return write_page(read_contents([directory]), Path(directory) / "report.html")


def write_page(contents: Contents, path: Path) -> Path:
    frame, headers = contents.frame, list(contents.headers.values())
    pairs = shown_speedups(frame, contents.reference, contents.reference_run)
    data = listed(frame["data"].unique())
    study = _in_common([header["study"] for header in headers])
    machine = _in_common([header["machine"] for header in headers])
    return _write(
        path,
        title=study.get("name") or data,
        description=study.get("description", ""),
        facts=[data if study.get("name") else "", *_facts(frame)],
        findings=findings(frame, contents.reference, contents.reference_run),
        runs=[*run_tables(frame)],
        tables=[*overview_tables(frame, pairs)],
        sections=sections(frame, pairs),
        table=_table(frame),
        machine=machine,
    )


def _facts(frame: pd.DataFrame) -> list[str]:
    runs, ok = frame["run"].nunique(), (frame["status"] == Status.OK).sum()
    threads = frame["threads"].dropna()
    return [
        count(runs, "run") if runs > 1 else "",
        listed(TASKS[task].title for task in frame["task"].unique()),
        f"{count(len(frame), 'cell')}, {ok:,} ok",
        listed(frame["backend"].unique()),
        *hardware_models(frame).dropna().unique(),
        f"threads {span(threads, value_text)}" if len(threads) else "",
        days(frame["date"]),
        *(f"commit {commit}" for commit in commits(frame).dropna().unique() if runs == 1),
    ]


def _in_common(mappings: list[dict[str, Any]]) -> dict[str, Any]:
    first, *others = mappings
    return {key: value for key, value in first.items() if all(o.get(key) == value for o in others)}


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
        runs=[],
        tables=[],
        sections=[Section(f"Cross-validated {score}", caption, [tuning_map(scores, task)])],
        table={},
        machine={},
    )


def _table(frame: pd.DataFrame) -> dict[str, Any]:
    axes = {*varying(frame, AXES), "normalization", "kernel", "backend"}
    filters = [axis for axis in without(AXES, "size") if axis in axes]
    filters = [*varying(frame, ["run"]), *filters, "n_train", "status"]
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
    with writing_to(path):
        path.write_text(page, encoding="utf-8", errors="backslashreplace")
    return path
