"""Fits that learnt nothing, and why."""

import numpy as np
import pandas as pd

from gpubench.measure.causes import causes
from gpubench.results.accuracy import answers

# Standard errors of the test set within which an accuracy is the baseline's.
NOISE = 2


def collapses(frame: pd.DataFrame) -> pd.DataFrame:
    """The problems whose fit is no better than always guessing the most common class.

    Returns their rows with a `symptom` (`one class`, `below the baseline` or `at the baseline`)
    and a `reason` in words.
    """
    fits = answers(frame)
    fits = fits[fits["accuracy"].notna()]
    baseline, gain = fits["majority_accuracy"], fits["accuracy"] - fits["majority_accuracy"]
    noise = NOISE * (baseline * (1 - baseline) / fits["n_test"]) ** 0.5
    # With a rare class, a useful model can be barely more accurate than the baseline.
    guessing = fits["balanced_accuracy"] <= 1 / fits["n_classes"] + noise
    symptom = np.select(
        [fits["n_predicted_classes"] == 1, gain < 0, (gain <= noise) & guessing],
        ["one class", "below the baseline", "at the baseline"],
        default="",
    )
    fits = fits.assign(symptom=symptom)[symptom != ""]
    return fits.assign(reason=[_reason(fit) for fit in fits.to_dict("records")])


def _reason(fit: dict) -> str:
    found = ["the fit did not converge"] if fit["status"] == "unconverged" else []
    if found := found + causes(fit):
        return "; ".join(found)
    if fit["kernel"] == "sigmoid":
        return "this kernel is indefinite and can do worse than guessing; try rbf"
    if fit["train_accuracy"] > (1 + fit["accuracy"]) / 2:
        return "it overfits: the training rows score far higher"
    return "it underfits: the training rows score little better"
