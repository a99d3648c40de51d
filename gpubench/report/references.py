"""The speed-ups that a report shows, each with the name of what it is against."""

import pandas as pd

from gpubench.results.runs import joined, runs_by_date
from gpubench.results.settings import comparable
from gpubench.results.speed import speedups


def shown_speedups(
    frame: pd.DataFrame, reference: str | None = None, reference_run: str | None = None
) -> pd.DataFrame:
    """The `speedups` over the user's reference, which are `chosen`, with `against` in words.

    Several runs with no reference run also get each backend's speed-up over its earliest run.
    """
    frame = comparable(frame)
    parts = [_labelled(frame, reference, reference_run)]
    if reference_run is None and len(runs := runs_by_date(frame)) > 1:
        parts.append(_labelled(frame, None, runs[0]))
    parts[0]["chosen"] = True
    parts[-1]["chosen"] = len(parts) == 1 or parts[0].empty
    return pd.concat(parts, ignore_index=True)


def difference_remarks(pairs: pd.DataFrame) -> list[str]:
    """What goes below a table of these speed-ups."""
    differs = joined(pairs["differs"])
    return [f"The fits of a speed-up also differ in {differs}."] if differs else []


def _labelled(frame: pd.DataFrame, reference: str | None, run: str | None) -> pd.DataFrame:
    pairs = speedups(frame, reference, run)
    runs = pairs["reference_run"].astype("str")
    if run is not None and reference is None:
        return pairs.assign(against="run " + runs)
    elsewhere = runs.notna() & ((runs != pairs["run"]) | (run is not None))
    backends = pairs["reference"].astype("str")
    return pairs.assign(against=backends.mask(elsewhere, backends + " in " + runs))
