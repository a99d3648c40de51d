"""A few cells, one by one."""

import textwrap

import pandas as pd

from gpubench.report.references import difference_remarks
from gpubench.report.tables.layout import Table, column_width
from gpubench.report.wording import (
    NAMED,
    at_least,
    describe,
    duration,
    precise_score,
    ratio,
    shared,
)
from gpubench.results.scores import recorded_metrics, with_scores
from gpubench.results.settings import in_order, varying
from gpubench.study.metrics import Metric
from gpubench.study.tasks import TASKS

HEADER_WIDTH = 11  # in characters; a longer name of a metric takes two lines


def cell_table(frame: pd.DataFrame, pairs: pd.DataFrame, width: int) -> Table:
    """A row a cell, with every metric if there is room, and else the one that its task goes by."""
    used, metrics = set(with_scores(frame)["metric"]), recorded_metrics(frame)
    rows = _cell_rows(frame, pairs[pairs["chosen"]], metrics)
    if _width(rows) > width:
        rows = rows.drop(columns=[_header(metric) for metric in metrics if metric.name not in used])
    parameters = [axis for task in frame["task"].unique() for axis in TASKS[task].axes[:1]]
    named = ["data", "normalization", "kernel", "gamma", *parameters, "n_train"]
    remarks = difference_remarks(pairs[pairs["chosen"]])
    return Table(shared(frame, named), "", rows, ["setting", "backend", "status"], remarks)


def _cell_rows(frame: pd.DataFrame, pairs: pd.DataFrame, metrics: list[Metric]) -> pd.DataFrame:
    axes = varying(frame, NAMED)
    by_cell = {_key(pair): pair for pair in pairs[pairs["bound"] != "upper"].to_dict("records")}
    return pd.DataFrame(
        {
            "setting": describe(cell, axes),
            "backend": cell["backend"],
            "status": cell["status"],
            **{_header(metric): precise_score(cell[metric.name], metric) for metric in metrics},
            "fit": duration(cell["fit_s"]) if pd.notna(cell["fit_s"]) else "",
            **_one_speedup(by_cell.get(_key(cell))),
        }
        for cell in in_order(frame).sort_values("n_train", kind="stable").to_dict("records")
    ).fillna("")


def _header(metric: Metric) -> str:
    return textwrap.fill(metric.title, HEADER_WIDTH)


def _width(rows: pd.DataFrame) -> int:
    """The characters that a table of these texts takes if nothing in it is folded."""
    filled = [name for name in rows if rows[name].any()]
    return sum(column_width(name, rows[name]) + 2 for name in filled)


def _key(cell: dict) -> str:
    return describe(cell, [*NAMED, "backend"])


def _one_speedup(pair: dict | None) -> dict[str, str]:
    if pair is None:
        return {}
    text = at_least if pair["bound"] == "lower" else ratio
    return {
        f"speed-up\nover {pair['against']}": text(pair["speedup"]),
        "with\ntransfer": text(pair["speedup_with_transfer"]) if pair["device"] == "gpu" else "",
    }
