"""The benchmarks. `setup_cache` measures the whole study; each one then reads a figure from it.

Lower is better in all of them, since asv knows no other direction.
"""

import math
import os
import pickle
import re
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

from . import grid
from .grid import Record
from .stored_statuses import STATUS_REVISION

# Raise this when a figure changes its meaning: asv then starts its history anew.
REVISION = 1
# asv compares ratios, so it would flag one wrong row more, or a few pages more, near 0.
LEAST_ERROR_RATE = 0.01
LEAST_MEMORY_BYTES = 2**22
ERRORS = ("rmse", "mae")  # the metrics of which less is better

Figure = Callable[[Record], float | None]

REPOSITORY = Path(__file__).parents[1]
# A profile's name, or the path of any study from the folder of asv.conf.json.
_choice = os.environ.get("GPUBENCH_PROFILE", "quick")
_profiles = {path.stem: path for path in Path(__file__).with_name("profiles").glob("*.toml")}
STUDY = _profiles.get(_choice, REPOSITORY / _choice)
# The processes that only read a figure start in the folder where `setup_cache` left this.
SAVED_VIEWS = Path("views.pickle")
# asv sets this variable only in the environments that it builds.
if "ASV_ENV_DIR" not in os.environ and not SAVED_VIEWS.exists():
    grid.require_code_of(REPOSITORY)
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


def _track(name: str, view: str, unit: str, figure: Figure) -> None:
    """Make a benchmark of a function of one record, and put it where asv looks: in this module."""

    def benchmark(cache: dict[str, Any], *parameters: Any) -> Any:
        samples = cache[name].get(parameters)
        return {"samples": samples, "number": 1} if samples else math.nan

    benchmark.__name__ = benchmark.__qualname__ = name
    vars(benchmark).update(
        # Each study has its own names, so that one does not overwrite the results of another.
        benchmark_name=re.sub(r"\W", "_", STUDY.stem) + "." + name,
        param_names=list(VIEWS[view].axes),
        params=list(VIEWS[view].axes.values()),
        version=f"{STATUS_REVISION if figure is _status else REVISION}-{VIEWS[view].version}",
        unit=unit,
    )
    _FIGURES[name] = view, figure
    globals()[name] = benchmark


def _time(record: Record, stage: str) -> float | None:
    if stage == "fit" and record["status"] == "timeout":
        return record["time_limit_s"]  # without a figure, asv would take it for a skip
    return record[f"{stage}_s"]


def _status(record: Record) -> float:
    from gpubench.results.changes import SEVERITY

    return SEVERITY[record["status"]]


def _error(record: Record, metric: str) -> float | None:
    """How far the score is below a perfect 1, or the score itself if it is an error."""
    score = record[metric]
    if score is None or metric in ERRORS:
        return score
    return max(LEAST_ERROR_RATE, round(1 - score, 9))


def _error_figure(metric: str) -> tuple[str, Figure]:
    unit = {"accuracy": "share of test rows", **dict.fromkeys(ERRORS, "units of the target")}
    return unit.get(metric, f"1 - {metric}"), partial(_error, metric=metric)


def _peak_memory(record: Record) -> float | None:
    column = "peak_device_memory_bytes" if record["device"] == "gpu" else "peak_memory_bytes"
    return None if record[column] is None else max(LEAST_MEMORY_BYTES, record[column])


def _figures(name: str, view: grid.View) -> dict[str, tuple[str, Figure]]:
    """The unit and the function of each figure of a view, by the end of its benchmark's name."""
    if name == "normalization":
        return {"time": ("seconds", itemgetter("normalize_s"))}
    fit_time, status = ("seconds", partial(_time, stage="fit")), ("(1 is ok)", _status)
    if not view.metric:
        return {"time": fit_time, "status": status}
    return {
        "fit_time": fit_time,
        "predict_time": ("seconds", partial(_time, stage="predict")),
        "error_rate" if view.metric == "accuracy" else "error": _error_figure(view.metric),
        **{f"{metric}_error": _error_figure(metric) for metric in view.others},
        "peak_memory": ("bytes", _peak_memory),
        "status": status,
    }


def _track_all() -> None:
    for name, view in VIEWS.items():
        prefix = "track_" if name == "svm" else f"track_{name.replace('-', '_')}_"
        for ending, (unit, figure) in _figures(name, view).items():
            _track(prefix + ending, name, unit, figure)


_track_all()
