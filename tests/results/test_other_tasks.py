"""Advice, collapses and comparisons for regression and outlier detection."""

import numpy as np
import pytest
from scipy import stats

from gpubench.data.origin import Target
from gpubench.measure.predictions import encode_values
from gpubench.measure.scoring import held_out_scores
from gpubench.report.findings import findings
from gpubench.results.accuracy import accuracy_by_setting, best_normalization
from gpubench.results.agreement import agreements
from gpubench.results.collapse import collapses
from gpubench.results.comparison import compare
from gpubench.study.metrics import Predictions
from tests.frames import cell, results

TRUTH = np.random.default_rng(0).normal(size=2000)
IS_OUTLIER = np.arange(2000) % 4 == 0
NO_SAMPLES = dict.fromkeys(["fit_samples", "fit_waits", "predict_samples", "predict_waits"])


def regression(predicted, truth=TRUTH, **changes):
    scores = held_out_scores(Target.VALUES, Predictions(truth, predicted))
    own = {"task": "svr", "loss": None, "epsilon": 0.1, "baseline_r2": 0, "train_r2": scores["r2"]}
    own |= {"predictions": encode_values(predicted), "decision_range": np.ptp(predicted)}
    return cell(np.nan, **NO_SAMPLES | scores | own | changes)


def detection(decisions, is_outlier=IS_OUTLIER, **changes):
    rows = Predictions(is_outlier.astype(int), (decisions < 0).astype(int), decisions[:, None])
    own = {"task": "one-class", "C": None, "loss": None, "nu": 0.1, "baseline_roc_auc": 0.5}
    own |= {"decision_range": np.ptp(decisions), "objective": -50.0, "tol": 1e-3}
    return cell(np.nan, **NO_SAMPLES | held_out_scores(Target.OUTLIERS, rows) | own | changes)


def noise(seed, rows=2000):
    return np.random.default_rng([1, seed]).normal(size=rows)


def rival(*fits):
    return best_normalization(results(*fits)).iloc[1]


def test_the_interval_of_r2_is_that_of_a_paired_t_test_on_squared_errors():
    ours, theirs = [], []
    for seed in range(0, 20, 2):
        good, poor = TRUTH + 0.5 * noise(seed), TRUTH + 0.6 * noise(seed + 1)
        found = rival(regression(good), regression(poor, normalization="minmax"))
        assert found["normalization"] == "minmax" and found["clearly_worse"]
        paired = stats.ttest_rel((poor - TRUTH) ** 2, (good - TRUTH) ** 2)
        ours.append((found["low"], found["high"]))
        theirs.append(paired.confidence_interval() / TRUTH.var())
    assert np.mean(ours) == pytest.approx(np.mean(theirs))
    assert np.diff(ours).mean() == pytest.approx(np.diff(theirs).mean(), rel=0.2)


@pytest.mark.parametrize(("outliers", "groups"), [(3, 3), (500, 20)])
def test_few_outliers_make_few_groups_for_the_interval(outliers, groups):
    assert len(detection(TRUTH, np.arange(2000) < outliers)["jackknife"]["roc_auc"]) == groups


@pytest.mark.parametrize("outliers", [4, 100])
def test_equally_good_detectors_are_told_apart_in_at_most_one_case_of_twenty(outliers):
    is_outlier = np.arange(400) < outliers

    def told_apart(trial):
        one, other = (noise(2 * trial + side, 400) - is_outlier for side in (0, 1))
        return [
            detection(one, is_outlier, data=str(trial)),
            detection(other, is_outlier, data=str(trial), normalization="minmax"),
        ]

    ranking = best_normalization(results(*(fit for n in range(150) for fit in told_apart(n))))
    assert 1 <= ranking["clearly_worse"].sum() <= stats.binom.ppf(0.99, 150, 0.05)


def test_seeds_that_repeat_one_split_prove_no_more_than_one():
    good, poor = TRUTH + 0.5 * noise(0), TRUTH + 0.51 * noise(1)

    def low(seeds):
        fits = [regression(good, seed=seed) for seed in seeds]
        return rival(*fits, *(regression(poor, normalization="b", seed=seed) for seed in seeds)).low

    assert low(range(10)) == pytest.approx(low([0]))


def test_a_fit_that_one_wild_prediction_ruins_is_not_called_a_tie():
    good = TRUTH + 0.5 * noise(0)
    frame = results(regression(good), regression(np.append(good[:-1], 500), normalization="minmax"))
    advice, ruined = (found[0] for found in list(findings(frame).values())[1:3])
    assert advice.verdict == "Use the data as it is (none). By R² (baseline 0.000), at C 1."
    assert "(below the baseline)" in advice.evidence
    assert "wild predictions" in ruined.verdict


