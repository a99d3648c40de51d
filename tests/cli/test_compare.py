import sys

import pytest
from markdown_it import MarkdownIt

from gpubench.cli import main
from gpubench.store.writer import Writer
from tests.frames import cell

AWKWARD = "[red]a|b*_<i>\x1b[2J.csv"


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    """Store two runs, and return the command's exit code and output."""

    def store(name, cells, numpy="2.0", fingerprint="same"):
        data = {row["data"]: fingerprint for row in cells}
        header = {"study": {}, "tol": 1e-3, "data": data, "machine": {"numpy": numpy}}
        with Writer(tmp_path / name, header) as writer:
            for row in cells:
                known = {key: value for key, value in row.items() if value == value}
                samples = [row["fit_s"]] * 5 if "fit_s" in known else []
                writer.append(known | {"fit_samples": samples})
        return str(tmp_path / name)

    def command(old, new, *options, **header):
        runs = store("old", old), store("new", new, **header)
        monkeypatch.setattr(sys, "argv", ["gpubench", "compare", *runs, *options])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return command


def test_a_pass_shows_what_changed_around_it(compare):
    code, text = compare([cell(), cell(kernel="poly")], [cell(), cell(size=77)], numpy="2.4")
    assert code == 0
    assert "No regression in 1 common cell; the new run lacks 1 cell" in text
    assert ["numpy", "2.0", "2.4"] in map(str.split, text.splitlines())
    assert text.index("Only in the old") < text.index("poly") < text.index("Only in the new")
    assert "77 rows" in text


@pytest.mark.parametrize(
    ("change", "options", "code", "shown"),
    [
        ({"fit_s": 0.015}, [], 1, "15 ms"),
        ({"fit_s": 0.015}, ["--threshold", "1.6"], 0, "No regression"),
        ({"fit_s": 0.015}, ["--threshold", "0.6", "--all"], 0, "15 ms"),
        ({"accuracy": 0.88}, [], 1, "88.00%"),
        ({"accuracy": 0.88}, ["--accuracy-drop", "3"], 0, "No regression"),
        ({"status": "timeout"}, [], 1, "timeout"),
        ({"seed": 1}, [], 2, "they differ in seed"),
        ({}, ["--threshold", "nan"], 2, "Give a ratio"),
        ({}, ["--accuracy-drop", "-1"], 2, "0 or more"),
    ],
)
def test_exit_codes(compare, change, options, code, shown):
    actual, text = compare([cell()], [cell(**change)], *options)
    assert actual == code
    assert shown in text


def test_an_empty_run_is_never_a_pass(compare):
    code, text = compare([cell()], [])
    assert code == 2
    assert "the new one has no cells" in text


def test_other_data_under_the_same_name_is_never_a_pass(compare):
    assert compare([cell()], [cell()], fingerprint="other")[0] == 2


def test_names_stay_text_in_the_terminal(compare):
    _, text = compare([cell(data=AWKWARD)], [cell(data=AWKWARD, accuracy=0.5)])
    assert repr(AWKWARD)[1:-1] in text
    assert "\x1b" not in text


def test_markdown_is_a_table_of_plain_text(compare):
    old, new = ([cell(share, data=AWKWARD), cell(share)] for share in (0.9, 0.5))
    code, text = compare(old, new, "--markdown")
    page = MarkdownIt().enable("table").render(text)
    assert code == 1
    assert "<h2>Regression in 2 of 2 common cells</h2>" in page
    assert r"<td>[red]a|b*_&lt;i&gt;\x1b[2J.csv</td>" in page
    assert page.count("<td>-40.00</td>") == 2


def test_an_approximate_fit_is_judged_by_its_own_score_and_marked(compare):
    old, new = ([cell(share, backend="rough", status="approximate")] for share in (0.8, 0.7))
    code, text = compare(old, new)
    assert code == 1
    assert "rough (approximate)" in text and "70.00%" in text
