"""Fit times and speed-ups, by kernel and size."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from gpubench.measure.status import Status
from gpubench.report.references import difference_remarks
from gpubench.report.runs import own_conditions
from gpubench.report.tables.layout import Table
from gpubench.report.wording import (
    DASH,
    at_least,
    describe,
    duration,
    listed,
    ratio,
    span,
    typical,
    value_text,
)
from gpubench.results.pairs import reference_backend
from gpubench.results.settings import grouped
from gpubench.study.tasks import TASKS

MOST_TIME_ROWS = 8
MOST_DATASETS = 2


def time_tables(frame: pd.DataFrame, pairs: pd.DataFrame) -> Iterator[Table]:
    """`pairs` has at most one reference for each fit."""
    references = pairs["against"].unique()
    # Two backends of one run get a column each. More than that get a row each.
    side_by_side = frame["run"].nunique() <= 1 and frame["backend"].nunique() <= 2
    reference = next(iter(references), reference_backend(frame)) if side_by_side else ""
    frame, pairs = (_with_labels(table, frame) for table in (frame, pairs))
    rows = pd.DataFrame(_time_rows(frame, pairs[pairs["bound"] == "exact"], reference))
    if rows.empty:
        return
    rows = _telling_sizes(rows[rows["data"].isin(rows["data"].unique()[:MOST_DATASETS])])
    rows["n_train"] = rows["n_train"].map(value_text)
    names, note = {"n_train": "rows", "reference": reference}, "range over the ok fits"
    others = {*rows["backend"]} - {""}
    if len(others) == 1:
        names["fit"] = min(others)
    if len(references) == 1:
        rows, note = rows.drop(columns="over"), f"{note}; speed-up over {references[0]}"
    rows = rows.drop(columns="reference" if len(others) > 1 else "backend").rename(columns=names)
    for data, own in rows.groupby("data", sort=False):
        own_pairs = pairs[pairs["data"] == data]
        remarks = [*_bounds(own_pairs), *difference_remarks(own_pairs)]
        labels = ["kernel", "backend", "over"]
        yield Table(f"Fit time: {data}", note, own.drop(columns="data"), labels, remarks)


def _with_labels(table: pd.DataFrame, frame: pd.DataFrame) -> pd.DataFrame:
    """Add to each kernel and backend of a table what else tells the results in `frame` apart."""
    kernel = table["kernel"].astype("str") + table["task"].map(_task_endings(frame)).astype("str")
    for axis in own_conditions(frame):
        phrases = {value: describe({axis: value}, [axis]) for value in frame[axis].unique()}
        kernel += ", " + table[axis].map(phrases).astype("str")
    if frame["run"].nunique() > 1:
        table = table.assign(backend=table["backend"] + " in " + table["run"])
    return table.assign(kernel=kernel)


def _bounds(pairs: pd.DataFrame) -> Iterator[str]:
    for against, lower in pairs[pairs["bound"] == "lower"].groupby("against"):
        bounds = lower.groupby("backend")["speedup_with_transfer"].min()
        said = listed(f"{backend} was {at_least(least)}" for backend, least in bounds.items())
        yield f"Where {against} timed out, {said} as fast."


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
            for backend, seconds in fits.groupby("backend", sort=False)["fit_s"]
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
        "over": ", ".join(pairs["against"].unique()),
    }
