"""From a study to its cells: read the data, settle the sizes, refuse what cannot be run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from gpubench.data.dataset import Dataset
from gpubench.data.source import Source, read
from gpubench.errors import InputError
from gpubench.study.cells import AXES, Cell, count_cells, expand
from gpubench.study.model import Grid, Study

GENERATED_SIZES = (500, 2_000, 8_000)
MOST_CELLS = 1_000_000  # their records alone take gigabytes


@dataclass(frozen=True)
class Plan:
    datasets: dict[str, Dataset]
    cells: list[Cell]
    notices: list[str]


def make_plan(study: Study, backends: Sequence[str]) -> Plan:
    """Read each dataset once and list the cells. `backends` is what ``auto`` stands for."""
    # It loads scikit-learn, which a run wants to do only once its workers are starting too.
    from gpubench.data.prepare import validate

    shelf = _Shelf()
    tables: list[dict[str, Any]] = []
    notices: list[str] = []
    for grid in study.grids():
        named = [name for b in grid.backend for name in (backends if b == "auto" else [b])]
        for data in grid.data:
            dataset = shelf.read(grid.source(data))
            sizes = _sizes(grid, dataset, notices)
            normalizations = _normalizations(grid, dataset, sizes, notices)
            validate(dataset, sizes, grid.distortion, normalizations)
            settled = {
                "data": [dataset.name],
                "size": sizes,
                "normalization": normalizations,
                "backend": list(dict.fromkeys(named)),
            }
            tables.append({axis: getattr(grid, axis) for axis in AXES} | settled)
    if (count := sum(map(count_cells, tables))) > MOST_CELLS:
        raise InputError(
            f"the study has {count:,} cells, and the limit is {MOST_CELLS:,}. "
            "Give fewer values, or vary axes in separate [[grid]] tables."
        )
    cells = dict.fromkeys(cell for table in tables for cell in expand(table))
    return Plan(shelf.datasets, list(cells), list(dict.fromkeys(notices)))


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

    named = "normalization" in grid.model_fields_set
    left_out = [n for n in grid.normalization if not named and too_dense(dataset, sizes, n)]
    if left_out:
        notices.append(
            f"{dataset.name} is too large to make dense, so it is run without "
            f"{' and '.join(left_out)}. The normalizations maxabs and unit-norm keep it sparse."
        )
    return [name for name in grid.normalization if name not in left_out]


class _Shelf:
    """The datasets read so far, by the name that their cells carry."""

    def __init__(self) -> None:
        self.datasets: dict[str, Dataset] = {}
        self._by_source: dict[tuple[Any, ...], Dataset] = {}
        self._names: dict[str | int, str] = {}

    def read(self, source: Source) -> Dataset:
        # Arrays cannot be hashed; the study keeps them alive, so their identity serves.
        key = tuple(
            id(value) if name.endswith("data") and not isinstance(value, str) else value
            for name, value in vars(source).items()
        )
        if key not in self._by_source:
            dataset = read(source)
            name = self._names.setdefault(key[0], self._free_name(dataset, source))
            self._by_source[key] = replace(dataset, name=name)
        dataset = self._by_source[key]
        if self.datasets.setdefault(dataset.name, dataset).fingerprint != dataset.fingerprint:
            raise InputError(
                f"two different datasets are both called {dataset.name!r}, so their results "
                "could not be told apart. Rename one, or run them as separate studies."
            )
        return dataset

    def _free_name(self, dataset: Dataset, source: Source) -> str:
        """A second file of one name goes by its path, and further arrays by their number."""
        if self.datasets.get(dataset.name, dataset).fingerprint == dataset.fingerprint:
            return dataset.name
        is_file = isinstance(source.data, str)
        return source.data if is_file else f"{dataset.name} {len(self.datasets) + 1}"
