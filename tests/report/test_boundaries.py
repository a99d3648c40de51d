"""Boundaries are those of the models that were measured. The references are scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_moons
from sklearn.svm import SVC, SVR, OneClassSVM

import gpubench
from gpubench.measure.boundary import MOST_SETTINGS, cells_to_draw
from gpubench.report.figures.boundaries import boundary_charts
from gpubench.store.reader import read_header
from gpubench.study.plan import make_plan

X, Y = make_moons(80, noise=0.2, random_state=0)
HEIGHTS = 1000 + 300 * np.sin(2 * X[:, 0]) * X[:, 1]
PETALS, SPECIES = load_iris().data[:, 2:], load_iris().target


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """The traces of each table's panel, read after the data has gone."""
    folder = tmp_path_factory.mktemp("boundaries")
    pd.DataFrame(X, columns=["across", "up"]).assign(y=Y).to_csv(folder / "moons.csv", index=False)
    tables = {
        "classes": {"data": folder / "moons.csv"},
        "outliers": {"data": folder / "moons.csv", "task": "one-class"},
        "values": {"data": (X, HEIGHTS), "task": "svr"},
        "species": {"data": (PETALS, SPECIES)},
        "inseparable": {"data": (X, Y), "kernel": "linear", "C": "inf", "backend": "numpy"},
    }
    grid = [table | {"test_data": table["data"]} for table in tables.values()]
    study = gpubench.Study(
        normalization="none", kernel="rbf", gamma=1, backend="sklearn", grid=grid
    )
    gpubench.run(study, folder / "run", quiet=True)
    (folder / "moons.csv").unlink()
    frame, header = gpubench.load(folder / "run"), read_header(folder / "run")
    assert frame["boundary"].str.len().max() < 15_000
    return {
        name: next(boundary_charts(frame.iloc[[row]], header)).figure()
        for row, name in enumerate(tables)
    }


def mesh_of(trace):
    steps = np.arange(len(trace.z))
    mesh = np.meshgrid(trace.x0 + trace.dx * steps, trace.y0 + trace.dy * steps)
    return np.stack(mesh, axis=-1).reshape(-1, 2)


def ringed(*traces):
    """The rows with a ring, in the order of their first feature."""
    rings = [np.c_[t.x, t.y][np.nonzero(t.marker.line.width)] for t in traces]
    return np.sort(np.vstack(rings)[:, 0])


def test_two_classes_have_their_decision_values_and_support_vectors(drawn):
    sides, _, *classes = drawn["classes"].data
    model = SVC(gamma=1).fit(X, Y)
    assert np.ravel(sides.z) == pytest.approx(model.decision_function(mesh_of(sides)), abs=0.01)
    assert ringed(*classes) == pytest.approx(np.sort(model.support_vectors_[:, 0]), abs=0.005)
    layout = drawn["classes"].layout
    assert (layout.xaxis.title.text, layout.yaxis.title.text) == ("across", "up")
    assert "(sklearn)" in layout.annotations[0].text


def test_more_classes_have_their_regions(drawn):
    regions = drawn["species"].data[0]
    expected = SVC(gamma=1).fit(PETALS, SPECIES).predict(mesh_of(regions))
    assert np.mean(np.ravel(regions.z) == expected) > 0.995


def test_a_regression_has_its_predictions_in_the_targets_units(drawn):
    surface, rows = drawn["values"].data
    model = SVR(gamma=1).fit(X, (HEIGHTS - HEIGHTS.mean()) / HEIGHTS.std())
    expected = HEIGHTS.mean() + HEIGHTS.std() * model.predict(mesh_of(surface))
    assert np.ravel(surface.z) == pytest.approx(expected, abs=1)
    assert sorted(rows.marker.color) == pytest.approx(sorted(HEIGHTS), abs=0.3)


def test_an_outlier_detector_has_its_normal_region_and_the_outliers(drawn):
    sides, normal, outliers = drawn["outliers"].data
    expected = OneClassSVM(gamma=1, nu=0.1).fit(X[Y == 0]).predict(mesh_of(sides))
    assert np.mean((np.ravel(sides.z) > 0) == (expected < 0)) > 0.99
    assert sorted(outliers.x) == pytest.approx(sorted(X[Y == 1, 0]), abs=0.005)
    assert (len(normal.x), len(ringed(outliers))) == (40, 0)


def test_rows_that_no_hard_margin_separates_are_drawn_alone(drawn):
    assert [len(trace.x) for trace in drawn["inseparable"].data] == [40, 40]
    assert "no hard margin exists" in drawn["inseparable"].layout.annotations[0].text


def test_only_the_first_settings_at_the_smallest_size_and_seed_are_drawn():
    study = gpubench.Study(size=[900, 50], seed=[3, 1], C=range(1, 9), task="svm,kernel-matrix")
    cells = cells_to_draw(make_plan(study, ["sklearn", "numpy"]).cells)
    assert {(cell.size, cell.seed, cell.task) for cell in cells} == {(50, 1, "svm")}
    assert len(cells) == 2 * MOST_SETTINGS


def test_a_solver_that_shows_only_its_weights_is_drawn(tmp_path):
    study = gpubench.Study(
        data="blobs", size=100, normalization="standard", kernel="linear", backend="liblinear"
    )
    (chart,) = boundary_charts(gpubench.run(study, tmp_path, quiet=True), read_header(tmp_path))
    assert "ok (liblinear)" in chart.spec["layout"]["annotations"][0]["text"]
