"""What a report is made from: its runs, and the reference for speed-ups."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from gpubench.errors import InputError
from gpubench.measure.record import SAMPLES
from gpubench.results.pairs import check_reference
from gpubench.results.runs import runs_by_date
from gpubench.results.scores import judged_by
from gpubench.results.settings import comparable
from gpubench.store.names import name_runs
from gpubench.store.reader import load, read_header


@dataclass(frozen=True)
class Contents:
    """The results, and each run's header under its name. Both have the runs in date order."""

    frame: pd.DataFrame
    headers: dict[str, dict[str, Any]]
    reference: str | None
    reference_run: str | None


def read_contents(
    directories: Sequence[str | Path],
    reference: str | None = None,
    reference_run: str | None = None,
    metric: str | None = None,
) -> Contents:
    """`reference_run` is a run's name, or the path of its directory."""
    runs = name_runs(directories)
    frame = load(*runs.values()).drop(columns=list(SAMPLES))  # every selection would copy them
    dated = runs_by_date(frame)
    if empty := [path for name, path in runs.items() if name not in dated]:
        raise InputError(f"{empty[0]} holds no results yet. Run the study again to fill it.")
    if reference_run is not None and reference_run not in runs:
        by_path = {path.resolve(): name for name, path in runs.items()}
        reference_run = by_path.get(Path(reference_run).resolve(), reference_run)
    places = frame["run"].map({name: place for place, name in enumerate(dated)})
    frame = comparable(judged_by(frame, metric).loc[places.sort_values(kind="stable").index])
    check_reference(frame, reference, reference_run)
    headers = {name: read_header(runs[name]) for name in dated}
    return Contents(frame, headers, reference, reference_run)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Make the path's folder, and turn a failure to write there into a message."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(
            f"cannot write {path}: {error.strerror}. Make room there, allow writing, or give "
            "another path."
        ) from None
