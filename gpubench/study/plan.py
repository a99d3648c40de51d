"""From a study to its cells: read the data, settle the sizes, refuse what cannot be run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gpubench.backends.outside import names_of
from gpubench.data.dataset import Dataset
from gpubench.data.origin import Target
from gpubench.errors import InputError
from gpubench.study.axes import AXES, axes_of
from gpubench.study.cells import Cell, count_cells, expand
from gpubench.study.datasets import DatasetCache
from gpubench.study.defaults import check_metric, widened
from gpubench.study.model import Grid, Study
from gpubench.study.options import Role
from gpubench.study.tasks import TASKS, Task

GENERATED_SIZES = (500, 2_000, 8_000)
MOST_CELLS = 1_000_000  # their records alone take gigabytes


@dataclass(frozen=True)
class Plan:
    """`datasets` are filed under the `dataset_key` of their cells."""

    datasets: dict[str, Dataset]
    cells: list[Cell]
    notices: list[str]
    timeouts: dict[Cell, float]  # the longest, for a cell of several tables

    def accounts(self) -> list[str]:
        """Plain lines on what was read, and on what in it deserves a second look."""
        from gpubench.data.account import account

        distinct = dict.fromkeys(self.datasets.values())
        return [line for dataset in distinct for line in account(dataset)]


def make_plan(study: Study, backends: Sequence[str], threads: int | None = None) -> Plan:
    """Read each dataset once and list the cells.

    `backends` is what ``auto`` stands for, and `threads` holds where the study gives none.
    """
    cache = DatasetCache()
    tables: list[dict[str, Any]] = []
    limits: list[float] = []
    read: list[tuple[Task, Dataset]] = []
    notices = _unused_options(study)
    names = names_of(backend for grid in study.grids() for backend in grid.backend)
    for grid in study.grids():
        named = [name for b in grid.backend for name in (backends if b == "auto" else [names[b]])]
        for task in map(TASKS.__getitem__, grid.task):
            chosen = {
                "task": [task.name],
                "backend": list(dict.fromkeys(named)),
                "threads": grid.threads or [threads],
            }
            for data in grid.data or [task.data]:
                read.append((task, dataset := cache.read(grid, data, task)))
                settled = _settle(grid, dataset, notices)
                table = {axis: getattr(grid, axis) for axis in AXES} | chosen | settled
                tables += (own := widened(grid, dataset, table, notices))
                limits += [grid.timeout] * len(own)
    check_metric(study, read)
    if (count := sum(map(count_cells, tables))) > MOST_CELLS:
        raise InputError(
            f"the study has {count:,} cells, and the limit is {MOST_CELLS:,}. "
            "Give fewer values, or vary axes in separate [[grid]] tables."
        )
    timeouts: dict[Cell, float] = {}
    for table, limit in zip(tables, limits, strict=True):
        timeouts |= {cell: max(limit, timeouts.get(cell, 0)) for cell in expand(table)}
    return Plan(cache.datasets, list(timeouts), list(dict.fromkeys(notices)), timeouts)


def _unused_options(study: Study) -> list[str]:
    """Notices on what was given for a task that the study does not have."""
    users = {
        axis: [name for name, task in TASKS.items() if axis in task.axes]
        for axis in axes_of(Role.TASK)
    }
    users["normal"] = [name for name, task in TASKS.items() if task.target is Target.OUTLIERS]
    given = {option for grid in study.grids() for option in grid.given()}
    tasks = {task for grid in study.grids() for task in grid.task}
    return [
        f"--{option.replace('_', '-')} has no effect here. It is for --task {' and '.join(names)}."
        for option, names in users.items()
        if option in given and tasks.isdisjoint(names)
    ]


def _settle(grid: Grid, dataset: Dataset, notices: list[str]) -> dict[str, list[Any]]:
    """The axes whose values depend on the data."""
    # It loads scikit-learn, which a run wants to do only once its workers are starting too.
    from gpubench.data.prepare import validate

    sizes = _sizes(grid, dataset, notices)
    normalizations = _normalizations(grid, dataset, sizes, notices)
    validate(dataset, sizes, grid.distortion, normalizations)
    return {"data": [dataset.name], "size": sizes, "normalization": normalizations}


def _sizes(grid: Grid, dataset: Dataset, notices: list[str]) -> list[int | str]:
    if dataset.rows is None:
        return list(grid.size or GENERATED_SIZES)
    beyond = [size for size in grid.size if isinstance(size, int) and size > dataset.rows]
    if beyond:
        notices.append(
            f"{dataset.name} has {dataset.rows:,} training rows, so size "
            f"{', '.join(map(str, beyond))} becomes all."
        )
    return list(dict.fromkeys("all" if size in beyond else size for size in grid.size)) or ["all"]


def _normalizations(
    grid: Grid, dataset: Dataset, sizes: list[int | str], notices: list[str]
) -> list[str]:
    """Leave out the defaults that cannot fit in memory. One that the user named stays."""
    from gpubench.data.prepare import too_dense

    named = "normalization" in grid.given()
    left_out = [n for n in grid.normalization if not named and too_dense(dataset, sizes, n)]
    if left_out:
        notices.append(
            f"{dataset.name} is too large to make dense, so it is run without "
            f"{' and '.join(left_out)}. The normalizations maxabs and unit-norm keep it sparse."
        )
    return [name for name in grid.normalization if name not in left_out]
