"""Random SVM problems of every kind, on which `methods.py` times the engine's methods."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

MOST_VALUES = 3e7  # in X
MOST_KERNEL_WORK = 4e10  # rows^2 (features + 30), for a kernel that is not linear
MOST_PAIR_ROWS = 2e6  # in all class pairs together
ROWS_A_CLASS = 20


@dataclass(frozen=True)
class Shape:
    seed: int
    kernel: str
    rows: int
    columns: int
    values_a_row: int  # of sparse rows; 0 for dense ones
    classes: int  # 0 for regression
    balanced: bool
    noise: float  # beside the signal, whose spread is 1
    scale: float  # of the largest column; the smallest has 1
    C: float


def draw(seed):
    """Return a shape that an ordinary machine solves in seconds."""
    random = np.random.default_rng(seed)

    def between(least, most):
        return float(np.exp(random.uniform(np.log(least), np.log(most))))

    kernel = str(random.choice(["linear", "linear", "poly", "rbf"]))
    is_sparse = random.random() < 0.3
    while True:
        shape = Shape(
            seed=seed,
            kernel=kernel,
            rows=round(between(1e3, 1e6)),
            columns=round(between(300, 1e6) if is_sparse else between(2, 2e4)),
            values_a_row=round(between(5, 100)) if is_sparse else 0,
            classes=int(
                random.choice([0, 2, 2, 2, round(between(3, 100)), round(between(3, 100))])
            ),
            balanced=bool(random.random() < 0.6),
            noise=round(between(0.02, 1), 2),
            scale=round(between(1, 300)) if random.random() < 0.25 else 1,
            C=float(random.choice([0.1, 1, 1, 1, 10, 100])),
        )
        width = shape.values_a_row or shape.columns
        if (
            shape.rows * width <= MOST_VALUES
            and ROWS_A_CLASS * shape.classes <= shape.rows <= MOST_PAIR_ROWS / max(shape.classes, 1)
            and (kernel == "linear" or shape.rows**2 * (width + 30) <= MOST_KERNEL_WORK)
        ):
            return shape


def make(shape):
    """Return X, and y as class numbers or as a target of spread 1."""
    random, rows = np.random.default_rng(shape.seed), shape.rows
    if shape.values_a_row:  # like words, a few columns are common and most are rare
        count = rows * shape.values_a_row
        columns = (shape.columns ** random.random(count)).astype(np.int32) - 1
        owners = np.arange(count, dtype=np.int32) // shape.values_a_row
        values = random.uniform(0.5, 1.5, count) / shape.values_a_row**0.5
        X = sparse.csr_array((values, (owners, columns)), (rows, shape.columns))
    else:  # a few hidden factors make the columns depend on each other
        X = random.standard_normal((rows, shape.columns))
        X += random.standard_normal((rows, 3)) @ random.normal(0, 0.5, (3, shape.columns))
    signal = X @ random.standard_normal((shape.columns, min(max(shape.classes, 1), 10)))
    signal = (signal - signal.mean(axis=0)) / signal.std(axis=0)
    if shape.kernel != "linear":
        signal = signal + np.sin(2 * signal[:, ::-1]) / 2
    signal += random.normal(0, shape.noise, signal.shape)
    scales = shape.scale ** random.random(shape.columns)
    X = X @ sparse.diags_array(scales) if shape.values_a_row else X * scales
    if not shape.classes:
        return X, signal[:, 0] / signal[:, 0].std()
    shares = np.ones(shape.classes) if shape.balanced else np.geomspace(30, 1, shape.classes)
    return X, _classes(signal, shares / shares.sum(), random)


def _classes(signal, shares, random):
    """Each class in turn takes its share of the remaining rows, along its own direction."""
    y, left = np.full(len(signal), len(shares) - 1), np.arange(len(signal))
    for label in range(len(shares) - 1):
        left = left[np.argsort(signal[left] @ random.standard_normal(signal.shape[1]))]
        count = int(shares[label] * len(signal))
        y[left[:count]], left = label, left[count:]
    return y
