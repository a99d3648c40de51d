"""What the results say, in plain sentences."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from gpubench.report.wording import (
    NAMED,
    at_least,
    count,
    describe,
    duration,
    listed,
    ratio,
    rounded,
    shared,
    span,
    typical,
    value_text,
)
from gpubench.results.accuracy import CONTEST, TUNABLE, best_normalization
from gpubench.results.agreement import agreements
from gpubench.results.collapse import collapses
from gpubench.results.settings import SETTING, comparable, grouped, in_order, varying, without
from gpubench.results.speed import crossovers, growth, speedups
from gpubench.terminal import printable

# Times are summed up over normalizations and parameters, with their range, but never over these.
WORKLOAD = ["task", "data", "kernel"]


@dataclass(frozen=True)
class Finding:
    """A verdict on a subject, such as a kernel or a backend, and the evidence for it."""

    subject: str
    verdict: str
    evidence: str = ""


def findings(frame: pd.DataFrame) -> dict[str, list[Finding]]:
    """All findings under their headings. A heading with nothing to say is left out."""
    frame = comparable(frame)
    topics = {
        "Which normalization to use": normalization_findings(frame),
        "Fits that learnt nothing": collapse_findings(frame),
        "Speed-up": speedup_findings(frame),
        "Does a GPU pay?": crossover_findings(frame),
        "Growth with size": growth_findings(frame),
        "Fits not to rely on": [*disagreement_findings(frame), *status_findings(frame)],
    }
    return {heading: found for heading, topic in topics.items() if (found := list(topic))}


def normalization_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    subject, tuned = {"kernel", *varying(frame, CONTEST)}, varying(frame, TUNABLE)
    order = list(frame["normalization"].unique())
    for _, ranking in grouped(best_normalization(frame), CONTEST):
        leader, *rivals = ranking.to_dict("records")
        tied = list(ranking.loc[~ranking["clearly_worse"], "normalization"])
        best = "the data as it is (none)" if tied[0] == "none" else tied[0]
        if ranking["accuracy"].max() <= leader["majority_accuracy"]:
            verdict = "No normalization beats guessing the most common class."
        elif len(tied) == 1:
            verdict = f"Use {best}."
        elif len(tied) == len(ranking):
            verdict = f"No clear difference between {listed(sorted(tied, key=order.index))}."
        else:
            verdict = f"Use {best}; no clear difference from {listed(tied[1:])}."
        evidence = (
            f"{leader['normalization']} scores {leader['accuracy']:.1%} "
            f"({describe(leader, [*tuned, 'n_train'])}){_cost(frame, leader)}. "
            f"Percentage points behind it: {', '.join(map(_behind, rivals))}. {_basis(ranking)}"
        )
        yield Finding(describe(leader, subject), verdict, evidence)


def _cost(frame: pd.DataFrame, setting: dict) -> str:
    same = frame["status"] == "ok"
    for axis in SETTING:
        if pd.notna(setting[axis]):
            same &= frame[axis] == setting[axis]
    times = frame[same].groupby("backend")["fit_s"].median()
    return f" and fits in {duration(times.min())} with {times.idxmin()}" if len(times) else ""


def _behind(rival: dict) -> str:
    behind, low, high = (100 * rival[key] for key in ("behind", "low", "high"))
    if pd.isna(behind):
        return f"{rival['normalization']} unknown (no seed in common)"
    return f"{rival['normalization']} {behind:z.1f} ({low:z.1f} to {high:z.1f})"


def _basis(ranking: pd.DataFrame) -> str:
    if ranking["seeds"].max() == 1:
        return "95% intervals from the test rows of one seed."
    return f"95% intervals from {span(ranking['seeds'], str)} paired seeds."


def collapse_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    axes = {"kernel", *varying(frame, NAMED)}
    groups = grouped(collapses(frame), [*varying(frame, ["data"]), "kernel", "reason"])
    for _, fits in sorted(groups, key=lambda group: -len(group[1])):
        reason, worst = printable(fits["reason"].iloc[0]), fits.loc[fits["accuracy"].idxmin()]
        symptoms = fits["symptom"].replace("one class", "predicting one class").value_counts()
        tally = [f"{count(n, 'fit')} {symptom}" for symptom, n in symptoms.items()]
        evidence = (
            f"{listed(tally)}. "
            f"The lowest scores {worst['accuracy']:.1%} against a majority baseline of "
            f"{worst['majority_accuracy']:.1%} ({describe(worst, axes)})."
        )
        yield Finding(shared(fits, axes), f"{reason[0].upper()}{reason[1:]}.", evidence)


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
        both_ok = ((fits["status"] == "ok") & (fits["status_other"] == "ok")).sum()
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
    trouble = frame[frame["status"] != "ok"].sort_values("backend", kind="stable")
    for (backend, status), cells in grouped(trouble, ["backend", "status"]):
        kernels = cells["kernel"].value_counts()
        split = ", ".join(f"{n} {kernel}" for kernel, n in kernels.items())
        verdict = f"{len(cells):,} {status} ({split if len(kernels) > 1 else kernels.index[0]})."
        first = cells.fillna({"message": ""}).iloc[0]
        evidence = ": ".join(filter(None, [describe(first, axes), printable(first["message"])]))
        yield Finding(backend, verdict, ("For example " if len(cells) > 1 else "") + evidence)
