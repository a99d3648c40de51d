"""When a cell was measured, at which commit, and with which libraries.

A run can be continued on another day and at another commit, so each record has its own date and
commit. It cannot be continued with other libraries or data, so the header holds those.
"""

import json
import re
import subprocess
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from gpubench.measure.machine import HARDWARE_FACTS
from gpubench.measure.record import VERSION_ENDING
from gpubench.study.tasks import TASKS

if TYPE_CHECKING:
    import pandas as pd

# Files that git does not track are no change: the run's own directory is often among them.
GIT_STATUS = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "-uno"]


def stamp() -> dict[str, Any]:
    """The time now, and the state of the git repository that the current folder is in, if any."""
    return {"date": datetime.now(UTC).isoformat(timespec="milliseconds"), **_git_state()}


def _git_state() -> dict[str, Any]:
    try:
        status = subprocess.run(GIT_STATUS, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return {}
    if not (commit := re.search(rb"^# branch\.oid ([0-9a-f]+)$", status, re.MULTILINE)):
        return {}  # a repository with no commit yet
    changed = any(not line.startswith(b"#") for line in status.splitlines())
    return {"commit": commit[1].decode(), "uncommitted": changed}


def with_provenance(frame: "pd.DataFrame", header: Mapping[str, Any]) -> "pd.DataFrame":
    """Give the stamps their types, and each row what the header says of its machine and data."""
    import pandas as pd

    machine, fingerprints = header.get("machine", {}), header.get("data", {})
    versions = {
        re.sub(r"\W", "_", name) + VERSION_ENDING: version
        for name, version in machine.items()
        if name not in (*HARDWARE_FACTS, "source")
    }
    data_facts = {key: json.dumps(facts) for key, facts in header.get("facts", {}).items()}
    keys = pd.Series(None, frame.index, "str")
    for (task, data), rows in frame.groupby(["task", "data"]).indices.items():
        keys.iloc[rows] = TASKS[task].dataset_key(data)
    codes = {name: code for name, code in header.get("backends", {}).items() if code}
    facts = {"metric": header.get("study", {}).get("metric")}
    facts |= {"cpu": machine.get("cpu"), "source_hash": machine.get("source"), **versions}
    return frame.assign(
        date=pd.to_datetime(frame["date"], format="ISO8601", utc=True).dt.as_unit("ms"),
        uncommitted=frame["uncommitted"].astype("boolean"),
        data_fingerprint=keys.map(fingerprints).astype("str"),
        data_facts=keys.map(data_facts).astype("str"),
        backend_hash=frame["backend"].map(codes).astype("str"),
        **{name: pd.Series(value, frame.index, "str") for name, value in facts.items()},
    )
