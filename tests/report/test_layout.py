"""Pages of made-up results, at the widths of a laptop and a phone."""

import pandas as pd

from tests.frames import gpu_study, grid, results
from tests.report.browser import PHONE, WIDE, drawn_figures, flaws, listed_rows, page_of

DAY = pd.Timestamp("2025-01-01", tz="UTC")


def test_a_machine_with_a_gpu(open_page, tmp_path):
    page, faults = open_page(page_of(gpu_study(), tmp_path / "gpu.html"))
    assert {"Fit time", "Kernel matrix time", "Peak GPU memory"} <= {*drawn_figures(page)}
    assert "wins from about" in page.locator("section", has_text="Does a GPU pay?").inner_text()
    figure = page.locator(".figure", has=page.get_by_role("heading", name="Peak GPU memory"))
    figure.locator(".point").last.hover(force=True)
    assert "64,000peak GPU memory (MB): 2,560" in figure.locator(".hovertext").text_content()
    page.get_by_label("Filter by words").fill("cupy, linear, 1,000 rows")
    assert [(r["transfer (ms)"], r["GPU memory (MB)"]) for r in listed_rows(page)] == [
        ("0.200", "40")
    ]
    assert flaws(page, WIDE) == flaws(page, PHONE) == faults == []


def test_several_runs(open_page, tmp_path):
    cells = results(*grid(backend=["sklearn", "numpy"], kernel=["linear", "rbf"]))
    runs = [
        cells.assign(
            run=name, date=DAY + pd.Timedelta(days=day), threads=threads, fit_s=1 / threads
        )
        for day, (name, threads) in enumerate(
            {"before": 1, "laptop/nightly-build": 2, "after": 4}.items()
        )
    ]
    page, faults = open_page(page_of(pd.concat(runs), tmp_path / "runs.html"))
    assert {"Fit time over runs", "Speed-up against threads"} <= {*drawn_figures(page)}
    flat = page.locator(".figure", has=page.get_by_role("heading", name="Score over runs"))
    assert all(80 <= float(tick[:-1]) <= 100 for tick in flat.locator(".ytick").all_text_contents())
    assert flaws(page, WIDE) == flaws(page, PHONE) == faults == []


def test_long_labels(open_page, tmp_path):
    cells = grid(
        data=["Telco-Customer-Churn.csv"],
        distortion=["outliers:0.01:-2", "none"],
        C=[0.1, 1, float("inf")],
        loss=["hinge", "squared-hinge"],
        class_weight=["none", "balanced"],
        gamma=["1/scale^2", "scale"],
    )
    page, faults = open_page(
        page_of(results(*cells).assign(run="a", date=DAY), tmp_path / "a.html")
    )
    scores = page.locator(".figure").first.locator(".heatmap-label")
    assert (flaws(page, WIDE), scores.count() >= 16) == ([], True)
    on_a_laptop = scores.count()
    assert (flaws(page, PHONE), scores.count(), faults) == ([], on_a_laptop, [])
