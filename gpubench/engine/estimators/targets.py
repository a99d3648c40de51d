"""Checks y: class labels, which become indexes with a weight each, or regression's targets."""

from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from gpubench.engine.devices.arrays import Array, on_gpu
from gpubench.engine.devices.device import Device


def encode(device: Device, y: Array, rows: int) -> tuple[np.ndarray, Array]:
    """Return the sorted classes on the host, and each row's index into them on the device."""
    xp = device.xp if on_gpu(y) else np
    y = _a_value_a_row(y, rows)
    if y.dtype.kind == "O":
        check_classification_targets(y)
    distinct = xp.unique(y)
    classes = device.get(distinct) if on_gpu(y) else distinct
    if classes.dtype.kind in "fO":
        assert_all_finite(classes, input_name="y")
    if classes.dtype.kind == "f" and (classes != np.round(classes)).any():
        raise ValueError("Unknown label type: continuous. For regression, use SVR.")
    if len(classes) < 2:
        raise ValueError(
            f"The number of classes has to be greater than one; got 1 class: {classes}. "
            "To learn from one class, use OneClassSVM."
        )
    labels = xp.searchsorted(distinct, y)
    # NumPy sorts short integers by counting.
    return classes, device.put(labels.astype(np.int16 if len(classes) < 2**15 else np.int32))


def class_weights(
    device: Device, classes: np.ndarray, labels: Array, class_weight: Any
) -> np.ndarray:
    if class_weight is None:
        return np.ones(len(classes))
    if class_weight == "balanced":
        return len(labels) / (len(classes) * device.get(device.xp.bincount(labels)))
    weights = compute_class_weight(class_weight, classes=classes, y=classes)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("Class weights must be finite, and none may be negative.")
    return weights


def with_weight(device: Device, labels: Array, weights: Array) -> tuple[np.ndarray, Array]:
    """Return which classes have any weight, and each row's index among those.

    The rows of the others join a neighbour, where their weight of 0 leaves them out.
    """
    kept = device.get(device.xp.bincount(labels, weights)) > 0
    if kept.sum() < 2:
        raise ValueError("Only one class has a weight above zero, and a classifier needs two.")
    if kept.all():
        return kept, labels
    return kept, device.put(np.maximum(np.cumsum(kept) - 1, 0).astype(labels.dtype))[labels]


def regression_targets(device: Device, y: Array, rows: int) -> Array:
    """Return finite targets in float64 on the device."""
    y = _a_value_a_row(y, rows)
    if not on_gpu(y):
        y = check_array(y, ensure_2d=False, dtype=float, input_name="y")
    elif not bool(device.xp.isfinite(y).all()):
        raise ValueError("Input y contains NaN or infinity.")
    return device.put(y).astype(np.float64)


def _a_value_a_row(y: Array, rows: int) -> Array:
    plain = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuf"
    y = y.reshape(-1) if plain or on_gpu(y) else column_or_1d(y, warn=True)
    if len(y) != rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: {rows} and {len(y)}.")
    return y