def test_a_leader_that_is_little_better_than_the_baseline_says_so():
    shifts = {"none": -1, "standard": 0.1}
    fits = (detection(TRUTH - s * IS_OUTLIER, normalization=name) for name, s in shifts.items())
    (advice,) = findings(results(*fits))["Which normalization to use"]
    assert advice.verdict.startswith("Use standard. Even the best barely beats calling every row")


def test_one_outlier_gives_no_interval_and_none_gives_no_advice():
    def advice(is_outlier):
        fits = (detection(noise(n), is_outlier, normalization=f"n{n}") for n in (0, 1))
        return findings(results(*fits))["Which normalization to use"][0]

    assert "too few test rows" in advice(np.arange(2000) == 0).evidence
    assert "ROC AUC is not defined" in advice(np.zeros(2000, bool)).verdict


@pytest.mark.parametrize("fit", [cell, lambda **axes: regression(TRUTH, **axes)])
def test_a_fit_on_erased_data_cannot_lead(fit):
    fits = [fit(normalization=name, dtype="float32") for name in ("none", "minmax", "standard")]
    fits[0]["erased_features"] = "'time'"
    assert set(best_normalization(results(*fits))["normalization"]) == {"minmax", "standard"}


def test_tasks_on_one_dataset_keep_their_own_scores():
    frame = results(cell(0.8), regression(TRUTH / 2), detection(-1.0 * IS_OUTLIER))
    table = accuracy_by_setting(frame).set_index("metric")["score"]
    assert table.to_dict() == pytest.approx({"accuracy": 0.8, "r2": 0.75, "roc_auc": 1}, abs=0.001)


@pytest.mark.parametrize(
    ("fit", "symptom", "words"),
    [
        (regression(0 * TRUTH, kernel_mean=0.0), "one value", "identity"),
        (regression(noise(0), train_r2=0.99), "below the baseline", "overfits"),
        (regression(0.002 * TRUTH), "at the baseline", "underfits"),
        (detection(0 * TRUTH, kernel="linear", objective=0.0), "one value", "origin lies inside"),
        (
            detection(TRUTH - IS_OUTLIER, kernel="poly", objective=1e-3, kernel_mean=0.01),
            "only noise",
            "origin lies inside",
        ),
        (detection(TRUTH + IS_OUTLIER, kernel="linear"), "below the baseline", "origin's side"),
    ],
)
def test_a_fit_that_learnt_nothing_says_why(fit, symptom, words):
    (found,) = collapses(results(fit)).to_dict("records")
    assert found["symptom"] == symptom
    assert words in found["reason"]


def test_a_detector_that_ranks_well_learnt_something_though_it_flags_no_row():
    assert collapses(results(detection(9 + TRUTH - 2 * IS_OUTLIER), regression(TRUTH / 2))).empty


def test_backends_disagree_on_values_beyond_the_solvers_tolerance():
    shifts = {"a": 0, "b": 0.003, "c": 0.2}
    pairs = agreements(results(*(regression(TRUTH + s, backend=b) for b, s in shifts.items())))
    assert dict(zip(pairs["backend"] + pairs["backend_other"], pairs["disagree"], strict=True)) == {
        "ab": False,
        "ac": True,
        "bc": True,
    }


@pytest.mark.parametrize(
    ("fit", "metric", "old", "new", "verdict"),
    [
        (regression, "r2", 0.70, 0.68, "worse"),
        (regression, "r2", 0.70, 0.695, "same"),
        (regression, "r2", -300, -301, "same"),
        (detection, "roc_auc", 0.9, 0.88, "worse"),
        (detection, "roc_auc", 0.9, 0.95, "better"),
    ],
)
def test_a_fall_of_the_tasks_metric_is_a_regression(fit, metric, old, new, verdict):
    runs = (results(cell(**NO_SAMPLES), fit(TRUTH, **{metric: score})) for score in (old, new))
    changes = compare(*runs).changes.set_index("measure")["verdict"]
    assert (changes[metric], changes["accuracy"]) == (verdict, "same")


def test_other_rows_for_one_task_leave_the_cells_of_another_comparable():
    frame = results(cell(**NO_SAMPLES), detection(TRUTH))
    found = compare(frame, frame, other_data=["blobs for one-class"])
    assert (set(found.changes["task"]), set(found.only_old["task"])) == ({"svm"}, {"one-class"})
