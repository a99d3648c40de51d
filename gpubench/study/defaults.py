"""What a study leaves open, and only its data can settle."""

from typing import Any

import numpy as np

from gpubench.backends.registry import BACKENDS
from gpubench.data.dataset import Dataset
from gpubench.errors import InputError
from gpubench.study import choices
from gpubench.study.metrics import UNBALANCED, is_unbalanced
from gpubench.study.model import Grid, Study
from gpubench.study.tasks import Task

# The seeds for fewer than so many test rows. One split of 2,000 gives a score to about a point.
# Two or three seeds would give a wider interval than one.
SEEDS_BELOW = {500: 10, 2_000: 5}
MOST_ROWS_TO_REPEAT = 10_000  # beyond these, further seeds would take many minutes
SAMPLE_ROWS = 4_000  # of such a table, for LIBSVM, which on all of it would reach the time limit
# Every backend that is ok has the same scores, and this one does not stall on raw columns.
SCORING_BACKEND = "numpy"


def widened(
    grid: Grid, dataset: Dataset, table: dict[str, Any], notices: list[str]
) -> list[dict[str, Any]]:
    """The table of axes, and what sound advice on the data needs beyond it.

    Only a study that names neither kernel nor normalization, and so asks which to use, gets more.
    """
    given = grid.given()
    if {"kernel", "normalization"} & given.keys() or table["task"] == ["kernel-matrix"]:
        return [table]
    if "class_weight" not in given and is_unbalanced(dataset):
        table = table | {"class_weight": list(choices.class_weights())}
        notices.append(
            f"One class has {UNBALANCED:.0%} or more of {dataset.name}, so each setting also runs "
            "with balanced class weights. --class-weight chooses."
        )
    if (dataset.rows or 0) > MOST_ROWS_TO_REPEAT and not {"size", "backend"} & given.keys():
        return _with_a_sample(dataset, table, notices)
    seeds = _seeds(dataset, table["size"])
    if "seed" in given or seeds == 1 or SCORING_BACKEND not in table["backend"]:
        return [table]
    notices.append(
        f"One split of {dataset.name} has too few test rows to rank settings, so "
        f"{SCORING_BACKEND} runs {seeds} seeds. --seed chooses."
    )
    return [table, table | {"seed": range(1, seeds), "backend": [SCORING_BACKEND]}]


def _with_a_sample(
    dataset: Dataset, table: dict[str, Any], notices: list[str]
) -> list[dict[str, Any]]:
    """Every backend on a sample, for their times, and the quick ones on all rows too."""
    quick = [b for b in table["backend"] if b == SCORING_BACKEND or BACKENDS[b].device == "gpu"]
    if quick in ([], table["backend"]):
        return [table]
    notices.append(
        f"{dataset.name} is large, so the backends are compared on {SAMPLE_ROWS:,} rows, and all "
        f"rows go only to {' and '.join(quick)}. --size or --backend chooses."
    )
    return [table | {"size": [SAMPLE_ROWS]}, table | {"backend": quick}]


def _seeds(dataset: Dataset, sizes: list[int | str]) -> int:
    examples = dataset.examples
    if examples is None or examples.given_test_rows:  # another seed would test the same rows
        return 1
    if max(int(dataset.rows or 0 if n == "all" else n) for n in sizes) > MOST_ROWS_TO_REPEAT:
        return 1
    rows: float = dataset.test_rows
    # A score that weighs a rare class like the other is as unsure as one of four times its rows.
    if dataset.normal is not None:
        rows = min(rows, 4 * dataset.test_outliers or rows)
    elif is_unbalanced(dataset):
        rows *= 4 * np.bincount(examples.y).min() / len(examples.y)
    return next((seeds for limit, seeds in SEEDS_BELOW.items() if rows < limit), 1)


def check_metric(study: Study, read: list[tuple[Task, Dataset]]) -> None:
    """Refuse a metric that applies to none of the tasks and datasets."""
    faults = []
    for task, dataset in read if study.metric else []:
        try:
            task.metric_for(dataset, study.metric)
        except InputError as fault:
            faults.append(fault)
    if len(faults) == len(read):
        raise faults[0]
