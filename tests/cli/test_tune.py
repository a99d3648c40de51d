import pandas as pd
import pytest
from typer.testing import CliRunner

from gpubench.cli.app import app
from gpubench.errors import InputError


def test_tune_prints_the_winner_and_never_overwrites(tmp_path):
    command = ["tune", "--data", "iris", "--C", "1,10", "--gamma", "0.1", "--out", str(tmp_path)]
    output = CliRunner().invoke(app, command).output
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert len(scores) == 12
    assert f"{scores['accuracy'].max():.2%} over the folds" in output
    assert (tmp_path / "pipeline.py").read_text() in output
    assert (tmp_path / "tuning.html").stat().st_size > 0
    refusal = CliRunner().invoke(app, command).exception
    assert isinstance(refusal, InputError) and "would be lost" in str(refusal)


@pytest.mark.parametrize(
    ("options", "column", "words", "panels"),
    [
        ("--data iris --C 1,10 --loss hinge,squared-hinge", "accuracy", "%", "squared-hinge"),
        ("--task svr --size 100 --C 1,10", "r2", "RMSE", "epsilon 0.3"),
        ("--task one-class --data wine", "roc_auc", "ROC AUC", "gamma against nu"),
    ],
)
def test_every_task_has_its_score_in_the_terminal_and_its_axes_on_the_page(
    tmp_path, options, column, words, panels
):
    shared = f"--normalization standard --gamma 0.1,1 --folds 3 --out {tmp_path}"
    done = CliRunner().invoke(app, ["tune", *options.split(), *shared.split()])
    assert done.exit_code == 0, done.exception
    best = pd.read_csv(tmp_path / "scores.csv")[column].max()
    shown = f"{best:.2%}" if column == "accuracy" else f"{best:.4f}"
    page = (tmp_path / "tuning.html").read_text()
    assert f"{shown} over the folds" in done.output and words in done.output
    assert "no effect" not in done.output
    assert shown in page and panels in page
