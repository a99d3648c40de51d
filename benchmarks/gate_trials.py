"""Count the false alarms of `gpubench gate`, the planted slowdowns that it catches, and its cost.

    python benchmarks/gate_trials.py           # on an idle machine
    python benchmarks/gate_trials.py --busy    # with every core kept busy

The old side is this Python. The new side is the same, with a `sitecustomize` that makes some fits
spin for a share of their own time. Each trial of a single cell plants it in another cell.
"""

import argparse
import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
AXES: dict[str, list[Any]] = {
    "backend": ["sklearn", "numpy"],
    "kernel": ["rbf", "linear", "poly", "sigmoid"],
    "size": [200, 300, 450, 600],
    "C": [0.25, 0.5, 1.0, 2.0],
}
FIXED = "--data moons --test-size 500 --normalization standard --gamma auto"
STUDY = [*FIXED.split(), *(f"--{axis}={','.join(map(str, v))}" for axis, v in AXES.items())]
PLANT = """
import os, time

def slow_down(adapter, backend, waited_s):
    fit = adapter.fit

    def slower(self, X, y, problem):
        cell = dict(backend=backend, kernel=problem.kernel.name, size=len(X), **problem.parameters)
        if not {where!r}.items() <= cell.items():
            return fit(self, X, y, problem)
        start = time.perf_counter() - waited_s()
        model = fit(self, X, y, problem)
        end = time.thread_time() + ({factor} - 1) * (time.perf_counter() - waited_s() - start)
        while time.thread_time() < end:
            pass
        return model

    adapter.fit = slower

def in_each_worker():
    from gpubench.backends import engine, sklearn
    from gpubench.measure.clock import waited_s

    slow_down(sklearn.Sklearn, "sklearn", waited_s)
    slow_down(engine.Engine, "numpy", waited_s)

os.register_at_fork(after_in_child=in_each_worker)
"""


class Trial(NamedTuple):
    """`planted` counts the confirmed cells among those that were slowed, and `others` the rest."""

    exit_code: int
    seconds: float
    planted: int
    others: int


def command(*arguments: str | Path) -> tuple[int, float]:
    start = time.monotonic()
    gpubench = [sys.executable, "-m", "gpubench", *arguments]
    code = subprocess.run(gpubench, cwd=ROOT, capture_output=True).returncode
    return code, time.monotonic() - start


def python_with(folder: Path, start_up: str) -> Path:
    """A Python that imports this checkout, after it has run `start_up`."""
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(start_up)
    path, python = shlex.quote(f"{folder}{os.pathsep}{ROOT}"), shlex.quote(sys.executable)
    (folder / "python").write_text(f'#!/bin/sh\nPYTHONPATH={path} exec {python} "$@"\n')
    (folder / "python").chmod(0o755)
    return folder / "python"


def gate(where: dict[str, Any] | None, factor: float, threshold: float) -> Trial:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        old = python_with(folder / "old", "")
        new = python_with(folder / "new", PLANT.format(where=where, factor=factor) if where else "")
        options = ["--out", folder / "runs", "--json", folder / "outcome.json"]
        sides = ["--old", old, "--new", new, "--threshold", str(threshold)]
        code, seconds = command("gate", *STUDY, *sides, *options)
        outcome = json.loads((folder / "outcome.json").read_text())
    worse = [row for row in outcome.get("changes", ()) if row["verdict"] == "worse"]
    planted = Counter(bool(where) and where.items() <= row.items() for row in worse)
    print(f"  {where or 'unchanged'}: exit {code} in {seconds:.1f} s. {outcome['summary']}")
    return Trial(code, seconds, planted[True], planted[False])


def one_run() -> float:
    with tempfile.TemporaryDirectory() as folder:
        code, seconds = command("run", *STUDY, "--out", folder)
    if code:
        sys.exit("The study does not run here.")
    return seconds


@contextmanager
def busy_cores(count: int) -> Iterator[None]:
    """Each process spins until it is killed, or until this one has gone."""
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(100_000))"
    spinners = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(count)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--busy", action="store_true", help="keep every core busy")
    parser.add_argument("--unchanged", type=int, default=20, help="gates with nothing planted")
    parser.add_argument("--cell", type=int, default=10, help="with one cell 1.5 times as slow")
    parser.add_argument("--kernel", type=int, default=2, help="with one kernel 1.15 times as slow")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    draw, kernels = random.Random(0), AXES["kernel"]
    cells = [{axis: draw.choice(v) for axis, v in AXES.items()} for _ in range(options.cell)]
    whole = [{"kernel": kernels[n % len(kernels)]} for n in range(options.kernel)]
    series = {
        "Unchanged": ([None] * options.unchanged, 1, 1.25),
        "One cell 1.5 times as slow": (cells, 1.5, 1.25),
        "One kernel 1.15 times as slow, --threshold 1.1": (whole, 1.15, 1.1),
    }
    one_run()  # compiles the engine
    with busy_cores(os.cpu_count() or 1 if options.busy else 0):
        for title, (plants, factor, threshold) in series.items():
            if plants:
                runs = [one_run()]
                trials = [gate(where, factor, threshold) for where in plants]
                summarize(title, trials, median([*runs, one_run()]), is_planted=factor > 1)


def summarize(title: str, trials: list[Trial], run_s: float, is_planted: bool) -> None:
    if is_planted:
        caught = sum(trial.exit_code == 1 and trial.planted > 0 for trial in trials)
        others = sum(trial.others for trial in trials)
        counts = f"caught {caught} of {len(trials)}, with {others} other figures called worse"
    else:
        counts = f"{sum(trial.exit_code != 0 for trial in trials)} false alarms in {len(trials)}"
    costs = [trial.seconds / run_s for trial in trials]
    cost = f"{median(costs):.2f} times one run of {run_s:.1f} s, and at most {max(costs):.2f}"
    print(f"{title}: {counts}. A gate took {cost}.")


if __name__ == "__main__":
    main()
