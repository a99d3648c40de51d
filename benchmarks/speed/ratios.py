"""Print the engine's speed-up over its fastest peer, case by case, for runs of peers.toml."""

import sys

import gpubench
from gpubench.results.fastest import fastest
from gpubench.results.settings import PROBLEM, varying, without

LARGE = 5000
# A peer may use whichever tolerance and type is fastest for it, if that fit is ok.
FREE = ("tol", "dtype")


def main(*directories):
    cells = gpubench.load(*directories)
    found = fastest(cells, "numpy", over=FREE)
    case = varying(cells, [*without(PROBLEM, "size", *FREE), "n_train", "threads", "run"])
    times = found.settings["fit_s"].map("{:.3g}".format, na_action="ignore")
    times = found.settings.assign(time=times.fillna(found.settings["status"]))
    table = found.ratios.set_index("case")
    table = table[case].join(
        [
            times.pivot(index="case", columns="backend", values="time"),
            table[["fit_rival", "bound", "fit_ratio", "predict_ratio"]],
        ]
    )
    show(table)
    large = cells[cells["n_train"] >= LARGE]
    if (large["backend"] == "numpy").any():
        found = fastest(large, "numpy", over=FREE)
        least = found.ratios[["fit_ratio", "predict_ratio"]].min().add_prefix("least_")
        print(f"\nGeometric means from {LARGE:,} rows:")
        show(found.means.assign(**least))
        print("\nAgainst scikit-learn alone:")
        show(fastest(large[large["backend"].isin(["numpy", "sklearn"])], "numpy", FREE).means)


def show(table):
    print(table.to_string(index=False, na_rep="", float_format="{:.3g}".format))


if __name__ == "__main__":
    main(*sys.argv[1:])
