"""Time `gpubench tune` beside `GridSearchCV(n_jobs=2)`, each as a whole command in a new process.

    python tuning.py DATA [TEST_DATA] [--size ROWS] [--repeats N]
    python tuning.py magic04.data --size 6000

GridSearchCV gets the same rows and folds as arrays, so it reads no file and writes no page.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

import gpubench

GRID = {"C": 2.0 ** np.arange(-5, 16, 2), "gamma": 2.0 ** np.arange(-15, 4, 2)}
AXES = {"normalization": "minmax-symmetric", "kernel": "rbf", "backend": "numpy", **GRID}
GRID_SEARCH = """
import numpy as np
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

given = np.load("rows.npz")
pipeline = make_pipeline(MinMaxScaler((-1, 1)), SVC(cache_size=2000))
grid = {"svc__C": given["C"], "svc__gamma": given["gamma"]}
search = GridSearchCV(pipeline, grid, cv=PredefinedSplit(given["fold"]), n_jobs=2)
search.fit(given["X"], given["y"]).score(given["X_test"], given["y_test"])
np.save("scores.npy", search.cv_results_["mean_test_score"])
"""


def seconds(arguments, folder):
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def save_rows(options, path):
    """This search is not timed, and compiles what is not compiled yet."""
    result = gpubench.tune(gpubench.Study(**options), folds=5)
    rows, fold = result.split, np.empty(len(result.split.y_train), int)
    for number, (_, held_out) in enumerate(result.folds):
        fold[held_out] = number
    tested = {"X_test": rows.X_test, "y_test": rows.y_test}
    np.savez(path, X=rows.X_train, y=rows.y_train, fold=fold, **tested, **GRID)


def compare(data, repeats, folder):
    options = AXES | data
    save_rows(options, folder / "rows.npz")
    command = ["-m", "gpubench", "tune"]
    for option, values in options.items():
        command += [f"--{option.replace('_', '-')}", ",".join(map(str, np.atleast_1d(values)))]
    times = [
        (seconds([*command, "--out", str(number)], folder), seconds(["-c", GRID_SEARCH], folder))
        for number in range(repeats)
    ]
    ours, theirs = map(median, zip(*times, strict=True))
    scores = pd.read_csv(folder / "0" / "scores.csv").sort_values(["C", "gamma"])["accuracy"]
    apart = abs(scores - np.load(folder / "scores.npy")).max()
    print(f"tune {ours:.2f} s, GridSearchCV {theirs:.1f} s: {theirs / ours:.1f} times as fast")
    print(f"Their scores differ by {apart:.4f} at most.")


def located(name):
    return str(Path(name).resolve()) if Path(name).is_file() else name


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=located)
    parser.add_argument("test_data", type=located, nargs="?")
    parser.add_argument("--size")
    parser.add_argument("--repeats", type=int, default=1, help="the median of so many")
    given = {name: value for name, value in vars(parser.parse_args()).items() if value}
    repeats = given.pop("repeats")
    with tempfile.TemporaryDirectory() as scratch:
        compare(given, repeats, Path(scratch))
