import numpy as np
import pytest

from gpubench.errors import InputError
from gpubench.results.speed import crossovers, growth, mean_speedups, speedups
from gpubench.results.threads import thread_speedups
from tests.frames import cell, grid, results

SIZES = [1000, 2000, 4000, 8000]


def series(backend, seconds, **changes):
    return [cell(backend=backend, size=n, fit_s=seconds(n), **changes) for n in SIZES]


def test_speedups_are_between_ok_fits_or_else_bounds():
    frame = results(
        cell(backend="sklearn", fit_s=1.0),
        cell(backend="cupy", fit_s=0.1, transfer_s=0.15),
        cell(backend="sklearn", C=2.0, status="timeout"),
        cell(backend="cupy", C=2.0, fit_s=0.01),
        cell(backend="sklearn", C=3.0, fit_s=0.5),
        cell(backend="cupy", C=3.0, status="timeout"),
        *(
            cell(backend=backend, C=C, status=status)
            for C, statuses in {
                4.0: ("unconverged", "ok"),
                5.0: ("ok", "unchecked"),
                6.0: ("skipped", "ok"),
                7.0: ("timeout", "timeout"),
            }.items()
            for backend, status in zip(("sklearn", "cupy"), statuses, strict=True)
        ),
    )
    pairs = speedups(frame)
    assert list(pairs["bound"]) == ["exact", "lower", "upper"]
    assert list(pairs["speedup"]) == pytest.approx([10, 200, 0.25])
    assert list(pairs["speedup_with_transfer"]) == pytest.approx([4, 200, 0.25])


def test_growth_recovers_the_exponent_of_each_series():
    frame = results(
        *series("sklearn", lambda n: 1e-7 * n**2),
        *series("numpy", lambda n: max(1e-5 * n, 0.02)),
        cell(size=16000, fit_s=99.0, status="unconverged"),
        cell(kernel="linear"),
    )
    exponents = growth(frame).set_index("backend")["exponent"].to_dict()
    assert exponents == pytest.approx({"sklearn": 2, "numpy": 1})


def test_different_hardware_is_never_one_series():
    frame = results(
        *series("cupy", lambda n: 1e-5 * n, hardware="slow")[:2],
        *series("cupy", lambda n: 1e-8 * n, hardware="fast")[2:],
    )
    exponents = growth(frame).set_index("backend")["exponent"].to_dict()
    assert exponents == pytest.approx({"cupy on slow": 1, "cupy on fast": 1})


@pytest.mark.parametrize(
    ("gpu_seconds", "rows", "kind"),
    [
        (lambda n: 0.2, 3000, "measured"),
        (lambda n: 1.9, 20000, "extrapolated"),
        (lambda n: 0.0001, 1001, "measured"),
        (lambda n: 2e-4 * n - 0.1, np.nan, "never"),
        (lambda n: 1e4, np.nan, "never"),
    ],
)
def test_crossover_counts_the_transfer(gpu_seconds, rows, kind):
    frame = results(
        *series("numpy", lambda n: 1e-4 * n), *series("cupy", gpu_seconds, transfer_s=0.1)
    )
    (found,) = crossovers(frame).itertuples()
    assert (found.rows, found.kind) == (pytest.approx(rows, nan_ok=True), kind)


def test_a_gpu_wins_where_only_the_cpu_timed_out():
    frame = results(
        cell(fit_s=0.1),
        cell(size=8000, status="timeout"),
        cell(backend="cupy", fit_s=0.2),
        cell(backend="cupy", size=8000, fit_s=0.5),
    )
    (found,) = crossovers(frame).itertuples()
    assert (found.rows, found.kind) == (8000, "measured")


