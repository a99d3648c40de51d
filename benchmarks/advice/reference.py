"""Score the default settings of `gpubench run` on six real files, with scikit-learn alone.

    python benchmarks/advice/reference.py FOLDER [FILE...] > benchmarks/advice/reference.csv

It shares no code and no split with gpubench. Each line is a setting's mean over ten splits.
"""

import sys
import warnings
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.io import arff
from sklearn.datasets import load_svmlight_file
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

FILES = (
    "glass.data",
    "unbalanced.arff",
    "credit-g.arff",
    "adult.data",
    "w8a",
    "Telco-Customer-Churn.csv",
)
IDS = {"glass.data": [0], "Telco-Customer-Churn.csv": ["customerID"]}
SPLITS = 10
MOST_ITERATIONS = 300_000  # LIBSVM stalls on some raw columns; such a setting is left out
# Training and test rows for the three large files. The others are split three to one.
SIZES = {"adult.data": (2000, 2000), "w8a": (2000, 2000), "Telco-Customer-Churn.csv": (2000, 0.25)}
KERNELS = [("linear", "scale"), *product(["poly", "rbf", "sigmoid"], ["auto", "scale"])]


def read(folder: Path, name: str) -> tuple[Any, np.ndarray]:
    """A file's other columns and its labels, as its user would read them."""
    if name == "w8a":
        X, y = load_svmlight_file(folder / name)
        return sparse.csr_matrix((X.data, X.indices.astype("i"), X.indptr.astype("i"))), y
    if name.endswith(".arff"):
        table = pd.DataFrame(arff.loadarff(folder / name)[0])
        table = table.map(lambda value: value.decode() if isinstance(value, bytes) else value)
    else:
        header = None if name == "glass.data" else 0
        table = pd.read_csv(folder / name, header=header, skipinitialspace=True)
    return table.iloc[:, :-1], table.iloc[:, -1].to_numpy()


def encoded(name: str, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
    """As numbers, without the ID columns."""
    if sparse.issparse(X):
        return X, y
    features = pd.get_dummies(X.drop(columns=IDS.get(name, []))).astype(float)
    return features.fillna(features.median()).to_numpy(), pd.factorize(y)[0]


def scalers(X: Any) -> dict[str, Any]:
    if sparse.issparse(X):  # of zeros and ones, which minmax leaves as they are
        return {"none": None, "standard": StandardScaler(with_mean=False)}
    return {"none": None, "minmax": MinMaxScaler(), "standard": StandardScaler()}


def scores(model: Any, X: Any, y: Any, splits: list[Any]) -> np.ndarray:
    """The accuracy and the balanced accuracy on each split."""
    found = []
    for train, test in splits:
        predicted = model.fit(X[train], y[train]).predict(X[test])
        found.append([f(y[test], predicted) for f in (accuracy_score, balanced_accuracy_score)])
    return np.array(found)


def main(folder: Path, names: list[str]) -> None:
    warnings.simplefilter("error", ConvergenceWarning)
    print("data,normalization,kernel,gamma,class_weight,accuracy,balanced_accuracy")
    for name in names or FILES:
        X, y = encoded(name, *read(folder, name))
        train_size, test_size = SIZES.get(name, (0.75, 0.25))
        splitter = StratifiedShuffleSplit(
            SPLITS, train_size=train_size, test_size=test_size, random_state=0
        )
        splits = list(splitter.split(X, y))
        is_unbalanced = pd.Series(y).value_counts(normalize=True).max() >= 0.8
        weights = [None, "balanced"] if is_unbalanced else [None]
        for (normalization, scaler), (kernel, gamma), weight in product(
            scalers(X).items(), KERNELS, weights
        ):
            if sparse.issparse(X) and scaler and kernel not in ("linear", "rbf"):
                continue  # the others feel that sparse columns are not centred
            svc = SVC(kernel=kernel, gamma=gamma, class_weight=weight, max_iter=MOST_ITERATIONS)
            try:
                means = scores(make_pipeline(scaler, svc), X, y, splits).mean(axis=0)
            except (ConvergenceWarning, ValueError):  # the latter if the coefficients overflow
                continue
            setting = normalization, kernel, "" if kernel == "linear" else gamma, weight or "none"
            print(name, *setting, *means.round(4), sep=",", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
