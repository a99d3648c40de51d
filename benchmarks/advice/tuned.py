"""Hold what `gpubench tune` finds in six real files, with no option but the label, to scikit-learn.

    python benchmarks/advice/tuned.py FOLDER [FILE...]

The model must give the reported score on the raw test rows, and `pipeline.py` in a new process.
On ten splits of its own, scikit-learn then scores the winner beside a grid of rivals. The large
files are sampled for that, and fitted by sklearnex. It exits with 1 if any of this fails.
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
SAMPLE = 4_000  # rows to train on, and to test on
SCALERS = {"none": None, "minmax": MinMaxScaler(), "standard": StandardScaler()}
RIVALS = [
    *({"kernel": "linear", "C": C} for C in (0.01, 1)),
    *({"kernel": "rbf", "C": C, "gamma": g} for C, g in product((1, 10, 100), (0.001, 0.01, 0.1))),
]
ALLOWED_DEVIATIONS = 1  # of a score over the splits, by which the best rival may lead


def scores(setting: dict[str, Any], metric: str, X: Any, y: Any, rows: int | None) -> np.ndarray:
    """On each of the splits. They are three to one, unless they have so many `rows` a side."""
    sizes = {"train_size": rows, "test_size": min(rows, len(y) - rows)} if rows else {}
    splits = StratifiedShuffleSplit(SPLITS, random_state=0, **(sizes or {"test_size": 0.25}))
    options = {name: setting[name] for name in ("kernel", "C", "gamma") if name in setting}
    weight = "balanced" if setting["class_weight"] == "balanced" else None
    svc = (sklearnex.svm if len(y) > SAMPLE else svm).SVC(class_weight=weight, **options)
    model, score = make_pipeline(SCALERS[setting["normalization"]], svc), metrics.get_scorer(metric)
    return np.array([score(model.fit(X[a], y[a]), X[b], y[b]) for a, b in splits.split(X, y)])


def judge(folder: Path, name: str) -> dict[str, Any]:
    result = gpubench.tune(gpubench.Study(data=folder / name, label=LABELS.get(name)))
    raw, labels = read(folder, name)
    tested = raw[result.test_rows] if sparse.issparse(raw) else raw.iloc[result.test_rows]
    model = metrics.get_scorer(result.metric)(result.model, tested, labels[result.test_rows])
    printed = subprocess.check_output([sys.executable, "-c", result.pipeline], text=True)
    program = float(re.findall(r"rows: (\S+)", printed)[0])
    print(name, result.best, result.test_score, model, program, file=sys.stderr)

    X, y = encoded(name, raw, labels)
    X, rows = X.toarray() if sparse.issparse(X) else X, SAMPLE if len(y) > SAMPLE else None
    weights = ["none"] if result.metric == "accuracy" else ["none", "balanced"]
    grid = [
        rival | {"normalization": normalization, "class_weight": weight}
        for rival, normalization, weight in product(RIVALS, ("minmax", "standard"), weights)
    ]
    best = max((scores(rival, result.metric, X, y, rows) for rival in grid), key=np.mean)
    winner = scores(result.best, result.metric, X, y, rows)
    whole = scores(result.best, result.metric, X, y, None) if rows else winner
    repeats = np.allclose([model, program], result.test_score, atol=5e-5, rtol=0)
    return {
        "file": name,
        "reported": result.test_score,
        "model": model,
        "pipeline.py": program,
        "sklearn": whole.mean(),
        "deviation": whole.std(),
        "winner": winner.mean(),
        "best rival": best.mean(),
        "sound": repeats and best.mean() - winner.mean() <= ALLOWED_DEVIATIONS * best.std(),
    }


if __name__ == "__main__":
    table = pd.DataFrame(judge(Path(sys.argv[1]), name) for name in sys.argv[2:] or FILES)
    print(table.round(4).to_string(index=False))
    sys.exit(0 if table["sound"].all() else 1)
