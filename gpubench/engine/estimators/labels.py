"""Turns class labels into indexes, and class and sample weights into one weight a row."""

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
    y = y.reshape(-1) if on_gpu(y) else column_or_1d(y, warn=True)
    if len(y) != rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: {rows} and {len(y)}.")
    if y.dtype.kind == "O":
        check_classification_targets(y)
    distinct = xp.unique(y)
    classes = device.get(distinct) if on_gpu(y) else distinct
    assert_all_finite(classes, input_name="y")
    if classes.dtype.kind == "f" and (classes != np.round(classes)).any():
        raise ValueError("Unknown label type: continuous. The labels must be classes.")
    if len(classes) < 2:
        raise ValueError(
            f"The number of classes has to be greater than one; got 1 class: {classes}"
        )
    labels = xp.searchsorted(distinct, y)
    # NumPy sorts short integers by counting.
    return classes, device.put(labels.astype(np.int16 if len(classes) < 2**15 else np.int32))


def row_weights(
    device: Device, classes: np.ndarray, labels: Array, class_weight: Any, sample_weight: Array
) -> tuple[np.ndarray, Array | None]:
    """Return the weight of each class, and that of each row unless all are 1."""
    xp, by_class = device.xp, np.ones(len(classes))
    if class_weight is None and sample_weight is None:
        return by_class, None
    if class_weight == "balanced":
        by_class = len(labels) / (len(classes) * device.get(xp.bincount(labels)))
    elif class_weight is not None:
        by_class = compute_class_weight(class_weight, classes=classes, y=classes)
    weights = device.put(by_class)[labels]
    if sample_weight is not None:
        if not (on_gpu(sample_weight) or np.isscalar(sample_weight)):
            checked = check_array(sample_weight, ensure_2d=False, input_name="sample_weight")
            sample_weight = device.put(checked)
        if getattr(sample_weight, "shape", ()) not in ((), weights.shape):
            raise ValueError(f"sample_weight has shape {sample_weight.shape}, not {weights.shape}.")
        weights *= sample_weight
    if not bool(((weights >= 0) & xp.isfinite(weights)).all()):
        raise ValueError("Class and sample weights must be finite, and none may be negative.")
    empty = classes[device.get(xp.bincount(labels, weights)) == 0]
    if len(empty):
        raise ValueError(f"All weights of class {empty[0]} are zero. Leave its rows out instead.")
    return by_class, weights
