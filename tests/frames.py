"""Made-up results, for testing analysis where the right answer is known."""

from itertools import product

import numpy as np
import pandas as pd

HEALTHY = {
    "data": "blobs",
    "size": 1000,
    "normalization": "none",
    "scale": 1.0,
    "distortion": "none",
    "kernel": "rbf",
    "C": 1.0,
    "gamma": "scale",
    "degree": np.nan,
    "coef0": np.nan,
    "loss": "hinge",
    "class_weight": "none",
    "dtype": "float64",
    "seed": 0,
    "task": "svm",
    "backend": "numpy",
    "n_test": 2000,
    "n_features": 2,
    "n_classes": 2,
    "n_predicted_classes": 2,
    "status": "ok",
    "message": "",
    "majority_accuracy": 0.5,
    "baseline_balanced_accuracy": 0.5,
    "n_support": 100,
    "iterations": 10,
    "duality_gap": 1e-4,
    "fit_s": 0.01,
    "predict_s": 0.001,
    "transfer_s": 0.0,
    "time_limit_s": 2.0,
    "peak_memory_bytes": 1e6,
    "peak_device_memory_bytes": np.nan,
    "dominant_feature": "x1",
    "dominant_share": 0.5,
    "feature_shares": {"x1": 0.5, "x2": 0.5},
    "offset_feature": "x1",
    "offset_share": 0.0,
    "kernel_mean": 0.4,
    "kernel_spread": 0.3,
    "predictions": "0101",
}
NO_FIT = ["accuracy", "train_accuracy", "fit_s", "predict_s", "n_support", "n_predicted_classes"]


def cell(accuracy=0.9, **changes):
    row = HEALTHY | dict.fromkeys(["accuracy", "train_accuracy", "balanced_accuracy"], accuracy)
    row |= changes
    device = "gpu" if row["backend"] in ("cupy", "cuml") else "cpu"
    row = {"n_train": row["size"], "device": device, "hardware": f"some {device}"} | row
    if row["kernel"] == "linear":
        row["gamma"] = None
    if row["status"] not in ("ok", "approximate", "unconverged", "unchecked"):
        row |= dict.fromkeys(NO_FIT, np.nan) | {"predictions": None}
    return row


def results(*cells):
    return pd.DataFrame(cells)


def grid(**axes):
    """A cell for each combination of the listed values."""
    return [cell(**dict(zip(axes, values, strict=True))) for values in product(*axes.values())]


def gpu_study():
    """As `cpu-vs-gpu` might end on a machine with a GPU. No number in it was measured."""
    # Each backend's seconds for any fit, and for each million pairs of rows.
    costs = {
        "sklearn": (1e-3, 0.02),
        "numpy": (1e-3, 4e-3),
        "cupy": (0.03, 4e-5),
        "cuml": (0.1, 9e-5),
    }
    jobs = [("svm", "linear"), ("svm", "rbf"), ("kernel-matrix", "rbf")]
    cells = []
    for backend, (task, kernel) in product(costs, jobs):
        on_gpu, ended = backend in ("cupy", "cuml"), False
        for size in (1000, 4000, 16_000, 64_000, 256_000):
            seconds = costs[backend][0] + costs[backend][1] * size**2 / 1e6
            outcome = {}
            if ended:
                outcome = {"status": "skipped", "message": "A smaller size did not finish."}
            elif task == "kernel-matrix" and size > 64_000:
                outcome = {"status": "out-of-memory", "message": "The matrix needs 524 GB."}
            elif seconds > 5:
                outcome = {"status": "timeout", "message": "The fit took more than 5 s."}
            ended = bool(outcome)
            setting = {"backend": backend, "task": task, "kernel": kernel, "size": size}
            measured = {
                "hardware": "Made-up GPU 80GB" if on_gpu else "Made-up CPU",
                "fit_s": seconds,
                "predict_s": seconds / 30,
                "transfer_s": size * 2e-7 * on_gpu,
                "time_limit_s": 5.0,
                "peak_memory_bytes": 900.0 * size,
                "peak_device_memory_bytes": 4e4 * size if on_gpu else np.nan,
            }
            accuracy = 0.9 + 0.05 * (kernel == "rbf") - 20 / size if task == "svm" else np.nan
            cells.append(cell(accuracy, normalization="standard", **setting, **measured, **outcome))
    return results(*cells).assign(run="made-up", date=pd.Timestamp("2025-01-01", tz="UTC"))
