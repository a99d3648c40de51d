"""Whether backends that solved the same problem predict alike."""

from functools import cache

import numpy as np
import pandas as pd

from gpubench.measure.record import agreement
from gpubench.measure.status import Status
from gpubench.results.scores import recorded_metrics, with_scores
from gpubench.results.settings import CONDITIONS, PROBLEM, comparable, grouped, is_convex

# Solvers stop within a tolerance, which moves a few rows near the boundary.
LEAST_AGREEMENT = 0.99


def agreements(frame: pd.DataFrame) -> pd.DataFrame:
    """For each pair of fits of one problem, the share of test rows that they predict alike.

    Rows whose decision value is nearly 0 are not judged, nor is a kernel that is not convex, which
    has no single answer, nor an approximate fit. The two have the same tolerance, threads and run.
    `disagree` marks a share below 99%.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.

    Returns
    -------
    DataFrame
        A row for each pair, with `agreement` and `disagree`. `cell` is a fit's position in `frame`.
        The second fit's columns end in `_other`.
    """
    frame = with_scores(comparable(frame))
    fits = frame[(frame["predictions"].fillna("") != "") & is_convex(frame)]
    fits = fits[fits["status"] != Status.APPROXIMATE]
    fits = fits.assign(problem=grouped(fits, [*PROBLEM, *CONDITIONS]).ngroup(), cell=fits.index)
    compared = [
        "cell",
        "backend",
        "status",
        "score",
        *(m.name for m in recorded_metrics(fits)),
        "predictions",
    ]
    pairs = fits[[*PROBLEM, *CONDITIONS, "n_train", "problem", *compared]].merge(
        fits[["problem", *compared]], on="problem", suffixes=("", "_other")
    )
    pairs = pairs[pairs["backend"] < pairs["backend_other"]]
    # Most pairs repeat, since backends and equivalent settings mostly predict alike.
    shares = [*map(cache(agreement), pairs["predictions"], pairs["predictions_other"])]
    pairs = pairs.drop(columns=["problem", "predictions", "predictions_other"])
    return pairs.assign(agreement=shares, disagree=np.less(shares, LEAST_AGREEMENT))
