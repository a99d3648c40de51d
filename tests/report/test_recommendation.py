import json

import pytest

from gpubench.errors import InputError
from gpubench.report import standings
from gpubench.report.findings import findings
from gpubench.results.scores import judged_by
from tests.frames import cell, results
from tests.report.test_summary import summary

RARE = {"majority_accuracy": 0.98, "majority_share": 0.98}
CONSTANT = cell(0.98, balanced_accuracy=0.5, n_predicted_classes=1, **RARE)
WEIGHTED = cell(0.8, balanced_accuracy=0.74, kernel="linear", class_weight="balanced", **RARE)


def advice(*cells, metric=None):
    (found,) = findings(judged_by(results(*cells), metric))["Recommendation"]
    return found


def test_it_says_which_how_sure_and_at_what_cost_and_comes_first():
    cells = [
        cell(0.7, kernel="linear"),
        cell(0.9, normalization="standard", fit_s=0.5),
        cell(0.8, normalization="standard", gamma="auto"),
        cell(0.899, normalization="minmax", fit_s=0.1),
        cell(0.99, kernel="poly", status="unchecked"),
    ]
    found = advice(*cells)
    assert found.verdict == "Use the rbf kernel with standard normalization (gamma scale, C 1)."
    for words in (
        "accuracy 90.0%, against a baseline of 50.0%",
        "standard error of 0.7 points",
        "1 may be as good (95% confidence): rbf with minmax normalization (89.9%)",
        "500 ms to fit",
        "minmax normalization fits in 100 ms",
        "for want of an ok fit at this size: 1 choice",
        "Only C 1 was tried",
    ):
        assert words in found.evidence
    assert found.cells == (0, 1, 3)
    assert "Use the rbf kernel" in summary(results(*cells)).splitlines()[2]


def test_a_rare_class_goes_by_balanced_accuracy():
    found = advice(CONSTANT, WEIGHTED)
    assert found.verdict.startswith("Use the linear kernel with no normalization")
    assert "class weight balanced" in found.verdict
    assert "balanced accuracy 74.0%, against a baseline of 50.0%" in found.evidence


def test_a_constant_classifier_is_never_recommended():
    by_accuracy = advice(CONSTANT, WEIGHTED, metric="accuracy").verdict
    assert by_accuracy.startswith("Use none") and "--metric balanced-accuracy" in by_accuracy
    ranks_well = CONSTANT | {"roc_auc": 0.9, "baseline_roc_auc": 0.5}
    weighted = WEIGHTED | {"roc_auc": 0.8, "baseline_roc_auc": 0.5}
    assert advice(ranks_well, weighted, metric="roc-auc").verdict.startswith("Use the linear")
    alone = advice(ranks_well, ranks_well | {"normalization": "minmax"}, metric="roc-auc").verdict
    assert alone.startswith("Use none") and "--class-weight balanced" in alone


def test_a_lead_over_the_baseline_that_may_be_luck_is_called_a_guess():
    found = advice(cell(0.58, n_test=50), cell(0.5, kernel="linear", n_test=50))
    assert found.verdict.startswith("No setting clearly beats guessing")


def test_a_choice_that_ties_for_want_of_seeds_is_not_called_as_good():
    leader = [cell(0.93, seed=seed) for seed in range(5)]
    few = cell(0.9, normalization="minmax"), cell(0.8, normalization="minmax", seed=1)
    found = findings(results(*leader, *few))
    evidence = found["Recommendation"][0].evidence
    assert "to judge: rbf with minmax normalization (85.0%, but ok on only 2 seeds)" in evidence
    assert "as good" not in evidence and "ahead" not in evidence
    verdict = found["Which normalization to use"][0].verdict
    assert "Too few seeds to judge minmax" in verdict and "difference" not in verdict


def test_a_metric_that_was_not_recorded_is_refused():
    with pytest.raises(InputError, match="They have: accuracy, balanced-accuracy"):
        advice(cell(), metric="f1")


@pytest.mark.parametrize(("unseen", "differs"), [(0.55, True), (0.5, False)])
def test_copied_test_rows_give_both_scores_and_a_word_on_the_order(unseen, differs):
    facts = json.dumps({"label": "type", "label_guessed": True, "left_out": {"no": "id"}})
    shared = {"repeated_share": 0.29, "data_facts": facts}
    frame = results(
        cell(0.669, unseen_accuracy=0.536, **shared),
        cell(0.56, unseen_accuracy=unseen, normalization="standard", **shared),
    )
    text = summary(frame, width=1000)
    assert "66.9% on all test rows and 53.6% on the rest" in text
    assert "The label 'type' is a guess" in text and "Left out as an ID: 'no'" in text
    assert ("(gamma scale, C 1) leads, with 55.0% against 53.6%" in text) is differs
    assert ("Without the copied test rows, standard leads" in text) is differs


def test_copies_that_favour_another_gamma_get_a_word():
    found = advice(
        cell(0.67, gamma=1.0, unseen_accuracy=0.53, repeated_share=0.29),
        cell(0.6, unseen_accuracy=0.57, repeated_share=0.29),
        cell(0.55, kernel="linear", unseen_accuracy=0.5, repeated_share=0.29),
    )
    assert "(gamma 1, C 1)" in found.verdict
    assert "(gamma scale, C 1) leads, with 57.0% against 53.0%" in found.evidence


def test_each_finding_has_exactly_its_cells():
    flat = {"n_predicted_classes": 1, "normalization": "minmax", "predictions": "0000"}
    frame = results(
        cell(kernel="poly", backend="sklearn", status="timeout"),
        cell(0.5, **flat),
        cell(),
        cell(0.5, backend="sklearn", **flat),
        cell(backend="sklearn", predictions="1111"),
        cell(seed=1),
    )
    found = findings(frame)
    (nothing,), (fastest,) = found["Fits that learnt nothing"], found[standings.TITLE]
    assert (nothing.cells, nothing.evidence[:6]) == ((1, 3), "2 fits")
    assert [each.cells for each in found["Fits not to rely on"]] == [(2, 4), (0,)]
    assert found["Speed-up"][0].cells == fastest.cells == (1, 2, 3, 4)
    assert "of 2 cases" in fastest.verdict  # the seed that only one backend ran is no win


@pytest.mark.parametrize(
    ("normalized", "at_fewer_rows", "choice"),
    [(0.899, "timeout", "standard"), (0.88, "timeout", "no"), (0.899, "ok", "no")],
)
def test_a_setting_that_stalls_a_backend_gives_way_to_its_equal(normalized, at_fewer_rows, choice):
    found = advice(
        cell(0.9, backend="numpy"),
        cell(None, backend="sklearn", status="timeout"),
        cell(0.8, backend="sklearn", status=at_fewer_rows, size=100, n_train=100),
        cell(normalized, backend="numpy", normalization="standard"),
    )
    assert f"with {choice} normalization" in found.verdict
    assert ("a little higher" in found.evidence) == (choice == "standard")
