"""A cell is one value of each axis. A series is the cells that differ only in size."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from gpubench.engine.kernels.formulas import KERNELS, Kernel, resolve_gamma
from gpubench.study.values import PER_SQUARED_SCALE


class Cell(NamedTuple):
    """An axis that the kernel or the task ignores is None."""

    data: str
    size: int | str
    normalization: str
    scale: float
    distortion: str
    kernel: str
    C: float | None
    gamma: float | str | None
    degree: int | None
    coef0: float | None
    loss: str | None
    dtype: str
    seed: int
    task: str
    backend: str

    @property
    def preparation(self) -> tuple[Any, ...]:
        """With the size, this decides the arrays that the backend is given."""
        return self.data, self.seed, self.distortion, self.normalization, self.scale, self.dtype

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


AXES = Cell._fields
Axes = Mapping[str, Sequence[Any]]


def count_cells(axes: Axes) -> int:
    return sum(math.prod(map(len, block)) for block in _blocks(axes))


def expand(axes: Axes) -> list[Cell]:
    return [Cell(*point) for block in _blocks(axes) for point in product(*block)]


def _blocks(axes: Axes) -> Iterable[list[Sequence[Any]]]:
    """The values of each axis, for one kernel and task at a time."""
    for kernel, task in product(axes["kernel"], axes["task"]):
        ignored = {"gamma", "degree", "coef0"} - set(KERNELS[kernel].parameters)
        if task != "svm":
            ignored |= {"C", "loss"}
        block = {**axes, "kernel": [kernel], "task": [task]}
        yield [[None] if axis in ignored else block[axis] for axis in AXES]


def in_series(cells: Iterable[Cell]) -> list[list[Cell]]:
    """Group cells into series, each from small to large.

    Series on the same arrays stand together, so that a worker prepares those once.
    """
    groups: dict[tuple[Any, ...], dict[Cell, list[Cell]]] = {}
    for cell in cells:
        group = groups.setdefault(cell.preparation, {})
        group.setdefault(cell._replace(size=0), []).append(cell)
    return [
        sorted(series, key=lambda cell: math.inf if cell.size == "all" else float(cell.size))
        for group in groups.values()
        for series in sorted(group.values(), key=lambda series: series[0].backend)
    ]
