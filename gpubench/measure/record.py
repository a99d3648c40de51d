"""The record of one cell, and its columns."""

from typing import Any

from gpubench.measure.predictions import agreement
from gpubench.study.axes import AXES
from gpubench.study.cells import Cell
from gpubench.study.metrics import METRICS

__all__ = ["COLUMNS", "ENCODED", "SAMPLES", "Record", "add_message", "agreement", "new_record"]

Record = dict[str, Any]

SAMPLES = ("fit_samples", "predict_samples", "normalize_samples", "fit_waits", "predict_waits")
# Long texts that only gpubench's own functions read.
ENCODED = ("predictions", "boundary")
# What `load` adds from a run's directory and header, beside a column for each library's version.
RUN_COLUMNS = (
    "run",
    "metric",
    "cpu",
    "source_hash",
    "backend_hash",
    "data_fingerprint",
    "data_facts",
)
VERSION_ENDING = "_version"


def _typed(kind: type, names: str) -> dict[str, type]:
    return dict.fromkeys(names.split(), kind)


# Each column with the type of its values. Any value may be missing.
COLUMNS: dict[str, type] = {
    **{name: axis.column_type for name, axis in AXES.items()},
    "data": str,  # a cell holds only the name of its data
    **_typed(str, "status message"),
    **{column: float for metric in METRICS.values() for column in metric.columns},
    **{metric.unseen_column: float for metric in METRICS.values() if metric.choosable},
    **_typed(float, "majority_share test_share repeated_share"),
    **_typed(float, "fit_s fit_cores predict_s normalize_s transfer_s check_s warmup_s"),
    **_typed(int, "peak_memory_bytes peak_device_memory_bytes"),
    **_typed(int, "n_train n_test n_features n_classes n_predicted_classes n_support iterations"),
    **_typed(float, "gamma_value time_limit_s objective duality_gap kernel_error"),
    **_typed(str, "device hardware host method compute_dtype"),
    **_typed(str, "dominant_feature offset_feature erased_features"),
    **_typed(float, "dominant_share offset_share kernel_mean kernel_spread decision_range"),
    **dict.fromkeys(["feature_shares", "jackknife", *SAMPLES], object),
    **dict.fromkeys(ENCODED, str),
    **_typed(str, "date commit"),
    "uncommitted": bool,
}


def new_record(cell: Cell, time_limit_s: float, *, device: str = "cpu") -> Record:
    return {
        **cell._asdict(),
        "message": "",
        "time_limit_s": time_limit_s,
        "device": device,
        **{name: [] for name in SAMPLES},
    }


def add_message(record: Record, text: str) -> None:
    if text:
        text = text.encode(errors="replace").decode()  # a lone surrogate could not be read back
        record["message"] = f"{record['message']} {text.removesuffix('.')}.".lstrip()
