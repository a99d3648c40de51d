"""Figures on the prepared data and its kernel that explain a poor score."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from gpubench.backends.sklearn import pairwise
from gpubench.engine.kernels.formulas import Kernel
from gpubench.measure.causes import causes
from gpubench.measure.record import Record

LISTED_FEATURES = 10
KERNEL_SAMPLE = 64  # rows, which make 2,016 pairs


def describe_features(X: Any, names: Sequence[str]) -> Record:
    """Which columns make up the squared distance between rows, and which lies far from the rest."""
    X = X.astype(np.float64, copy=False)
    means, variances = mean_variance_axis(X, 0) if sparse.issparse(X) else (X.mean(0), X.var(0))
    total = variances.sum()
    if not 0 < total < np.inf:
        return {"dominant_share": 0.0} if total == 0 else {}
    largest = np.argsort(-variances, kind="stable")[:LISTED_FEATURES]
    shares = {str(names[column]): float(variances[column] / total) for column in largest}
    dominant = next(iter(shares))
    return {
        "feature_shares": shares,
        "dominant_feature": dominant,
        "dominant_share": shares[dominant],
        "offset_feature": str(names[int(np.argmax(np.abs(means - np.median(means))))]),
        "offset_share": float(means.var() / (means.var() + variances.mean())),
    }


def describe_kernel(X: Any, kernel: Kernel) -> Record:
    """Mean and spread of K[i, j] / sqrt(|K[i, i] K[j, j]|) between different rows."""
    rows = X[:KERNEL_SAMPLE].astype(np.float64)
    if kernel.definition.radial and not sparse.issparse(rows):
        rows -= rows.mean(axis=0)  # an offset would cancel the distances to noise
    K = pairwise(rows, rows, kernel)
    norms = np.sqrt(np.abs(K.diagonal()))
    similarity = (K / np.outer(norms, norms))[~np.eye(len(K), dtype=bool)]
    similarity = similarity[np.isfinite(similarity)]
    if not similarity.size:
        return {}
    return {"kernel_mean": float(similarity.mean()), "kernel_spread": float(similarity.std())}


def explain_constant(record: Record, what: str) -> str:
    """Why a model gives every test row the same class or value, as far as the record shows."""
    alike = record.get("dominant_share") == 0
    reasons = ["the training rows do not differ"] if alike else causes(record)
    opening = f"It predicts one {what} for every row"
    return ": ".join(filter(None, [opening, ", and ".join(reasons)]))
