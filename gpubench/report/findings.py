"""What the results say, in plain sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from gpubench.measure.status import Status
from gpubench.report import standings
from gpubench.report.advice import collapse_findings, erased_findings, normalization_findings
from gpubench.report.recommendation import (
    ABOUT_THE_DATA,
    RECOMMENDATION,
    data_findings,
    recommendations,
)
from gpubench.report.references import shown_speedups
from gpubench.report.runs import unpaired_findings
from gpubench.report.wording import (
    NAMED,
    Finding,
    at_least,
    count,
    describe,
    positions,
    ratio,
    rounded,
    shared,
    span,
    spelt_out,
    typical,
    value_text,
)
from gpubench.results.accuracy import best_settings
from gpubench.results.agreement import agreements
from gpubench.results.runs import joined
from gpubench.results.settings import alike, comparable, grouped, in_order, varying, without
from gpubench.results.speed import crossovers, growth
from gpubench.study.tasks import TASKS
from gpubench.terminal import printable

# Times are summed up over normalizations and parameters, with their range, but never over these.
WORKLOAD = ["task", "data", "kernel", "threads", "run"]


def findings(
    frame: pd.DataFrame, reference: str | None = None, reference_run: str | None = None
) -> dict[str, list[Finding]]:
    """Put the results into sentences.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.
    reference, reference_run : str, optional
        As for `gpubench.results.speed.speedups`.

    Returns
    -------
    dict
        A list of `Finding` under each heading. A heading with nothing to say is left out.
    """
    frame = comparable(frame)
    pairs = shown_speedups(frame, reference, reference_run)
    rankings = best_settings(frame)
    topics = {
        RECOMMENDATION: recommendations(frame, rankings),
        ABOUT_THE_DATA: data_findings(frame, rankings),
        "Which normalization to use": normalization_findings(frame),
        "Fits that learnt nothing": collapse_findings(frame),
        standings.TITLE: standings.fastest_findings(frame),
        "Speed-up": [
            *unpaired_findings(frame, pairs, reference_run),
            *speedup_findings(frame, pairs),
        ],
        "Does a GPU pay?": crossover_findings(frame),
        "Growth with size": growth_findings(frame),
        "Fits not to rely on": [
            *erased_findings(frame),
            *disagreement_findings(frame),
            *status_findings(frame),
        ],
    }
    return {heading: found for heading, topic in topics.items() if (found := list(topic))}


def speedup_findings(frame: pd.DataFrame, shown: pd.DataFrame) -> Iterator[Finding]:
    subject = {"backend", "kernel", *varying(frame, WORKLOAD)}
    by_kernel = in_order(shown).sort_values(["chosen", "kernel"], ascending=[False, True])
    for (against, *_), pairs in grouped(by_kernel, ["against", "backend", *WORKLOAD]):
        is_exact = pairs["bound"] == "exact"
        counted = pairs[~is_exact | (pairs["n_train"] == pairs.loc[is_exact, "n_train"].max())]
        verdict, *evidence = _speedup_sentences(counted, str(against))
        yield Finding(
            shared(pairs, subject),
            verdict,
            " ".join(evidence) + _also_differ(pairs),
            positions(counted["cell"], counted["reference_cell"]),
        )


def _also_differ(pairs: pd.DataFrame) -> str:
    differs = joined(pairs["differs"])
    return differs and f" They also differ in {differs}."


def _speedup_sentences(pairs: pd.DataFrame, reference: str) -> Iterator[str]:
    exact, lower, upper = (pairs[pairs["bound"] == kind] for kind in ("exact", "lower", "upper"))
    if len(exact):
        speedup = f"{typical(exact['speedup'], ratio)} the speed of {reference} {_at_rows(exact)}"
        if (exact["device"] == "gpu").any():
            speedup += f", {typical(exact['speedup_with_transfer'], ratio)} with transfer"
        yield speedup + "."
    if len(exact) > 1:
        yield f"That is the median and range of the {len(exact):,} fits where both are ok."
    if len(lower):
        yield (
            f"{at_least(lower['speedup_with_transfer'].min())} the speed of {reference} in "
            f"{count(len(lower), 'fit')} where that timed out, {_at_rows(lower)}."
        )
    if len(upper):
        fits = count(len(upper), "fit")
        yield f"Timed out in {fits} that {reference} finished, {_at_rows(upper)}."


def _at_rows(fits: pd.DataFrame) -> str:
    return f"at {span(fits['n_train'], value_text)} rows"


def crossover_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    if not (frame["device"] == "gpu").any():
        yield Finding("", "No GPU backend ran.", "Every time on this page is a CPU time.")
    subject = {"backend", "kernel", *varying(frame, WORKLOAD)}
    contest = [*WORKLOAD, "backend", "reference", "reference_run"]
    phrases = {
        "smallest": "wins at every size that ran, from {} rows",
        "measured": "wins from about {} rows",
        "extrapolated": "would win from about {} rows (extrapolated)",
        "never": "does not win at the largest size, and is not about to",
    }
    found = crossovers(frame).sort_values(contest)
    found = found.sort_values("task", key=lambda tasks: tasks.map(list(TASKS).index), kind="stable")
    for _, series in grouped(found, contest):
        said = [
            phrases[kind].format(span(rows, rounded))
            + (f" in {len(rows)} of {len(series)} settings" if len(rows) < len(series) else "")
            for kind, rows in series.groupby("kind")["rows"]
        ]
        first = series.iloc[0]
        elsewhere = pd.notna(first["run"]) and first["run"] != first["reference_run"]
        against = first["reference"] + f" in {first['reference_run']}" * elsewhere
        verdict = f"Against {against} it {'; '.join(said)}."
        yield Finding(
            shared(series, subject),
            verdict,
            f"Transfers included; {count(len(series), 'setting')}.{_also_differ(series)}",
            _timed_cells(frame, first.to_dict()),
        )


def _timed_cells(frame: pd.DataFrame, series: dict[Any, Any]) -> tuple[int, ...]:
    """Those of a workload's backend and of its reference that have a time, or a bound on it."""
    theirs = series | {"backend": series["reference"], "run": series["reference_run"]}
    timed = frame[frame["status"].isin([Status.OK, Status.TIMEOUT])]
    sides = (timed[alike(timed, side, [*WORKLOAD, "backend"])] for side in (series, theirs))
    return positions(*(side.index for side in sides))


