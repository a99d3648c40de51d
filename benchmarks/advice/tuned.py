"""Hold what `gpubench tune` finds in six real files, with no option but the label, to scikit-learn.

    python benchmarks/advice/tuned.py FOLDER [FILE...]

The model must give the reported score on the raw test rows, and `pipeline.py` in a new process.
On ten splits of its own, scikit-learn then scores the winner beside the best of a grid of rivals.
The large files are fitted by sklearnex or LIBLINEAR, and their rival is picked on samples.
It exits with 1 if any of this fails.
"""

import re
import subprocess
import sys
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sklearnex.svm
from reference import FILES, SPLITS, encoded, read
from scipy import sparse
from sklearn import metrics, svm
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import gpubench

LABELS = {"Telco-Customer-Churn.csv": "Churn"}
SAMPLE, SAMPLES = 4_000, 3  # rows to train on, and at most as many to test on; and how often
SCALERS = {"none": None, "minmax": MinMaxScaler(), "standard": StandardScaler()}
RIVALS = [
    *({"kernel": "linear", "C": C} for C in (0.01, 1)),
    *({"kernel": "rbf", "C": C, "gamma": g} for C, g in product((1, 10, 100), (0.001, 0.01, 0.1))),
]
ALLOWED_DEVIATIONS = 1  # of a score over the splits, by which the best rival may lead


def scores(
    setting: dict[str, Any], metric: str, X: Any, y: Any, rows: int | None = None
) -> np.ndarray:
    """On each of the splits of three to one, or on each of the samples of so many `rows`."""
    splits = StratifiedShuffleSplit(SPLITS, test_size=0.25, random_state=0)
    if rows:
        sizes = {"train_size": rows, "test_size": min(rows, len(y) - rows)}
        splits = StratifiedShuffleSplit(SAMPLES, random_state=0, **sizes)
    options = {name: setting[name] for name in ("kernel", "C", "gamma") if name in setting}
    weight = "balanced" if setting["class_weight"] == "balanced" else None
    svc = (sklearnex.svm if len(y) > SAMPLE else svm).SVC(class_weight=weight, **options)
    if setting["kernel"] == "linear" and len(y) > SAMPLE and not rows:  # SMO would take minutes
        svc = svm.LinearSVC(loss="hinge", C=setting["C"], class_weight=weight, max_iter=10_000)
    model, score = make_pipeline(SCALERS[setting["normalization"]], svc), metrics.get_scorer(metric)
    return np.array([score(model.fit(X[a], y[a]), X[b], y[b]) for a, b in splits.split(X, y)])


def best_rival(metric: str, X: Any, y: Any) -> dict[str, Any]:
    weights = ["none"] if metric == "accuracy" else ["none", "balanced"]
    grid = [
        rival | {"normalization": normalization, "class_weight": weight}
        for rival, normalization, weight in product(RIVALS, ("minmax", "standard"), weights)
    ]
    rows = SAMPLE if len(y) > SAMPLE else None
    return max(grid, key=lambda rival: scores(rival, metric, X, y, rows).mean())


def judge(folder: Path, name: str) -> dict[str, Any]:
    result = gpubench.tune(gpubench.Study(data=folder / name, label=LABELS.get(name)))
    raw, labels = read(folder, name)
    tested = raw[result.test_rows] if sparse.issparse(raw) else raw.iloc[result.test_rows]
    model = metrics.get_scorer(result.metric)(result.model, tested, labels[result.test_rows])
    printed = subprocess.check_output([sys.executable, "-c", result.pipeline], text=True)
    program = float(re.findall(r"rows: (\S+)", printed)[0])
    print(name, result.best, result.test_score, model, program, file=sys.stderr)

    X, y = encoded(name, raw, labels)
    X = X.toarray() if sparse.issparse(X) else X
    rival = best_rival(result.metric, X, y)
    print(name, "rival", rival, file=sys.stderr)
    ours, theirs = (scores(setting, result.metric, X, y) for setting in (result.best, rival))
    repeats = np.allclose([model, program], result.test_score, atol=5e-5, rtol=0)
    return {
        "file": name,
        "reported": result.test_score,
        "model": model,
        "pipeline.py": program,
        "winner": ours.mean(),
        "deviation": ours.std(),
        "rival": theirs.mean(),
        "sound": repeats and theirs.mean() - ours.mean() <= ALLOWED_DEVIATIONS * theirs.std(),
    }


if __name__ == "__main__":
    table = pd.DataFrame(judge(Path(sys.argv[1]), name) for name in sys.argv[2:] or FILES)
    print(table.round(4).to_string(index=False))
    sys.exit(0 if table["sound"].all() else 1)
