import numpy as np
import pandas as pd
import pytest

from gpubench.errors import InputError
from gpubench.measure.status import Status
from gpubench.results.changes import SEVERITY
from gpubench.results.comparison import compare
from gpubench.results.tolerances import Tolerances
from tests.frames import cell, grid

MIB = 2**20
CELLS = grid(
    backend=["sklearn", "numpy"],
    kernel=["linear", "poly", "rbf", "sigmoid"],
    normalization=["none", "minmax", "standard", "robust"],
    size=[250, 500, 1000, 2000],
)


def run(cells=CELLS, slow=lambda cell: 1, seed=None, waiting=0.0):
    """With a seed, times vary by 3% a run, 6% a cell (with outliers) and 5% a sample."""
    rng = np.random.default_rng(seed)
    noise = seed is not None
    drift = noise * rng.normal(0, 0.03)
    rows = []
    for row in cells:
        row = row | {"fit_samples": [], "fit_waits": [], "predict_samples": [], "predict_waits": []}
        if row["fit_s"] > 0:
            logs = drift + noise * (0.05 * rng.standard_t(7) + rng.normal(0, 0.05, 5))
            net = row["fit_s"] * slow(row) * np.exp(logs)
            row |= {
                "fit_s": np.median(net) * (1 + waiting),
                "fit_samples": list(net * (1 + waiting)),
                "fit_waits": list(net * waiting),
                "predict_samples": [row["predict_s"]] * 5,
            }
        rows.append(row)
    return pd.DataFrame(rows)


def having(found, verdict="worse"):
    return found.changes[found.changes["verdict"] == verdict]


def verdict(old, new, measure):
    changes = compare(run([cell(**old)]), run([cell(**new)])).changes
    return changes.loc[changes["measure"] == measure, "verdict"].item()


@pytest.mark.parametrize("seed", range(0, 20, 2))
def test_noise_is_no_regression(seed):
    old, new = run(seed=seed), run(seed=seed + 1)
    assert (new["fit_s"] > 1.1 * old["fit_s"]).any()
    assert compare(old, new).cells("worse") == 0


@pytest.mark.parametrize("seed", range(0, 6, 2))
def test_one_slower_kernel_is_found_and_named(seed):
    def slow(cell):
        return 1.5 if (cell["backend"], cell["kernel"]) == ("numpy", "rbf") else 1

    found = compare(run(seed=seed), run(slow=slow, seed=seed + 1))
    (shift,) = found.shifts["fit"]
    assert shift.where == {"backend": "numpy", "kernel": "rbf"}
    assert shift.ratio == pytest.approx(1.5, rel=0.15)
    assert set(having(found)["kernel"]) == {"rbf"}


def test_a_slowdown_of_every_cell_is_not_taken_for_drift():
    old, new = run(seed=0), run(slow=lambda cell: 1.5, seed=1)
    shifts = compare(old, new).shifts["fit"]
    assert {shift.where["backend"] for shift in shifts} == {"sklearn", "numpy"}
    assert [len(shift.rows) for shift in shifts] == [64, 64]
    backwards = compare(new, old)
    assert backwards.cells("worse") == 0
    assert backwards.cells("better") > 100


def test_an_uneven_slowdown_is_not_taken_for_noise():
    found = compare(run(seed=0), run(slow=lambda cell: 1 + 1000 / cell["size"], seed=1))
    assert found.cells("worse") > 120


def test_one_much_slower_cell_is_found_among_many():
    def slow(cell):
        return 4 if cell["kernel"] == "poly" and cell["fit_s"] == 0.5 else 1

    cells = [*CELLS, cell(kernel="poly", size=9000, fit_s=0.5)]
    found = compare(run(cells, seed=0), run(cells, slow, seed=1))
    assert having(found)["size"].tolist() == [9000]


@pytest.mark.parametrize("busy", [0, 1])
def test_a_library_that_makes_itself_wait_for_a_core_is_slower(busy):
    crowded = [row | {"threads": 2, "fit_cores": 1.6} for row in CELLS]
    found = compare(run(seed=0, waiting=busy), run(crowded, seed=1, waiting=3))
    assert found.cells("worse") == len(CELLS)
    assert found.waiting == pytest.approx((busy / 2, 0.75))


def test_waiting_in_both_runs_is_no_slowdown_and_hides_none():
    starved = [row | {"threads": 2, "fit_cores": 0.4} for row in CELLS]
    assert compare(run(waiting=1), run(starved, waiting=4)).cells("worse") == 0
    assert compare(run(waiting=2), run(slow=lambda cell: 1.5, waiting=1)).cells("worse")


@pytest.mark.parametrize(("share", "verdict"), [(0.95, "within noise"), (1.05, "worse")])
def test_the_slowdown_that_it_says_it_could_miss_is_where_a_lone_cell_is_caught(share, verdict):
    def first_fit(factor):
        cells = [cell(size=77), *CELLS]
        old, new = run(cells), run(cells, lambda cell: factor if cell["size"] == 77 else 1)
        return compare(old, new).changes.query("measure == 'fit' and size == 77").iloc[0]

    unseen = first_fit(1)["unseen"]
    assert share * unseen > 1.25
    assert first_fit(share * unseen)["verdict"] == verdict


