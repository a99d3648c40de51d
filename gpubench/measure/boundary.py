"""What a model predicts over the plane, for data with two features.

The worker takes it from the very model that it timed and checked, and the record keeps it for the
report. Only the few cells that the report has room for get one.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from io import BytesIO
from typing import Self

import numpy as np

from gpubench.study.cells import Cell, size_order
from gpubench.study.tasks import TASKS

MOST_SETTINGS = 48  # for each dataset and task
MOST_ROWS = 500


def cells_to_draw(cells: Iterable[Cell]) -> set[Cell]:
    """The first settings of each dataset, at its smallest size and seed, on every backend."""
    by_dataset: dict[str, list[Cell]] = {}
    for cell in cells:
        if TASKS[cell.task].target is not None:
            by_dataset.setdefault(cell.dataset_key, []).append(cell)
    return {cell for own in by_dataset.values() for cell in _first_settings(own)}


def _first_settings(cells: list[Cell]) -> list[Cell]:
    least = min((size_order(cell), cell.seed) for cell in cells)
    backends: dict[Cell, list[Cell]] = {}
    for cell in cells:
        if (size_order(cell), cell.seed) == least:
            backends.setdefault(cell._replace(backend=None), []).append(cell)
    return [cell for setting in list(backends.values())[:MOST_SETTINGS] for cell in setting]


@dataclass(frozen=True, eq=False)
class Boundary:
    """Some rows of a cell, and its model on a square mesh around them.

    Attributes
    ----------
    features, classes : array of str
        Their names. A numeric target has no classes.
    corners : array of shape (2, 2)
        The lower left and the upper right corner of the mesh.
    places : array of shape (rows, 2)
        Where the rows lie, from 0 to 1 between the corners.
    labels, support : array of shape (rows,)
        Each row's class index or standardized target, and whether it is a support vector.
    surface : array of shape (up, across)
        With two classes, the decision value, positive for the first. With more, the predicted
        class. For a numeric target, its standardized prediction. Empty if there is no model.
    standardization : array of shape (2,)
        The mean and the standard deviation that give a numeric target its units back.
    """

    features: np.ndarray
    classes: np.ndarray
    corners: np.ndarray
    places: np.ndarray
    labels: np.ndarray
    support: np.ndarray
    surface: np.ndarray
    standardization: np.ndarray

    @property
    def points(self) -> np.ndarray:
        low, high = self.corners
        return low + (high - low) * self.places.astype(np.float64)

    def encode(self) -> str:
        """A compressed NumPy archive of the attributes, in Base64."""
        archive = BytesIO()
        np.savez_compressed(archive, **vars(self))
        return b64encode(archive.getvalue()).decode()

    @classmethod
    def decode(cls, text: str) -> Self:
        """Read what `encode` wrote.

        Parameters
        ----------
        text : str
            The `boundary` of a record.

        Returns
        -------
        Boundary
        """
        with np.load(BytesIO(b64decode(text)), allow_pickle=False) as archive:
            return cls(**{name: archive[name] for name in cls.__dataclass_fields__})
