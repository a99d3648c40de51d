"""The record of one cell: its columns, its statuses, and how predictions are kept in it."""

import math
from typing import Any

import numpy as np

from gpubench.backends.registry import BACKENDS
from gpubench.study.cells import AXES, Cell

Record = dict[str, Any]

STATUSES = (
    "ok",
    "unconverged",
    "unchecked",
    "timeout",
    "out-of-memory",
    "skipped",
    "unsupported",
    "inseparable",
    "failed",
)
SAMPLES = ("fit_samples", "predict_samples", "normalize_samples", "fit_waits", "predict_waits")


def _typed(kind: type, names: str) -> dict[str, type]:
    return dict.fromkeys(names.split(), kind)


# Each column with the type of its values. Any value may be missing.
COLUMNS = {
    **dict.fromkeys(AXES, str),
    **_typed(object, "size gamma"),
    **_typed(float, "scale C coef0"),
    **_typed(int, "degree seed"),
    **_typed(str, "status message"),
    **_typed(float, "accuracy train_accuracy balanced_accuracy majority_accuracy"),
    **_typed(float, "fit_s predict_s normalize_s transfer_s check_s warmup_s"),
    **_typed(int, "peak_memory_bytes peak_device_memory_bytes"),
    **_typed(int, "n_train n_test n_features n_classes n_predicted_classes n_support iterations"),
    **_typed(float, "gamma_value tol time_limit_s objective duality_gap kernel_error"),
    **_typed(str, "device hardware host method compute_dtype dominant_feature offset_feature"),
    **_typed(float, "dominant_share offset_share kernel_mean kernel_spread"),
    **dict.fromkeys(["feature_shares", *SAMPLES], object),
    "predictions": str,
}

KEPT_PREDICTIONS = 2_000
UNDECIDED = 2e-3  # two optimal fits can differ in the sign of a smaller decision value
_BLANK = ord(" ")
_FIRST_CLASS = ord("0")


def new_record(cell: Cell, time_limit_s: float, tol: float) -> Record:
    return {
        **cell._asdict(),
        "message": "",
        "time_limit_s": time_limit_s,
        "tol": tol,
        "device": BACKENDS[cell.backend].device,
        **{name: [] for name in SAMPLES},
    }


def add_message(record: Record, text: str) -> None:
    if text:
        record["message"] = f"{record['message']} {text.removesuffix('.')}.".lstrip()


def encode_predictions(predicted: np.ndarray, decisions: np.ndarray, n_classes: int) -> str:
    """One character a row: the class, or a blank where a tie or a near-zero value decides it."""
    first, second = np.triu_indices(n_classes, 1)
    member = np.eye(n_classes, dtype=np.float32)
    # A class's votes at worst and at best, as the undecided pairs fall.
    least = (decisions > UNDECIDED) @ member[first] + (decisions < -UNDECIDED) @ member[second]
    most = (decisions >= -UNDECIDED) @ member[first] + (decisions <= UNDECIDED) @ member[second]
    leader = least.argmax(axis=1)
    rows = np.arange(len(leader))
    most[rows, leader] = -1
    decided = least[rows, leader] > most.max(axis=1)
    codes = np.where(decided, predicted + _FIRST_CLASS, _BLANK)
    return codes.astype("<u4").tobytes().decode("utf-32-le")


def agreement(a: str, b: str) -> float:
    """The share of equal predictions among the rows that both fits decide; NaN with none."""
    left, right = (np.frombuffer(text.encode("utf-32-le"), "<u4") for text in (a, b))
    judged = (left != _BLANK) & (right != _BLANK)
    return float(np.mean(left[judged] == right[judged])) if judged.any() else math.nan
