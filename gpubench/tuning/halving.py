"""Successive halving: all settings learn a sample of each fold, and the promising ones more rows.

A round has the search's own folds with fewer rows on each side, so groups stay apart and no fold
learns its future. The best C and gamma move with the number of rows. So what goes on to the next
round is not a setting but its path: the best C or nu so far, and the values next to it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gpubench.data.order import stratified_order
from gpubench.data.origin import Target
from gpubench.data.split import Fold
from gpubench.study.cells import Cell
from gpubench.study.metrics import Metric
from gpubench.study.tasks import TASKS
from gpubench.tuning.folds import Folds
from gpubench.tuning.space import paths_of, strength_axis

# Rows that a fold learns. Beyond the last, one RBF fit nears the usual time limit.
FIRST_ROWS, SECOND_ROWS, MOST_ROWS = 2_000, 8_000, 40_000
LEAST_GROWTH = 1.5  # from one round to the next
# A round keeps as many of the best paths as have about so many rows in all, and at least so many.
ROWS_OF_ALL_PATHS, FEWEST_PATHS = 60_000, 3
RARE_ROWS = 50  # of a class on each side of a fold, if it has them


def folds_by_round(made: Folds, metric: Metric, seed: int) -> list[list[Fold]]:
    """The last round has the whole folds, unless they learn more than `MOST_ROWS`."""
    target, y, whole = made.division.dataset.target, made.rows.y, made.positions
    if target is Target.OUTLIERS:
        whole = [(learnt[y[learnt] == 0], scored) for learnt, scored in whole]
    strata = np.zeros(len(y), np.intp) if target is Target.VALUES else y
    rng = np.random.default_rng(seed)
    shuffled = [[side[stratified_order(strata[side], rng)] for side in fold] for fold in whole]
    rows = np.mean([len(learnt) for learnt, _ in whole])
    sizes = [size for size in (FIRST_ROWS, SECOND_ROWS) if LEAST_GROWTH * size <= rows]
    sampled = [
        [
            (_to_learn(learnt, strata, size), _to_score(scored, strata, size, metric))
            for learnt, scored in shuffled
        ]
        for size in sizes + [MOST_ROWS] * int(rows > MOST_ROWS)
    ]
    return sampled if rows > MOST_ROWS else [*sampled, made.positions]


def _to_learn(shuffled: np.ndarray, strata: np.ndarray, size: int) -> np.ndarray:
    """The first rows, but a rare class gets more than its share, up to half of them for all."""
    classes = pd.Series(strata[shuffled])
    least = max(1, min(RARE_ROWS, size // (2 * classes.nunique())))
    is_optional = classes.groupby(classes).cumcount().to_numpy() >= least
    return np.sort(shuffled[np.argsort(is_optional, kind="stable")[:size]])


def _to_score(shuffled: np.ndarray, strata: np.ndarray, size: int, metric: Metric) -> np.ndarray:
    """The classes keep their shares, on which scores depend. So a rare one needs more rows."""
    if metric.name != "accuracy":
        rarest = np.unique(strata[shuffled], return_counts=True)[1].min()
        size = max(size, min(RARE_ROWS * len(shuffled) // rarest, MOST_ROWS))
    return np.sort(shuffled[:size])


def survivors(
    grid: list[Cell], ranked: Sequence[Cell], fold_scores: Sequence[Any], rows: int
) -> list[Cell]:
    """The settings of the `grid` for a round whose folds learn so many rows.

    `ranked` are those that have scores so far, best first. Of paths whose best have the same
    `fold_scores`, as under two normalizations that do the same, only the first counts.
    """
    axis = strength_axis(TASKS[grid[0].task])
    paths = paths_of(grid, axis)
    best: dict[Cell, tuple[Cell, Any]] = {}
    for cell, scores in zip(ranked, fold_scores, strict=True):
        best.setdefault(cell._replace(**{axis: None}), (cell, tuple(scores)))
    distinct = pd.Series([scores for _, scores in best.values()]).drop_duplicates().index
    leading = [list(best)[place] for place in distinct]
    by_kernel = list({path.kernel: path for path in reversed(best)}.values())
    kept = [
        *leading[: max(FEWEST_PATHS, round(ROWS_OF_ALL_PATHS / rows))],
        *by_kernel,
        *(narrower for path in by_kernel for narrower in _next_gamma(path, list(best))),
    ]
    chosen = set()
    for path in kept:
        place = paths[path].index(best[path][0])
        chosen.update(paths[path][max(place - 1, 0) : place + 2])
    chosen &= set(ranked)  # what had no time for fewer rows has none for more
    return [cell for cell in grid if cell in chosen]


def _next_gamma(path: Cell, others: list[Cell]) -> list[Cell]:
    """The path with the next larger gamma, if there is one. More rows bear a narrower kernel."""
    larger = {
        other.gamma: other
        for other in others
        if isinstance(other.gamma, float)
        and isinstance(path.gamma, float)
        and other.gamma > path.gamma
        and other._replace(gamma=path.gamma) == path
    }
    return [larger[min(larger)]] if larger else []
