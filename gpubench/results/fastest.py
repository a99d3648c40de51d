"""Who is fastest to the optimum, when each backend may use the setting that suits it best."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpubench.errors import InputError
from gpubench.measure.status import Status
from gpubench.results.pairs import check_reference
from gpubench.results.settings import CONDITIONS, PROBLEM, comparable, grouped, without
from gpubench.results.speed import geometric_mean

# Another value of any other axis is another problem.
FREE_AXES = ("tol", "threads", "dtype")


@dataclass(frozen=True)
class Fastest:
    """The result of `fastest`. A case is a problem in one run, at each value of the fixed axes.

    Attributes
    ----------
    settings : DataFrame
        A row for each case and backend, the fastest of a case first. It has the setting with the
        least `fit_s` among those that are `ok`, and `predict_s` is the least of any that is. A
        backend with no such setting has its `status` and no times. `case` numbers the cases, and
        `cell` is the setting's position in the results.
    ratios : DataFrame
        A row for each case and backend. `fit_ratio` is the time of `fit_rival`, the fastest of the
        other backends, over its own: above 1, it wins. Likewise `predict_ratio`. `bound` is
        `exact`, or `lower` where that rival timed out and its limit stands in for its time.
        Without an `ok` fit or a rival, the ratios are missing.
    means : DataFrame
        A row for each backend, with the geometric means `fit_ratio` and `predict_ratio` and their
        counts `fit_cases` and `predict_cases`. `bounds` of those cases are lower bounds, and with
        any the mean is one too. `not_ok` counts the cases that the backend did not solve.
    """

    settings: pd.DataFrame
    ratios: pd.DataFrame
    means: pd.DataFrame


def fastest(
    frame: pd.DataFrame, backend: str | None = None, over: Sequence[str] = ("tol",)
) -> Fastest:
    """Find each backend's fastest `ok` setting in each case, and its ratio to the best other one.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.
    backend : str, optional
        Give the ratios and means of this backend only.
    over : sequence of str
        The axes on which a backend may choose its value: any of `tol`, `threads` and `dtype`.

    Returns
    -------
    Fastest
    """
    if others := without(over, *FREE_AXES):
        raise InputError(f"a backend may choose among {list(FREE_AXES)}, and not {others}.")
    frame = comparable(frame)
    check_reference(frame, backend, None)
    settings = _best_settings(frame, over)
    ratios = settings.drop(columns="limit_s").join(_against_rivals(settings))
    ratios = ratios if backend is None else ratios[ratios["backend"] == backend]
    return Fastest(settings.drop(columns="limit_s"), ratios, _means(ratios))


def _best_settings(frame: pd.DataFrame, over: Sequence[str]) -> pd.DataFrame:
    is_ok, timed_out = frame["status"] == Status.OK, frame["status"] == Status.TIMEOUT
    cells = frame[[*PROBLEM, "n_train", *CONDITIONS, "backend", "device", "status"]].assign(
        case=grouped(frame, without([*PROBLEM, *CONDITIONS], *over)).ngroup(),
        cell=frame.index,
        limit_s=frame["time_limit_s"].astype(float).where(timed_out),
        **{n: frame[n].astype(float).where(is_ok) for n in ("fit_s", "predict_s", "duality_gap")},
    )
    cells["predict_s"] = grouped(cells, ["case", "backend"])["predict_s"].transform("min")
    best = cells.sort_values(["case", "fit_s", "limit_s"]).drop_duplicates(["case", "backend"])
    return best.reset_index(drop=True)


def _against_rivals(settings: pd.DataFrame) -> pd.DataFrame:
    fit = _best_other(settings, settings["fit_s"].fillna(settings["limit_s"]))
    predict = _best_other(settings, settings["predict_s"])
    fit_ratio = fit["seconds"] / settings["fit_s"]
    bound = pd.Series(np.where(fit["status"] == Status.OK, "exact", "lower"), settings.index)
    return pd.DataFrame(
        {
            "fit_rival": fit["backend"],
            "fit_ratio": fit_ratio,
            "bound": bound.where(fit_ratio.notna()),
            "predict_rival": predict["backend"],
            "predict_ratio": predict["seconds"] / settings["predict_s"],
        }
    )


def _best_other(settings: pd.DataFrame, seconds: pd.Series) -> pd.DataFrame:
    """For each row, the other backend that took the fewest seconds in its case."""
    rivals = settings[["case", "backend", "status"]].assign(seconds=seconds).dropna()
    pairs = settings[["case", "backend"]].reset_index().merge(rivals, on="case", suffixes=("_", ""))
    pairs = pairs[pairs["backend_"] != pairs["backend"]].sort_values("seconds", kind="stable")
    return pairs.drop_duplicates("index").set_index("index").reindex(settings.index)


def _means(ratios: pd.DataFrame) -> pd.DataFrame:
    ratios = ratios.assign(lower=ratios["bound"] == "lower", failed=ratios["status"] != Status.OK)
    means = grouped(ratios, ["backend"]).agg(
        fit_ratio=("fit_ratio", geometric_mean),
        fit_cases=("fit_ratio", "count"),
        bounds=("lower", "sum"),
        predict_ratio=("predict_ratio", geometric_mean),
        predict_cases=("predict_ratio", "count"),
        not_ok=("failed", "sum"),
    )
    return means.reset_index()