@pytest.mark.parametrize(
    ("metric", "worse"), [(None, 1), ("balanced_accuracy", 1), ("accuracy", 0)]
)
def test_every_score_counts_unless_one_is_chosen(metric, worse):
    old, new = (run([cell(0.97, balanced_accuracy=score)]) for score in (0.64, 0.5))
    assert compare(old, new, Tolerances(metric=metric)).cells("worse") == worse


@pytest.mark.parametrize(("rmse", "verdict"), [(305, "same"), (315, "worse"), (285, "better")])
def test_an_error_in_the_targets_units_is_held_against_the_baselines(rmse, verdict):
    old, new = (run([cell(task="svr", rmse=value, baseline_rmse=1000)]) for value in (300, rmse))
    assert compare(old, new).changes.query("measure == 'rmse'")["verdict"].item() == verdict


@pytest.mark.parametrize(("threshold", "worse"), [(1.1, len(CELLS)), (1.25, 0)])
def test_the_threshold_decides(threshold, worse):
    found = compare(run(), run(slow=lambda cell: 1.2), Tolerances(threshold))
    assert found.cells("worse") == worse


@pytest.mark.parametrize(
    ("old", "new", "measure", "expected"),
    [
        ({"fit_s": 1}, {"fit_s": 1.5}, "fit", "worse"),
        ({"fit_s": 1e-4}, {"fit_s": 2e-4}, "fit", "same"),
        ({"predict_s": 1}, {"predict_s": 1.5}, "predict", "worse"),
        ({"accuracy": 0.72}, {"accuracy": 0.70}, "accuracy", "worse"),
        ({"accuracy": 0.72}, {"accuracy": 0.71}, "accuracy", "same"),
        ({"accuracy": 0.60}, {"accuracy": 0.95}, "accuracy", "better"),
        ({"peak_memory_bytes": 100 * MIB}, {"peak_memory_bytes": 150 * MIB}, "memory", "worse"),
        ({"peak_memory_bytes": MIB}, {"peak_memory_bytes": 3 * MIB}, "memory", "same"),
        (
            {"peak_device_memory_bytes": 0},
            {"peak_device_memory_bytes": 99 * MIB},
            "GPU memory",
            "worse",
        ),
        ({}, {"status": "timeout"}, "status", "worse"),
        ({}, {"status": "unconverged"}, "status", "worse"),
        ({}, {"status": "skipped"}, "status", "worse"),
        ({"status": "timeout"}, {}, "status", "better"),
        ({"status": "timeout"}, {"status": "timeout"}, "status", "same"),
        ({"fit_s": 1.9}, {"status": "timeout"}, "status", "within noise"),
        ({"fit_s": 1.3}, {"status": "timeout"}, "status", "worse"),
        ({"fit_s": 1.9}, {"status": "failed"}, "status", "worse"),
        ({"fit_s": 1.9}, {"status": "timeout", "time_limit_s": 1}, "status", "worse"),
    ],
)
def test_one_cell(old, new, measure, expected):
    assert verdict(old, new, measure) == expected


def test_cells_skipped_after_a_near_miss_are_no_regression():
    old = run([cell(size=100, fit_s=1.9), cell(size=200, fit_s=0.5)])
    new = run([cell(size=100, status="timeout"), cell(size=200, status="skipped")])
    assert compare(old, new).cells("within noise") == 2


def test_the_worst_comes_first():
    new = [{"fit_s": 0.03}, {"accuracy": 0.8}, {"fit_s": 0.09}, {"status": "failed"}]
    new += [{"accuracy": 0.5}]
    found = compare(
        run([cell(seed=seed) for seed in range(5)]),
        run([cell(seed=seed, **changes) for seed, changes in enumerate(new)]),
    )
    assert having(found)["seed"].tolist() == [3, 4, 1, 4, 1, 2, 0]


def test_cells_match_whatever_else_a_run_holds():
    both = [cell(gamma=1.0), cell(kernel="linear")]
    found = compare(run([*both, cell(gamma=2.0)]), run([cell(size="all"), *both[::-1]]))
    assert found.cells("same") == 2
    assert found.only_old["gamma"].tolist() == [2.0]
    assert found.only_new["size"].tolist() == ["all"]


def test_nothing_in_common_is_refused_with_the_cause():
    with pytest.raises(InputError, match="differ in backend"):
        compare(run([cell()]), run([cell(backend="sklearn")]))
    with pytest.raises(InputError, match="rows of blobs differ"):
        compare(run([cell()]), run([cell()]), other_data=["blobs"])


def test_every_status_has_a_severity():
    assert set(SEVERITY) == set(Status)


@pytest.mark.parametrize("axis", ["tol", "threads"])
def test_one_tolerance_or_count_of_threads_is_a_fact_about_a_run(axis):
    one, two, both = (run(grid(**{axis: values})) for values in ([1], [2], [1, 2]))
    assert compare(one, two).only_new.empty
    assert compare(one, both).only_new[axis].tolist() == [2]
