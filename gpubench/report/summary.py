"""One screen of results for the terminal.

Every string goes in as `Text`, so that Rich reads no markup in a user's names.
"""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

import pandas as pd
from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from gpubench.measure.status import Status
from gpubench.report import advice, findings
from gpubench.report.grid import DOWN, Grid, score_grids
from gpubench.report.wording import (
    NAMED,
    Finding,
    at_least,
    capitalized,
    count,
    describe,
    duration,
    listed,
    precise_score,
    ratio,
    score_gap,
    score_text,
    shared,
    span,
    typical,
    value_text,
)
from gpubench.results.scores import metric_of, recorded_metrics, with_scores
from gpubench.results.settings import comparable, grouped, in_order, varying
from gpubench.results.speed import reference_backend, speedups
from gpubench.study.metrics import Metric
from gpubench.study.tasks import TASKS
from gpubench.terminal import printable

DASH = "\N{EN DASH}"
MOST_ROWS = 12
MOST_TIME_ROWS = 8
MOST_DATASETS = 2
MOST_FINDINGS = 4
# In characters: the row labels of the table of scores, and each of its columns.
LABEL_WIDTH, COLUMN_WIDTH = 16, 9
HEADER_WIDTH = 11


def print_summary(frame: pd.DataFrame, console: Console) -> None:
    """Print a few cells one by one, or many as tables of scores and time; then the findings."""
    frame = comparable(frame)
    statuses = ", ".join(f"{n:,} {name}" for name, n in frame["status"].value_counts().items())
    console.print(Text.assemble((count(len(frame), "cell"), "bold"), f": {statuses}"))
    if frame.empty:
        return
    if len(frame) <= MOST_ROWS:
        parts = [*_cells(frame, console.width)]
    else:
        parts = [*_scores(frame, console.width), *_times(frame)]
    parts.append("")
    parts += _findings("Normalization", advice.normalization_findings(frame))
    parts += _findings("Learnt nothing", advice.collapse_findings(frame))
    parts += _findings("Left out of the advice", advice.erased_findings(frame))
    if (frame["device"] == "gpu").any():
        parts += _findings("GPU", findings.crossover_findings(frame))
    parts += _findings("Not ok", [*findings.disagreement_findings(frame), *_not_ok(frame)])
    for part in parts:
        console.print(part)


def _cells(frame: pd.DataFrame, width: int) -> Iterator[RenderableType]:
    """A row a cell, with every metric if there is room, and else the one that its task goes by."""
    used, metrics = set(with_scores(frame)["metric"]), recorded_metrics(frame)
    rows = _cell_rows(frame, metrics)
    if _width(rows) > width:
        rows = rows.drop(columns=[_header(metric) for metric in metrics if metric.name not in used])
    parameters = [axis for task in frame["task"].unique() for axis in TASKS[task].axes[:1]]
    named = ["data", "normalization", "kernel", "gamma", *parameters, "n_train"]
    yield _heading(shared(frame, named))
    yield _table(rows, labels=["setting", "backend", "status"])


def _cell_rows(frame: pd.DataFrame, metrics: list[Metric]) -> pd.DataFrame:
    axes, pairs = varying(frame, NAMED), speedups(frame)
    pairs = {_key(pair): pair for pair in pairs[pairs["bound"] != "upper"].to_dict("records")}
    return pd.DataFrame(
        {
            "setting": describe(cell, axes),
            "backend": cell["backend"],
            "status": cell["status"],
            **{_header(metric): precise_score(cell[metric.name], metric) for metric in metrics},
            "fit": duration(cell["fit_s"]) if pd.notna(cell["fit_s"]) else "",
            **_one_speedup(pairs.get(_key(cell))),
        }
        for cell in in_order(frame).sort_values("n_train", kind="stable").to_dict("records")
    ).fillna("")


def _header(metric: Metric) -> str:
    return textwrap.fill(metric.title, HEADER_WIDTH)


