import pytest

from gpubench.errors import InputError
from gpubench.results.fastest import fastest
from tests.frames import cell, results

FRAME = results(
    cell(tol=1e-3, fit_s=2.0, predict_s=0.1),
    cell(tol=1e-2, fit_s=1.0, predict_s=0.1),
    cell(tol=1e-1, fit_s=0.1, predict_s=0.01, status="unconverged"),
    cell(backend="a", tol=1e-3, fit_s=9.0, predict_s=0.2),
    cell(backend="a", tol=1e-2, fit_s=3.0, predict_s=0.4),
    cell(backend="b", tol=1e-3, fit_s=2.0, predict_s=0.9),
    cell(backend="c", tol=1e-3, fit_s=0.01, status="approximate"),
    cell(C=2.0, tol=1e-3, fit_s=0.25),
    cell(C=2.0, tol=1e-3, backend="a", status="timeout", time_limit_s=2.0),
    cell(C=3.0, tol=1e-3, status="unconverged"),
    cell(C=3.0, tol=1e-3, backend="a"),
)


def test_each_backend_competes_at_its_fastest_setting_that_is_ok():
    first = fastest(FRAME).settings.query("C == 1")
    assert first[["backend", "tol", "fit_s"]].dropna().to_numpy().tolist() == [
        ["numpy", 1e-2, 1.0],
        ["b", 1e-3, 2.0],
        ["a", 1e-2, 3.0],
    ]
    assert first["status"].iloc[-1] == "approximate"


def test_ratios_are_to_the_best_other_backend_and_a_timeout_is_a_bound():
    found = fastest(FRAME, "numpy")
    exact, bound, unsolved = found.ratios.itertuples()
    assert (exact.fit_rival, exact.fit_ratio, exact.bound) == ("b", 2, "exact")
    assert (exact.predict_rival, exact.predict_ratio) == ("a", 2)
    assert (bound.fit_ratio, bound.bound, unsolved.status) == (8, "lower", "unconverged")
    (mean,) = found.means.itertuples()
    assert (mean.fit_ratio, mean.predict_ratio) == pytest.approx((4, 2))
    assert (mean.fit_cases, mean.bounds, mean.predict_cases, mean.not_ok) == (2, 1, 1, 1)


@pytest.mark.parametrize("other", [{"dtype": "float32"}, {"threads": 2}, {"run": "b"}])
def test_a_rival_under_other_conditions_counts_only_if_that_axis_is_free(other):
    same = {"threads": 1, "run": "a"}
    frame = results(cell(**same), cell(backend="peer", fit_s=0.03, **same | other))
    assert fastest(frame).ratios["fit_ratio"].isna().all()
    if "run" in other:
        with pytest.raises(InputError, match="run"):
            fastest(frame, over=["run"])
    else:
        assert fastest(frame, "numpy", [*other]).means["fit_ratio"][0] == pytest.approx(3)
