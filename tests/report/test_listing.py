"""The table of cells in a browser. What it should show is selected with pandas."""

import pytest

from gpubench.report.cell_listing import cell_listing
from gpubench.report.document import Document
from gpubench.report.findings import findings
from gpubench.results.settings import comparable
from tests.frames import cell, grid, results
from tests.report.browser import PHONE, listed_count, listed_rows

TIMED_OUT = "The fit did not end within 2 s."


def made_up(index, setting):
    setting = {axis: setting[axis] for axis in AXES} | {"iterations": index}
    if (setting["backend"], setting["kernel"], setting["C"]) == ("sklearn", "linear", 100):
        if setting["size"] == 100:
            return cell(status="timeout", message=TIMED_OUT, **setting)
        return cell(status="skipped", message="Size 100 already ended in timeout.", **setting)
    if setting["gamma"] == 10 and setting["normalization"] == "none":
        return cell(0.5, n_predicted_classes=1, kernel_mean=1e-4, **setting)
    return cell(0.8 + index / 1000, **setting)


AXES = {
    "normalization": ["none", "minmax"],
    "kernel": ["linear", "rbf"],
    "gamma": [1.0, 10.0],
    "C": [1.0, 10.0, 100.0],
    "size": [100, 1000],
    "backend": ["sklearn", "numpy"],
}
CELLS = comparable(
    results(*(made_up(*each) for each in enumerate(grid(**AXES)))).drop_duplicates([*AXES])
)


@pytest.fixture(scope="module")
def opened(open_page, tmp_path_factory):
    found = findings(CELLS)
    listing = cell_listing(CELLS, [finding for own in found.values() for finding in own])
    path = tmp_path_factory.mktemp("listing") / "page.html"
    return open_page(Document("cells", findings=found, listing=listing).write(path), PHONE)


@pytest.fixture
def page(opened):
    page, faults = opened
    page.evaluate("location.hash = '#cells?'")
    page.wait_for_function("document.querySelector('[name=clear]').disabled")
    yield page
    assert faults == []


def assert_shows(page, query):
    """A cell's `iterations` is its number here."""
    wanted = {*CELLS.query(query)["iterations"]}
    shown = {int(row["iterations"]) for row in listed_rows(page)}
    assert (listed_count(page), len(shown)) == (len(wanted), min(25, len(wanted)))
    assert shown <= wanted


@pytest.mark.parametrize(
    ("words", "query"),
    [
        ("C 10", "C == 10"),
        ("C 5", "C == 5"),
        ("rbf, gamma 1", "kernel == 'rbf' and gamma == 1"),
        ("timeout", "status == 'timeout'"),
        ("none, 1,000 rows", "normalization == 'none' and n_train == 1000"),
        ("RBF skl", "kernel == 'rbf' and backend == 'sklearn'"),
        ("already ended", "status == 'skipped'"),
    ],
)
def test_words_are_read_as_a_setting(page, words, query):
    page.get_by_label("Filter by words").fill(words)
    assert_shows(page, query)


@pytest.mark.parametrize(
    ("column", "typed", "query"),
    [
        ("accuracy", "<=50%", "accuracy <= 0.5"),
        ("accuracy", "82", "0.815 <= accuracy.round(6) <= 0.825"),
        ("iterations", "30..40", "30 <= iterations <= 40"),
        ("reason", "timeout", "status == 'skipped'"),
    ],
)
def test_numbers_and_reasons_have_filters(page, column, typed, query):
    page.get_by_label(column, exact=True).fill(typed)
    assert_shows(page, query)


def test_menus_and_order_agree_with_the_rows_after_leaving_and_going_back(page):
    page.get_by_label("C", exact=True).select_option("10")
    page.get_by_label("Filter by words").fill("minmax")
    for _ in ("ascending", "descending"):
        page.get_by_role("button", name="iterations").click()
    page.goto("data:text/plain,elsewhere")
    page.go_back()
    wanted = CELLS.query("C == 10 and normalization == 'minmax'")["iterations"]
    assert [int(row["iterations"]) for row in listed_rows(page)] == sorted(wanted, reverse=True)
    assert page.get_by_label("C", exact=True).input_value() == "10"
    assert page.get_by_label("Filter by words").input_value() == "minmax"
    page.get_by_role("button", name="Clear filters").click()
    assert listed_count(page) == len(CELLS)


@pytest.mark.parametrize(
    ("said", "query", "reason"),
    [
        ("nearly the identity", "n_predicted_classes == 1", "nearly the identity"),
        (TIMED_OUT, "status == 'timeout'", TIMED_OUT),
    ],
)
def test_a_finding_links_to_its_rows_with_the_reason_in_view(page, said, query, reason):
    page.get_by_label("kernel", exact=True).select_option("linear")
    page.locator("#findings li", has_text=said).get_by_role("link").click()
    page.locator(".chosen").wait_for()
    assert_shows(page, query)
    assert all(reason in row["reason"] for row in listed_rows(page))
    box = page.locator("td.note").first.bounding_box()
    assert 0 <= box["x"] < box["x"] + box["width"] <= PHONE
    assert 0 < box["y"] < page.viewport_size["height"]


def test_fits_that_learnt_nothing_are_flagged(page):
    page.get_by_label("flag").select_option("learnt nothing")
    assert_shows(page, "n_predicted_classes == 1")
