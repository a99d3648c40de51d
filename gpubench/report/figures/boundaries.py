"""Decision boundaries, margins and support vectors for data with two features.

They are drawn from what the records keep of the models that were measured. Nothing is fitted here.
"""

from collections.abc import Iterator, Mapping
from typing import Any, assert_never

import numpy as np
import pandas as pd

from gpubench.data.origin import Target
from gpubench.measure.boundary import MOST_SETTINGS, Boundary
from gpubench.measure.status import Status
from gpubench.report.figures.chart import INK, Chart, Panel, colour, literal, panel_chart
from gpubench.report.grid import SETTING_NAMED, preferring
from gpubench.report.wording import count, describe, shared
from gpubench.results.accuracy import answers
from gpubench.results.settings import complete, fitting, grouped, slices, varying, without
from gpubench.study.tasks import TASKS

MOST_PANELS = 12
FEW_ROWS = 30  # of one class, which then have room for large points
FRAMED = {"showgrid": False, "nticks": 5, "showline": True, "mirror": True, "hoverformat": ",.4~r"}
PANEL_AXES = without(
    preferring("kernel", "gamma", "degree", "loss", "C", "normalization", "scale"), "distortion"
)

Trace = dict[str, Any]


def boundary_charts(frame: pd.DataFrame, header: Mapping[str, Any]) -> Iterator[Chart]:
    """Draw the models that a run kept, at the smallest size and seed of each dataset.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.
    header : mapping
        The run's header, as from `gpubench.store.reader.read_header`.

    Yields
    ------
    Chart
        One for each view, with a panel for each setting. A run in results format 1 has none.
    """
    if header.get("format") == 1:
        return
    cells = answers(frame[complete(frame)["boundary"].notna()])
    titled = {"data", "n_train", *varying(cells, SETTING_NAMED)}
    for _, own in grouped(cells, ["task", "data"]):
        for axis in ("n_train", "seed"):
            own = own[own[axis] == own[axis].min()]
        own = own.head(MOST_SETTINGS)  # a run that was continued can have more
        across = {"kernel", *fitting(own, PANEL_AXES, MOST_PANELS)}
        for part in slices(own, without(SETTING_NAMED, *across)):
            yield _chart(part, shared(part, titled - across), across)


def _chart(cells: pd.DataFrame, title: str, across: set[str]) -> Chart:
    boundaries = [Boundary.decode(text) for text in cells["boundary"]]
    panels = [
        _panel(cell, describe(cell, across), boundary)
        for cell, boundary in zip(cells.to_dict("records"), boundaries, strict=True)
    ]
    rescaled = ((cells["normalization"] != "none") | (cells["scale"] != 1)).all()
    x, y = (
        FRAMED | {"title": literal(name) + (", rescaled" if rescaled else "")}
        for name in boundaries[0].features.tolist()
    )
    height = {1: 480, 2: 400, 3: 280}.get(len(panels), 210)
    colours: dict[str, Any] = (
        {"coloraxis": _target_colours(boundaries)} if boundaries[0].standardization.size else {}
    )
    return panel_chart(title, panels, x, y, height, square=True, **colours)


def _panel(cell: dict[Any, Any], title: str, boundary: Boundary) -> Panel:
    target = TASKS[cell["task"]].target
    assert target is not None
    surface = _surface(target, boundary) if boundary.surface.size else []
    across, up = ({"range": ends} for ends in boundary.corners.T.tolist())
    return Panel(f"{title}\n{_note(cell)}", [*surface, *_rows(target, boundary)], across, up)


def _note(cell: dict[Any, Any]) -> str:
    if cell["status"] == Status.INSEPARABLE:
        return "no hard margin exists"
    # A solver that shows only its weights has no support vectors to count.
    counted = cell["status"] == Status.OK and pd.notna(cell["n_support"])
    outcome = count(int(cell["n_support"]), "support vector") if counted else cell["status"]
    return f"{outcome} ({cell['backend']})"


