"""The benchmarks. `setup_cache` measures the whole study; each one then reads a figure from it.

Lower is better in all of them, since asv knows no other direction.
"""

import functools
import math
import os
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from . import grid
from .grid import Record

# Raise this when a figure changes its meaning: asv then starts its history anew.
REVISION = 1
# asv compares ratios, so it would flag one wrong row more, or a few pages more, near 0.
LEAST_ERROR_RATE = 0.01
LEAST_MEMORY_BYTES = 2**22

Figure = Callable[[Record], float | None]

# A profile's name, or the path of any study from the folder of asv.conf.json.
_choice = os.environ.get("GPUBENCH_PROFILE", "quick")
_profiles = {path.stem: path for path in Path(__file__).with_name("profiles").glob("*.toml")}
STUDY = _profiles.get(_choice, Path(os.environ.get("ASV_CONF_DIR", ""), _choice))
# The processes that only read a figure start in the folder where `setup_cache` left this.
SAVED_VIEWS = Path("views.pickle")
VIEWS: dict[str, grid.View] = (
    pickle.loads(SAVED_VIEWS.read_bytes())
    if SAVED_VIEWS.exists()
    else grid.views(grid.read_study(STUDY))
)
_FIGURES: dict[str, tuple[str, Figure]] = {}


def setup_cache() -> dict[str, dict[tuple[Any, ...], list[float]]]:
    SAVED_VIEWS.write_bytes(pickle.dumps(VIEWS))
    passes = grid.measure(grid.read_study(STUDY))
    return {
        name: {
            parameters: [value for value in map(figure, records) if value is not None]
            for parameters, records in grid.by_parameters(VIEWS[view], passes).items()
        }
        for name, (view, figure) in _FIGURES.items()
    }


# Seconds of silence that asv allows. The runner limits every stage itself, so this never decides.
vars(setup_cache)["timeout"] = 24 * 3600


def _tracked(view: str, unit: str) -> Callable[[Figure], Any]:
    """Make a benchmark of a function of one record. A study without the task has none."""

    def define(figure: Figure) -> Any:
        if view not in VIEWS:
            return None

        @functools.wraps(figure)
        def benchmark(cache: dict[str, Any], *parameters: Any) -> Any:
            samples = cache[figure.__name__].get(parameters)
            return {"samples": samples, "number": 1} if samples else math.nan

        _FIGURES[figure.__name__] = view, figure
        vars(benchmark).update(
            # Each study has its own names, so that one does not overwrite the results of another.
            benchmark_name=re.sub(r"\W", "_", STUDY.stem) + "." + figure.__name__,
            param_names=list(VIEWS[view].axes),
            params=list(VIEWS[view].axes.values()),
            version=f"{REVISION}-{VIEWS[view].version}",
            unit=unit,
        )
        return benchmark

    return define


def _time(record: Record, stage: str) -> float | None:
    from gpubench.results.slowdown import net_samples

    if stage == "fit" and record["status"] == "timeout":
        return record["time_limit_s"]  # without a figure, asv would take it for a skip
    samples = net_samples(record[f"{stage}_samples"], record[f"{stage}_waits"])
    return median(samples) if samples else None


def _status(record: Record) -> float:
    from gpubench.results.comparison import SEVERITY

    return SEVERITY[record["status"]]


@_tracked("svm", "seconds")
def track_fit_time(record: Record) -> float | None:
    return _time(record, "fit")


@_tracked("svm", "seconds")
def track_predict_time(record: Record) -> float | None:
    return _time(record, "predict")


@_tracked("svm", "share of test rows")
def track_error_rate(record: Record) -> float | None:
    accuracy = record["accuracy"]
    return None if accuracy is None else max(LEAST_ERROR_RATE, round(1 - accuracy, 9))


@_tracked("svm", "bytes")
def track_peak_memory(record: Record) -> float | None:
    column = "peak_device_memory_bytes" if record["device"] == "gpu" else "peak_memory_bytes"
    return None if record[column] is None else max(LEAST_MEMORY_BYTES, record[column])


@_tracked("svm", "severity")
def track_status(record: Record) -> float:
    return _status(record)


@_tracked("kernel-matrix", "seconds")
def track_kernel_matrix_time(record: Record) -> float | None:
    return _time(record, "fit")


@_tracked("kernel-matrix", "severity")
def track_kernel_matrix_status(record: Record) -> float:
    return _status(record)


@_tracked("normalization", "seconds")
def track_normalization_time(record: Record) -> float | None:
    return record["normalize_s"]
