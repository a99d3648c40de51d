"""The approximate fits, beside the exact SVM."""

from collections.abc import Iterator

import pandas as pd

from gpubench.measure.status import Status
from gpubench.report.tables.layout import Table
from gpubench.report.wording import NAMED, describe, duration, listed, shared, titled_score
from gpubench.results.approximate import approximations
from gpubench.results.settings import grouped, varying, without
from gpubench.study.metrics import METRICS


def approximate_tables(frame: pd.DataFrame) -> Iterator[Table]:
    """A row for each setting and backend, the largest size first."""
    if not (frame["status"] == Status.APPROXIMATE).any():
        return
    fits = approximations(frame).sort_values("n_train", ascending=False, kind="stable")
    axes = without(NAMED, "seed")
    apart = varying(fits, axes)
    rows = [
        {"setting": describe(own.iloc[0].to_dict(), apart), "backend": backend} | _figures(own)
        for (*_, backend), own in grouped(fits, [*axes, "backend"])
    ]
    common = shared(fits, without(["data", "kernel", "n_train"], *apart))
    note = "not the SVM's optimum, or not shown to be; beside them the exact SVM at its fastest"
    if titles := [METRICS[name].title for name in fits["metric"].dropna().unique()]:
        note += f"; scored by {listed(titles)}"
    title = "Approximate fits" + (common and f": {common}")
    yield Table(title, note, pd.DataFrame(rows), ["setting", "backend"])


def _figures(seeds: pd.DataFrame) -> dict[str, str]:
    """The exact SVM's figures are given only if it has them for each of these seeds."""

    def score(column: str) -> str:
        mean = seeds[column].astype(float).mean(skipna=False)
        return "" if pd.isna(mean) else titled_score(mean, METRICS[seeds["metric"].iloc[0]])

    def time(column: str) -> str:
        median = seeds[column].astype(float).median(skipna=False)
        return "" if pd.isna(median) else duration(median)

    return {
        "score": score("score"),
        "fit": time("fit_s"),
        "predict": time("predict_s"),
        "exact\nscore": score("exact_score"),
        "exact\nfit": time("exact_fit_s"),
    }
