"""The arrays of a cell. Cells that share them are run in a row, and they are prepared once."""

import zlib
from dataclasses import dataclass, field
from operator import attrgetter
from statistics import median
from typing import Any

from scipy import sparse

from gpubench.backends.adapter import Problem
from gpubench.data.dataset import Dataset
from gpubench.data.prepare import prepare
from gpubench.data.split import Split, split
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import Solution
from gpubench.measure.clock import DECIMALS, resample
from gpubench.measure.diagnosis import describe_features, describe_kernel
from gpubench.measure.judging import solve_for_bound
from gpubench.measure.record import Record
from gpubench.measure.scoring import baseline_scores
from gpubench.study.axes import axes_of
from gpubench.study.cells import Cell
from gpubench.study.metrics import majority_share
from gpubench.study.options import Role

NORMALIZE_BUDGET_S = 0.05
_kernel_axes = attrgetter("kernel", *axes_of(Role.KERNEL))


def checksum(*arrays: Any) -> int:
    total = 0
    for array in arrays:
        total = zlib.crc32((array.data if sparse.issparse(array) else array).ravel("K"), total)
    return total


@dataclass(frozen=True)
class Inputs:
    """The prepared features of the split in `rows`, and what a record says about them."""

    rows: Split
    X_train: Any
    X_test: Any
    columns: Record
    _kernels: dict[tuple[Any, ...], tuple[Kernel, Record]] = field(default_factory=dict)
    _solutions: dict[tuple[Any, ...], Solution] = field(default_factory=dict)

    def checksum(self) -> int:
        """Shows whether a backend has written to the arrays, which the check uses too."""
        return checksum(self.X_train, self.X_test, self.rows.y_fit)

    def other_solution(self, problem: Problem) -> Solution:
        """The engine's, for a bound on the optimum. Only the check sees it, so it may be kept."""
        key = problem.task, problem.kernel, *problem.parameters.values()
        if key not in self._solutions:
            self._solutions[key] = solve_for_bound(self.X_train, self.rows.y_fit, problem)
        return self._solutions[key]

    def kernel(self, cell: Cell) -> tuple[Kernel, Record]:
        """The cell's kernel, and the columns of the record that describe it."""
        key = _kernel_axes(cell)
        if key not in self._kernels:
            kernel = cell.make_kernel(self.X_train)
            gamma = {} if cell.gamma is None else {"gamma_value": float(kernel.gamma)}
            self._kernels[key] = kernel, gamma | describe_kernel(self.X_train, kernel)
        return self._kernels[key]


class InputCache:
    """Keeps the splits of the latest seed and the arrays of the latest preparation, by size."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._latest: Cell | None = None
        self._splits: dict[int | str, Split] = {}
        self._inputs: dict[int | str, Inputs] = {}

    def inputs(self, cell: Cell) -> Inputs:
        if self._latest and cell.seed != self._latest.seed:
            self._splits.clear()
        if self._latest and cell.preparation != self._latest.preparation:
            self._inputs.clear()
        self._latest = cell
        if cell.size not in self._splits:
            self._splits[cell.size] = split(self._dataset, cell.size, cell.seed)
        if cell.size not in self._inputs:
            inputs = self._inputs[cell.size] = _prepare_inputs(self._splits[cell.size], cell)
            inputs.columns.update(_shares(self._dataset, inputs.rows))
        return self._inputs[cell.size]


def _shares(dataset: Dataset, rows: Split) -> Record:
    """`test_share` is there only if each seed draws its test rows from the same stored ones."""
    shares = {
        "majority_share": majority_share(dataset),
        "repeated_share": float(rows.repeated.mean()),
    }
    if dataset.examples is not None and not dataset.examples.given_test_rows:
        shares["test_share"] = len(rows.y_test) / len(dataset.examples.y)
    return shares


def _prepare_inputs(rows: Split, cell: Cell) -> Inputs:
    arguments = rows, cell.distortion, cell.normalization, cell.scale, cell.dtype, cell.seed
    prepared = prepare(*arguments)
    samples = resample(
        prepared.normalize_s, lambda: prepare(*arguments).normalize_s, NORMALIZE_BUDGET_S
    )
    samples = [round(seconds, DECIMALS) for seconds in samples]
    columns = {
        "n_train": prepared.X_train.shape[0],
        "n_test": prepared.X_test.shape[0],
        "n_features": prepared.X_train.shape[1],
        "n_classes": len(rows.classes) or None,
        "normalize_s": median(samples),
        "normalize_samples": samples,
        "message": prepared.note,
        "erased_features": prepared.erased or None,
        **baseline_scores(rows),
        **describe_features(prepared.X_train, rows.feature_names),
    }
    return Inputs(rows, prepared.X_train, prepared.X_test, columns)
