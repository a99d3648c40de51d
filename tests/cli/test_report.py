"""`gpubench report` on several made-up runs, as a page and for a paper."""

import html
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from gpubench.store.writer import Writer
from tests.frames import cell

X = "\N{MULTIPLICATION SIGN}"
NAME = r"[a]|*b_<i>&amp;$x$\input{y}%#~^--"
DATA, PEER, RUN = f"{NAME}.csv", f"peers.py:{NAME}", f"new {NAME}"


def store(directory, date, cells, version="1.7"):
    header = {"study": {}, "data": {DATA: "rows"}, "machine": {"scikit-learn": version}}
    with Writer(Path(directory), header) as writer:
        for row in cells:
            writer.append({"data": DATA, "tol": 1e-3, "threads": 1} | row | {"data": DATA})
    records = Path(directory) / "records.jsonl"
    records.write_text(re.sub(r'"date":"[^"]*"', f'"date":"{date}"', records.read_text()))


@pytest.fixture
def runs(command):
    """The newer first. In it the peer is three times as fast."""
    for directory, date, version, peer_s in [
        (RUN, "2026-02-01", "1.9", 1.0),
        ("old", "2026-01-01", "1.7", 3.0),
    ]:
        cells = [
            cell(backend="sklearn", fit_s=6.0),
            cell(backend=PEER, fit_s=peer_s),
            cell(0.75, backend="rough", status="approximate", fit_s=0.123),
        ]
        store(directory, date, cells, version)
    return [RUN, "old"]


def rows_of(page):
    rows = re.findall(r"<tr>(.*?)</tr>", page, re.S)
    return [[*map(html.unescape, re.findall(r"<td[^>]*>(.*?)</td>", row))] for row in rows]


def figures_of(page):
    found = re.findall(r'class="figure">.*?<h2>(.*?)</h2>.*?json">(.*?)</script>', page, re.S)
    return {heading: json.loads(charts) for heading, charts in found}


def test_the_page_and_markdown_have_the_same_figures_with_names_as_text(command, runs):
    code, summary, _ = command("report", *runs, "--out", "page.html", "--out", "tables.md")
    assert code == 0 and "Fastest to within 1% of the optimum" in summary
    page = Path("page.html").read_text()
    for text in (page, MarkdownIt().enable("table").render(Path("tables.md").read_text())):
        rows = rows_of(text)
        assert [PEER, RUN, "sklearn", f"6{X}", "1", ""] in rows
        assert [PEER, RUN, "run old", f"3{X}", "1", "scikit-learn 1.9 against 1.7"] in rows
        assert ["run old", "rough", "75.0%", "123 ms", "1 ms", "90.0%", "3 s"] in rows
    lines = {t["name"]: t["y"] for t in figures_of(page)["Fit time over runs"][0]["data"]}
    assert lines == {
        "sklearn": [6, 6],
        html.escape(PEER): [3, 1],
        "rough (approximate)": [0.123, 0.123],
    }


def test_the_reference_run_may_be_given_by_its_path(command, runs):
    reference = ["--reference", "sklearn", "--reference-run", Path(RUN).absolute()]
    assert command("report", *runs, *reference, "--out", "page.html")[0] == 0
    means = [row[:4] for row in rows_of(Path("page.html").read_text())]
    assert [PEER, "old", f"sklearn in {RUN}", f"2{X}"] in means


def test_runs_on_other_threads_give_a_curve_and_no_ratio_between_runs(command):
    for threads, seconds in {1: 3.0, 2: 2.0}.items():
        store(f"t{threads}", f"2026-01-0{threads}", [cell(threads=threads, fit_s=seconds)])
    assert "they differ in threads" in command("report", "t1", "t2", "--out", "page.html")[1]
    figures = figures_of(Path("page.html").read_text())
    (line,) = figures["Speed-up against threads"][0]["data"]
    assert (line["x"], line["y"]) == ([1, 2], [1, 1.5])
    assert "Speed-up by setting" not in figures


def test_time_is_drawn_against_the_gap_and_the_score(command):
    cells = [
        cell(0.9, tol=1e-3, fit_s=3.0, duality_gap=1e-4),
        cell(0.8, tol=1.0, fit_s=1.0, duality_gap=0.5, status="unconverged"),
        cell(0.7, backend="rough", fit_s=0.5, status="approximate"),
    ]
    store("run", "2026-01-01", cells)
    command("report", "run")
    figures = figures_of(Path("run/report.html").read_text())
    (gaps,) = figures["Time against distance from the optimum"][0]["data"]
    assert (gaps["x"], gaps["y"]) == ([0.5, 1e-4], [1, 3])
    assert gaps["marker"]["symbol"] == ["x", "circle"]
    scores = {t["name"]: (t["x"], t["y"]) for t in figures["Score against time"][0]["data"]}
    assert scores == {"numpy": ([1, 3], [0.8, 0.9]), "rough (approximate)": ([0.5], [0.7])}


def test_latex_has_names_as_text(command, runs):
    command("report", *runs, "--out", "tables.tex")
    text = Path("tables.tex").read_text()
    assert text.isascii() and r"\input" not in text
    assert r"\$x\$\textbackslash{}input\{y\}\%\#" in text
    if shutil.which("pdflatex"):
        document = r"\documentclass{article}\begin{document}\input{tables}\end{document}"
        Path("paper.tex").write_text(document)
        subprocess.run(["pdflatex", "-halt-on-error", "paper"], check=True, capture_output=True)


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_every_figure_of_the_page_is_an_svg_with_names_as_text(command, runs):
    pytest.importorskip("kaleido")
    assert command("report", *runs, "--out", "page.html", "--svg", "figures")[0] == 0
    views = sum(map(len, figures_of(Path("page.html").read_text()).values()))
    assert len([ElementTree.parse(file) for file in Path("figures").iterdir()]) == views
    texts = set(ElementTree.parse("figures/fit-time-over-runs-1.svg").getroot().itertext())
    assert {PEER, RUN} <= texts


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "Give --out"),
        (["--out", "old/run.json"], "End it in .html, .md or .tex"),
        (["--out", "old/run.json/page.html"], "cannot write"),
        (["--out", "page.html", "--reference", "cuml"], "no backend 'cuml'"),
        (["--out", "page.html", "--reference-run", "older"], "no run 'older'"),
        (["missing", "--out", "page.html"], "not a run directory"),
    ],
)
def test_a_wrong_request_is_named_and_writes_nothing(command, runs, options, words):
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    code, _, error = command("report", *runs, *options)
    assert code == 2 and words in error
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_no_code_that_a_run_names_is_run(command, monkeypatch):
    Path("planted.py").write_text("open('imported', 'w')\ndef solver(): ...")
    monkeypatch.setattr(sys, "path", [str(Path.cwd()), *sys.path])
    backends = ["planted.py:solver", "planted:solver"]
    store("run", "2026-01-01", [cell(backend=backend) for backend in backends])
    header = json.loads(Path("run/run.json").read_text()) | {"study": {"backend": backends}}
    Path("run/run.json").write_text(json.dumps(header))
    for arguments in (["report", "run"], ["export", "run", "x.csv"], ["compare", "run", "run"]):
        assert command(*arguments)[0] == 0
    assert not Path("imported").exists()