def _surface(target: Target, boundary: Boundary) -> list[Trace]:
    z = boundary.surface.astype(np.float64)
    (x0, y0), high = boundary.corners.tolist()
    dx, dy = ((np.array(high) - (x0, y0)) / (len(z) - 1)).tolist()
    mesh = {"x0": x0, "dx": dx, "y0": y0, "dy": dy, "showscale": False, "hoverinfo": "skip"}
    match target:
        case Target.CLASSES if len(boundary.classes) > 2:
            return [mesh | _regions(z, len(boundary.classes))]
        case Target.CLASSES:
            return [mesh | _sides(-z), mesh | _margins(-z)]
        case Target.OUTLIERS:
            return [mesh | _sides(-z)]
        case Target.VALUES:
            return [mesh | _levels(z, boundary)]
        case unknown:
            assert_never(unknown)


def _regions(classes: np.ndarray, n_classes: int) -> Trace:
    last = n_classes - 1
    tints = [[index / last, _tint(colour(index))] for index in range(n_classes)]
    z = classes.astype(int).tolist()
    return {"type": "heatmap", "z": z, "zmin": 0, "zmax": last, "colorscale": tints}


def _sides(decisions: np.ndarray) -> Trace:
    """Where the values are positive is the second class's side."""
    return {
        "type": "contour",
        "z": decisions.round(3).tolist(),
        "contours": {"start": 0, "end": 0, "size": 1},
        "colorscale": [[0, _tint(colour(0))], [1, _tint(colour(1))]],
        "line": {"color": INK, "width": 1.6},
    }


def _margins(decisions: np.ndarray) -> Trace:
    return {
        "type": "contour",
        "z": decisions.round(3).tolist(),
        "contours": {"coloring": "none", "start": -1, "end": 1, "size": 2},
        "line": {"color": INK, "width": 1, "dash": "dash"},
    }


def _levels(standardized: np.ndarray, boundary: Boundary) -> Trace:
    """A prediction, in the colours that rows with that value have."""
    return {
        "type": "heatmap",
        "z": _significant(_in_own_units(standardized, boundary), 5),
        "zsmooth": "best",
        "coloraxis": "coloraxis",
        "hoverinfo": "z",
        "hovertemplate": "predicted target: %{z}<extra></extra>",
    }


def _rows(target: Target, boundary: Boundary) -> list[Trace]:
    points, labels, support = boundary.points, boundary.labels, boundary.support
    if target is Target.VALUES:
        values = _significant(_in_own_units(labels, boundary), 5)
        colours = {"color": values, "coloraxis": "coloraxis"}
        hover = [f"target: {value:g}" for value in values]
        return [_points(points, support, "", colours) | {"hovertext": hover}]
    names = [f"class {name}" for name in boundary.classes.tolist()]
    if target is Target.OUTLIERS:
        names = ["normal training rows", "outliers among the test rows"]
    return [
        _points(points[labels == index], support[labels == index], name, {"color": colour(index)})
        for index, name in enumerate(names)
    ]


def _points(X: np.ndarray, support: np.ndarray, name: str, colours: dict[str, Any]) -> Trace:
    x, y = _significant(X.T, 6)
    size, ring = (8, 1.5) if len(X) <= FEW_ROWS else (4.5, 0.7)
    marker = {"size": size, "line": {"color": INK, "width": (ring * support).tolist()}} | colours
    trace = {"type": "scatter", "mode": "markers", "name": literal(name), "x": x, "y": y}
    return trace | {"marker": marker}


def _in_own_units(standardized: np.ndarray, boundary: Boundary) -> np.ndarray:
    mean, deviation = boundary.standardization
    return mean + deviation * standardized.astype(np.float64)


def _target_colours(boundaries: list[Boundary]) -> dict[str, Any]:
    values = np.concatenate([_in_own_units(each.labels, each) for each in boundaries])
    return {
        "cmin": float(values.min()),
        "cmax": float(values.max()),
        "colorscale": [[0, colour(0)], [0.5, "#f6f1ea"], [1, colour(1)]],
        "colorbar": {"title": {"text": "target"}, "thickness": 12, "outlinewidth": 0},
    }


def _significant(values: np.ndarray, digits: int) -> Any:
    """Nested lists with only as many digits as tell the values apart, which keeps a page small."""
    extent = np.ptp(values, axis=-1).min() if values.size else 0
    decimals = digits - 1 - int(np.floor(np.log10(extent))) if 0 < extent < np.inf else digits
    return values.round(decimals).tolist()


def _tint(ink: str) -> str:
    return "#" + bytes(255 - (255 - part) // 6 for part in bytes.fromhex(ink[1:])).hex()
