"""Print the table of docs/performance.md for a run of peers.toml: the engine and its best peer."""

import math
import sys

import gpubench
from gpubench.results.fastest import fastest
from gpubench.results.speed import geometric_mean

# A peer may use whichever tolerance and type is fastest for it, if that fit is ok.
FREE = ("tol", "dtype")
SHORT_S = 0.01  # a case that the best peer solves sooner is left out of the means


def main(*directories):
    found = fastest(gpubench.load(*directories), "numpy", over=FREE)
    peers = found.settings.set_index(["case", "backend"])
    cases = found.ratios.sort_values(["kernel", "task", "data", "n_train"])
    print("| Data | Rows | Kernel | Engine | Best peer | Its time | Fit ratio | Prediction ratio |")
    print("|---" * 8 + "|")
    for case in cases.itertuples():
        print(f"| {' | '.join(columns(case, peers))} |")
    counted = cases[cases["fit_s"] * cases["fit_ratio"] > SHORT_S]
    for name in ("fit_ratio", "predict_ratio"):
        ratios = counted[name].dropna()
        mean = geometric_mean(ratios)
        print(
            f"{name}: {mean:.2g} over {len(ratios)} cases, {ratios.min():.2g} at the least,",
            end=" ",
        )
        print(f"and 2 or more in {(ratios >= 2).sum()}")


def columns(case, peers):
    data = [case.data, case.normalization.replace("none", "")]
    data += [f"scale {case.scale:.3g}" * (case.scale > 1), case.task * (case.task != "svm")]
    kernel = case.kernel + f", C = {case.C:g}" * (case.C > 1)
    engine = f"{case.fit_s:.2g}" if case.status == "ok" else case.status
    known = [", ".join(filter(None, data)), f"{case.n_train:,.0f}", kernel, engine]
    if (case.case, case.fit_rival) not in peers.index:
        return [*known, "none is `ok`", "", "", ""]
    peer, more = peers.loc[case.case, case.fit_rival], ">" * (case.bound == "lower")
    name = f"{case.fit_rival.rpartition(':')[2]}{' float32' * (peer['dtype'] == 'float32')}"
    return [
        *known,
        "none is `ok`" if more else f"{name}, {peer['tol']:g}",
        f"{more}{case.fit_s * case.fit_ratio:.2g}",
        f"{more}{figure(case.fit_ratio)}",
        figure(case.predict_ratio),
    ]


def figure(ratio):
    if math.isnan(ratio):
        return ""
    return f"{ratio:.0f}" if ratio >= 10 else f"{ratio:.1f}"


if __name__ == "__main__":
    main(*sys.argv[1:])
