"""What more threads gain."""

import pandas as pd

from gpubench.measure.status import Status
from gpubench.results.runs import differences, software
from gpubench.results.settings import PROBLEM, comparable, grouped, hardware_models


def thread_speedups(frame: pd.DataFrame) -> pd.DataFrame:
    """How many times as fast each `ok` fit is as the same one on the fewest threads that ran.

    A run that tried several counts is held against itself. Runs of one count each are held against
    each other, if they have the same hardware, libraries and code; the earliest if several have the
    fewest threads.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.

    Returns
    -------
    DataFrame
        A row for each pair, with `threads`, `reference_threads` and `speedup`. `differs` says what
        else the two were not measured alike in.
    """
    frame = comparable(frame)
    several = grouped(frame, ["run"])["threads"].transform("nunique") > 1
    frame = frame.assign(
        own_run=frame["run"].where(several),
        model=hardware_models(frame),
        libraries=grouped(versions := software(frame), list(versions)).ngroup(),
    )
    alike = ["tol", "backend", "backend_hash", "own_run", "cpu", "model", "libraries"]
    series = grouped(frame, [*PROBLEM, *alike])
    frame = frame.assign(series=series.ngroup(), fewest=series["threads"].transform("min"))
    ok = frame[frame["status"] == Status.OK]
    bases = ok[ok["threads"] == ok["fewest"]].sort_values("date", kind="stable")
    bases = bases.drop_duplicates("series")
    ours = ok[(ok["threads"] > ok["fewest"]) & ok["series"].isin(bases["series"])]
    ours = ours.reset_index(drop=True)
    theirs = bases.set_index("series").loc[ours["series"]].reset_index()
    return ours[[*PROBLEM, "n_train", "tol", "threads", "backend", "run", "fit_s"]].assign(
        reference_run=theirs["run"],
        reference_threads=theirs["threads"],
        speedup=theirs["fit_s"] / ours["fit_s"],
        differs=differences(ours, theirs.assign(threads=ours["threads"])),
    )