def _width(rows: pd.DataFrame) -> int:
    """The characters that a table of these texts takes if nothing in it is folded."""
    filled = [name for name in rows if rows[name].any()]
    return sum(max(map(len, [*name.splitlines(), *rows[name]])) + 2 for name in filled)


def _key(cell: dict) -> str:
    return describe(cell, [*NAMED, "backend"])


def _one_speedup(pair: dict | None) -> dict[str, str]:
    if pair is None:
        return {}
    text = at_least if pair["bound"] == "lower" else ratio
    return {
        f"speed-up\nover {pair['reference']}": text(pair["speedup"]),
        "with\ntransfer": text(pair["speedup_with_transfer"]) if pair["device"] == "gpu" else "",
    }


def _scores(frame: pd.DataFrame, width: int) -> Iterator[RenderableType]:
    """The most telling grid of each task."""
    most_columns = (width - LABEL_WIDTH) // COLUMN_WIDTH
    for _, own in grouped(frame, ["task"]):
        turned = grouped(own, DOWN).ngroups <= min(most_columns, MOST_ROWS // 3)
        if grid := next(score_grids(own, MOST_ROWS if turned else most_columns), None):
            yield _grid_heading(grid)
            yield _grid_table(grid, turned)


def _grid_heading(grid: Grid) -> Text:
    settings, metric = grid.settings, metric_of(grid.settings)
    baseline = span(settings["baseline"], partial(score_text, metric=metric))
    notes = [f"{TASKS[settings['task'].iloc[0]].baseline} {baseline}"]
    if (seeds := settings["seeds"].max()) > 1:
        notes.append(f"mean of {seeds} seeds")
    if (settings["doubtful"] & settings["score"].notna()).any():
        notes.append("? = not to rely on")
    quantity = capitalized(metric.title) + " in %" * metric.in_percent
    return _heading(f"{quantity}: {grid.title}", "; ".join(notes))


def _grid_table(grid: Grid, turned: bool) -> Table:
    metric = metric_of(grid.settings)
    texts = [
        status if pd.isna(score) else score_gap(score, metric) + "?" * doubtful
        for score, status, doubtful in grid.settings[["score", "status", "doubtful"]].to_numpy()
    ]
    scores = Grid(grid.title, grid.settings.assign(text=texts)).of("text")
    if turned:
        scores = scores.rename(columns=lambda name: name.replace("\n", ", ")).T
    else:
        scores.columns = scores.columns.str.replace("gamma ", "\N{GREEK SMALL LETTER GAMMA} ")
    return _table(scores.reset_index(names=""), labels=[""])


def _times(frame: pd.DataFrame) -> Iterator[RenderableType]:
    kernel = frame["kernel"] + frame["task"].map(_task_endings(frame))
    frame, reference = frame.assign(kernel=kernel), reference_backend(frame)
    pairs = speedups(frame)
    rows = pd.DataFrame(_time_rows(frame, pairs[pairs["bound"] == "exact"], reference))
    if rows.empty:
        return
    rows = _telling_sizes(rows[rows["data"].isin(rows["data"].unique()[:MOST_DATASETS])])
    rows["n_train"] = rows["n_train"].map(value_text)
    names = {"n_train": "rows", "reference": reference}
    others = {*rows["backend"]} - {""}
    if len(others) == 1:
        names["fit"] = min(others)
    rows = rows.drop(columns="reference" if len(others) > 1 else "backend").rename(columns=names)
    note = "range over the ok fits" + f"; speed-up over {reference}" * bool(others)
    for data, own in rows.groupby("data", sort=False):
        yield _heading(f"Fit time: {printable(str(data))}", note)
        yield _table(own.drop(columns="data"), labels=["kernel", "backend"])
    bounds = pairs[pairs["bound"] == "lower"].groupby("backend")["speedup_with_transfer"].min()
    if len(bounds):
        said = listed(f"{backend} was {at_least(least)}" for backend, least in bounds.items())
        yield Padding.indent(Text(f"Where {reference} timed out, {said} as fast."), 1)


def _task_endings(frame: pd.DataFrame) -> dict[str, str]:
    """What follows a kernel's name, so that the times of different tasks stay apart."""
    tasks = frame["task"].unique()
    fitted = [task for task in tasks if TASKS[task].target]
    endings = {task: f" {task}" if len(fitted) > 1 else "" for task in fitted}
    return {task: endings.get(task, " matrix") for task in tasks}


def _telling_sizes(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the largest size, then the smallest, then others from the top, while there is room."""
    age = grouped(rows, ["data", "kernel"])["n_train"].rank(method="dense", ascending=False)
    smallest = rows["n_train"] == grouped(rows, ["data", "kernel"])["n_train"].transform("min")
    age = age.mask(smallest & (age > 1), 1.5)
    needed = age.value_counts().sort_index().cumsum()
    return rows[(age == 1) | (age.map(needed) <= MOST_TIME_ROWS)]


def _time_rows(frame: pd.DataFrame, pairs: pd.DataFrame, reference: str) -> Iterator[dict]:
    """For each dataset, kernel and size, each backend beside the reference."""
    labels = ["data", "kernel", "n_train"]
    ratios = dict(iter(grouped(pairs, [*labels, "backend"])))
    for key, fits in grouped(frame[frame["status"] == Status.OK].sort_values(labels[1:]), labels):
        times = {
            backend: span(seconds, partial(duration, digits=2), DASH)
            for backend, seconds in fits.groupby("backend")["fit_s"]
        }
        row = dict(zip(labels, key, strict=True)) | {"reference": times.pop(reference, "")}
        for backend, time in times.items() or [("", "")]:
            own = ratios.get((*key, backend), pairs[:0])
            yield row | {"backend": backend, "fit": time} | _speedups(own)


def _speedups(pairs: pd.DataFrame) -> dict[str, str]:
    on_gpu = pairs.loc[pairs["device"] == "gpu", "speedup_with_transfer"]
    return {
        "median speed-up": typical(pairs["speedup"], ratio, DASH) if len(pairs) else "",
        "with transfer": ratio(on_gpu.median()) if len(on_gpu) else "",
    }


def _not_ok(frame: pd.DataFrame) -> Iterator[Finding]:
    found = list(findings.status_findings(frame))
    for backend in dict.fromkeys(finding.subject for finding in found):
        own = [finding for finding in found if finding.subject == backend]
        example = [own[0].evidence] if len(own) == 1 else []
        yield Finding(backend, " ".join([finding.verdict for finding in own] + example))


def _findings(heading: str, found: Iterable[Finding]) -> Iterator[RenderableType]:
    subjects: dict[str, list[str]] = {}
    for finding in found:
        subjects.setdefault(finding.verdict, []).append(finding.subject)
    if not subjects:
        return
    more = len(subjects) - MOST_FINDINGS
    yield _heading(heading, f"{more} more in the report" if more > 0 else "", gap="")
    for verdict, names in islice(subjects.items(), MOST_FINDINGS):
        line = Text.assemble((" | ".join(names) + ": ", "cyan"), printable(verdict))
        yield Padding.indent(line, 1)


def _heading(title: str, note: str = "", gap: str = "\n") -> Text:
    return Text.assemble(gap, (title, "bold"), (f" ({note})" if note else "", "dim"))


def _table(rows: pd.DataFrame, labels: Sequence[str]) -> Table:
    rows = rows.astype(object).fillna("")
    rows = rows.loc[:, (rows != "").any()]
    more = len(rows) - MOST_ROWS
    table = Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        collapse_padding=True,
        caption=f"{count(more, 'more row')} in the report" if more > 0 else None,
    )
    depth = max(name.count("\n") for name in rows)
    for name in rows:
        header = Text(printable(name) + "\n" * (depth - name.count("\n")))
        table.add_column(header, justify="left" if name in labels else "right", overflow="fold")
    for row in rows.head(MOST_ROWS).to_numpy():
        table.add_row(*(Text(printable(text)) for text in row))
    return table
