"""One screen of results for the terminal.

Every string goes in as `Text`, so that Rich reads no markup in a user's names.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

import pandas as pd
from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from gpubench.report import findings
from gpubench.report.grid import DOWN, accuracy_grids
from gpubench.report.wording import (
    NAMED,
    at_least,
    count,
    describe,
    duration,
    listed,
    ratio,
    shared,
    span,
    typical,
    value_text,
)
from gpubench.results.settings import comparable, grouped, in_order, varying
from gpubench.results.speed import reference_backend, speedups
from gpubench.terminal import printable

DASH = "\N{EN DASH}"
MOST_ROWS = 12
MOST_TIME_ROWS = 8
MOST_DATASETS = 2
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
    parts.append("")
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
        for cell in in_order(frame).sort_values("n_train", kind="stable").to_dict("records")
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
        f"speed-up\nover {pair['reference']}": text(pair["speedup"]),
        "with\ntransfer": text(pair["speedup_with_transfer"]) if pair["device"] == "gpu" else "",
    }


def _accuracy(frame: pd.DataFrame, width: int) -> Iterator[RenderableType]:
    most_columns = (width - LABEL_WIDTH) // COLUMN_WIDTH
    turned = grouped(frame, DOWN).ngroups <= min(most_columns, MOST_ROWS // 3)
    grid = next(accuracy_grids(frame, MOST_ROWS if turned else most_columns), None)
    if grid is None:
        return
    status = grid.of("status")
    scores = grid.of("accuracy").map(lambda share: f"{100 * share:.1f}", na_action="ignore")
    scores = scores.astype(object).mask(status != "ok", scores.astype(object) + "?")
    scores = scores.fillna(status.where(status != "ok"))
    seeds = grid.settings["seeds"].max()
    notes = {
        f"majority class {span(grid.settings['majority_accuracy'], '{:.1%}'.format)}": True,
        f"mean of {seeds} seeds": seeds > 1,
        "? = not ok": status.isin(["unconverged", "unchecked"]).any(axis=None),
    }
    yield _heading(f"Accuracy in %: {grid.title}", "; ".join(filter(notes.__getitem__, notes)))
    if turned:
        scores = scores.rename(columns=lambda name: name.replace("\n", ", ")).T
    else:
        scores.columns = scores.columns.str.replace("gamma ", "\N{GREEK SMALL LETTER GAMMA} ")
    yield _table(scores.reset_index(names=""), labels=[""])


def _times(frame: pd.DataFrame) -> Iterator[RenderableType]:
    kernel = frame["kernel"].where(frame["task"] == "svm", frame["kernel"] + " matrix")
    frame, reference = frame.assign(kernel=kernel), reference_backend(frame)
    pairs = speedups(frame)
    rows = pd.DataFrame(_time_rows(frame, pairs[pairs["bound"] == "exact"], reference))
    if rows.empty:
        return
    rows = _telling_sizes(rows[rows["data"].isin(rows["data"].unique()[:MOST_DATASETS])])
    rows["n_train"] = rows["n_train"].map(value_text)
    names = {"n_train": "rows", "reference": reference}
    others = {*rows["backend"]} - {""}
    if len(others) == 1:
        names["fit"] = min(others)
    rows = rows.drop(columns="reference" if len(others) > 1 else "backend").rename(columns=names)
    note = "range over the ok fits" + f"; speed-up over {reference}" * bool(others)
    for data, own in rows.groupby("data", sort=False):
        yield _heading(f"Fit time: {printable(str(data))}", note)
        yield _table(own.drop(columns="data"), labels=["kernel", "backend"])
    bounds = pairs[pairs["bound"] == "lower"].groupby("backend")["speedup_with_transfer"].min()
    if len(bounds):
        said = listed(f"{backend} was {at_least(least)}" for backend, least in bounds.items())
        yield Padding.indent(Text(f"Where {reference} timed out, {said} as fast."), 1)


def _telling_sizes(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the largest size, then the smallest, then others from the top, while there is room."""
    age = grouped(rows, ["data", "kernel"])["n_train"].rank(method="dense", ascending=False)
    smallest = rows["n_train"] == grouped(rows, ["data", "kernel"])["n_train"].transform("min")
    age = age.mask(smallest & (age > 1), 1.5)
    needed = age.value_counts().sort_index().cumsum()
    return rows[(age == 1) | (age.map(needed) <= MOST_TIME_ROWS)]


def _time_rows(frame: pd.DataFrame, pairs: pd.DataFrame, reference: str) -> Iterator[dict]:
    """For each dataset, kernel and size, each backend beside the reference."""
    labels = ["data", "kernel", "n_train"]
    ratios = dict(iter(grouped(pairs, [*labels, "backend"])))
    for key, fits in grouped(frame[frame["status"] == "ok"].sort_values(labels[1:]), labels):
        times = {
            backend: span(seconds, partial(duration, digits=2), DASH)
            for backend, seconds in fits.groupby("backend")["fit_s"]
        }
        row = dict(zip(labels, key, strict=True)) | {"reference": times.pop(reference, "")}
        for backend, time in times.items() or [("", "")]:
            own = ratios.get((*key, backend), pairs[:0])
            yield row | {"backend": backend, "fit": time} | _speedups(own)


def _speedups(pairs: pd.DataFrame) -> dict[str, str]:
    on_gpu = pairs.loc[pairs["device"] == "gpu", "speedup_with_transfer"]
    return {
        "median speed-up": typical(pairs["speedup"], ratio, DASH) if len(pairs) else "",
        "with transfer": ratio(on_gpu.median()) if len(on_gpu) else "",
    }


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
    yield _heading(heading, f"{more} more in the report" if more > 0 else "", gap="")
    for verdict, names in islice(subjects.items(), MOST_FINDINGS):
        line = Text.assemble((" | ".join(names) + ": ", "cyan"), printable(verdict))
        yield Padding.indent(line, 1)


def _heading(title: str, note: str = "", gap: str = "\n") -> Text:
    return Text.assemble(gap, (title, "bold"), (f" ({note})" if note else "", "dim"))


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
    depth = max(name.count("\n") for name in rows)
    for name in rows:
        header = Text(printable(name) + "\n" * (depth - name.count("\n")))
        table.add_column(header, justify="left" if name in labels else "right", overflow="fold")
    for row in rows.head(MOST_ROWS).to_numpy():
        table.add_row(*(Text(printable(text)) for text in row))
    return table
