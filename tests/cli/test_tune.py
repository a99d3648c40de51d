import pandas as pd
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
