import math

import numpy as np

from gpubench.measure.predictions import encode_predictions, encode_values
from gpubench.measure.record import agreement


def test_a_decision_near_zero_is_left_blank():
    decisions = np.array([[1.0], [-1.0], [0.001], [np.nan]])
    assert encode_predictions(np.array([0, 1, 0, 0]), decisions, 2) == "01  "


def test_with_more_classes_only_a_doubt_that_could_change_the_vote_counts():
    # The pairs are (0, 1), (0, 2) and (1, 2). The last row is a tie of all three.
    decisions = np.array([[1, 1, 0], [0, 1, 1], [1, -1, 1]], dtype=float)
    assert encode_predictions(np.zeros(3, int), decisions, 3) == "0  "


def test_agreement_is_judged_where_both_decide():
    assert agreement("0101 0", "0100  ") == 0.75
    assert math.isnan(agreement("0 ", " 1"))


def test_values_agree_within_a_fiftieth_of_the_targets_deviation_or_of_their_size():
    one = encode_values(np.array([0.0, 0.0, 100.0, 1e9]))
    assert agreement(one, encode_values(np.array([0.015, 0.03, 101.0, np.nan]))) == 0.5
