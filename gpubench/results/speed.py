"""Speed-ups, growth with size, and the size from which a GPU wins. Only `ok` fits are timed."""

import numpy as np
import pandas as pd

from gpubench.measure.status import Status
from gpubench.results.pairs import check_reference, like_pairs, reference_backend
from gpubench.results.runs import differences, joined
from gpubench.results.settings import CONDITIONS, PROBLEM, SETTING, comparable, grouped, without

SERIES = [*without(SETTING, "size"), *CONDITIONS]
# Fixed costs flatten the small sizes, so slopes come from the largest few.
SIZES_FOR_A_SLOPE = 3
# A straight line on log axes is not believed further than this beyond the measured sizes.
FURTHEST_EXTRAPOLATION = 100


def speedups(
    frame: pd.DataFrame, reference: str | None = None, reference_run: str | None = None
) -> pd.DataFrame:
    """How many times as fast as its reference each fit solved the same problem.

    The two have the same `tol`. They have the same `threads` too, unless they are of two machines
    and each run has only one count.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.
    reference : str, optional
        A backend. By default `sklearn`, or another CPU backend if that did not run. With only
        `reference_run`, each backend is its own reference.
    reference_run : str, optional
        A value of the column `run`. By default each fit's own run, or, if that lacks the
        reference backend, the earliest that has it.

    Returns
    -------
    DataFrame
        A row for each pair of fits, with `speedup` and `speedup_with_transfer`. `bound` is
        `exact` when both are `ok`. It is `lower` when the reference timed out and `upper` when
        the backend did; the time limit then stands in for the missing time. `differs` says what
        the two differ in beside backend and run, such as hardware or a library's version. `cell`
        and `reference_cell` are their positions in `frame`.
    """
    frame = comparable(frame)
    check_reference(frame, reference, reference_run)
    if reference is None and reference_run is None:
        reference = reference_backend(frame)
    finished = frame["status"] == Status.OK
    limit = frame["time_limit_s"].astype(float).where(frame["status"] == Status.TIMEOUT)
    fit_s = frame["fit_s"].astype(float).where(finished, limit)
    total_s = fit_s + frame["transfer_s"].astype(float).where(finished).fillna(0)
    timed = frame.assign(finished=finished, fit_s=fit_s, total_s=total_s, cell=frame.index)
    ours, theirs = like_pairs(timed, reference, reference_run)
    pairs = ours[[*PROBLEM, *CONDITIONS, "n_train", "backend", "device", "fit_s"]].assign(
        fit_s_reference=theirs["fit_s"],
        reference=theirs["backend"],
        reference_run=theirs["run"],
        speedup=theirs["fit_s"] / ours["fit_s"],
        speedup_with_transfer=theirs["total_s"] / ours["total_s"],
        bound=np.select([~theirs["finished"], ~ours["finished"]], ["lower", "upper"], "exact"),
        differs=differences(ours, theirs),
        cell=ours["cell"],
        reference_cell=theirs["cell"],
    )
    return pairs[pairs["speedup"].notna() & (ours["finished"] | theirs["finished"])]


def mean_speedups(pairs: pd.DataFrame) -> pd.DataFrame:
    """Sum up speed-ups as geometric means, for each task, backend, run and reference.

    Parameters
    ----------
    pairs : DataFrame
        As from `speedups`.

    Returns
    -------
    DataFrame
        `speedup` and `speedup_with_transfer` are the means over the `cells` in which both fits are
        `ok`. `reference_timeouts` and `timeouts` count the pairs left out because one timed out.
    """
    exact = pairs["bound"] == "exact"
    pairs = pairs.assign(
        **{name: pairs[name].where(exact) for name in ("speedup", "speedup_with_transfer")},
        lower=pairs["bound"] == "lower",
        upper=pairs["bound"] == "upper",
    )
    means = grouped(pairs, ["task", "backend", "run", "reference", "reference_run"]).agg(
        device=("device", "first"),
        speedup=("speedup", geometric_mean),
        speedup_with_transfer=("speedup_with_transfer", geometric_mean),
        cells=("speedup", "count"),
        reference_timeouts=("lower", "sum"),
        timeouts=("upper", "sum"),
        differs=("differs", joined),
    )
    return means.reset_index()


