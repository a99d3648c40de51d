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
)
from gpubench.results.accuracy import CONTEST, TUNABLE, best_normalization
from gpubench.results.agreement import agreements
from gpubench.results.collapse import collapses
from gpubench.results.settings import SETTING, comparable, grouped, varying, without
from gpubench.results.speed import crossovers, growth, speedups
from gpubench.runner.progress import printable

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
    for _, ranking in grouped(best_normalization(frame), CONTEST):
        leader, *rivals = ranking.to_dict("records")
        tied = list(ranking.loc[~ranking["clearly_worse"], "normalization"])
        if ranking["accuracy"].max() <= leader["majority_accuracy"]:
            verdict = "No normalization beats guessing the most common class."
        elif len(tied) == 1:
            verdict = f"Use {tied[0]}."
        elif len(tied) == len(ranking):
            verdict = f"No clear difference between {listed(tied)}."
        else:
            verdict = f"Use {' or '.join(tied)}: no clear difference between them."
        evidence = (
            f"{leader['normalization']} scores {leader['accuracy']:.1%} "
            f"({describe(leader, [*tuned, 'n_train'])}){_cost(frame, leader)}. "
            f"Points behind it: {', '.join(map(_behind, rivals))}. {_basis(ranking)}"
        )
        yield Finding(describe(leader, subject), verdict, evidence)


def _cost(frame: pd.DataFrame, setting: dict) -> str:
    fits = frame[frame["status"] == "ok"]
    for axis in SETTING:
        if pd.notna(setting[axis]):
            fits = fits[fits[axis] == setting[axis]]
    times = fits.groupby("backend")["fit_s"].median()
    return f" and fits in {duration(times.min())} with {times.idxmin()}" if len(times) else ""


def _behind(rival: dict) -> str:
    behind, low, high = (100 * rival[key] for key in ("behind", "low", "high"))
    if pd.isna(behind):
        return f"{rival['normalization']} unknown (no seed in common)"
    return f"{rival['normalization']} {behind:.1f} ({low:.1f} to {high:.1f})"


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
        evidence = (
            f"{count(len(fits), 'fit')}: {listed(f'{n} {name}' for name, n in symptoms.items())}. "
            f"The lowest scores {worst['accuracy']:.1%} against a majority baseline of "
            f"{worst['majority_accuracy']:.1%} ({describe(worst, axes)})."
        )
        yield Finding(shared(fits, axes), f"{reason[0].upper()}{reason[1:]}.", evidence)


def speedup_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    subject = {"backend", "kernel", *varying(frame, WORKLOAD)}
    for _, pairs in grouped(speedups(frame), ["backend", *WORKLOAD]):
        reference = pairs["reference"].iloc[0]
        pairs = pairs[pairs["n_train"] == pairs["n_train"].max()]
        exact, lower, upper = (pairs[pairs["bound"] == b] for b in ("exact", "lower", "upper"))
        said = []
        if len(exact):
            speedup = f"{typical(exact['speedup'], ratio)} the speed of {reference}"
            if (exact["device"] == "gpu").any():
                speedup += f", {typical(exact['speedup_with_transfer'], ratio)} with transfer"
            said.append(speedup + ".")
        if len(lower):
            said.append(
                f"{at_least(lower['speedup_with_transfer'].min())} the speed of {reference} in "
                f"{count(len(lower), 'fit')} where that timed out."
            )
        if len(upper):
            said.append(f"Timed out in {count(len(upper), 'fit')} that {reference} finished.")
        if len(exact) > 1:
            said.append(f"Median and range of the {len(exact):,} fits where both are ok.")
        evidence = " ".join([f"At {shared(pairs, ['n_train'])}.", *said[1:]])
        yield Finding(shared(pairs, subject), said[0], evidence)


def crossover_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    if not (frame["device"] == "gpu").any():
        yield Finding("", "No GPU backend ran.", "Every time on this page is a CPU time.")
    subject = {"backend", "kernel", *varying(frame, WORKLOAD)}
    phrases = {
        "smallest": "wins at every size that ran, from {} rows",
        "measured": "wins from about {} rows",
        "extrapolated": "would win from about {} rows (extrapolated)",
        "never": "does not win at the largest size, and is not about to",
    }
    for _, series in grouped(crossovers(frame), ["backend", *WORKLOAD, "reference"]):
        said = [
            phrases[kind].format(span(rows, rounded))
            + (f" in {len(rows)} of {len(series)} settings" if len(series) > 1 else "")
            for kind, rows in series.groupby("kind")["rows"]
        ]
        verdict = f"Against {series['reference'].iloc[0]} it {'; '.join(said)}."
        yield Finding(shared(series, subject), verdict, "Transfers included.")


def growth_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    subject = ["backend", *varying(frame, without(WORKLOAD, "kernel"))]
    for _, series in grouped(growth(frame), subject):
        exponents = ", ".join(
            f"{kernel} {typical(values, '{:.1f}'.format)}"
            for kernel, values in series.groupby("kernel", sort=False)["exponent"]
        )
        evidence = (
            "The exponent p in time ~ rows^p, over each setting's largest sizes between "
            f"{series['from_rows'].min():,.0f} and {series['to_rows'].max():,.0f} rows."
        )
        yield Finding(shared(series, subject), f"Growth exponent: {exponents}.", evidence)


def disagreement_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    pairs, axes = agreements(frame), {"kernel", *varying(frame, NAMED)}
    for (one, other), fits in grouped(pairs[pairs["disagree"]], ["backend", "backend_other"]):
        worst = fits.loc[fits["agreement"].idxmin()]
        both_ok = ((fits["status"] == "ok") & (fits["status_other"] == "ok")).sum()
        evidence = (
            f"Both fits are ok in {both_ok} of them. At worst they agree on "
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
