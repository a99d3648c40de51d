"""Check and measure gpubench on a GPU host, in under ten minutes and with no network.

Each stage runs in a process of its own under a time limit, so that one failure hides nothing else.
Time that a stage does not use passes to the next. See docs/gpu.md.
"""

import argparse
import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EMULATOR = ROOT / "tests/emulator/startup"  # a Python with this on its path is emulated
LIMITS_S = {"card": 25, "tests": 220, "targets": 150, "tune": 40, "peers": 140}
REHEARSAL_SLOWDOWN = 10  # of those limits, since the emulator compiles each kernel twice
GRACE_S = 3  # for an interrupted stage to stop its workers and report
REHEARSAL = "REHEARSAL on an emulator, at toy sizes: no GPU was used, and no figure means anything."
QUICK_COMPILING = {"CUPY_NVRTC_USE_PCH": "1"}  # CuPy's headers are parsed once, not for each kernel
TEST_FOLDERS = "gpu", "emulator", "engine", "backends", "check", "tuning"
DATA = {"data": "classification", "normalization": "standard", "gamma": "auto"}


@dataclass(frozen=True)
class Target:
    """Work on 20 standardized features, and what an H100 should need for it, if there is a goal."""

    rows: int
    axes: dict
    peers: tuple[str, ...]  # the backends that can finish it within the time
    seconds: float | None = None
    gigabytes: float | None = None

    def is_for(self, cell) -> bool:
        return (cell.task, cell.kernel) == (self.axes["task"], self.axes["kernel"])


RBF, LINEAR = {"task": "svm", "kernel": "rbf"}, {"task": "svm", "kernel": "linear"}
MATRIX = RBF | {"task": "kernel-matrix", "dtype": "float32"}
TARGETS = [
    Target(50_000, MATRIX, ("numpy", "cuml", "sklearn"), seconds=0.005),
    Target(100_000, RBF, ("numpy", "cuml", "sklearn"), seconds=0.15),
    Target(100_000, RBF | {"task": "svr", "data": "friedman:20"}, ("numpy", "cuml")),
    Target(100_000, RBF | {"task": "one-class"}, ("numpy",)),
    Target(10_000_000, LINEAR | {"scale": [1, 300]}, ("numpy",), seconds=1),
    Target(1_000_000, RBF, ("cuml",), seconds=2, gigabytes=4),
]
MATRIX_COPIES = 2  # that a backend may hold while it makes a kernel matrix
TUNE_ROWS, TUNE_TARGET_S = 20_000, 10
TUNE_GRID = {"C": [2.0**k for k in range(-5, 16, 2)], "gamma": [2.0**k for k in range(-15, 4, 2)]}


