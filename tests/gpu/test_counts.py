"""Bounds on what `benchmarks/speed/gpu_counts.py` counts, at small sizes."""

from benchmarks.speed import gpu_counts


def test_a_fit_writes_no_kernel_value_for_its_gradient():
    counts = gpu_counts.fit(rows := 6000)["fit"]
    assert counts["values written for sums"] == counts["values read"] == 0
    assert 0 < counts["kernel values"] <= rows**2
    assert counts["launches"] <= 450


def test_a_matrix_of_narrow_rows_is_written_once_and_never_read():
    counts = gpu_counts.matrix(rows := 500)["matrix"]
    assert counts["values written"] == counts["kernel values"] == rows**2
    assert counts["values read"] == 0


def test_a_grid_fills_the_card_and_seldom_waits():
    search, winner = gpu_counts.tune(300).values()
    assert search["SMO launches of 128 problems or more"] >= 3
    assert winner["SMO launches"] > 0 and (search + winner)["SMO launches"] <= 12
    assert (search + winner)["waits"] <= 2 * 550
