from pathlib import Path

import numpy as np
import pandas as pd

import gpubench
from benchmarks.grid import views
from gpubench.results.scores import with_scores


def test_a_run_keeps_its_metric_and_a_report_can_choose_another(command):
    length = np.random.default_rng(0).normal(size=200)
    pd.DataFrame({"length": length, "class": length > 1.2}).to_csv("rare.csv", index=False)
    Path("study.toml").write_text('data = "rare.csv"\nmetric = "f1"\nkernel = "linear"\n')
    axes = "--normalization none,standard --class-weight none,balanced --C 0.02 --backend sklearn"
    code, out, _ = command("run", "study.toml", *axes.split(), "--out", "run")
    assert code == 0 and "class weight balanced). It has F1 " in " ".join(out.split())
    frame = gpubench.load("run")
    assert with_scores(frame)["score"].equals(frame["f1"])
    assert set(with_scores(frame.drop(columns="metric"))["metric"]) == {"balanced_accuracy"}
    assert "It has ROC AUC" in " ".join(command("report", "run", "--metric", "roc-auc")[1].split())
    code, _, error = command("report", "run", "--metric", "rmse")
    assert code == 2 and "no RMSE" in error


def test_asv_tracks_the_metric_of_the_study_beside_the_error_rate():
    found = views(gpubench.Study(task="svm,svr", metric="mae", class_weight="none,balanced"))
    assert (found["svm"].others, found["svr"].others) == ((), ("mae",))
    assert found["svm"].axes["class_weight"] == ["none", "balanced"]
