"""All the tasks in one study, on one file, through every command."""

import json
import re

import numpy as np
import pandas as pd
import pytest

STUDY = """
data = "parts.csv"
task = ["svm", "svr", "one-class", "kernel-matrix"]
label = "grade"
normalization = ["none", "standard"]
kernel = "rbf"
gamma = "auto"
C = [1, 10]
backend = "sklearn"
tol = 1e-5
"""


@pytest.fixture
def summary(command, tmp_path):
    """Runs the study into `old`. The weight is noise, and hides the length unless normalized."""
    rng = np.random.default_rng(0)
    length = rng.normal(size=400)
    table = {"length": length, "weight": rng.normal(0, 1000, 400), "grade": abs(length).round()}
    pd.DataFrame(table).to_csv(tmp_path / "parts.csv", index=False)
    (tmp_path / "study.toml").write_text(STUDY)
    code, out, _ = command("run", "study.toml", "--nu", "0.1,0.2", "--normal", "0", "--out", "old")
    assert code == 0
    return out


def test_each_task_gets_its_scores_its_advice_and_its_rows_in_an_export(command, summary):
    assert "14 cells: 14 ok" in summary
    for heading in ("Accuracy in %", "R²", "ROC AUC"):
        assert re.search(f"^{heading}: parts.csv", summary, re.MULTILINE)
    for task, metric in {"svm": "accuracy", "svr": "R²", "one-class": "ROC AUC"}.items():
        assert f"rbf, {task}: Use standard. By {metric} (baseline " in summary
    readers = {"csv": pd.read_csv, "parquet": pd.read_parquet, "json": pd.read_json}
    for ending, read in readers.items():
        assert command("export", "old", f"table.{ending}")[0] == 0
        scored = read(f"table.{ending}").groupby("task")[["accuracy", "r2", "roc_auc"]].count()
        assert (
            scored.loc[["svm", "svr", "one-class"]].to_numpy().tolist() == (4 * np.eye(3)).tolist()
        )


def test_a_run_is_continued_and_a_lower_score_fails_the_comparison(command, summary, tmp_path):
    arguments = ["run", "study.toml", "--nu", "0.1,0.2", "--out", "old", "--normal"]
    assert "14 reused, 0 to run" in command(*arguments, "0")[2]
    assert "the data parts.csv for one-class" in command(*arguments, "1")[2]

    (tmp_path / "new").mkdir()
    (tmp_path / "new/run.json").write_text((tmp_path / "old/run.json").read_text())
    records = map(json.loads, (tmp_path / "old/records.jsonl").read_text().splitlines())
    lowered = (r | {"r2": r["r2"] - 0.05} if "r2" in r else r for r in records)
    (tmp_path / "new/records.jsonl").write_text("".join(json.dumps(r) + "\n" for r in lowered))
    code, out, _ = command("compare", "old", "new")
    assert code == 1
    assert "Regression in 4 of 14 common cells" in out
    assert re.search("1 in 100 of accuracy, balanced accuracy, .*R²", out)
    assert len(re.findall(r" r2 .* -0\.05", out)) == 4
