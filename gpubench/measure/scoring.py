"""From what a model returns to the scores in its record, for each kind of target."""

from typing import assert_never

import numpy as np

from gpubench.data.origin import Target
from gpubench.data.split import Split
from gpubench.measure.record import Record
from gpubench.study.metrics import Interval, Metric, Predictions, metrics_of

JACKKNIFE_GROUPS = 20  # the interval is then 7% wider than one from every row


def as_labels(rows: Split, output: np.ndarray) -> np.ndarray:
    """What `predict` returned, in the terms of the split's own labels."""
    match rows.target:
        case Target.CLASSES:
            return output
        case Target.VALUES:
            mean, deviation = rows.standardization
            return mean + deviation * output.astype(np.float64)
        case Target.OUTLIERS:
            return (output < 0).astype(np.intp)
        case unknown:
            assert_never(unknown)


def predictions_of(
    rows: Split, output: np.ndarray, decisions: np.ndarray | None = None
) -> Predictions:
    """What `predict` returned for the test rows, as the metrics take it."""
    return Predictions(rows.y_test, as_labels(rows, output), decisions, _rarer_class(rows))


def has_ranking(rows: Split) -> bool:
    """Whether one decision value orders the rows from one class to the other."""
    return len(rows.classes) == 2


def _rarer_class(rows: Split) -> int | None:
    """Of two classes, and the second if they tie."""
    if len(rows.classes) != 2:
        return None
    counts = np.bincount(rows.y_train, minlength=2) + np.bincount(rows.y_test, minlength=2)
    return int(counts[1] <= counts[0])


def baseline_scores(rows: Split) -> Record:
    """The test scores of a model that learnt only the mean, or the most frequent class.

    The F1 of the rarer class is 0 for that guess, so its baseline always guesses that class.
    """
    is_numeric = rows.target is Target.VALUES
    guess = rows.standardization[0] if is_numeric else np.bincount(rows.y_train).argmax()
    n_test, positive = len(rows.y_test), _rarer_class(rows)
    ties = np.zeros((n_test, 1)) if has_ranking(rows) else None

    def score(metric: Metric) -> float:
        constant = positive if metric.name == "f1" and positive is not None else guess
        return metric.score(Predictions(rows.y_test, np.full(n_test, constant), ties, positive))

    return {metric.baseline_column: score(metric) for metric in metrics_of(rows.target)}


def training_scores(rows: Split, output: np.ndarray) -> Record:
    """The scores on the training rows. Those that need decision values are left out."""
    recalled = predictions_of(rows, output)._replace(truth=rows.y_train)
    metrics = (metric for metric in metrics_of(rows.target) if not metric.needs_decisions)
    return {metric.train_column: metric.score(recalled) for metric in metrics}


def held_out_scores(target: Target, predictions: Predictions) -> Record:
    """The scores on the test rows, and what their intervals need."""
    record: Record = {metric.name: metric.score(predictions) for metric in metrics_of(target)}
    if target is not Target.VALUES:
        record["n_predicted_classes"] = len(np.unique(predictions.predicted))
    if replicates := _jackknife(target, predictions):
        record["jackknife"] = replicates
    return record


def unseen_scores(rows: Split, predictions: Predictions) -> Record:
    """The scores without the test rows that copy a training row, if some do and some do not."""
    if rows.repeated.all() or not rows.repeated.any():
        return {}
    rest = predictions.at(~rows.repeated)
    return {m.unseen_column: m.score(rest) for m in metrics_of(rows.target) if m.choosable}


def _jackknife(target: Target, predictions: Predictions) -> dict[str, list[float]]:
    """Each metric with one group of test rows left out at a time.

    The groups depend on the truth alone, so the values of two fits on the same rows pair up.
    """
    metrics = [metric for metric in metrics_of(target) if metric.interval is Interval.JACKKNIFE]
    if not metrics:
        return {}
    groups, count = _groups(target, predictions.truth)
    if count < 2:
        return {}
    scores = np.array(
        [
            [metric.score(rest) for metric in metrics]
            for rest in (predictions.at(groups != group) for group in range(count))
        ]
    )
    return {
        metric.name: [float(f"{value:.8g}") for value in values]
        for metric, values in zip(metrics, scores.T, strict=True)
        if np.isfinite(values).all()
    }


def _groups(target: Target, truth: np.ndarray) -> tuple[np.ndarray, int]:
    """Each row's group, and their number.

    Every group has rows of every class. A rare class so makes for few groups, and for the wide
    interval that it should.
    """
    if target is Target.VALUES:
        count = min(JACKKNIFE_GROUPS, len(truth))
        return np.arange(len(truth)) % count, count
    count = min(JACKKNIFE_GROUPS, int(np.unique(truth, return_counts=True)[1].min()))
    place_by_class = np.argsort(np.argsort(truth, kind="stable"))
    return place_by_class % count, count
