"""Compare two run directories."""

from pathlib import Path

from gpubench.results.comparison import changed_data, compare, header_changes
from gpubench.results.outcome import Outcome
from gpubench.results.tolerances import Tolerances
from gpubench.store.reader import is_unfinished, load, read_header


def compare_runs(old: Path, new: Path, tolerances: Tolerances) -> Outcome:
    headers = read_header(old), read_header(new)
    found = compare(load(old), load(new), tolerances, changed_data(*headers))
    sides = {"run": (str(old), str(new))}
    commits = [
        header.get("commit", "-")[:12] + " with changes" * header.get("uncommitted", False)
        for header in headers
    ]
    if any("commit" in header for header in headers):
        sides["commit"] = commits[0], commits[1]
    unfinished = [side for side, run in {"old": old, "new": new}.items() if is_unfinished(run)]
    return Outcome(found, header_changes(*headers), sides, unfinished)