@dataclass(frozen=True)
class Stages:
    out: Path
    rehearse: bool

    def _rows(self, rows: int) -> int:
        return rows // 5000 + 80 if self.rehearse else rows

    def _report(self, *columns: str) -> None:
        with (self.out / "results.jsonl").open("a") as results:
            print(json.dumps(columns), file=results)

    def card(self) -> None:
        import cupy

        def seconds(work) -> float:
            start, end = cupy.cuda.Event(), cupy.cuda.Event()
            work()
            start.record()
            for _ in range(5):
                work()
            end.record()
            end.synchronize()
            return cupy.cuda.get_elapsed_time(start, end) / 5000

        name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
        self._report("card", f"CuPy {cupy.__version__}", name)
        side = self._rows(8192)
        for dtype in ("float32", "float64"):
            A = cupy.arange(side * side, dtype=dtype).reshape(side, side) / side**2
            rate = 2 * side**3 / seconds(lambda A=A: A @ A)
            self._report(f"matrix product, {dtype}", "", f"{rate / 1e12:.1f} TFLOP/s")
        self._report(
            "copy, read + written", "", f"{2 * A.nbytes / seconds(A.copy) / 1e9:,.0f} GB/s"
        )

    def tests(self) -> None:
        import pytest

        from gpubench.backends.probe import card_is_exclusive
        from gpubench.engine.devices.choice import get_device

        get_device("gpu")  # raises where every test would be skipped
        options = ["-m", "gpu", "-v", "--tb=short", "--durations=10", "-p", "no:cacheprovider"]
        if self.rehearse:
            options += ["-k", "cholesky"]
        elif find_spec("xdist") and not card_is_exclusive():
            # Most of a first run is compilation, which cores can share.
            options += ["-n", str(min(8, os.cpu_count()))]
        folders = [str(ROOT / "tests" / name) for name in TEST_FOLDERS]
        tally = _Tally()
        code = pytest.main([*options, *folders], plugins=[tally])
        self._report("tests marked gpu", "", tally.line)
        sys.exit(code)

    def targets(self) -> None:
        self._measure("targets", [(target, "cupy") for target in TARGETS], timeout=45)

    def peers(self) -> None:
        backends = ["numpy", *["cuml"] * bool(find_spec("cuml")), "sklearn"]
        work = [(t, backend) for backend in backends for t in TARGETS if backend in t.peers]
        self._measure("peers", work, timeout=60)

    def _measure(self, stage: str, work: list[tuple[Target, str]], timeout: float) -> None:
        import gpubench

        grid = [
            {"dtype": ["float32", "float64"] if backend == "cuml" else "float64"}
            | {"size": self._rows(target.rows), "backend": backend, **target.axes}
            for target, backend in work
        ]
        try:
            gpubench.run(gpubench.Study(**DATA, grid=grid, timeout=timeout), self.out / stage)
        finally:  # also when time is up: finished cells are stored
            stored = (self.out / stage).exists()
            cells = list(gpubench.load(self.out / stage).itertuples()) if stored else []
            for cell in cells:
                what = f"{cell.kernel} {cell.task}, {cell.size:,} rows x {cell.scale:g}"
                self._report(f"{what}, {cell.dtype}", cell.backend, *self._figures(cell))
        for cell in (failures := [cell for cell in cells if is_failure(cell)]):
            print(f"{cell.backend}, {cell.task}, {cell.size:,} rows: {cell.status}. {cell.message}")
        sys.exit(int(bool(failures)))

    def _figures(self, cell) -> tuple[str, str]:
        """Return what was measured, and the goal."""
        if cell.status == "timeout":
            return f"over {cell.time_limit_s:g} s", ""
        if math.isnan(cell.fit_s):
            return cell.status, ""
        measured = f"{cell.fit_s:.3g} s, {cell.status}"
        if cell.backend != "cupy":
            return measured, ""
        (target,) = (t for t in TARGETS if t.is_for(cell) and self._rows(t.rows) == cell.size)
        goals = {"s": target.seconds, "GB": target.gigabytes}
        goal = ", ".join(f"{value:g} {unit}" for unit, value in goals.items() if value)
        return f"{measured}, {cell.peak_device_memory_bytes / 1e9:.1f} GB", goal

    def tune(self) -> None:
        import gpubench
        from gpubench.tuning.contest import search_on
        from gpubench.tuning.search import nodes_for

        def search(rows: int, grid: dict, **callbacks) -> None:
            study = gpubench.Study(
                **DATA | grid, size=self._rows(rows), kernel="rbf", backend="cupy"
            )
            search_on(nodes, study, folds=5, **callbacks)

        few = {"C": [1, 4], "gamma": [2.0**-15, 0.05]}
        with nodes_for(gpubench.Study(backend="cupy")) as nodes:
            search(TUNE_ROWS // 8, few)  # starts the worker, and compiles
            start, shares = time.perf_counter(), []
            try:
                search(TUNE_ROWS, few if self.rehearse else TUNE_GRID, advance=shares.append)
            finally:
                measured = f"{time.perf_counter() - start:.3g} s for {sum(shares):.0%} of it"
                self._report("tune, 110 settings x 5 folds", "cupy", measured, f"{TUNE_TARGET_S} s")


class _Tally:
    line = "did not run"

    def pytest_terminal_summary(self, terminalreporter) -> None:
        kinds = "passed", "failed", "error", "skipped"
        self.line = ", ".join(f"{len(terminalreporter.stats.get(k, []))} {k}" for k in kinds)


def is_failure(cell) -> bool:
    """A peer may be slow or inexact, but the engine on the GPU has to pass every check."""
    if cell.status == "out-of-memory":
        return not too_large(cell)
    return cell.status != "ok" if cell.backend == "cupy" else cell.status == "failed"


def too_large(cell) -> bool:
    """Only a kernel matrix has to be held whole, so nothing else may run out of memory."""
    import numpy as np

    needed = MATRIX_COPIES * cell.size**2 * np.dtype(cell.dtype).itemsize
    return cell.task == "kernel-matrix" and needed > memory_bytes(cell.device)


def memory_bytes(device: str) -> int:
    import cupy
    import psutil

    if device == "cpu":
        return psutil.virtual_memory().total
    return cupy.cuda.runtime.getDeviceProperties(0)["totalGlobalMem"]


def supervise(stage: str, stages: Stages, deadline: float) -> str:
    """Run a stage in a child process, and return how it ended."""
    paths = [*[EMULATOR] * stages.rehearse, ROOT, os.environ.get("PYTHONPATH")]
    search_path = os.pathsep.join(map(str, filter(None, paths)))
    command = [sys.executable, "-u", __file__, stage, "--out", stages.out, "--child"]
    # A stage that is killed would leave CuPy's precompiled headers in the temporary folder.
    with (stages.out / f"{stage}.log").open("w") as log, tempfile.TemporaryDirectory() as scratch:
        child = subprocess.Popen(
            command + ["--rehearse"] * stages.rehearse,
            env=QUICK_COMPILING | os.environ | {"PYTHONPATH": search_path, "TMPDIR": scratch},
            cwd=ROOT,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        return wait_for(child, deadline)


def wait_for(child: subprocess.Popen, deadline: float) -> str:
    try:
        return "FAILED" if child.wait(deadline - time.monotonic()) else "done"
    except subprocess.TimeoutExpired:
        return "OUT OF TIME"
    finally:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(child.pid, signal.SIGINT)
            child.wait(GRACE_S)
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)


def table(out: Path) -> str:
    rows = [("work", "with", "measured", "H100 target")]
    rows += [
        (*json.loads(line), "")[:4] for line in (out / "results.jsonl").read_text().splitlines()
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", help=f"any of {', '.join(LIMITS_S)} (default: all)")
    parser.add_argument("--out", type=Path, default=time.strftime("runs/gpu-%Y%m%d-%H%M%S"))
    parser.add_argument("--rehearse", action="store_true", help="use the emulator, not a GPU")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.stages) - LIMITS_S.keys():
        parser.error(f"unknown stage {unknown.pop()!r}. Choose from {', '.join(LIMITS_S)}.")
    if not options.child and any(options.out.glob("*")):
        parser.error(f"{options.out} is not empty. Give a new directory to --out.")
    return options


def main() -> int:
    options = parse()
    stages, chosen = Stages(options.out.resolve(), options.rehearse), options.stages or LIMITS_S
    for number in (signal.SIGINT, signal.SIGTERM):  # either one must also end the running stage
        signal.signal(number, signal.default_int_handler)
    if options.child:
        getattr(stages, *chosen)()
        return 0
    stages.out.mkdir(parents=True, exist_ok=True)
    (stages.out / "results.jsonl").touch()
    lines, failed = [REHEARSAL] * stages.rehearse, False
    slowdown = REHEARSAL_SLOWDOWN if stages.rehearse else 1
    deadline = time.monotonic() + sum(s for name, s in LIMITS_S.items() if name not in chosen)
    for stage in dict.fromkeys(chosen):
        deadline, start = deadline + slowdown * LIMITS_S[stage], time.monotonic()
        print(f"Running {stage}", file=sys.stderr, flush=True)
        ending = supervise(stage, stages, deadline)
        lines.append(f"{stage}: {ending} after {time.monotonic() - start:.0f} s")
        if ending != "done":
            failed, log = True, (stages.out / f"{stage}.log").read_text(errors="replace")
            lines += [f"    {line}" for line in log.splitlines()[-8:]]
    summary = "\n".join([*lines, "", table(stages.out), *[REHEARSAL] * stages.rehearse])
    (stages.out / "summary.txt").write_text(summary + "\n")
    print(f"{summary}\nLogs and records are in {options.out}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
