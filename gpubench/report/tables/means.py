"""Speed-ups as geometric means: over a reference, and from more threads."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from gpubench.report.tables.layout import Table
from gpubench.report.wording import ratio, value_text
from gpubench.results.runs import joined
from gpubench.results.settings import grouped, varying
from gpubench.results.speed import geometric_mean, mean_speedups
from gpubench.results.threads import thread_speedups

DIFFERS = "also differs in"
LABELS = ["task", "backend", "run", "over", "left out", DIFFERS]


def mean_tables(frame: pd.DataFrame, pairs: pd.DataFrame) -> Iterator[Table]:
    """`pairs` is from `shown_speedups`."""
    named = [*varying(frame, ["task"]), "backend", *varying(frame, ["run"])]
    rows = [
        {name: mean[name] for name in named} | {"over": against} | _figures(mean)
        for (against,), own in grouped(pairs, ["against"])
        for mean in mean_speedups(own).to_dict("records")
    ]
    if rows:
        note = "geometric mean of fit times, over the cells in which both are ok"
        yield Table("Speed-up", note, pd.DataFrame(rows), LABELS)


def _figures(mean: dict[Any, Any]) -> dict[str, str]:
    timeouts = {"timed out": mean["timeouts"], "reference timed out": mean["reference_timeouts"]}
    has_transfer = mean["cells"] and mean["device"] == "gpu"
    return {
        "speed-up": ratio(mean["speedup"]) if mean["cells"] else "",
        "with\ntransfer": ratio(mean["speedup_with_transfer"]) if has_transfer else "",
        "cells": f"{mean['cells']:,}",
        "left out": ", ".join(f"{n:,} {what}" for what, n in timeouts.items() if n),
        DIFFERS: mean["differs"],
    }


def thread_tables(frame: pd.DataFrame) -> Iterator[Table]:
    if not varying(frame, ["threads"]) or (pairs := thread_speedups(frame)).empty:
        return
    named = [*varying(frame, ["task"]), "backend", *varying(frame, ["run"])]
    keys = [*named, "threads", "reference_threads"]
    rows = [
        {name: own[name].iloc[0] for name in named}
        | {
            "threads": f"{value_text(threads)} against {value_text(fewest)}",
            "speed-up": ratio(geometric_mean(own["speedup"])),
            "cells": f"{len(own):,}",
            DIFFERS: joined(own["differs"]),
        }
        for (*_, threads, fewest), own in grouped(pairs.sort_values(keys), keys)
    ]
    note = "geometric mean of fit times, over the cells that are ok on both counts"
    yield Table("Speed-up from threads", note, pd.DataFrame(rows), LABELS)
