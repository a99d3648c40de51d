"""Which settings `tune` searches for a study, and on which device."""

import math
from dataclasses import replace
from numbers import Integral
from operator import attrgetter
from typing import Any

from gpubench.backends.availability import choose_backends
from gpubench.data.dataset import Dataset
from gpubench.errors import InputError
from gpubench.measure.machine import Machine
from gpubench.study.axes import AXES, SOLVER_AXES, axes_of
from gpubench.study.cells import Cell
from gpubench.study.metrics import is_unbalanced
from gpubench.study.model import Study
from gpubench.study.options import Role
from gpubench.study.plan import Plan, make_plan
from gpubench.study.tasks import TASKS, Task

# Scores of different rows, or of different tasks, could not be compared, so these take one value.
# So do those that change only how a problem is solved.
FIXED = (
    "task",
    *(axis for axis in axes_of(Role.DATA) if axis not in ("normalization", "scale")),
    *SOLVER_AXES,
)
DEFAULTS: dict[str, Any] = {
    "kernel": ["linear", "rbf"],
    "C": [0.01, 0.1, 1, 10, 100, 1000],
    "gamma": [0.0001, 0.001, 0.01, 0.1, 1, 10],
    "epsilon": [0.1, 0.3],
    "nu": [0.01, 0.03, 0.1, 0.3, 0.5],
}
BACKENDS = ("auto", "numpy", "cupy")
SEARCHES = ("auto", "halving", "exhaustive")
LARGE_TABLE = 8_000  # training rows; the whole default grid takes minutes on more


def asked_backend(study: Study) -> str:
    names = {name for grid in study.grids() for name in grid.backend}
    if len(names) > 1 or not names <= {*BACKENDS}:
        raise InputError(
            f"tune runs on gpubench's engine. Give one of {', '.join(BACKENDS)} as --backend."
        )
    return names.pop()


def choose_device(study: Study, machines: list[Machine]) -> str:
    backend = asked_backend(study)
    if backend != "numpy" and any("cupy" not in machine.blocked for machine in machines):
        return "gpu"
    choose_backends([backend], machines[0].blocked)  # refuses cupy, with the remedy
    return "cpu"


def searched_axes(task: Task) -> list[str]:
    """The axes in which the settings of a search can differ."""
    others = {*FIXED, "backend", *axes_of(Role.TASK)} - {*task.axes}
    return [axis for axis in AXES if axis not in others]


def strength_axis(task: Task) -> str:
    """C or nu: the axis along which fits share their work, and the map's horizontal one."""
    return task.axes[0]


def paths_of(cells: list[Cell], axis: str) -> dict[Cell, list[Cell]]:
    """The settings that differ only in that axis, ascending, under one that lacks it."""
    paths: dict[Cell, list[Cell]] = {}
    for cell in sorted(cells, key=attrgetter(axis)):
        paths.setdefault(cell._replace(**{axis: None}), []).append(cell)
    return paths


def halves(search: str, study: Study, cells: list[Cell], folds: Any, rows: int) -> bool:
    """Whether to search in rounds. Who gives the folds or the grid gets just what they asked."""
    if search not in SEARCHES:
        raise InputError(f"--search takes one of {', '.join(SEARCHES)}, not {search!r}.")
    if search != "auto":
        return search == "halving"
    ranges = {strength_axis(TASKS[cells[0].task])}
    ranges |= {"gamma" for cell in cells if cell.gamma is not None}
    own_grid = ranges <= {axis for grid in study.grids() for axis in grid.given()}
    return rows > LARGE_TABLE and isinstance(folds, Integral) and not own_grid


def search_plan(study: Study) -> Plan:
    """A cell for each setting, all on one dataset."""
    task = TASKS[study.grids()[0].task[0]]
    if task.target is None:
        raise InputError(f"--task {task.name} fits no model, so there is nothing to tune.")
    defaults = {axis: DEFAULTS[axis] for axis in searched_axes(task) if axis in DEFAULTS}
    plan = make_plan(Study(**defaults | study.given()), ["numpy"])
    cells = plan.cells
    if not any(grid.size for grid in study.grids()):  # a generator's default sizes: take the last
        cells = [cell for cell in cells if cell.size == cells[-1].size]
    for axis in FIXED:
        if len(values := {str(getattr(cell, axis)) for cell in cells}) > 1:
            raise InputError(f"tune takes one value of --{axis}, not {', '.join(sorted(values))}.")
    if any(math.inf == cell.C for cell in cells):
        raise InputError("tune needs finite values of --C. A large one is close to a hard margin.")
    timeouts = {cell: plan.timeouts[cell] for cell in cells}
    weights_given = any("class_weight" in grid.given() for grid in study.grids())
    if not weights_given and is_unbalanced(plan.datasets[cells[0].dataset_key]):
        timeouts |= {cell._replace(class_weight="balanced"): timeouts[cell] for cell in cells}
    return replace(plan, cells=list(timeouts), timeouts=timeouts)


def first_cell(study: Study) -> tuple[Dataset, Cell]:
    """The data of a search, and a cell that says which of its rows are used."""
    plan = search_plan(study)
    return plan.datasets[plan.cells[0].dataset_key], plan.cells[0]
