import numpy as np
import pytest
from scipy import stats

from gpubench.results.accuracy import accuracy_by_setting, best_normalization
from gpubench.results.agreement import agreements
from gpubench.results.approximate import approximations
from gpubench.results.collapse import collapses
from tests.frames import cell, results

TRIALS = 60


def seeded(**accuracies):
    return results(
        *(
            cell(accuracy, normalization=name, seed=seed)
            for name, values in accuracies.items()
            for seed, accuracy in enumerate(values)
        )
    )


def test_the_interval_is_that_of_a_paired_t_test():
    standard, none = [0.70, 0.80, 0.90, 0.75], [0.67, 0.75, 0.87, 0.70]
    leader, rival = best_normalization(seeded(none=none, standard=standard)).itertuples()
    assert leader.normalization == "standard"
    assert (rival.low, rival.high) == pytest.approx(
        stats.ttest_rel(standard, none).confidence_interval()
    )
    assert rival.clearly_worse
    assert stats.ttest_ind(standard, none).pvalue > 0.05


@pytest.mark.parametrize("seeds", [1, 5])
def test_equally_good_normalizations_are_rarely_told_apart(seeds):
    random = np.random.default_rng(0)

    def noisy(**axes):
        right = random.random(2000) < 0.8
        return cell(right.mean(), predictions=(right + 48).astype("u1").tobytes().decode(), **axes)

    frame = results(
        *(
            noisy(data=f"d{trial}", normalization=name, seed=seed)
            for trial in range(TRIALS)
            for name in "abcd"
            for seed in range(seeds)
        )
    )
    false_alarms = best_normalization(frame).groupby("data")["clearly_worse"].any().sum()
    assert false_alarms <= stats.binom.ppf(0.99, TRIALS, 0.05)


def test_splits_of_the_same_rows_get_the_corrected_interval_of_nadeau_and_bengio():
    standard, none = np.array([0.70, 0.80, 0.90, 0.75]), np.array([0.67, 0.75, 0.87, 0.70])
    rival = best_normalization(seeded(none=none, standard=standard).assign(test_share=0.25)).iloc[1]
    error = np.sqrt((1 / 4 + 250 / 750) * np.var(standard - none, ddof=1))
    assert (rival.low, rival.high) == pytest.approx(stats.t.interval(0.95, 3, 0.04, error))


def test_a_setting_does_not_lead_by_missing_the_hard_seed():
    ranking = best_normalization(seeded(a=[0.89, 0.89], b=[0.9, 0.9, 0.5]))
    assert list(ranking["normalization"]) == ["b", "a"]


@pytest.mark.parametrize(("score", "is_clear"), [(0.56, False), (0.6, True)])
def test_an_older_run_with_a_rare_class_still_gets_an_interval(score, is_clear):
    rare = {"majority_accuracy": 0.9, "n_test": 2000}
    ranking = best_normalization(
        results(cell(0.52, **rare), cell(score, normalization="b", **rare))
    )
    error = np.sqrt(2 * (0.25 / 200 + 0.25 / 1800) / 4)
    assert ranking["high"][1] - ranking["behind"][1] == pytest.approx(1.96 * error, rel=1e-3)
    assert ranking["clearly_worse"][1] == is_clear


def test_with_one_seed_the_test_rows_are_paired():
    def is_clear(rival):
        frame = results(
            cell(0.80, normalization="a", predictions="1" * 1600 + "0" * 400),
            cell(0.79, normalization="b", predictions=rival),
        )
        return best_normalization(frame)["clearly_worse"].any()

    assert is_clear("1" * 1580 + "0" * 420)
    assert not is_clear("0" * 420 + "1" * 1580)


def test_seeds_that_repeat_one_split_do_not_make_one_row_a_clear_difference():
    ranking = best_normalization(seeded(a=[0.9005] * 5, b=[0.9] * 5, c=[0.6] * 5))
    assert list(ranking["clearly_worse"]) == [False, False, True]


