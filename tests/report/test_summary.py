import io
import re

import pandas as pd
import pytest
from rich.console import Console

from gpubench.report.findings import findings
from gpubench.report.summary import print_summary
from gpubench.report.wording import at_least, duration, span, value_text
from tests.frames import cell, grid, results


def summary(frame, width=80):
    console = Console(file=io.StringIO(), width=width)
    print_summary(frame, console)
    return console.file.getvalue()


def test_a_few_cells_are_listed_with_exact_accuracies():
    text = summary(results(cell(0.66925), cell(0.9615, normalization="minmax-symmetric")))
    assert re.search(r"none .* 66\.925%", text)
    assert re.search(r"minmax-symmetric .* 96\.15%", text)
    assert "Use minmax-symmetric." in text


@pytest.mark.parametrize("width", [80, 100])
def test_a_large_study_fits_one_screen(width):
    cells = grid(
        size=[250, 1000, 4000],
        normalization=["none", "minmax", "standard"],
        scale=[1.0, 50.0, 300.0],
        kernel=["poly", "rbf", "sigmoid"],
        gamma=[1.0, "scale"],
        C=[0.1, 1.0, 10.0],
        backend=["sklearn", "numpy"],
    )
    for row in cells:
        row["accuracy"] = 0.875 if (row["C"], row["size"]) == (1, 4000) else 0.6
    lines = summary(results(*cells), width).splitlines()
    assert len(lines) <= 45
    assert any("C 1, 4,000 rows" in line for line in lines)
    assert sum(line.split().count("87.5") for line in lines) == 9 * 6


@pytest.mark.parametrize("seeds", [1, 20])
def test_a_timeout_gives_a_lower_bound_and_an_unconverged_fit_no_speedup(seeds):
    frame = results(
        *grid(seed=range(seeds), kernel=["linear", "rbf"], fit_s=[0.003]),
        *grid(seed=range(seeds), kernel=["linear"], backend=["sklearn"], status=["timeout"]),
        *grid(seed=range(seeds), backend=["sklearn"], status=["unconverged"]),
    )
    ratios = re.findall("(?:≥ )?[0-9.]+\N{MULTIPLICATION SIGN}", summary(frame))
    assert set(ratios) == {at_least(666.7)}
    assert "660" in at_least(666.7)


@pytest.mark.parametrize("seeds", [1, 20])
def test_names_stay_text(seeds):
    name = "[bold]a[/b]\x1b[2J"
    text = summary(results(*grid(seed=range(seeds), data=[name, "=1+1"], normalization="ab")), 120)
    assert "[bold]a[/b]\\x1b[2J" in text
    assert "\x1b" not in text


@pytest.mark.parametrize("seeds", [1, 20])
@pytest.mark.parametrize("status", ["timeout", "failed"])
def test_a_run_with_no_fit_says_so(status, seeds):
    text = summary(results(*grid(seed=range(seeds), status=[status], message=["the cause"])))
    assert f"{seeds} {status} (rbf)" in text
    assert "the cause" in text


def test_findings_on_a_gpu_run():
    frame = results(
        *(
            cell(0.8, size=n, backend=backend, normalization=name, **times)
            for name in ("none", "minmax")
            for n in (1000, 2000)
            for backend, times in {
                "sklearn": {"fit_s": 1e-7 * n * n},
                "cupy": {"fit_s": 0.8, "transfer_s": 0.8, "predictions": "1101"},
            }.items()
        )
    )
    said = {heading: found[0].verdict for heading, found in findings(frame).items()}
    assert said == {
        "Recommendation": "Use the rbf kernel with no normalization (gamma scale, C 1).",
        "Which normalization to use": "No clear difference between the data as it is (none) and "
        "minmax. By accuracy (baseline 50.0%), at C 1.",
        "Fastest to within 1% of the optimum": "sklearn (400 ms) in 2 of 2 cases, at "
        "2\N{MULTIPLICATION SIGN} the speed of cupy (geometric mean of 2).",
        "Speed-up": "0.5\N{MULTIPLICATION SIGN} the speed of sklearn at 2,000 rows, "
        "0.25\N{MULTIPLICATION SIGN} with transfer.",
        "Does a GPU pay?": "Against sklearn it would win from about 4,000 rows (extrapolated).",
        "Growth with size": "Growth exponent: rbf 2.0.",
        "Fits not to rely on": "Disagree on 4 problems.",
    }


def test_a_tie_for_the_fastest_is_said():
    seconds = {("none", "a"): 1, ("none", "b"): 2, ("minmax", "a"): 9, ("minmax", "b"): 3}
    frame = results(*(cell(normalization=n, backend=b, fit_s=s) for (n, b), s in seconds.items()))
    (found,) = findings(frame)["Fastest to within 1% of the optimum"]
    assert found.verdict.startswith("b (") and found.verdict.endswith("As many cases go to a.")


def test_many_backends_each_show_their_time_and_status():
    backends = {"sklearn": 9.0, "a": 3.0, "b": 1.5, "c": 4.5, "d": 1.0}
    cells = [
        cell(backend=name, fit_s=seconds, seed=seed, predictions=name[0] * 4)
        for name, seconds in backends.items()
        for seed in range(3)
    ]
    rough = cell(0.75, backend="rough", status="approximate", fit_s=0.5)
    text = summary(results(*cells, rough), width=120)
    assert all(re.search(rf" {name} +{seconds:g} s", text) for name, seconds in backends.items())
    assert re.search(r"Approximate fits.*rough +75\.0% +500 ms +1 ms +90\.0% +1 s", text, re.S)
    assert "d (1 s) in 3 of 3 cases, at 1.5\N{MULTIPLICATION SIGN} the speed of b" in text
    assert "10 pairs of backends" in text and "rough: 1 approximate" in text


@pytest.mark.parametrize(
    ("values", "text", "expected"),
    [
        ([1e-5, 3e-5], value_text, "1e-05 to 3e-05"),
        ([0.002, 0.81], duration, "2 to 810 ms"),
        ([0.42, 1.9], duration, "420 ms to 1.9 s"),
    ],
)
def test_a_range_says_a_unit_once_and_an_exponent_twice(values, text, expected):
    assert span(pd.Series(values), text) == expected
