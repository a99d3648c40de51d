import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_moons

import gpubench
from gpubench.errors import InputError
from gpubench.report.page import write_report
from gpubench.report.tuned import write_tuning
from tests.report.browser import PHONE, WIDE, drawn_figures, flaws, wait_until_drawn
from tests.tuning.in_process import tune

FILE = "<b>moons<!--<script>.csv"
COLUMN = "</script><script>console.error(1)</script>"
LABELS = ["=1+1", "<a href='x'>%{x}</a>"]
X, Y = make_moons(80, noise=0.2, random_state=0)


def write_data(path, X):
    table = {COLUMN: X[:, 0], "<i>y</i>": X[:, 1], "label": np.take(LABELS, Y)}
    pd.DataFrame(table).to_csv(path, index=False)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write_data(folder / FILE, X)
    study = gpubench.Study(
        data=folder / FILE,
        test_data=folder / FILE,
        size=[40, "all"],
        normalization=["none", "standard"],
        kernel=["linear", "rbf"],
        gamma=1,
        C=[0.1, 1, 10],
        backend=["sklearn", "numpy"],
    )
    gpubench.run(study, folder / "run", quiet=True)
    return folder / "run"


@pytest.fixture(scope="module")
def report(run, open_page):
    return open_page(write_report(run), has_touch=True)


@pytest.fixture
def page(report):
    page, faults = report
    page.set_viewport_size({"width": WIDE, "height": 800})
    wait_until_drawn(page)
    yield page
    assert faults == []


def test_the_sections_that_have_data_are_drawn(page):
    assert drawn_figures(page) == [
        "Accuracy",
        "Accuracy against C",
        "Accuracy against size",
        "Decision boundaries",
        "Who owns the distance",
        "Speed-up by setting",
        "Time against distance from the optimum",
        "Score against time",
        "Fit time",
        "Prediction time",
        "Peak host memory",
    ]
    assert page.locator(".figure").count() == 11


def test_a_figure_changes_view_shows_values_on_hover_and_can_be_saved(page):
    figure = page.locator(".figure").first
    assert "80 rows" in figure.locator(".gtitle").text_content()
    figure.locator("select").select_option(index=1)
    assert "40 rows" in figure.locator(".gtitle").text_content()
    figure.locator(".nsewdrag").hover(position={"x": 20, "y": 20}, force=True)
    assert "test accuracy" in figure.locator(".hovertext").text_content()
    with page.expect_download() as download:
        figure.locator(".modebar-btn").first.click()
    assert download.value.path().read_bytes().startswith(b"\x89PNG")


def test_names_from_the_data_stay_text(page):
    assert page.locator("h1").inner_text() == FILE
    assert FILE in page.locator(".gtitle").first.text_content()
    legends = set(page.locator(".legendtext").all_text_contents())
    assert {COLUMN, "<i>y</i>", *(f"class {label}" for label in LABELS)} <= legends


def test_a_point_on_a_boundary_is_named_by_its_features(page):
    figure = page.locator(".figure", has=page.get_by_role("heading", name="Decision boundaries"))
    figure.locator(".point").first.hover(force=True)
    shown = figure.locator(".hovertext").text_content()
    assert f"{COLUMN}: " in shown
    assert "<i>y</i>: " in shown


def test_the_page_is_legible_and_on_a_phone_a_swipe_scrolls_it(page):
    assert flaws(page, WIDE) == flaws(page, PHONE) == []
    figure = page.locator(".figure", has=page.get_by_role("heading", name="Accuracy against C"))
    first, second = (panel.bounding_box() for panel in figure.locator(".nsewdrag").all())
    assert (second["x"], second["y"] > first["y"] + first["height"]) == (first["x"], True)
    figure.evaluate("figure => figure.scrollIntoView()")
    ticks, top = figure.locator(".ytick").all_text_contents(), page.evaluate("scrollY")
    start = figure.locator(".nsewdrag").first.bounding_box()
    touch = page.context.new_cdp_session(page)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 5]):
        point = {"x": start["x"] + 100 + step, "y": start["y"] + 180 - 30 * step}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function("top => scrollY > top + 50", arg=top)
    assert figure.locator(".ytick").all_text_contents() == ticks


def test_each_task_has_its_own_figures_and_columns(open_page, tmp_path):
    study = gpubench.Study(
        size=60,
        normalization="standard",
        kernel="rbf",
        gamma=1,
        epsilon=[0, 0.1, 1],
        nu=[0.1, 0.2, 0.5],
        backend="sklearn",
        grid=[
            {"task": "svr", "data": "sinc"},
            {"task": "one-class", "data": "moons"},
            {"task": "kernel-matrix", "size": [60, 120]},
        ],
    )
    frame = gpubench.run(study, tmp_path, quiet=True)
    page, faults = open_page(write_report(tmp_path))
    drawn = drawn_figures(page)
    scores = ["R²", "R² against epsilon", "ROC AUC", "ROC AUC against nu"]
    assert drawn == [*scores, "Decision boundaries", "Kernel matrix time"]
    assert page.locator(".figure").nth(4).locator("option").count() == 2
    assert flaws(page, WIDE) == flaws(page, PHONE) == []
    shown = page.locator("#cells td").all_inner_texts()
    assert {f"{frame['r2'].max():.3f}", f"{100 * frame['detection_rate'].max():.2f}%"} <= set(shown)
    assert faults == []


def test_the_tuning_page_is_drawn(open_page, tmp_path):
    write_data(tmp_path / FILE, X)
    axes = {"normalization": "none", "kernel": "rbf", "C": [1, 10], "gamma": 0.5}
    result = tune(gpubench.Study(data=tmp_path / FILE, **axes), 2)
    page, faults = open_page(write_tuning(result, tmp_path))
    page.locator(".chart").scroll_into_view_if_needed()
    values = page.locator(".heatmap-label text")
    values.first.wait_for()
    expected = result.scores.sort_values("C")["accuracy"]
    assert values.all_text_contents() == [f"{100 * score:.1f}" for score in expected]
    assert FILE in page.locator("h1").text_content()
    assert flaws(page, WIDE) == flaws(page, PHONE) == faults == []


def test_a_report_loads_no_solver():
    program = "import sys, gpubench.report.page; print({'sklearn', 'numba'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_a_run_with_no_records_is_a_clear_error(run, tmp_path):
    shutil.copy(run / "run.json", tmp_path)
    with pytest.raises(InputError, match="no results yet"):
        write_report(tmp_path)