def test_a_normalization_competes_with_its_best_converged_setting_at_the_largest_size():
    frame = results(
        cell(0.95, normalization="minmax", C=1.0),
        cell(0.50, normalization="minmax", C=0.01),
        cell(0.80, normalization="none", C=1.0),
        cell(0.99, normalization="none", C=0.01, status="unconverged"),
        cell(0.99, normalization="none", size=100),
    )
    ranking = best_normalization(frame)
    assert ranking[["normalization", "accuracy"]].to_numpy().tolist() == [
        ["minmax", 0.95],
        ["none", 0.80],
    ]


def test_only_seeds_are_averaged_and_an_ok_fit_stands_for_its_problem():
    frame = results(
        cell(0.2, backend="sklearn", status="unconverged"),
        cell(0.8),
        cell(0.9, seed=1),
        cell(0.6, gamma=1.0),
        cell(kernel="linear", status="timeout"),
    )
    table = accuracy_by_setting(frame)
    assert list(table["accuracy"]) == pytest.approx([0.85, 0.6, np.nan], nan_ok=True)
    assert list(table["status"]) == ["ok", "ok", "timeout"]


@pytest.mark.parametrize(
    ("fit", "symptom", "reason"),
    [
        (cell(0.5, n_predicted_classes=1, kernel_mean=0.0), "one class", "identity"),
        (cell(0.505, kernel_mean=1e-4), "at the baseline", "identity"),
        (cell(0.5, kernel_mean=0.999, kernel_spread=1e-4), "at the baseline", "nearly constant"),
        (cell(0.4, dominant_share=0.99, dominant_feature="id"), "below the baseline", "'id' owns"),
        (cell(0.45, train_accuracy=1.0), "below the baseline", "overfits"),
    ],
)
def test_a_collapse_is_flagged_with_its_reason(fit, symptom, reason):
    (found,) = collapses(results(cell(seed=1), fit)).itertuples()
    assert found.symptom == symptom
    assert reason in found.reason


def test_finding_a_rare_class_is_no_collapse():
    frame = results(cell(0.9, majority_accuracy=0.99, balanced_accuracy=0.8))
    assert collapses(frame).empty
    assert collapses(frame.assign(metric="accuracy")).empty


def test_backends_disagree_only_on_clear_rows_of_one_convex_problem():
    frame = results(
        cell(predictions="0011"),
        cell(predictions="0 11", backend="sklearn"),
        cell(predictions="0011", C=2.0),
        cell(predictions="0111", C=2.0, backend="sklearn"),
        cell(predictions="0000", kernel="sigmoid"),
        cell(predictions="1111", kernel="sigmoid", backend="sklearn"),
        cell(predictions="0000", kernel="poly", coef0=-1.0),
        cell(predictions="1111", kernel="poly", coef0=-1.0, backend="sklearn"),
    )
    assert agreements(frame)[["C", "agreement", "disagree"]].to_numpy().tolist() == [
        [1.0, 1.0, False],
        [2.0, 0.75, True],
    ]


@pytest.mark.parametrize("axis", ["run", "tol", "threads"])
def test_a_cell_that_was_measured_again_is_no_new_evidence(axis):
    once = [cell(0.9), cell(0.895, normalization="minmax")]
    again = [row | {axis: str(n) if axis == "run" else n} for n in range(1, 11) for row in once]
    shown = ["normalization", "seeds", "low", "high", "clearly_worse"]
    assert best_normalization(results(*again))[shown].equals(
        best_normalization(results(*once))[shown]
    )


def test_an_approximate_score_is_never_the_svms():
    frame = results(
        cell(0.8, fit_s=2.0),
        cell(0.7, normalization="minmax"),
        cell(normalization="standard", status="timeout"),
        *(
            cell(0.99, normalization=name, backend="nystroem", status="approximate")
            for name in ("none", "standard", "robust")
        ),
    )
    assert list(best_normalization(frame)["accuracy"]) == [0.8, 0.7]
    assert accuracy_by_setting(frame)["accuracy"].max() == 0.8
    beside = approximations(frame)[["score", "exact_score", "exact_fit_s"]].fillna(0)
    assert beside.to_numpy().tolist() == [[0.99, 0.8, 2.0], [0.99, 0, 0], [0.99, 0, 0]]
