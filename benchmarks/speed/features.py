"""Time gpubench's own work: its overhead for each cell, and `load`, `report` and `compare`.

    python features.py               # for 400 and 4,000 cells
    python features.py 400 20000

The cells are tiny, so that the fits take little of the time. A larger study has more values of C,
and so more settings for the report to rank and draw. `compare` compares a run with itself.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import gpubench
from gpubench.report.page import write_report
from gpubench.results.comparison import compare

AXES = {
    "backend": ["sklearn", "numpy"],
    "kernel": ["linear", "rbf"],
    "normalization": ["minmax", "standard"],
    "size": [20, 40],
    "scale": [1, 2, 3, 4, 5],
}
CELLS_FOR_EACH_C = int(np.prod([len(values) for values in AXES.values()]))
REPEATS = 3  # the quickest counts, so the first may import and compile


def study_of(cells: int) -> gpubench.Study:
    values_of_C = np.geomspace(0.1, 10, max(1, cells // CELLS_FOR_EACH_C)).round(6)
    return gpubench.Study(C=values_of_C, gamma="auto", test_size=200, **AXES)


def seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def command(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "gpubench", *arguments], check=True, capture_output=True)


def measure(cells: int, folder: Path) -> pd.Series:
    run = folder / str(cells)
    run_s = seconds(lambda: gpubench.run(study_of(cells), run, quiet=True), repeats=1)
    frame = gpubench.load(run)
    samples = frame["fit_samples"].map(sum) + frame["predict_samples"].map(sum)
    measuring_s = (samples + frame["check_s"]).sum()
    figures = {
        "run, ms a cell": 1000 * run_s / len(frame),
        "  of that, overhead": 1000 * (run_s - measuring_s) / len(frame),
        "load(), s": seconds(lambda: gpubench.load(run)),
        "write_report(), s": seconds(lambda: write_report(run)),
        "compare(), s": seconds(lambda: compare(frame, frame)),
        "gpubench export, s": seconds(lambda: command("export", run, run / "cells.csv")),
        "gpubench report, s": seconds(lambda: command("report", run)),
        "gpubench compare, s": seconds(lambda: command("compare", run, run)),
    }
    return pd.Series(figures, name=f"{len(frame):,} cells")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cells", type=int, nargs="*", default=[400, 4_000])
    sizes = parser.parse_args().cells
    with tempfile.TemporaryDirectory() as scratch:
        gpubench.run(study_of(CELLS_FOR_EACH_C), Path(scratch) / "compiling", quiet=True)
        columns = [measure(cells, Path(scratch)) for cells in sizes]
    print(pd.concat(columns, axis="columns").to_string(float_format="{:.3g}".format))
