"""One screen of results for the terminal.

Every string goes in as `Text`, so that Rich reads no markup in a user's names.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import pandas as pd
from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from gpubench.report import findings
from gpubench.report.grid import accuracy_grids
from gpubench.report.wording import (
    NAMED,
    at_least,
    count,
    describe,
    duration,
    ratio,
    shared,
    span,
    typical,
    value_text,
)
from gpubench.results.settings import comparable, grouped, varying
from gpubench.results.speed import reference_backend, speedups
from gpubench.runner.progress import printable

MOST_ROWS = 12
MOST_FINDINGS = 4
# In characters: the row labels of the accuracy table, and each of its columns.
LABEL_WIDTH, COLUMN_WIDTH = 16, 9


def print_summary(frame: pd.DataFrame, console: Console) -> None:
    """Print a few cells one by one, or many as tables of accuracy and time; then the findings."""
    frame = comparable(frame)
    statuses = ", ".join(f"{n:,} {name}" for name, n in frame["status"].value_counts().items())
    console.print(Text.assemble((count(len(frame), "cell"), "bold"), f": {statuses}"))
    if frame.empty:
        return
    if len(frame) <= MOST_ROWS:
        parts = [*_cells(frame)]
    else:
        parts = [*_accuracy(frame, console.width), *_times(frame)]
    parts += _findings("Normalization", findings.normalization_findings(frame))
    parts += _findings("Learnt nothing", findings.collapse_findings(frame))
    if (frame["device"] == "gpu").any():
        parts += _findings("GPU", findings.crossover_findings(frame))
    parts += _findings("Not ok", [*findings.disagreement_findings(frame), *_not_ok(frame)])
    for part in parts:
        console.print(part)


def _cells(frame: pd.DataFrame) -> Iterator[RenderableType]:
    axes = varying(frame, [*NAMED, "task"])
    pairs = speedups(frame)
    pairs = {_key(pair): pair for pair in pairs[pairs["bound"] != "upper"].to_dict("records")}
    rows = [
        {
            "setting": describe(cell, axes),
            "backend": cell["backend"],
            "status": cell["status"],
            "accuracy": f"{100 * cell['accuracy']:.6g}%" if pd.notna(cell["accuracy"]) else "",
            "fit": duration(cell["fit_s"]) if pd.notna(cell["fit_s"]) else "",
            **_one_speedup(pairs.get(_key(cell))),
        }
        for cell in frame.sort_values("n_train", kind="stable").to_dict("records")
    ]
    yield _heading(shared(frame, ["data", "normalization", "kernel", "gamma", "C", "n_train"]))
    yield _table(pd.DataFrame(rows), labels=["setting", "backend", "status"])


def _key(cell: dict) -> str:
    return describe(cell, [*NAMED, "task", "backend"])


def _one_speedup(pair: dict | None) -> dict[str, str]:
    if pair is None:
        return {}
    text = at_least if pair["bound"] == "lower" else ratio
    return {
        f"speed-up on\n{pair['reference']}": text(pair["speedup"]),
        "with\ntransfer": text(pair["speedup_with_transfer"]) if pair["device"] == "gpu" else "",
    }


def _accuracy(frame: pd.DataFrame, width: int) -> Iterator[RenderableType]:
    for grid in islice(accuracy_grids(frame, (width - LABEL_WIDTH) // COLUMN_WIDTH), 1):
        status = grid.of("status")
        scores = grid.of("accuracy").map(lambda share: f"{100 * share:.1f}", na_action="ignore")
        scores = scores.astype(object).mask(status != "ok", scores.astype(object) + "?")
        scores = scores.fillna(status.where(status != "ok"))
        seeds = grid.settings["seeds"].max()
        notes = [f"majority class {span(grid.settings['majority_accuracy'], '{:.1%}'.format)}"]
        notes += [f"mean of {seeds} seeds"] * int(seeds > 1)
        notes += ["? = not ok"] * bool(status.isin(["unconverged", "unchecked"]).any(axis=None))
        yield _heading(f"Accuracy in %: {grid.title}", "; ".join(notes))
        scores.columns = scores.columns.str.replace("gamma ", "\N{GREEK SMALL LETTER GAMMA} ")
        yield _table(scores.reset_index(names=""), labels=[""])


def _times(frame: pd.DataFrame) -> Iterator[RenderableType]:
    reference, pairs = reference_backend(frame), speedups(frame)
    labels = [*varying(frame, ["task", "data"]), "kernel", "n_train", "backend"]
    ok = frame[frame["status"] == "ok"]
    ratios = dict(iter(grouped(pairs, labels)))
    rows = pd.DataFrame(
        dict(zip(labels, key, strict=True))
        | {"fit time": span(fits["fit_s"], duration)}
        | _speedups(ratios.get(key, pairs[:0]), reference)
        for key, fits in grouped(ok, labels)
    )
    if rows.empty:
        return
    # Smaller sizes go first when the screen is full.
    age = grouped(rows, labels[:-2])["n_train"].rank(method="dense", ascending=False)
    rows = rows[age <= max(1, (age.value_counts().sort_index().cumsum() <= MOST_ROWS).sum())]
    rows = rows.sort_values(labels).assign(n_train=lambda rows: rows["n_train"].map(value_text))
    yield _heading("Time of ok fits", "range over settings; speed-up as median (range)")
    yield _table(rows.rename(columns={"n_train": "rows"}), labels=labels)


def _speedups(pairs: pd.DataFrame, reference: str) -> dict[str, str]:
    exact, lower = pairs[pairs["bound"] == "exact"], pairs[pairs["bound"] == "lower"]
    columns = {}
    if len(exact):
        columns[f"speed-up on {reference}"] = typical(exact["speedup"], ratio)
    if (exact["device"] == "gpu").any():
        columns["with\ntransfer"] = ratio(exact["speedup_with_transfer"].median())
    if len(lower):
        columns["where it\ntimed out"] = at_least(lower["speedup_with_transfer"].min())
    return columns


def _not_ok(frame: pd.DataFrame) -> Iterator[findings.Finding]:
    found = list(findings.status_findings(frame))
    for backend in dict.fromkeys(finding.subject for finding in found):
        own = [finding for finding in found if finding.subject == backend]
        example = [own[0].evidence] if len(own) == 1 else []
        yield findings.Finding(backend, " ".join([finding.verdict for finding in own] + example))


def _findings(heading: str, found: Iterable[findings.Finding]) -> Iterator[RenderableType]:
    subjects: dict[str, list[str]] = {}
    for finding in found:
        subjects.setdefault(finding.verdict, []).append(finding.subject)
    if not subjects:
        return
    more = len(subjects) - MOST_FINDINGS
    yield _heading(heading, f"{more} more in the report" if more > 0 else "")
    for verdict, names in islice(subjects.items(), MOST_FINDINGS):
        yield Text.assemble("  ", ("; ".join(names) + ": ", "cyan"), printable(verdict))


def _heading(title: str, note: str = "") -> Text:
    return Text.assemble("\n", (title, "bold"), (f" ({note})" if note else "", "dim"))


def _table(rows: pd.DataFrame, labels: Sequence[str]) -> Table:
    rows = rows.astype(object).fillna("")
    rows = rows.loc[:, (rows != "").any()]
    more = len(rows) - MOST_ROWS
    table = Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        collapse_padding=True,
        caption=f"{count(more, 'more row')} in the report" if more > 0 else None,
    )
    for name in rows:
        table.add_column(Text(name), justify="left" if name in labels else "right", overflow="fold")
    for row in rows.head(MOST_ROWS).to_numpy():
        table.add_row(*(Text(printable(text)) for text in row))
    return table
