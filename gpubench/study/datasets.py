"""The datasets of a study: each is read once for a target, and gets a name of its own."""

from dataclasses import replace
from typing import Any

from gpubench.data.dataset import Dataset
from gpubench.data.origin import Source, WrongTarget
from gpubench.data.source import read
from gpubench.errors import InputError
from gpubench.study.model import Grid
from gpubench.study.tasks import TASKS, Task


class DatasetCache:
    """The datasets read so far, by the `dataset_key` of their cells."""

    def __init__(self) -> None:
        self.datasets: dict[str, Dataset] = {}
        self._by_source: dict[tuple[Any, ...], Dataset] = {}
        self._names: dict[str | int, str] = {}

    def read(self, grid: Grid, data: Any, task: Task) -> Dataset:
        try:
            source = grid.source(data, task.target) if task.target else grid.source(data)
            dataset = self._read_once(source)
        except WrongTarget as error:
            if task.target:
                right = next(task for task in TASKS.values() if task.target is error.suits)
                raise InputError(f"{error} For {right.title}, use --task {right.name}.") from None
            dataset = self._read_once(grid.source(data, error.suits))  # it needs no labels
        filed = self.datasets.setdefault(task.dataset_key(dataset.name), dataset)
        if filed.fingerprint != dataset.fingerprint:
            raise InputError(
                f"two different datasets are both called {dataset.name!r}, so their results "
                "could not be told apart. Rename one, or run them as separate studies."
            )
        return dataset

    def _read_once(self, source: Source) -> Dataset:
        # Arrays cannot be hashed; the study keeps them alive, so their identity serves.
        key = tuple(
            _identity(value) if name.endswith("data") else value
            for name, value in vars(source).items()
        )
        if key not in self._by_source:
            dataset = read(source)
            name = self._names.setdefault(key[0], self._free_name(dataset, source))
            self._by_source[key] = replace(dataset, name=name)
        return self._by_source[key]

    def _free_name(self, dataset: Dataset, source: Source) -> str:
        """A second file of one name goes by its path, and further arrays by their number."""
        namesakes = {d.fingerprint for d in self.datasets.values() if d.name == dataset.name}
        if not namesakes or dataset.fingerprint in namesakes:
            return dataset.name
        is_file = isinstance(source.data, str)
        return source.data if is_file else f"{dataset.name} {len({*self._names.values()}) + 1}"


def _identity(data: Any) -> str | int:
    return data if isinstance(data, str) else id(data)
