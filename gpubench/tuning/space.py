"""Which settings `tune` searches for a study, and on which device."""

import math
from typing import Any

from gpubench.backends.availability import choose_backends, find_gpu, obstacles
from gpubench.engine.devices.choice import get_device
from gpubench.engine.devices.device import Device
from gpubench.errors import InputError
from gpubench.study.model import Study
from gpubench.study.plan import Plan, make_plan

SEARCHED = ("normalization", "scale", "kernel", "C", "gamma", "degree", "coef0", "loss")
# Scores of different rows could not be compared, so these take one value.
FIXED = ("data", "size", "distortion", "dtype", "seed")
DEFAULTS: dict[str, Any] = {
    "kernel": ["linear", "rbf"],
    "C": [0.01, 0.1, 1, 10, 100, 1000],
    "gamma": [0.0001, 0.001, 0.01, 0.1, 1, 10],
}
DEVICE_OF = {"auto": "auto", "numpy": "cpu", "cupy": "gpu"}


def choose_device(study: Study) -> Device:
    names = {name for grid in study.grids() for name in grid.backend}
    if len(names) > 1 or not names <= DEVICE_OF.keys():
        raise InputError(
            f"tune runs on gpubench's engine. Give one of {', '.join(DEVICE_OF)} as --backend."
        )
    if names == {"cupy"}:
        choose_backends(names, obstacles(find_gpu({})))  # refuses it, with the remedy
    return get_device(DEVICE_OF[names.pop()])


def search_plan(study: Study) -> Plan:
    plan = make_plan(Study(**DEFAULTS | study.given()), ["numpy"])
    cells = plan.cells
    if not any(grid.size for grid in study.grids()):  # a generator's default sizes: take the last
        cells = [cell for cell in cells if cell.size == cells[-1].size]
    for axis in FIXED:
        if len(values := {str(getattr(cell, axis)) for cell in cells}) > 1:
            raise InputError(f"tune takes one value of --{axis}, not {', '.join(sorted(values))}.")
    if any(cell.task != "svm" for cell in cells):
        raise InputError("tune searches SVMs. Leave out --task.")
    if any(math.inf == cell.C for cell in cells):
        raise InputError("tune needs finite values of --C. A large one is close to a hard margin.")
    return Plan(plan.datasets, cells, plan.notices)
