import json
import sys
from xml.etree import ElementTree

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

    def command(old, new, *options, damage=lambda: None, **header):
        runs = store("old", old), store("new", new, **header)
        damage()
        monkeypatch.setattr(sys, "argv", ["gpubench", "compare", *runs, *options])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return command


def test_a_pass_shows_what_changed_around_it(compare):
    code, text = compare(
        [cell(), cell(kernel="poly")], [cell(), cell(size=77)], "--allow-missing", numpy="2.4"
    )
    assert code == 0
    assert "No regression in 1 measured cell; the new run lacks 1 cell" in text
    assert "Could have missed, in fit time: 1.25" in text
    assert ["numpy", "2.0", "2.4"] in map(str.split, text.splitlines())
    assert text.index("Only in the old") < text.index("poly") < text.index("Only in the new")
    assert "77 rows" in text


@pytest.mark.parametrize(
    ("change", "options", "code", "shown"),
    [
        ({"fit_s": 0.015}, [], 1, "15 ms"),
        ({"fit_s": 0.015}, ["--threshold", "1.6"], 0, "No regression"),
        ({"fit_s": 0.015}, ["--threshold", "1.6", "--all"], 0, "15 ms"),
        ({}, ["--threshold", "0.99"], 2, "Give a ratio of 1 or more"),
        ({"balanced_accuracy": 0.5}, [], 1, "50.00%"),
        ({"balanced_accuracy": 0.5}, ["--metric", "accuracy"], 0, "No regression"),
        ({}, ["--metric", "r2"], 2, "no cell has its R"),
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
    assert page.count("<td>-40.00</td>") == 4


def test_an_approximate_fit_is_judged_by_its_own_score_and_marked(compare):
    old, new = ([cell(share, backend="rough", status="approximate")] for share in (0.8, 0.7))
    code, text = compare(old, new)
    assert code == 1
    assert "rough (approximate)" in text and "70.00%" in text


BOTH = [cell(), cell(backend="sklearn")]
FAILED = [cell(status="failed"), cell(backend="sklearn", status="timeout")]


@pytest.mark.parametrize(
    ("old", "new", "cause", "allowed"),
    [
        (BOTH, BOTH[:1], "the new run lacks 1 cell", 0),
        (BOTH[:1], BOTH, "the old run lacks 1 cell", 0),
        (BOTH, [cell(), BOTH[1] | {"status": "oj"}], "the unknown status 'oj'", 0),
        ([cell(), FAILED[1]], [cell(), FAILED[1]], "no cell of sklearn has a result", 0),
        (FAILED, FAILED, "no cell has a result", 2),
        (FAILED, BOTH, "no cell has a result", 2),
    ],
)
@pytest.mark.parametrize("allow", [False, True])
def test_what_was_not_measured_is_no_pass(compare, old, new, cause, allowed, allow):
    code, text = compare(old, new, *["--allow-missing"] * allow)
    assert code == (allowed if allow else 2)
    assert cause in text.splitlines()[0]


def test_a_regression_is_reported_though_cells_are_missing(compare):
    assert compare(BOTH, [cell(0.5)])[0] == 1


def test_runs_that_were_both_stopped_are_no_pass(compare, tmp_path):
    def stop():
        for name in ("old", "new"):
            header = json.loads((tmp_path / name / "run.json").read_text())
            with pytest.raises(KeyboardInterrupt), Writer(tmp_path / name, header):
                raise KeyboardInterrupt

    code, text = compare(BOTH, BOTH, damage=stop)
    assert code == 2
    assert "the new run did not reach its end" in text


@pytest.mark.parametrize(
    ("file", "sound", "damaged"),
    [
        ("run.json", '"machine"', '"machinf"'),
        ("run.json", '"data"', '"date of"'),
        ("run.json", '"same"', "7"),
        ("run.json", "0.001", '"low"'),
        ("records.jsonl", '"seed":0', '"seed":"0"'),
        ("records.jsonl", '"fit_samples":[', '"fit_samples":["x",'),
        ("records.jsonl", '"size":1000', '"size":[]'),
    ],
)
def test_a_damaged_run_is_named(compare, tmp_path, file, sound, damaged):
    def damage():
        path = tmp_path / "new" / file
        assert sound in path.read_text()
        path.write_text(path.read_text().replace(sound, damaged))

    code, text = compare(BOTH, BOTH, damage=damage)
    assert code == 2
    assert f"{file} is damaged" in text and "Traceback" not in text


def test_a_fault_of_gpubench_is_no_regression(compare, monkeypatch):
    monkeypatch.setattr("gpubench.gate.stored.compare", lambda *runs: 1 / 0)
    assert compare(BOTH, BOTH)[0] == 2


def read_files(folder):
    outcome = json.loads((folder / "a.json").read_text(), parse_constant=pytest.fail)
    return outcome, ElementTree.parse(folder / "a.xml").find("testsuite")


def test_json_and_junit_say_the_same_as_the_exit_code(compare, tmp_path):
    files = "--json", str(tmp_path / "a.json"), "--junit", str(tmp_path / "a.xml")
    kept = [cell(C=float("inf")), cell(kernel="poly", status="timeout")]
    old, new = [cell(data=AWKWARD), cell(seed=1), *kept], [cell(0.5, data=AWKWARD), *kept]
    code, _ = compare(old, new, *files)
    outcome, suite = read_files(tmp_path)
    assert (code, outcome["exit_code"], outcome["verdict"]) == (1, 1, "regression")
    worst = [outcome["changes"][0][key] for key in ("data", "measure", "old", "new", "verdict")]
    assert worst == [AWKWARD, "accuracy", 0.9, 0.5, "worse"]
    assert [row["seed"] for row in outcome["only_old"]] == [1]
    totals = [int(suite.get(total)) for total in ("tests", "failures", "errors", "skipped")]
    assert totals == [5, 1, 2, 1]
    assert "accuracy: 90.00% to 50.00%" in suite.find("testcase/failure").get("message")


def test_an_error_replaces_an_earlier_verdict_in_the_files(compare, tmp_path):
    files = "--json", str(tmp_path / "a.json"), "--junit", str(tmp_path / "a.xml")
    (tmp_path / "a.json").write_text('{"exit_code": 0}')
    assert compare(BOTH, [], *files)[0] == 2
    outcome, suite = read_files(tmp_path)
    assert (outcome["exit_code"], suite.get("errors")) == (2, "1")
    assert "has no cells" in outcome["summary"]
