"""Speed-ups, growth with size, and the size from which a GPU wins. Only `ok` fits are timed."""

import numpy as np
import pandas as pd

from gpubench.measure.status import Status
from gpubench.results.settings import PROBLEM, SETTING, comparable, grouped, without

SERIES = without(SETTING, "size")
# Fixed costs flatten the small sizes, so slopes come from the largest few.
SIZES_FOR_A_SLOPE = 3
# A straight line on log axes is not believed further than this beyond the measured sizes.
FURTHEST_EXTRAPOLATION = 100


def reference_backend(frame: pd.DataFrame) -> str:
    """The backend that others are measured against: scikit-learn, or failing that a CPU one."""
    backends = comparable(frame)[["backend", "device"]].drop_duplicates().to_numpy()
    return min(backends, key=lambda b: (b[0].split()[0] != "sklearn", b[1] != "cpu"))[0]


def speedups(frame: pd.DataFrame, reference: str | None = None) -> pd.DataFrame:
    """How many times as fast as the reference backend each other one solved the same problem.

    Parameters
    ----------
    frame : DataFrame
        Results, as from `gpubench.load`.
    reference : str, optional
        A backend. By default `sklearn`, or another CPU backend if that did not run.

    Returns
    -------
    DataFrame
        A row for each pair of fits, with `speedup` and `speedup_with_transfer`. `bound` is
        `exact` when both are `ok`. It is `lower` when the reference timed out and `upper` when
        the backend did; the time limit then stands in for the missing time.
    """
    frame = comparable(frame)
    reference = reference or reference_backend(frame)
    timed = frame[frame["status"].isin([Status.OK, Status.TIMEOUT])]
    finished = timed["status"] == Status.OK
    fit_s = timed["fit_s"].where(finished, timed["time_limit_s"]).astype(float)
    timed = timed.assign(
        problem=grouped(timed, PROBLEM).ngroup(),
        finished=finished,
        fit_s=fit_s,
        total_s=fit_s + timed["transfer_s"].astype(float).where(finished).fillna(0),
    )
    is_reference = timed["backend"] == reference
    theirs = timed.loc[is_reference, ["problem", "finished", "fit_s", "total_s"]]
    pairs = timed[~is_reference].merge(theirs, on="problem", suffixes=("", "_reference"))
    pairs = pairs[pairs["finished"] | pairs["finished_reference"]]
    return pairs[[*PROBLEM, "n_train", "backend", "device", "fit_s", "fit_s_reference"]].assign(
        reference=reference,
        speedup=pairs["fit_s_reference"] / pairs["fit_s"],
        speedup_with_transfer=pairs["total_s_reference"] / pairs["total_s"],
        bound=np.select(
            [~pairs["finished_reference"], ~pairs["finished"]], ["lower", "upper"], "exact"
        ),
    )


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
    rows = []
    for cpu in frame.loc[frame["device"] == "cpu", "backend"].unique() if on_gpu.any() else []:
        pairs = speedups(frame[on_gpu | (frame["backend"] == cpu)], cpu)
        pairs = pairs.assign(ratio=pairs["speedup_with_transfer"], exact=pairs["bound"] == "exact")
        # A bound on the wrong side of 1 does not say who won.
        pairs = pairs[pairs["exact"] | ((pairs["bound"] == "lower") == (pairs["ratio"] > 1))]
        by_size = grouped(pairs, [*SERIES, "backend", "n_train"]).agg(
            ratio=("ratio", "median"), exact=("exact", "all")
        )
        by_size = by_size.reset_index().sort_values("n_train", kind="stable")
        points = by_size[["n_train", "ratio", "exact"]].to_numpy(float)
        for key, members in grouped(by_size, [*SERIES, "backend"]).indices.items():
            rows.append((*key, cpu, *_crossover(*points[members].T)))
    return pd.DataFrame(rows, columns=[*SERIES, "backend", "reference", "rows", "kind"])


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