def growth_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    subject = ["backend", *varying(frame, without(WORKLOAD, "kernel"))]
    for _, series in grouped(growth(frame), subject):
        exponents = ", ".join(
            f"{kernel} {typical(values, '{:z.1f}'.format)}"
            for kernel, values in series.groupby("kernel")["exponent"]
        )
        evidence = (
            "1 is linear in the rows and 2 quadratic. The median (range) over settings, each on "
            f"its largest sizes from {series['from_rows'].min():,.0f} to "
            f"{series['to_rows'].max():,.0f} rows."
        )
        own = alike(frame, series.iloc[0].to_dict(), subject) & (frame["status"] == Status.OK)
        own &= frame["n_train"].between(series["from_rows"].min(), series["to_rows"].max())
        verdict = f"Growth exponent: {exponents}."
        yield Finding(shared(series, subject), verdict, evidence, positions(frame.index[own]))


def disagreement_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    pairs, axes = spelt_out(agreements(frame)), {"kernel", *varying(frame, NAMED)}
    for (one, other), fits in grouped(pairs[pairs["disagree"]], ["backend", "backend_other"]):
        worst = fits.loc[fits["agreement"].idxmin()]
        both_ok = ((fits["status"] == Status.OK) & (fits["status_other"] == Status.OK)).sum()
        trust = (
            f"Both fits are ok in {both_ok} of them" if both_ok else "Each has a fit that is not ok"
        )
        evidence = (
            f"{trust}. At worst they agree on "
            f"{worst['agreement']:.1%} of the test rows ({describe(worst, axes)})."
        )
        verdict = f"Disagree on {count(len(fits), 'problem')}."
        cells = positions(fits["cell"], fits["cell_other"])
        yield Finding(f"{one} and {other}", verdict, evidence, cells, mark="disagrees")


def status_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    axes = {"kernel", *varying(frame, without(NAMED, "run"))}
    trouble = spelt_out(frame[frame["status"] != Status.OK]).sort_values("backend", kind="stable")
    solver = ["backend", *varying(frame, ["run"])]
    for (*_, status), cells in grouped(trouble, [*solver, "status"]):
        kernels = cells["kernel"].value_counts()
        split = ", ".join(f"{n} {kernel}" for kernel, n in kernels.items())
        verdict = f"{len(cells):,} {status} ({split if len(kernels) > 1 else kernels.index[0]})."
        first = cells.fillna({"message": ""}).iloc[0]
        evidence = ": ".join(filter(None, [describe(first, axes), printable(first["message"])]))
        evidence = "For example " * (len(cells) > 1) + evidence
        yield Finding(shared(cells, solver), verdict, evidence, positions(cells.index))
