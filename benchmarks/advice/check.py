"""Hold the recommendation of each run against scikit-learn's scores in `reference.csv`.

    python benchmarks/advice/check.py RUN...

It exits with 1 if scikit-learn scores a recommended setting well below its own best.
"""

import sys
from pathlib import Path

import pandas as pd

import gpubench
from gpubench.results.accuracy import best_settings

SETTING = ["data", "normalization", "kernel", "gamma", "class_weight"]
# Two means over other splits differ by up to this many of gpubench's standard errors.
ALLOWED_ERRORS = 2


def main(directories: list[str]) -> int:
    reference = pd.read_csv(Path(__file__).with_name("reference.csv"), keep_default_na=False)
    leaders = best_settings(gpubench.load(*directories)).drop_duplicates("data")
    rows = []
    for leader in leaders.assign(gamma=leaders["gamma"].fillna("")).to_dict("records"):
        scores = reference[reference["data"] == leader["data"]].set_index(SETTING)[leader["metric"]]
        theirs = scores.get(tuple(leader[axis] for axis in SETTING), float("nan"))
        rows.append(
            {name: leader[name] for name in [*SETTING, "metric", "seeds", "score", "error"]}
            | {"sklearn": theirs, "sklearn_best": scores.max()}
            | {"sound": scores.max() - theirs <= ALLOWED_ERRORS * leader["error"]}
        )
    table = pd.DataFrame(rows)
    print(table.round(3).to_string(index=False))
    return 0 if table["sound"].all() else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