def test_speedups_join_only_the_same_tol_and_threads():
    frame = results(
        *(
            cell(backend=backend, run=run, tol=tol, threads=threads, fit_s=seconds)
            for run, tol, threads, times in [
                ("a", 1e-3, 1, (8.0, 4.0)),
                ("loose", 0.1, 1, (3.0, 1.0)),
                ("wide", 1e-3, 2, (8.0, 2.0)),
            ]
            for backend, seconds in zip(("sklearn", "numpy"), times, strict=True)
        )
    )
    assert speedups(frame).set_index("run")["speedup"].to_dict() == {"a": 2, "loose": 3, "wide": 4}
    assert speedups(frame, reference_run="a").empty
    assert sorted(speedups(frame.drop(columns="run"))["speedup"]) == [2, 3, 4]


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        ({}, {("numpy", "old"): 2, ("numpy", "new"): 6}),
        ({"reference": "numpy"}, {("sklearn", "old"): 1 / 2, ("sklearn", "new"): 1 / 6}),
        ({"reference_run": "old"}, {("sklearn", "new"): 4 / 3, ("numpy", "new"): 4}),
        (
            {"reference": "sklearn", "reference_run": "old"},
            {("numpy", "old"): 2, ("sklearn", "new"): 4 / 3, ("numpy", "new"): 8},
        ),
    ],
)
def test_the_reference_is_a_backend_a_run_or_both(reference, expected):
    frame = results(
        cell(backend="sklearn", run="old", fit_s=8.0, scikit_learn_version="1.7"),
        cell(backend="numpy", run="old", fit_s=4.0, scikit_learn_version="1.7"),
        cell(backend="sklearn", run="new", fit_s=6.0, scikit_learn_version="1.9"),
        cell(backend="numpy", run="new", fit_s=1.0, scikit_learn_version="1.9"),
    )
    pairs = speedups(frame, **reference)
    assert pairs.set_index(["backend", "run"])["speedup"].to_dict() == pytest.approx(expected)
    across = pairs["run"] != pairs["reference_run"]
    assert list(pairs["differs"]) == ["scikit-learn 1.9 against 1.7" * other for other in across]


def test_a_gpu_host_is_held_against_a_laptop_and_says_what_else_differs():
    frame = results(
        *series("sklearn", lambda n: 1e-4 * n, run="laptop", threads=8, cpu="M2"),
        *series("cupy", lambda n: 0.3, run="host", threads=64, cpu="EPYC"),
    )
    assert set(speedups(frame)["differs"]) == {"CPU EPYC against M2; threads 64 against 8"}
    (found,) = crossovers(frame).itertuples()
    assert (found.rows, found.reference_run) == (pytest.approx(3000), "laptop")


def test_other_rows_under_the_same_name_give_no_ratio():
    frame = results(*(cell(run=run, data_fingerprint=rows) for run, rows in ["a1", "b1", "c2"]))
    assert list(speedups(frame, reference_run="a")["run"]) == ["b"]


def test_a_mean_is_geometric_and_counts_its_cells_and_what_it_left_out():
    frame = results(
        *grid(backend=["sklearn"], seed=range(4), fit_s=[1.0]),
        cell(backend="sklearn", seed=4, status="timeout"),
        *(cell(seed=seed, fit_s=seconds) for seed, seconds in {0: 0.5, 1: 0.125, 4: 1e-9}.items()),
        cell(seed=2, status="approximate"),
        cell(seed=3, status="timeout"),
    )
    (mean,) = mean_speedups(speedups(frame)).itertuples()
    assert mean.speedup == pytest.approx(4)
    assert (mean.cells, mean.timeouts, mean.reference_timeouts) == (2, 1, 1)


@pytest.mark.parametrize("reference", [{"reference": "cuml"}, {"reference_run": "b"}])
def test_a_reference_that_did_not_run_is_named(reference):
    with pytest.raises(InputError, match=r"there is no (backend 'cuml'|run 'b')"):
        speedups(results(cell(run="a")), **reference)


def test_threads_are_compared_within_a_run_or_between_runs_that_are_otherwise_alike():
    frame = results(
        cell(run="one", threads=1, fit_s=6.0, numpy_version="2"),
        cell(run="two", threads=2, fit_s=4.0, numpy_version="2"),
        cell(run="upgraded", threads=2, fit_s=1.0, numpy_version="3"),
        cell(run="elsewhere", threads=2, fit_s=1.0, numpy_version="2", hardware="other"),
        cell(run="both", threads=1, fit_s=9.0, numpy_version="2"),
        cell(run="both", threads=4, fit_s=3.0, numpy_version="2"),
        cell(run="both", threads=8, fit_s=1.0, numpy_version="2", status="unconverged"),
    )
    assert thread_speedups(frame).set_index("run")["speedup"].to_dict() == {"two": 1.5, "both": 3}
