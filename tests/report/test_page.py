import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_moons

import gpubench
from gpubench.errors import InputError
from gpubench.report.page import write_report
from gpubench.report.tuned import write_tuning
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
    return open_page(write_report(run))


@pytest.fixture
def page(report):
    page, faults = report
    yield page
    assert faults == []


def test_the_sections_that_have_data_are_drawn(page):
    assert page.locator(".figure:has(.main-svg .trace, .main-svg .hm) h2").all_inner_texts() == [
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
    assert "support vectors" in figure.locator(".hovertext").text_content()
    with page.expect_download() as download:
        figure.locator(".modebar-btn").first.click()
    assert download.value.path().read_bytes().startswith(b"\x89PNG")


def test_the_table_filters_and_sorts(page, run):
    table, frame = page.locator("#cells"), gpubench.load(run)
    assert table.locator("output").inner_text() == "1 to 25 of 48"
    table.get_by_label("Filter by words").fill("RBF sklearn")
    table.get_by_label("normalization").select_option("none")
    table.get_by_role("button", name="support vectors").click()
    column = table.locator("th button").all_inner_texts().index("support vectors") + 1
    wanted = frame.query("kernel == 'rbf' and backend == 'sklearn' and normalization == 'none'")
    shown = table.locator(f"td:nth-child({column})").all_inner_texts()
    assert list(map(int, shown)) == sorted(wanted["n_support"])


def test_names_from_the_data_stay_text(page):
    assert page.locator("h1").inner_text() == FILE
    assert FILE in page.locator(".gtitle").first.text_content()
    legends = set(page.locator(".legendtext").all_text_contents())
    assert {COLUMN, "<i>y</i>", *(f"class {label}" for label in LABELS)} <= legends


def test_each_task_has_its_own_figures_and_columns(open_page, tmp_path):
    study = gpubench.Study(
        size=60,
        normalization="standard",
        kernel="rbf",
        gamma=1,
        epsilon=[0, 0.1, 1],
        nu=[0.1, 0.2, 0.5],
        backend="sklearn",
        grid=[{"task": "svr", "data": "sinc"}, {"task": "one-class", "data": "moons"}],
    )
    frame = gpubench.run(study, tmp_path, quiet=True)
    page, faults = open_page(write_report(tmp_path))
    drawn = page.locator(".figure:has(.main-svg .trace, .main-svg .hm) h2").all_inner_texts()
    scores = ["R²", "R² against epsilon", "ROC AUC", "ROC AUC against nu"]
    assert drawn == [*scores, "Decision boundaries"]
    assert page.locator(".figure").last.locator("option").count() == 2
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
    assert faults == []


def test_a_run_with_no_records_is_a_clear_error(run, tmp_path):
    shutil.copy(run / "run.json", tmp_path)
    with pytest.raises(InputError, match="no results yet"):
        write_report(tmp_path)
