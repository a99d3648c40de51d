import math

import numpy as np
import pytest
from sklearn import metrics

from gpubench.study.metrics import METRICS, Predictions

rng = np.random.default_rng(0)
CLASSES = Predictions(rng.choice([0, 1, 1, 1, 3], 300), rng.choice([0, 1, 3], 300))
VALUES = Predictions(truth := rng.normal(5e4, 1e4, 300), truth + rng.normal(900, 4e3, 300))
is_outlier = (rng.random(300) < 0.2).astype(int)
decisions = (rng.normal(0.8, 1, 300) - is_outlier).round(1)  # with ties
OUTLIERS = Predictions(is_outlier, (decisions < 0).astype(int), decisions[:, None])

REFERENCES = {
    "accuracy": (CLASSES, metrics.accuracy_score),
    "balanced_accuracy": (CLASSES, metrics.balanced_accuracy_score),
    "f1": (CLASSES, lambda *pair: metrics.f1_score(*pair, average="macro")),
    "r2": (VALUES, metrics.r2_score),
    "rmse": (VALUES, metrics.root_mean_squared_error),
    "mae": (VALUES, metrics.mean_absolute_error),
    "roc_auc": (OUTLIERS, lambda truth, _: metrics.roc_auc_score(truth, -decisions)),
    "false_alarm_rate": (OUTLIERS, lambda *pair: 1 - metrics.recall_score(*pair, pos_label=0)),
    "detection_rate": (OUTLIERS, metrics.recall_score),
}


@pytest.mark.parametrize("name", METRICS)
def test_a_metric_is_scikit_learns(name):
    rows, reference = REFERENCES[name]
    assert METRICS[name].score(rows) == pytest.approx(reference(rows.truth, rows.predicted))


@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_the_scores_of_a_numeric_target_follow_its_unit(factor):
    scaled = Predictions(factor * VALUES.truth, factor * VALUES.predicted)
    assert METRICS["r2"].score(scaled) == pytest.approx(METRICS["r2"].score(VALUES))
    assert METRICS["rmse"].score(scaled) / factor == pytest.approx(METRICS["rmse"].score(VALUES))


def test_a_metric_that_is_not_defined_is_missing():
    normal_only = OUTLIERS.at(is_outlier == 0)
    assert math.isnan(METRICS["roc_auc"].score(normal_only))
    assert math.isnan(METRICS["detection_rate"].score(normal_only))
    assert math.isnan(METRICS["r2"].score(Predictions(np.ones(5), np.arange(5.0))))
