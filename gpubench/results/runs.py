"""The runs in a table of results: their order, and what sets their measurements apart."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from gpubench.measure.record import VERSION_ENDING
from gpubench.results.settings import grouped, hardware_models

SHORT_HASH = 7  # the digits by which git names a commit


def runs_by_date(frame: pd.DataFrame) -> list[str]:
    """The runs' names, the earliest first. A run that has no date is older than any that has."""
    starts = frame.groupby("run", sort=False)["date"].min()
    return list(starts.sort_values(na_position="first", kind="stable").index)


def commits(frame: pd.DataFrame) -> pd.Series:
    """Each row's commit in short, with a plus if there were uncommitted changes."""
    changed = frame["uncommitted"].astype("boolean").fillna(False)
    return _short(frame["commit"]) + changed.map({True: "+", False: ""})


def software(frame: pd.DataFrame) -> pd.DataFrame:
    """Each row's library versions and hash of gpubench's source, under the names they go by."""
    versions = {
        name.removesuffix(VERSION_ENDING).replace("_", "-"): frame[name]
        for name in frame
        if name.endswith(VERSION_ENDING)
    }
    return pd.DataFrame({**versions, "gpubench's source": _short(frame["source_hash"])})


def _short(hashes: pd.Series) -> pd.Series:
    return hashes.astype("str").str[:SHORT_HASH]


def differences(ours: pd.DataFrame, theirs: pd.DataFrame) -> list[str]:
    """For the rows of two tables, pair by pair, what they were not measured alike in.

    Such as "scikit-learn 1.8.0 against 1.7.2". It is empty where only backend or run differ.
    """
    if ours.empty:
        return []
    both = pd.concat([_circumstances(ours), _circumstances(theirs)], keys=[0, 1], axis="columns")
    kinds = grouped(both, list(both)).ngroup()
    texts = {
        kind: _difference(both[0].loc[row].to_dict(), both[1].loc[row].to_dict())
        for row, kind in kinds.drop_duplicates().items()
    }
    return list(kinds.map(texts))


def _circumstances(frame: pd.DataFrame) -> pd.DataFrame:
    facts = {
        "device": frame["device"],
        "CPU": frame["cpu"],
        "hardware": hardware_models(frame),
        "host": frame["host"],
        "threads": frame["threads"].map("{:g}".format, na_action="ignore"),
        "commit": commits(frame),
        "backend": frame["backend"],
        "code": _short(frame["backend_hash"]),
    }
    return pd.DataFrame(facts).join(software(frame)).reset_index(drop=True)


def _difference(ours: Mapping[Any, Any], theirs: Mapping[Any, Any]) -> str:
    known = [name for name in ours if pd.notna(ours[name]) and pd.notna(theirs[name])]
    unlike = [name for name in known if ours[name] != theirs[name]]
    implied = {"backend", "device"}
    if "backend" in unlike:
        implied.add("code")
    if "device" in unlike:
        implied.add("hardware")
    elif ours["device"] == "cpu":
        implied.add("CPU")  # which is the hardware
    return "; ".join(f"{n} {ours[n]} against {theirs[n]}" for n in unlike if n not in implied)


def joined(differing: pd.Series) -> str:
    """The distinct parts of several texts from `differences`."""
    parts = (part for text in differing.unique() for part in text.split("; ") if part)
    return "; ".join(dict.fromkeys(parts))


def machines(frame: pd.DataFrame) -> pd.Series:
    """A number for each row, the same for rows that were measured on the same machine."""
    return grouped(frame, ["host", "cpu"]).ngroup()
