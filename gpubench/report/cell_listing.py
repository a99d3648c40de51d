"""Every cell of a report, with why it is not to be relied on if it is not."""

from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from gpubench.measure.status import Status
from gpubench.report.listing import Column, Kind, Listing
from gpubench.report.wording import Finding
from gpubench.results.scores import recorded_metrics, with_scores
from gpubench.results.settings import varying, without
from gpubench.study.axes import AXES
from gpubench.study.metrics import METRICS, Metric

MS, MB = 1e-3, 1e6
# Under its heading, each cost's column and what that is divided by.
COSTS = {
    "fit (ms)": ("fit_s", MS),
    "predict (ms)": ("predict_s", MS),
    "transfer (ms)": ("transfer_s", MS),
    "host memory (MB)": ("peak_memory_bytes", MB),
    "GPU memory (MB)": ("peak_device_memory_bytes", MB),
    "support vectors": ("n_support", 1),
    "iterations": ("iterations", 1),
    "duality gap": ("duality_gap", 1),
}


def cell_listing(frame: pd.DataFrame, findings: Iterable[Finding]) -> Listing:
    """A row for each of the frame's. A finding with a `mark` flags its cells, and says why."""
    flags, reasons = _flags_and_reasons(frame, findings)
    frame = frame.assign(transfer_s=frame["transfer_s"].where(frame["device"] == "gpu"))
    costs = [
        Column(heading, frame[name].astype(float) / per_unit, Kind.NUMBER)
        for heading, (name, per_unit) in COSTS.items()
    ]
    judged, others = _score_columns(frame)
    axes = [*varying(frame, ["run"]), *without(AXES, "size")]
    columns = [
        Column("status", frame["status"], alarming={*frame["status"].unique()} - {Status.OK}),
        Column("flag", flags, Kind.FLAGS),
        *(Column(axis.replace("_", " "), frame[axis]) for axis in axes),
        Column("rows", frame["n_train"]),
        *judged,
        *costs,
        *others,
        Column("reason", reasons, Kind.NOTE),
    ]
    return Listing("cell", columns)


def _flags_and_reasons(
    frame: pd.DataFrame, findings: Iterable[Finding]
) -> tuple[pd.Series, pd.Series]:
    marks: dict[int, dict[str, str]] = defaultdict(dict)
    for finding in findings:
        for row in finding.cells if finding.mark else ():
            marks[row][finding.mark] = finding.verdict
    flags, reasons = [""] * len(frame), frame["message"].fillna("").tolist()
    for row, own in marks.items():
        flags[row] = ", ".join(own)
        unsaid = [said for said in own.values() if said.lower() not in reasons[row].lower()]
        reasons[row] = " ".join([*unsaid, reasons[row]]).strip()
    return pd.Series(flags), pd.Series(reasons)


def _score_columns(frame: pd.DataFrame) -> tuple[list[Column], list[Column]]:
    """The test scores that the report goes by, and the rest."""
    judged = [METRICS[name] for name in with_scores(frame)["metric"].dropna().unique()]
    others = [metric for metric in recorded_metrics(frame) if metric not in judged]
    rest = [
        *(_scores(f"{m.title} without copies", frame[m.unseen_column], m) for m in judged),
        *(_scores(f"training {m.title}", frame[m.train_column], m) for m in judged),
        *(_scores(f"baseline {m.title}", frame[m.baseline_column], m) for m in judged),
        *(_scores(m.title, frame[m.name], m) for m in others),
    ]
    return [_scores(m.title, frame[m.name], m) for m in judged], rest


def _scores(heading: str, values: pd.Series, metric: Metric) -> Column:
    return Column(heading, values, Kind.PERCENT if metric.in_percent else Kind.NUMBER)
