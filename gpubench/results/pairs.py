"""Which fit each other one is timed against: like against like."""

from typing import Any

import pandas as pd

from gpubench.errors import InputError
from gpubench.measure.status import Status
from gpubench.results.runs import machines, runs_by_date
from gpubench.results.settings import PROBLEM, comparable, grouped


def reference_backend(frame: pd.DataFrame) -> str:
    """The backend that others are measured against: scikit-learn, or failing that a CPU one."""
    frame = comparable(frame)
    frame = frame.assign(untimed=~frame["status"].isin([Status.OK, Status.TIMEOUT]))
    backends = grouped(frame, ["backend", "device"])["untimed"].all().reset_index()

    def preference(row: Any) -> tuple[bool, ...]:
        """One that has no time to offer, as with only approximate fits, comes last."""
        is_sklearn = row.backend.split()[0] == "sklearn"  # perhaps followed by its hardware
        return row.untimed, not is_sklearn, row.device != "cpu"

    return str(min(backends.itertuples(), key=preference).backend)


def check_reference(frame: pd.DataFrame, backend: str | None, run: str | None) -> None:
    runs = list(frame["run"].dropna().unique())
    if run is not None and run not in runs:
        raise InputError(f"there is no run {run!r} to be the reference. Give one of {runs}.")
    backends = list((frame if run is None else frame[frame["run"] == run])["backend"].unique())
    if backend is not None and backend not in backends:
        where = "" if run is None else f" in the run {run!r}"
        raise InputError(
            f"there is no backend {backend!r}{where} to be the reference. Give one of {backends}."
        )


def like_pairs(
    frame: pd.DataFrame, backend: str | None, run: str | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that have a reference, and row by row those references.

    With no `backend`, each is held against itself in `run`. With no `run`, the reference is in
    the row's own run, or in the earliest that has `backend` if its own has not.

    Both pose the same problem with the same tolerance and threads. Only between machines may the
    threads differ, since they belong to the machine, and only if neither run tried several counts.
    """
    cells = pd.DataFrame(
        {
            "row": frame.index,
            "problem": grouped(frame, [*PROBLEM, "tol"]).ngroup(),
            "threads": frame["threads"].fillna(0),
            "machine": machines(frame),
            "backend": frame["backend"],
            "run": frame["run"].astype("str").fillna(""),
        }
    )
    cells["counts"] = cells.groupby("run")["threads"].transform("nunique")
    if run is None:
        has_it = cells["run"].isin(cells.loc[cells["backend"] == backend, "run"])
        wanted_run = cells["run"].where(has_it, next(iter(runs_by_date(frame[has_it])), ""))
    pairs = cells.assign(backend=backend or cells["backend"], run=run or wanted_run).merge(
        cells, on=["problem", "backend", "run"], suffixes=("", "_reference")
    )
    alike = (pairs["threads"] == pairs["threads_reference"]) | (
        (pairs["machine"] != pairs["machine_reference"])
        & (pairs[["counts", "counts_reference"]].max(axis="columns") == 1)
    )
    pairs = pairs[alike & (pairs["row"] != pairs["row_reference"])]
    ours, theirs = (frame.loc[pairs[r]].reset_index(drop=True) for r in ("row", "row_reference"))
    return ours, theirs