def geometric_mean(ratios: pd.Series) -> float:
    """Of those that are not missing."""
    return float(np.exp(np.log(ratios.astype(float)).mean()))


def growth(frame: pd.DataFrame) -> pd.DataFrame:
    """Estimate how fit time grows with the training rows.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.

    Returns
    -------
    DataFrame
        For each series, the `exponent` p in time ~ rows^p, between `from_rows` and `to_rows`.
    """
    frame = comparable(frame)
    series = [*SERIES, "backend"]
    ok = frame[frame["status"] == Status.OK]
    times = grouped(ok, [*series, "n_train"])["fit_s"].median().reset_index()
    times = grouped(times.sort_values("n_train"), series).tail(SIZES_FOR_A_SLOPE).sort_index()
    x, y = np.log(times["n_train"].astype(float)), np.log(times["fit_s"].astype(float))
    x -= grouped(times.assign(x=x), series)["x"].transform("mean")
    sums = grouped(times.assign(xy=x * y, xx=x * x), series).agg(
        xy=("xy", "sum"), xx=("xx", "sum"), from_rows=("n_train", "min"), to_rows=("n_train", "max")
    )
    sums = sums[sums["from_rows"] < sums["to_rows"]]
    return sums.assign(exponent=sums["xy"] / sums["xx"]).drop(columns=["xy", "xx"]).reset_index()


def crossovers(frame: pd.DataFrame) -> pd.DataFrame:
    """For each series and each pair of a GPU and a CPU backend, the size from which the GPU wins.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.

    Returns
    -------
    DataFrame
        `rows` is that size, with transfers counted. `kind` says how it was found: `measured`
        (between two sizes that ran), `smallest` (it wins at every size that ran), `extrapolated`,
        or `never` (rows is null).
    """
    frame = comparable(frame)
    on_gpu = frame["device"] == "gpu"
    rows, contest = [], [*SERIES, "backend", "reference", "reference_run", "differs"]
    for cpu in frame.loc[frame["device"] == "cpu", "backend"].unique() if on_gpu.any() else []:
        pairs = speedups(frame[on_gpu | (frame["backend"] == cpu)], cpu)
        pairs = pairs.assign(ratio=pairs["speedup_with_transfer"], exact=pairs["bound"] == "exact")
        # A bound on the wrong side of 1 does not say who won.
        pairs = pairs[pairs["exact"] | ((pairs["bound"] == "lower") == (pairs["ratio"] > 1))]
        by_size = grouped(pairs, [*contest, "n_train"]).agg(
            ratio=("ratio", "median"), exact=("exact", "all")
        )
        by_size = by_size.reset_index().sort_values("n_train", kind="stable")
        points = by_size[["n_train", "ratio", "exact"]].to_numpy(float)
        for key, members in grouped(by_size, contest).indices.items():
            rows.append((*key, *_crossover(*points[members].T)))
    return pd.DataFrame(rows, columns=[*contest, "rows", "kind"])


def _crossover(sizes: np.ndarray, ratios: np.ndarray, exact: np.ndarray) -> tuple[float, str]:
    x, lead = np.log(sizes), np.log(ratios)
    if (lead > 0).all():
        return sizes[0], "smallest"
    if lead[-1] > 0:
        last_loss = np.flatnonzero(lead <= 0)[-1]
        around = slice(last_loss, last_loss + 2)
        if not exact[around].all():
            return sizes[last_loss + 1], "measured"
        return float(np.exp(np.interp(0, lead[around], x[around]))), "measured"
    if len(sizes) > 1 and exact[-SIZES_FOR_A_SLOPE:].all():
        slope = np.polyfit(x[-SIZES_FOR_A_SLOPE:], lead[-SIZES_FOR_A_SLOPE:], 1)[0]
        if slope > 0 and -lead[-1] / slope <= np.log(FURTHEST_EXTRAPOLATION):
            return float(np.exp(x[-1] - lead[-1] / slope)), "extrapolated"
    return np.nan, "never"
