"""What IPython makes of a run and of a figure."""

import html
import pickle

import pandas as pd
import pytest
from sklearn.datasets import load_iris

import gpubench
from gpubench.report.figures.accuracy import accuracy_maps

formatters = pytest.importorskip("IPython.core.formatters")
NAME = "<b>iris"


def shown(value):
    return formatters.DisplayFormatter().format(value)[0]


@pytest.fixture(scope="module")
def frame(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    pd.concat(load_iris(return_X_y=True, as_frame=True), axis=1).to_csv(
        folder / f"{NAME}.csv", index=False
    )
    study = gpubench.Study(data=folder / f"{NAME}.csv", kernel="linear", seed=0, backend="sklearn")
    return gpubench.run(study, folder / "run", quiet=True)


def test_a_run_shows_its_advice_and_scores(frame):
    page = shown(frame)["text/html"]
    assert page.index('class="answer"') < page.index('class="dataframe"')
    assert f"{100 * frame['accuracy'].max():.6g}%" in page
    assert (html.escape(NAME) in page, NAME in page, "<script" in page) == (True, False, False)
    assert shown(gpubench.load(frame.attrs["directory"]))["text/html"] == page


def test_it_is_still_a_plain_table(frame):
    assert type(frame) is pd.DataFrame
    assert 'class="answer"' not in shown(frame.head(2))["text/html"]
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(frame)), frame)
    assert pickle.loads(pickle.dumps(gpubench.load)) is gpubench.load


def test_a_figure_shows_itself_with_or_without_plotlys_extension(frame):
    bundle = shown(next(accuracy_maps(frame)))
    (heat,) = bundle["application/vnd.plotly.v1+json"]["data"]
    assert [score for (score,) in heat["z"]] == frame["accuracy"].tolist()
    assert "Plotly.newPlot" in bundle["text/html"]
    assert len(bundle["text/plain"]) < 200
