"""What the results say, in plain sentences."""

from collections.abc import Iterator

import pandas as pd

from gpubench.measure.status import Status
from gpubench.report.advice import collapse_findings, erased_findings, normalization_findings
from gpubench.report.wording import (
    NAMED,
    Finding,
    at_least,
    count,
    describe,
    ratio,
    rounded,
    shared,
    span,
    typical,
    value_text,
)
from gpubench.results.agreement import agreements
from gpubench.results.settings import comparable, grouped, in_order, varying, without
from gpubench.results.speed import crossovers, growth, speedups
from gpubench.terminal import printable

# Times are summed up over normalizations and parameters, with their range, but never over these.
WORKLOAD = ["task", "data", "kernel"]


def findings(frame: pd.DataFrame) -> dict[str, list[Finding]]:
    """Put the results into sentences.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.

    Returns
    -------
    dict
        A list of `Finding` under each heading. A heading with nothing to say is left out.
    """
    frame = comparable(frame)
    topics = {
        "Which normalization to use": normalization_findings(frame),
        "Fits that learnt nothing": collapse_findings(frame),
        "Speed-up": speedup_findings(frame),
        "Does a GPU pay?": crossover_findings(frame),
        "Growth with size": growth_findings(frame),
        "Fits not to rely on": [
            *erased_findings(frame),
            *disagreement_findings(frame),
            *status_findings(frame),
        ],
    }
    return {heading: found for heading, topic in topics.items() if (found := list(topic))}


def speedup_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    subject = {"backend", "kernel", *varying(frame, WORKLOAD)}
    by_kernel = in_order(speedups(frame)).sort_values("kernel", kind="stable")
    for _, pairs in grouped(by_kernel, ["backend", *WORKLOAD]):
        verdict, *evidence = _speedup_sentences(pairs, pairs["reference"].iloc[0])
        yield Finding(shared(pairs, subject), verdict, " ".join(evidence))


def _speedup_sentences(pairs: pd.DataFrame, reference: str) -> Iterator[str]:
    exact, lower, upper = (pairs[pairs["bound"] == kind] for kind in ("exact", "lower", "upper"))
    exact = exact[exact["n_train"] == exact["n_train"].max()]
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
    contest = [*WORKLOAD, "backend", "reference"]
    phrases = {
        "smallest": "wins at every size that ran, from {} rows",
        "measured": "wins from about {} rows",
        "extrapolated": "would win from about {} rows (extrapolated)",
        "never": "does not win at the largest size, and is not about to",
    }
    for _, series in grouped(crossovers(frame).sort_values(contest), contest):
        said = [
            phrases[kind].format(span(rows, rounded))
            + (f" in {len(rows)} of {len(series)} settings" if len(rows) < len(series) else "")
            for kind, rows in series.groupby("kind")["rows"]
        ]
        verdict = f"Against {series['reference'].iloc[0]} it {'; '.join(said)}."
        yield Finding(
            shared(series, subject),
            verdict,
            f"Transfers included; {count(len(series), 'setting')}.",
        )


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
        yield Finding(shared(series, subject), f"Growth exponent: {exponents}.", evidence)


def disagreement_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    pairs, axes = agreements(frame), {"kernel", *varying(frame, NAMED)}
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
        yield Finding(f"{one} and {other}", f"Disagree on {count(len(fits), 'problem')}.", evidence)


def status_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    axes = {"kernel", *varying(frame, NAMED)}
    trouble = frame[frame["status"] != Status.OK].sort_values("backend", kind="stable")
    for (backend, status), cells in grouped(trouble, ["backend", "status"]):
        kernels = cells["kernel"].value_counts()
        split = ", ".join(f"{n} {kernel}" for kernel, n in kernels.items())
        verdict = f"{len(cells):,} {status} ({split if len(kernels) > 1 else kernels.index[0]})."
        first = cells.fillna({"message": ""}).iloc[0]
        evidence = ": ".join(filter(None, [describe(first, axes), printable(first["message"])]))
        yield Finding(backend, verdict, ("For example " if len(cells) > 1 else "") + evidence)
