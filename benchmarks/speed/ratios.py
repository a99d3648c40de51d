"""Print the engine's speed-up over its fastest peer, case by case, for runs of peers.toml."""

import sys

import numpy as np
import pandas as pd

import gpubench

CASE = ["data", "n_train", "normalization", "scale", "kernel", "C"]
LARGE = 5000


def main(directory):
    cells = gpubench.load(directory)
    stopped = cells["status"].isin(["timeout", "skipped"])
    # A stopped fit counts at its limit and a wrong one at its time: both favour the peer.
    cells["fit_s"] = cells["fit_s"].mask(stopped, cells["time_limit_s"])
    cells["solver"] = cells["backend"] + cells["dtype"].map({"float64": "", "float32": "32"})
    fit, predict, status = (
        cells.pivot(index=CASE, columns="solver", values=name)
        for name in ("fit_s", "predict_s", "status")
    )
    table = fit.assign(
        fit_ratio=fit.drop(columns="numpy").min(axis=1) / fit["numpy"],
        predict_ratio=predict.drop(columns="numpy").min(axis=1) / predict["numpy"],
        status=status["numpy"],
    )
    print(table.reset_index().to_string(index=False, float_format="{:.3g}".format))
    large = table[table.index.get_level_values("n_train") >= LARGE]
    ratios = large[["fit_ratio", "predict_ratio"]].assign(sklearn=large["sklearn"] / large["numpy"])
    print(f"\nFrom {LARGE:,} rows:")
    print(pd.DataFrame({"least": ratios.min(), "geometric mean": np.exp(np.log(ratios).mean())}))


if __name__ == "__main__":
    main(*sys.argv[1:])
