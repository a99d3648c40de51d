"""Who is fastest to within 1% of the optimum, in words and as a table."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from gpubench.measure.status import Status
from gpubench.report.tables.layout import Table
from gpubench.report.wording import (
    DASH,
    Finding,
    at_least,
    count,
    duration,
    listed,
    positions,
    ratio,
    shared,
    span,
    value_text,
)
from gpubench.results.fastest import fastest
from gpubench.results.settings import grouped, is_convex, varying
from gpubench.results.speed import geometric_mean
from gpubench.study.tasks import TASKS

TITLE = "Fastest to within 1% of the optimum"
# Cases are summed up over normalizations, parameters and seeds, but never over these.
RACE = ["task", "data", "kernel", "threads", "run"]


def fastest_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    for subject, (first, *others), cells in _races(frame):
        verdict = f"{first['backend']} ({_time(first)})"
        if first["cases"] > 1:
            verdict += f" in {first['wins']} of {first['cases']} cases"
        if first["ratio"]:
            verdict += f", at {first['ratio']} the speed of {first['rival']}"
            verdict += f" (geometric mean of {first['ratios']})" * (first["ratios"] > 1)
        verdict += ", transfer not counted." if first["device"] == "gpu" else "."
        if tied := [other["backend"] for other in others if other["wins"] == first["wins"]]:
            verdict += f" As many cases go to {listed(tied)}."
        rest = "; ".join(f"{other['backend']} {_outcome(other)}" for other in others)
        yield Finding(subject, verdict, rest and f"The others: {rest}.", cells)


def fastest_tables(frame: pd.DataFrame) -> Iterator[Table]:
    rows = [
        {
            "case": subject if entry is entries[0] else "",
            "backend": entry["backend"],
            "tol": entry["tol"],
            "fit": entry["fit"],
            "wins": f"{entry['wins']} of {entry['cases']}",
            "over the\nbest other": entry["ratio"],
            "not ok": entry["trouble"],
        }
        for subject, entries, _ in _races(frame)
        for entry in entries
    ]
    if rows:
        note = "each backend at its fastest tol that is ok, without transfer; geometric means"
        yield Table(TITLE, note, pd.DataFrame(rows), ["case", "backend", "not ok"])


def _races(frame: pd.DataFrame) -> Iterator[tuple[str, list[dict[str, Any]], tuple[int, ...]]]:
    """Each race at the largest size that a backend solved, with its backends, the winner first.

    Where there are rivals, a case that only one backend was given is no part of it.
    """
    has_model = frame["task"].map(lambda task: TASKS[task].target is not None)
    frame = frame[has_model & is_convex(frame)]
    if not varying(frame, ["backend", "tol"]):
        return
    named = {"kernel", "n_train", *varying(frame, RACE)}
    for _, race in grouped(fastest(frame).ratios, RACE):
        contested = race["case"].duplicated(keep=False)
        race = race[contested] if contested.any() else race
        race = race[race["n_train"] == race.loc[race["status"] == Status.OK, "n_train"].max()]
        if len(race) and (race["backend"].nunique() > 1 or frame["tol"].nunique() > 1):
            race = race.assign(won=race["fit_s"].notna() & ~race["case"].duplicated())
            entries = [
                _entry(own, race["case"].nunique(), frame["tol"].nunique() > 1)
                for _, own in grouped(race, ["backend"])
            ]
            yield (
                shared(race, named),
                sorted(entries, key=lambda entry: entry["rank"]),
                positions(frame.index[race["cell"]]),
            )


def _entry(own: pd.DataFrame, cases: int, with_tol: bool) -> dict[str, Any]:
    ok, rivals = own[own["status"] == Status.OK], own["fit_rival"].dropna().unique()
    mean, is_bound = geometric_mean(own["fit_ratio"]), (own["bound"] == "lower").any()
    trouble = own.loc[own["status"] != Status.OK, "status"].value_counts()
    return {
        "backend": own["backend"].iloc[0],
        "device": own["device"].iloc[0],
        "rank": (-own["won"].sum(), -len(ok), -mean if pd.notna(mean) else 0),
        "cases": cases,
        "wins": own["won"].sum(),
        "fit": span(ok["fit_s"], duration, DASH) if len(ok) else "",
        "tol": span(ok["tol"], value_text) if len(ok) and with_tol else "",
        "ratio": "" if pd.isna(mean) else at_least(mean) if is_bound else ratio(mean),
        "ratios": int(own["fit_ratio"].count()),
        "rival": rivals[0] if len(rivals) == 1 else "the best other",
        "trouble": ", ".join(
            status + f" in {count(n, 'case')}" * (cases > 1) for status, n in trouble.items()
        ),
    }


def _time(entry: dict[str, Any]) -> str:
    return entry["fit"] + (entry["tol"] and f" at tol {entry['tol']}")


def _outcome(entry: dict[str, Any]) -> str:
    return ", ".join(filter(None, [_time(entry), entry["trouble"]]))
