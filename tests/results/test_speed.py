import numpy as np
import pytest

from gpubench.results.speed import crossovers, growth, speedups
from tests.frames import cell, results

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
