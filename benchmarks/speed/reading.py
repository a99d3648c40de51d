"""The time of reading a CSV file, beside that of `pandas.read_csv`.

    python benchmarks/speed/reading.py [--rows N] [FILE ...]

gpubench's time includes its checks, the matrix of features and the fingerprint. The two readers
take turns, and the fastest turn of each counts.
"""

import argparse
import csv
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from gpubench.data.source import Source, read

FEATURES = 19
WIDE_FEATURES = 10_000
TURNS = 3
TOWNS = ["Oslo", "New York, NY", "Rio de Janeiro"]
# The options that each file is written with. pandas is told the separator and the decimal mark.
FILES: dict[str, dict] = {
    "fractions": {},
    "whole-numbers": {},
    "few-fractions": {},
    "names": {},
    "text-labels": {},
    "missing-values": {"na_rep": "NA"},
    "quoted-text": {"quoting": csv.QUOTE_NONNUMERIC},
    "decimal-commas": {"sep": ";", "decimal": ","},
    "windows-lines": {"lineterminator": "\r\n"},
    "wide": {},
}


def make_table(name: str, rows: int) -> pd.DataFrame:
    """Features and a label. The wide table has as many values as the others."""
    rng = np.random.default_rng(0)
    shape = (
        (rows * FEATURES // WIDE_FEATURES, WIDE_FEATURES) if name == "wide" else (rows, FEATURES)
    )
    X = (
        rng.integers(256, size=shape)
        if name == "whole-numbers"
        else rng.normal(size=shape).round(4)
    )
    if name == "few-fractions":
        X = np.round(2 * X) / 2
    if name == "missing-values":
        X[rng.random(shape) < 0.05] = np.nan
    table = pd.DataFrame(X).add_prefix("x")
    if name == "quoted-text":
        table = table.assign(**{f"x{i}": rng.choice(TOWNS, rows) for i in range(3)})
    if name == "names":
        table["x0"] = "Person " + table.index.astype(str)
    labels = ["no", "yes"] if name in ("text-labels", "quoted-text") else [0, 1]
    return table.assign(y=rng.choice(labels, len(table)))


def seconds(work: Callable[[], object]) -> np.ndarray:
    """On the clock, and of all cores."""
    start = time.perf_counter(), time.process_time()
    work()
    return np.subtract((time.perf_counter(), time.process_time()), start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=list(FILES), help=", ".join(FILES))
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    print("| File | pandas, s | gpubench, s | Ratio | In CPU time |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name in arguments.files:
            make_table(name, arguments.rows).to_csv(path, index=False, **FILES[name])
            told = {key: value for key, value in FILES[name].items() if key in ("sep", "decimal")}
            readers = partial(pd.read_csv, path, **told), partial(read, Source(path))
            theirs, ours = np.min([list(map(seconds, readers)) for _ in range(TURNS)], axis=0)
            figures = (f"{figure:.2f}" for figure in (theirs[0], ours[0], *ours / theirs))
            print(f"| {name} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
