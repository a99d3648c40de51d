"""A cell is one value of each axis. A series is the cells that differ only in size."""

import math
from collections import namedtuple
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from operator import attrgetter
from typing import Any, cast

from gpubench.engine.kernels.formulas import KERNELS, Kernel, resolve_gamma
from gpubench.study.axes import AXES, axes_of
from gpubench.study.options import Role
from gpubench.study.tasks import TASKS
from gpubench.study.values import PER_SQUARED_SCALE

AxisValues = Mapping[str, Sequence[Any]]

_Fields: Any = cast(Any, namedtuple)("_Fields", AXES)  # a type checker cannot know its fields
_data_axes = attrgetter(*(axis for axis in axes_of(Role.DATA) if axis != "size"))


class Cell(_Fields):
    """A named tuple with a field for each axis. One that the kernel or the task ignores is None."""

    __slots__ = ()

    @property
    def dataset_key(self) -> str:
        return TASKS[self.task].dataset_key(self.data)

    @property
    def preparation(self) -> tuple[Any, ...]:
        """With the size, this decides the arrays that the backend is given."""
        return self.dataset_key, *_data_axes(self)

    @property
    def parameters(self) -> dict[str, Any]:
        """The values of the task's own axes. `class_weight` is there only if there are weights."""
        return TASKS[self.task].parameters(self._asdict())

    def make_kernel(self, X: Any) -> Kernel:
        """The kernel, with gamma as a number for the prepared training rows `X`."""
        gamma = self.gamma
        if isinstance(gamma, str) and gamma.endswith(PER_SQUARED_SCALE):
            gamma = float(gamma.removesuffix(PER_SQUARED_SCALE)) / self.scale**2
        parameters: dict[str, Any] = {
            name: getattr(self, name) for name in KERNELS[self.kernel].parameters
        }
        if gamma is not None:
            parameters["gamma"] = resolve_gamma(gamma, X)
        return Kernel(self.kernel, **parameters)


def ignored_axes(task: str, kernel: str) -> set[str]:
    """The axes that do not apply to a cell of this task and kernel."""
    optional = {*axes_of(Role.TASK), *axes_of(Role.KERNEL)}
    return optional - {*TASKS[task].axes, *KERNELS[kernel].parameters}


def count_cells(axes: AxisValues) -> int:
    return sum(math.prod(map(len, block)) for block in _blocks(axes))


def expand(axes: AxisValues) -> list[Cell]:
    return [Cell(*point) for block in _blocks(axes) for point in product(*block)]


def _blocks(axes: AxisValues) -> Iterable[list[Sequence[Any]]]:
    """The values of each axis, for one kernel and task at a time."""
    for kernel, task in product(axes["kernel"], axes["task"]):
        ignored = ignored_axes(task, kernel)
        block = {**axes, "kernel": [kernel], "task": [task]}
        yield [[None] if axis in ignored else block[axis] for axis in AXES]


def size_order(cell: Cell) -> float:
    return math.inf if cell.size == "all" else float(cell.size)


def in_series(cells: Iterable[Cell]) -> list[list[Cell]]:
    """Group cells into series, each from small to large.

    Series on the same arrays stand together, so that a worker prepares those once. So do those
    with the same threads, since another count takes another worker.
    """
    groups: dict[tuple[Any, ...], dict[Cell, list[Cell]]] = {}
    for cell in sorted(cells, key=lambda cell: cell.threads or 0):
        group = groups.setdefault((cell.threads, *cell.preparation), {})
        group.setdefault(cell._replace(size=0), []).append(cell)
    return [
        sorted(series, key=size_order)
        for group in groups.values()
        for series in sorted(group.values(), key=lambda series: series[0].backend)
    ]
