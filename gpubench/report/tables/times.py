"""Fit times and speed-ups, by kernel and size."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from gpubench.measure.status import Status
from gpubench.report.tables.layout import heading, table_of
from gpubench.report.wording import (
    at_least,
    duration,
    listed,
    ratio,
    span,
    typical,
    value_text,
)
from gpubench.results.settings import grouped
from gpubench.results.speed import reference_backend, speedups
from gpubench.study.tasks import TASKS
from gpubench.terminal import printable

DASH = "\N{EN DASH}"
MOST_TIME_ROWS = 8
MOST_DATASETS = 2


def time_tables(frame: pd.DataFrame) -> Iterator[RenderableType]:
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
        yield heading(f"Fit time: {printable(str(data))}", note)
        yield table_of(own.drop(columns="data"), labels=["kernel", "backend"])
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
