import html
import io
import re
import subprocess
import sys

import pandas as pd
import pytest
from rich.console import Console
from typer.testing import CliRunner

import gpubench
from gpubench.cli.app import app
from gpubench.errors import InputError
from gpubench.notebook import tune as notebook
from gpubench.report.tuned import print_tuning, write_tuning
from tests.tuning.in_process import tune


def test_tune_prints_the_winner_writes_its_program_and_never_overwrites(tmp_path):
    command = ["tune", "--data", "iris", "--C", "1,10", "--gamma", "0.1", "--out", str(tmp_path)]
    output = CliRunner().invoke(app, command).output
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert len(scores) == 12
    assert f"{scores['accuracy'].max():.2%} over the folds" in output
    assert (tmp_path / "pipeline.py").read_text() in output
    again = subprocess.check_output([sys.executable, tmp_path / "pipeline.py"], text=True)
    assert f"It is {re.search(r'[0-9.]+%', again)[0]} on 38 test rows" in output
    refusal = CliRunner().invoke(app, command).exception
    assert isinstance(refusal, InputError) and "would be lost" in str(refusal)


@pytest.mark.parametrize(
    ("options", "words", "panels"),
    [
        ({"data": "wine", "loss": "hinge,squared-hinge"}, "most common class", "squared-hinge"),
        ({"task": "svr", "size": 100, "metric": "rmse"}, "Its RMSE", "epsilon 0.3"),
        ({"task": "one-class", "data": "wine"}, "ROC AUC", "gamma against nu"),
    ],
)
def test_the_page_and_a_notebook_say_all_that_the_terminal_does(tmp_path, options, words, panels):
    said = []
    study = gpubench.Study(normalization="standard", gamma=[0.1, 1], C=[0.1, 1, 10], **options)
    result = tune(study, 3, say=said.append)
    print_tuning(result, Console(file=(terminal := io.StringIO())))
    page = write_tuning(result, tmp_path).read_text()
    assert words in terminal.getvalue() and panels in page
    lines = [*said[:-1], *terminal.getvalue().splitlines()]
    phrases = {part.strip(" .:") for line in lines for part in re.split(r"  |\. ", line)}
    for shown in map(html.unescape, (page, notebook.as_html(result))):
        assert [part for part in phrases if part not in shown] == ["The model, as in pipeline.py"]
