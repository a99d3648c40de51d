"""Fits that solve another problem than the SVM's, or show nothing to check."""

import pandas as pd

from gpubench.measure.status import Status
from gpubench.results.accuracy import answers
from gpubench.results.scores import with_scores
from gpubench.results.settings import CONDITIONS, PROBLEM, comparable, grouped


def approximations(frame: pd.DataFrame) -> pd.DataFrame:
    """Put each `approximate` fit beside the exact SVM of the same problem.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.

    Returns
    -------
    DataFrame
        A row for each such fit, with its own `score`, `fit_s` and `predict_s`. `exact_score` is
        that of the `ok` fit nearest to the optimum. `exact_fit_s` is the least time of an `ok` fit
        in the same run and on as many threads. Both are missing where there is no such fit.
    """
    frame = with_scores(comparable(frame))
    frame = frame.assign(problem_number=grouped(frame, PROBLEM).ngroup())
    is_ok = frame["status"] == Status.OK
    ok_times = frame.assign(fit_s=frame["fit_s"].where(is_ok))
    least = grouped(ok_times, ["problem_number", "threads", "run"])["fit_s"].transform("min")
    fits = frame[frame["status"] == Status.APPROXIMATE]
    exact = answers(frame[is_ok & frame["problem_number"].isin(fits["problem_number"])])
    own = ["backend", "metric", "score", "baseline", "fit_s", "predict_s"]
    return fits[[*PROBLEM, "n_train", *CONDITIONS, *own]].assign(
        exact_score=fits["problem_number"].map(exact.set_index("problem_number")["score"]),
        exact_fit_s=least[fits.index],
    )
