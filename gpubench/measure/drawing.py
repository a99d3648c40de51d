"""Taking a cell's `Boundary` from the model that was timed and checked."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from gpubench.backends.adapter import Adapter, Fitted
from gpubench.data.origin import Target
from gpubench.engine.problems.solution import Solution
from gpubench.measure.boundary import MOST_ROWS, Boundary
from gpubench.measure.inputs import Inputs
from gpubench.measure.predictions import as_half

MOST_OUTLIERS = 100
MESH_POINTS = 64
PADDING = 0.06  # around the points, as a share of their range


def can_be_drawn(inputs: Inputs) -> bool:
    return inputs.X_train.shape[1] == 2 and not sparse.issparse(inputs.X_train)


def draw(inputs: Inputs, adapter: Adapter, model: Any, fitted: Fitted | None) -> Boundary:
    """A cell's boundary, from its backend's own model. Without a fit it has only the rows."""
    boundary = _of_rows(inputs)
    if fitted is None:
        return boundary
    low, high = boundary.corners
    ticks = np.linspace(low, high, MESH_POINTS).T
    mesh = np.stack(np.meshgrid(*ticks), axis=-1).reshape(-1, 2).astype(inputs.X_train.dtype)
    surface = _surface(inputs, adapter, model, adapter.device.put(mesh))
    parts = fitted.solution.expansions if isinstance(fitted.solution, Solution) else []
    support = np.concatenate([[], *(part.rows[part.coefficients != 0] for part in parts)])
    return replace(
        boundary,
        surface=as_half(surface).reshape(MESH_POINTS, MESH_POINTS),
        support=np.isin(np.arange(len(boundary.labels)), support[support < MOST_ROWS]),
    )


def _of_rows(inputs: Inputs) -> Boundary:
    """The first training rows, then for an outlier detector some outliers of the test rows."""
    rows = inputs.rows
    X, labels = inputs.X_train[:MOST_ROWS].astype(np.float64), rows.y_fit[:MOST_ROWS]
    if rows.target is Target.OUTLIERS:
        outliers = np.flatnonzero(rows.y_test)[:MOST_OUTLIERS]
        X = np.vstack([X, inputs.X_test[outliers]])
        labels = np.append(labels, rows.y_test[outliers])
    padding = PADDING * np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1)
    low, high = X.min(axis=0) - padding, X.max(axis=0) + padding
    return Boundary(
        features=np.array(rows.feature_names, dtype=str),
        classes=np.array(rows.classes, dtype=str),
        corners=np.array([low, high]),
        places=as_half((X - low) / (high - low)),
        labels=as_half(labels),
        support=np.zeros(len(X), bool),
        surface=np.empty((0, 0)),
        standardization=np.array(rows.standardization if rows.target is Target.VALUES else ()),
    )


def _surface(inputs: Inputs, adapter: Adapter, model: Any, mesh: Any) -> np.ndarray:
    if len(inputs.rows.classes) > 2:
        return adapter.to_host(model.predict(mesh))
    values = adapter.decisions(model, mesh)
    # An outlier detector has no margin to give its values a unit, so they can be of any size.
    return values / (abs(values).max() or 1) if inputs.rows.target is Target.OUTLIERS else values
