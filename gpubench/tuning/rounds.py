"""Scores settings in one round or in several, and ranks them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from gpubench.measure.status import Status
from gpubench.runner.nodes import Nodes
from gpubench.runner.spread import spread
from gpubench.study.cells import Cell
from gpubench.study.tasks import TASKS
from gpubench.tuning.halving import survivors
from gpubench.tuning.jobs import Search
from gpubench.tuning.scoreboard import Scoreboard, fold_column
from gpubench.tuning.space import paths_of, strength_axis


def play(
    nodes: Nodes,
    searches: list[Search],
    grid: list[Cell],
    say: Callable[[str], None],
    advance: Callable[[float], None],
) -> tuple[list[Scoreboard], list[str]]:
    """Return a board for each round that counts, and a sentence on one that does not.

    A round in which the leader's path gets no score does not count: it would be won by whatever is
    quick, however poor.
    """
    boards: list[Scoreboard] = []
    cells = leaders = grid
    for number, search in enumerate(searches, 1):
        if boards:
            scored = ranking(boards).dropna(subset=search.metric)
            if scored.empty:
                break
            ranked = scored["cell"].tolist()
            cells = survivors(grid, ranked, scored[fold_column(search.metric)], search.n_train)
            paths = paths_of(cells, strength_axis(TASKS[grid[0].task])).values()
            leaders = next(path for path in paths if ranked[0] in path)
        if len(searches) > 1:
            say(
                f"Round {number} of {len(searches)}: {len(cells):,} of the settings, on "
                f"{search.n_train:,} training rows a fold."
            )
        board = Scoreboard(search, cells, lambda share: advance(share / len(searches)))
        spread(nodes, board, search, search.device, grid[0].threads)
        table = board.ranking()
        own = table[[cell in leaders for cell in table["cell"]]]
        if boards and own[search.metric].isna().all():
            advance(1 - number / len(searches))
            return boards, [f"The leader got no score on {search.n_train:,} rows. {cause(own)[1]}."]
        boards.append(board)
    return boards, []


def ranking(boards: list[Scoreboard]) -> pd.DataFrame:
    """Each setting as in its last round. Later rounds come first, and what has no score last."""
    table = pd.concat([board.ranking() for board in reversed(boards)]).drop_duplicates("cell")
    has_none = ~table["status"].isin([Status.OK, Status.UNCONVERGED])
    return table.iloc[np.argsort(has_none.to_numpy(), kind="stable")].reset_index(drop=True)


def cause(unscored: pd.DataFrame) -> tuple[str, str]:
    """The status and the message of the first of these settings that was tried."""
    first = unscored[unscored["status"] != Status.SKIPPED].iloc[0]
    return first["status"], first["message"].removesuffix(".")
