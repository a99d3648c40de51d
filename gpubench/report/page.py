"""The HTML page: one file that needs no network, with Plotly's script inside it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from gpubench.errors import InputError
from gpubench.measure.record import SAMPLES
from gpubench.report.figures.accuracy import accuracy_curves, accuracy_maps
from gpubench.report.figures.boundaries import MOST_ROWS, boundary_charts
from gpubench.report.figures.chart import Chart
from gpubench.report.figures.shares import share_charts
from gpubench.report.figures.timing import COSTS, cost_curves, speedup_charts
from gpubench.report.figures.tuning import tuning_map
from gpubench.report.findings import findings
from gpubench.report.wording import count, listed, value_text
from gpubench.results.accuracy import answers
from gpubench.results.settings import comparable, varying, without
from gpubench.store.reader import load, read_header
from gpubench.study.cells import AXES

# Bounds the page's size and the time to build it. The table has every cell all the same.
MOST_CHARTS = 20
CURVES = {
    "C": "C",
    "gamma": "gamma",
    "degree": "degree",
    "scale": "scale",
    "distortion": "distortion",
    "n_train": "size",
}
MEASURED = [
    "accuracy",
    "train_accuracy",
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
    """Write `report.html` into a run's directory, and return its path."""
    header, frame = read_header(directory), load(directory)
    if frame.empty:
        raise InputError(f"{directory} holds no results yet. Run the study again to fill it.")
    frame = comparable(frame.drop(columns=list(SAMPLES)))  # every selection would copy them
    ok, data = (frame["status"] == "ok").sum(), listed(frame["data"].unique())
    return _write(
        Path(directory) / "report.html",
        title=header["study"].get("name") or data,
        description=header["study"].get("description", ""),
        facts=[
            *([data] if header["study"].get("name") else []),
            f"{count(len(frame), 'cell')}, {ok:,} ok",
            listed(frame["backend"].unique()),
            *frame["hardware"].dropna().unique(),
        ],
        findings=findings(frame),
        sections=_sections(frame, header),
        table=_table(frame),
        machine=header["machine"],
    )


def write_tuning_map(scores: pd.DataFrame, path: str | Path) -> Path:
    """Write the C x gamma maps of `tune`'s scores as a page, and return its path."""
    caption = "Mean accuracy over the folds. Hover for its standard deviation."
    return _write(
        Path(path),
        title="Tuning",
        description="",
        facts=[count(len(scores), "setting")],
        findings={},
        sections=[Section("Cross-validated accuracy", caption, [tuning_map(scores)])],
        table={},
        machine={},
    )


def _sections(frame: pd.DataFrame, header: Mapping[str, Any]) -> list[Section]:
    answered = answers(frame)  # once, for all the figures on accuracy
    sections = [
        _section(
            "Accuracy",
            "Test accuracy, as the mean over seeds, from the most trustworthy backend. Colours run "
            "from the majority baseline (orange) to the best score (blue). A question mark stands "
            "for a fit that is not ok.",
            accuracy_maps(answered),
        ),
        *(
            _section(
                f"Accuracy against {name}",
                "The mean over seeds. A cross marks a fit that is not ok. Lines can coincide: "
                "click a name in the legend to hide its line.",
                accuracy_curves(answered, axis),
            )
            for axis, name in CURVES.items()
        ),
        _section(
            "Decision boundaries",
            "Some settings, refitted for this page by gpubench's engine on the first seed and at "
            f"most {MOST_ROWS} rows. Dashed lines are the margins, and dark rings the support "
            "vectors.",
            boundary_charts(answered, header),
        ),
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


def _section(heading: str, caption: str, charts: Iterable[Chart]) -> Section:
    drawn = list(islice(charts, MOST_CHARTS + 1))
    if len(drawn) > MOST_CHARTS:
        caption += f" Only the first {MOST_CHARTS} views are drawn; the table has every cell."
    return Section(heading, caption, drawn[:MOST_CHARTS])


def _table(frame: pd.DataFrame) -> dict[str, Any]:
    axes = {*varying(frame, AXES), "normalization", "kernel", "backend"}
    filters = [axis for axis in without(AXES, "size") if axis in axes] + ["n_train", "status"]
    cells = frame[filters + MEASURED].replace("", None).dropna(axis="columns", how="all")
    for name in cells.columns.intersection(filters):
        # JSON has no infinity, and an axis is filtered by what it reads.
        cells[name] = cells[name].map({value: value_text(value) for value in cells[name].unique()})
    if not (frame["device"] == "gpu").any():
        cells = cells.drop(columns="transfer_s", errors="ignore")
    return {"columns": list(cells), "filters": filters, "rows": cells.to_numpy().tolist()}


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
