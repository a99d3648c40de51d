import numpy as np
import pandas as pd
import pytest

from gpubench.report.figures.accuracy import accuracy_curves, accuracy_maps
from gpubench.report.figures.shares import share_charts
from gpubench.report.figures.timing import cost_curves, speedup_charts
from gpubench.report.figures.tuning import tuning_map
from gpubench.results.scores import judged_by
from tests.frames import cell, grid, results


def test_every_setting_is_on_a_heat_map_with_its_own_accuracy():
    cells = grid(normalization="ab", kernel=["poly", "rbf"], gamma=[1.0, "scale"], C=range(1, 8))
    for index, row in enumerate(cells):
        row["accuracy"] = 0.5 + index / 200
    charts = list(accuracy_maps(results(*cells)))
    drawn = np.concatenate([chart.figure().data[0].z for chart in charts], axis=None)
    assert sorted(drawn) == [row["accuracy"] for row in cells]
    assert charts[0].title == "blobs, C 1, 1,000 rows"


def test_a_heat_map_goes_by_the_chosen_metric_and_has_a_row_for_each_class_weight():
    rare = {"majority_accuracy": 0.97, "baseline_balanced_accuracy": 0.5}
    frame = results(
        cell(0.97, class_weight="none", balanced_accuracy=0.5, **rare),
        cell(0.98, class_weight="balanced", balanced_accuracy=0.8, **rare),
    )
    figure = next(accuracy_maps(frame)).figure()
    assert figure.data[0].y == ("none, class weight none", "none, class weight balanced")
    assert figure.data[0].z == ([0.5], [0.8])
    assert "Test balanced accuracy" in figure.layout.annotations[0].text
    # One point above a baseline of 97% is a third of what there is to gain, so it gets the blue.
    (heat,) = next(accuracy_maps(judged_by(frame, "accuracy"))).figure().data
    assert (heat.z, heat.zmin, heat.zmax) == (([0.97], [0.98]), 0.97, 0.98)


def test_a_curve_runs_along_one_axis_with_training_accuracy_beside_it():
    frame = results(
        cell(0.7, C=np.inf, train_accuracy=1.0),
        cell(0.8, C=0.1),
        cell(0.9),
        cell(0.1, seed=1),
        cell(kernel="linear"),
    )
    (chart,) = accuracy_curves(frame, "C")
    test, training = chart.figure().data
    assert (test.x, test.y) == (("0.1", "1", "inf"), (0.8, 0.9, 0.7))
    assert training.y == (0.8, 0.9, 1.0)
    assert not list(accuracy_curves(frame, "gamma"))


def test_times_are_those_of_ok_fits_and_a_timeout_is_marked_at_its_limit():
    frame = results(
        cell(backend="sklearn", size=100, fit_s=0.5),
        cell(backend="sklearn", size=200, fit_s=0.7, status="unconverged"),
        cell(backend="sklearn", size=400, status="timeout"),
        cell(backend="cupy", size=400, fit_s=0.125, transfer_s=0.125),
    )
    (chart,) = cost_curves(frame)
    points = {
        trace.name: [(x, y) for x, y in zip(trace.x, trace.y, strict=True) if y > 0]
        for trace in chart.figure().data
    }
    assert points == {
        "sklearn": [(100, 0.5)],
        "sklearn timed out": [(400, 2.0)],
        "cupy": [(400, 0.125)],
        "cupy with transfer": [(400, 0.25)],
    }
    (speedup,) = next(speedup_charts(frame)).figure().select_traces({"name": "cupy, at least"})
    assert (speedup.y, speedup.marker.symbol) == ((8.0,), "triangle-up-open")


def test_shares_add_up_to_the_whole_distance():
    frame = results(cell(n_features=30, feature_shares={"area": 0.7, "radius": 0.1}))
    bars = {bar.name: bar.x[0] for bar in next(share_charts(frame)).figure().data}
    assert bars == pytest.approx({"area": 0.7, "radius": 0.1, "other features": 0.2})


def test_the_tuning_map_puts_each_score_at_its_c_and_gamma():
    scores = pd.DataFrame(
        {
            "kernel": ["rbf"] * 4 + ["linear"] * 2,
            "C": [10.0, 10.0, 2.0, 2.0, 10.0, 2.0],
            "gamma": [0.5, 4.0, 0.5, 4.0, None, None],
            "accuracy": [0.9, 0.8, 0.7, 0.6, 0.55, 0.5],
        }
    ).assign(normalization="minmax", scale=1.0, degree=None, coef0=None, accuracy_std=0.01)
    line, _, heat, star = tuning_map(scores).figure().data
    assert (heat.x, heat.y, heat.z) == (("2", "10"), ("0.5", "4"), ([0.7, 0.9], [0.6, 0.8]))
    assert (star.x, star.y) == (("10",), ("0.5",))
    assert line.y == (0.5, 0.55)
    assert heat.text == (["70.0", "90.0"], ["60.0", "80.0"])
    _, _, heat, star = tuning_map(scores.assign(converged=scores["accuracy"] < 0.9)).figure().data
    assert (star.x, star.y, heat.text[0][1]) == (("10",), ("4",), "(90.0)")
