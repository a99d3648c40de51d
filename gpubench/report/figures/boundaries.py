"""Decision boundaries, margins and support vectors for data with two features.

Records keep no models, so a bounded number of small cells are fitted again here.
"""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gpubench.data.dataset import Dataset
from gpubench.data.source import read
from gpubench.data.split import split
from gpubench.engine.kernels.formulas import Kernel
from gpubench.engine.problems.solution import InseparableError
from gpubench.errors import InputError
from gpubench.report.figures.chart import INK, Chart, Panel, colour, literal, panel_chart
from gpubench.report.grid import SETTING_NAMED
from gpubench.report.wording import count, describe, shared
from gpubench.results.accuracy import answers
from gpubench.results.settings import fitting, grouped, slices, varying, without
from gpubench.study.cells import AXES, Cell
from gpubench.study.model import Study

MOST_ROWS = 500
MOST_SECONDS_A_ROW = 0.005
MOST_PANELS = 12
MOST_FITS = 48
MESH_POINTS = 64
FRAMED = {"showgrid": False, "nticks": 5, "showline": True, "mirror": True}
PANEL_AXES = ["kernel", "gamma", "degree", "loss", "C", "normalization", "scale", "coef0"]


def boundary_charts(frame: pd.DataFrame, header: Mapping[str, Any]) -> Iterator[Chart]:
    """Refit the smallest size of each setting. Data that is gone or has changed is left out."""
    cells = answers(frame)
    quick = (cells["status"] == "ok") & (cells["fit_s"] <= MOST_SECONDS_A_ROW * cells["n_train"])
    cells = cells[(cells["n_features"] == 2) & (quick | (cells["status"] == "inseparable"))]
    if cells.empty:
        return
    datasets = _unchanged_datasets(header, set(cells["data"]))
    cells = cells[cells["data"].isin(datasets)]
    for axis in ("n_train", "seed"):
        cells = cells[cells[axis] == cells.groupby("data")[axis].transform("min")]
    cells = cells.assign(n_train=cells["n_train"].clip(upper=MOST_ROWS))
    titled, fits = {"data", "n_train", *varying(cells, SETTING_NAMED)}, 0
    for _, own in grouped(cells, ["data"]):
        across = {"kernel", *fitting(own, PANEL_AXES, MOST_PANELS)}
        for part in slices(own, without(SETTING_NAMED, *across)):
            if (fits := fits + len(part)) > MOST_FITS:
                return
            panels = [
                _panel(cell, describe(cell, across), datasets[cell["data"]])
                for cell in part.to_dict("records")
            ]
            height = {1: 480, 2: 400, 3: 280}.get(len(panels), 210)
            yield panel_chart(shared(part, titled - across), panels, FRAMED, FRAMED, height)


def _unchanged_datasets(header: Mapping[str, Any], names: set[str]) -> dict[str, Dataset]:
    datasets = {}
    for source in Study(**header["study"]).sources():
        with suppress(InputError):
            dataset = read(source)
            if dataset.name in names and header["data"][dataset.name] == dataset.fingerprint:
                datasets[dataset.name] = dataset
    return datasets


def _panel(row: dict, title: str, dataset: Dataset) -> Panel:
    from gpubench.data.prepare import prepare  # a page with no boundaries needs no scikit-learn

    cell = Cell(*(row[axis] for axis in AXES))
    rows = split(dataset, int(row["n_train"]), cell.seed)
    X = prepare(
        rows, cell.distortion, cell.normalization, cell.scale, cell.dtype, cell.seed
    ).X_train
    X, y = (X.toarray() if sparse.issparse(X) else X).astype(float), rows.y_train
    margin = 0.06 * np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1)
    mesh = np.linspace(X.min(axis=0) - margin, X.max(axis=0) + margin, MESH_POINTS).T
    traces = []
    try:
        model = _fit(cell.make_kernel(X), row["C"], row["loss"], X, y)
    except InseparableError:
        support, note = np.zeros(len(y), bool), "no hard margin exists"
    else:
        support = np.isin(np.arange(len(y)), model.support_)
        note = count(support.sum(), "support vector")
        traces = _regions(model, mesh)
    traces += [
        _points(X[y == index], support[y == index], f"class {name}", colour(index))
        for index, name in enumerate(rows.classes)
    ]
    across, up = ({"range": [ticks[0], ticks[-1]]} for ticks in mesh.tolist())
    return Panel(f"{title}\n{note}", traces, across, up)


def _fit(kernel: Kernel, C: float, loss: str, X: np.ndarray, y: np.ndarray) -> Any:
    from gpubench.engine.estimators.svc import SVC

    model = SVC(C=C, kernel=kernel.name, loss=loss, device="cpu")
    model.set_params(gamma=kernel.gamma, degree=int(kernel.degree), coef0=kernel.coef0)
    # The run has already said which fits are doubtful.
    with warnings.catch_warnings(action="ignore"):
        return model.fit(X, y)


def _regions(model: Any, mesh: np.ndarray) -> list[dict]:
    points = np.stack(np.meshgrid(*mesh), axis=-1).reshape(-1, 2)
    (x0, x1), (y0, y1) = mesh[:, :2].tolist()
    placed = {"x0": x0, "dx": x1 - x0, "y0": y0, "dy": y1 - y0, "showscale": False}
    placed |= {"type": "contour", "hoverinfo": "skip"}
    if len(model.classes_) > 2:
        z, last = model.predict(points).reshape(MESH_POINTS, -1).tolist(), len(model.classes_) - 1
        tints = [[index / last, _tint(colour(index))] for index in range(last + 1)]
        return [placed | {"type": "heatmap", "z": z, "zmin": 0, "zmax": last, "colorscale": tints}]
    z = model.decision_function(points).reshape(MESH_POINTS, -1).round(3).tolist()
    margins = {
        "contours": {"coloring": "none", "start": -1, "end": 1, "size": 2},
        "line": {"color": INK, "width": 1, "dash": "dash"},
    }
    sides = {
        "contours": {"start": 0, "end": 0, "size": 1},
        "colorscale": [[0, _tint(colour(0))], [1, _tint(colour(1))]],
        "line": {"color": INK, "width": 1.6},
    }
    return [placed | {"z": z} | style for style in (sides, margins)]


def _tint(ink: str) -> str:
    return "#" + bytes(255 - (255 - part) // 6 for part in bytes.fromhex(ink[1:])).hex()


def _points(X: np.ndarray, support: np.ndarray, name: str, ink: str) -> dict:
    x, y = ([float(f"{value:.6g}") for value in column] for column in X.T)
    marker = {"color": ink, "size": 4.5, "line": {"color": INK, "width": (0.7 * support).tolist()}}
    trace = {"type": "scatter", "mode": "markers", "name": literal(name), "x": x, "y": y}
    return trace | {"marker": marker}
