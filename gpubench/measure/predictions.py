"""A model's first test predictions as a short text, by which two fits can be compared later."""

import math
from base64 import b64decode, b64encode

import numpy as np

KEPT_PREDICTIONS = 2_000
KEPT_VALUES = 500
UNDECIDED = 2e-3  # two optimal fits can differ in the sign of a smaller decision value
# Predictions of a standardized target agree within this much, plus this share of their size.
VALUE_TOLERANCE = 0.02
_BLANK = ord(" ")
_FIRST_CLASS = ord("0")
_VALUES_MARK = "#"  # no class has this character


def encode_predictions(predicted: np.ndarray, decisions: np.ndarray, n_classes: int) -> str:
    """One character a row: the class, or a blank where a tie or a near-zero value decides it."""
    codes = np.where(_decided(decisions, n_classes), predicted + _FIRST_CLASS, _BLANK)
    return codes.astype("<u4").tobytes().decode("utf-32-le")


def _decided(decisions: np.ndarray, n_classes: int) -> np.ndarray:
    if n_classes == 2:
        return abs(decisions[:, 0]) > UNDECIDED
    first, second = np.triu_indices(n_classes, 1)
    member = np.eye(n_classes, dtype=np.float32)
    # A class's votes at worst and at best, as the undecided pairs fall.
    least = (decisions > UNDECIDED) @ member[first] + (decisions < -UNDECIDED) @ member[second]
    most = (decisions >= -UNDECIDED) @ member[first] + (decisions <= UNDECIDED) @ member[second]
    leader = least.argmax(axis=1)
    rows = np.arange(len(leader))
    most[rows, leader] = -1
    return least[rows, leader] > most.max(axis=1)


def encode_values(standardized: np.ndarray) -> str:
    """The first predictions of a standardized target, in half precision."""
    return _VALUES_MARK + b64encode(as_half(standardized[:KEPT_VALUES]).tobytes()).decode()


def as_half(values: np.ndarray) -> np.ndarray:
    """Three significant digits in two bytes. What is too large for them is cut to the largest."""
    largest = float(np.finfo(np.float16).max)
    return np.clip(values, -largest, largest).astype("<f2")


def agreement(a: str, b: str) -> float:
    """The share of test rows that two fits predict alike.

    Parameters
    ----------
    a, b : str
        The `predictions` of two records with the same test rows.

    Returns
    -------
    float
        Classes count where both fits decide them, and the share is NaN if that is nowhere.
        Numbers are alike within 0.02 standard deviations of the target plus 2% of their size.
    """
    if a.startswith(_VALUES_MARK):
        one, other = (np.frombuffer(b64decode(text[1:]), "<f2").astype(float) for text in (a, b))
        allowed = VALUE_TOLERANCE * (1 + np.maximum(abs(one), abs(other)))
        return float(np.mean(abs(one - other) <= allowed))
    left, right = (np.frombuffer(text.encode("utf-32-le"), "<u4") for text in (a, b))
    judged = (left != _BLANK) & (right != _BLANK)
    return float(np.mean(left[judged] == right[judged])) if judged.any() else math.nan
