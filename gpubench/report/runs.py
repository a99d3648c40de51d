"""Several runs side by side: what each was, and why some give no ratio."""

from collections.abc import Iterator

import pandas as pd

from gpubench.report.wording import Finding, listed, positions, shared, value_text
from gpubench.results.runs import commits, runs_by_date, software
from gpubench.results.settings import disjoint_axes, grouped, hardware_models, varying
from gpubench.study.axes import SOLVER_AXES


def run_facts(frame: pd.DataFrame) -> pd.DataFrame:
    """For each run, in date order: its days, commits, cells, and the facts that not all share."""
    facts = {"hardware": hardware_models(frame), **{axis: frame[axis] for axis in SOLVER_AXES}}
    by_run = pd.DataFrame(facts).join(software(frame)).groupby(frame["run"]).agg(_distinct)
    rows = {
        "date": frame.groupby("run")["date"].agg(days),
        "commit": commits(frame).groupby(frame["run"]).agg(_distinct),
        "cells": frame.groupby("run").size().map("{:,}".format),
    }
    table = pd.DataFrame(rows).join(by_run.loc[:, by_run.nunique() > 1])
    return table.loc[runs_by_date(frame)]


def days(dates: pd.Series) -> str:
    """The day or days of some records, in UTC."""
    known = dates.dropna()
    ends = dict.fromkeys(f"{day:%Y-%m-%d}" for day in (known.min(), known.max()) if len(known))
    return " to ".join(ends)


def _distinct(values: pd.Series) -> str:
    return ", ".join(map(value_text, values.dropna().unique()))


def own_conditions(frame: pd.DataFrame) -> list[str]:
    """Those of `tol` and `threads` that vary within a run, and not only from one to the next."""
    return [axis for axis in SOLVER_AXES if grouped(frame, ["run"])[axis].nunique().max() > 1]


def with_conditions_in_run(frame: pd.DataFrame) -> pd.DataFrame:
    """Move what varies only between the runs into their names, so that they can share a chart."""
    moved = [axis for axis in varying(frame, SOLVER_AXES) if axis not in own_conditions(frame)]
    if not moved:
        return frame
    names = {run: f"{run} ({shared(own, moved)})" for run, own in frame.groupby("run")}
    return frame.assign(run=frame["run"].map(names), **dict.fromkeys(moved, float("nan")))


def unpaired_findings(
    frame: pd.DataFrame, pairs: pd.DataFrame, reference_run: str | None
) -> Iterator[Finding]:
    """The runs of which no fit has a reference in another run."""
    runs = runs_by_date(frame)
    if len(runs) < 2:
        return
    reference = reference_run or runs[0]
    theirs = frame[frame["run"] == reference]
    paired = {reference, *pairs.loc[pairs["run"] != pairs["reference_run"], "run"]}
    for run in (run for run in runs if run not in paired):
        ours = frame[frame["run"] == run]
        apart = disjoint_axes(ours, theirs)
        cause = f"they differ in {listed(apart)}" if apart else "no like cells are ok in both"
        yield Finding(
            f"run {run}",
            f"Not compared with run {reference}: {cause}.",
            cells=positions(ours.index),
        )
