"""The command, with real processes. What is planted changes scores, so no test depends on load."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import gpubench
from tests.cli.conftest import command  # noqa: F401

ROOT = Path(__file__).parents[2]
CELL = ["--data=moons", "--size=100", "--kernel=linear", "--normalization=none", "--threshold=inf"]
SOLVER = (
    "from sklearn.svm import SVC\ndef make(C): return SVC(kernel='linear', class_weight={{0: {}}})"
)
FIRST_RELEASE = "3b19b9a"


def git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    return subprocess.check_output(["git", *identity, *map(str, arguments)], text=True).strip()


@pytest.fixture
def gate(command):  # noqa: F811
    return lambda *arguments: command("gate", *CELL, *arguments)


@pytest.fixture
def shallow(gate, tmp_path, monkeypatch):
    """A clone of depth 1, whose commit spoils a backend. Returns the commit before it."""
    git("init", "-q", "-b", "main", "origin")
    for factor in (1, 1e-6):
        Path("origin/solver.py").write_text(SOLVER.format(factor))
        git("-C", "origin", "add", ".")
        git("-C", "origin", "commit", "-qm", f"Weigh a class by {factor}")
    git("clone", "-q", "--depth", 1, (tmp_path / "origin").as_uri(), "clone")
    base = git("-C", "origin", "rev-parse", "HEAD~")
    monkeypatch.chdir("clone")
    return base


def test_a_commit_of_an_outside_backend_is_held_against_the_working_tree(gate, shallow):
    git("fetch", "-q", "--depth", 1, "origin", shallow)
    backends = "--backend", "solver.py:make,solver:make"
    code, out, _ = gate(*backends, "--old-ref", shallow, "--out", "runs", "--json", "gate.json")
    assert code == 1
    assert "Regression in 2 of 2 common cells" in out
    old, new = gpubench.load("runs/old"), gpubench.load("runs/new")
    assert old["accuracy"].min() > 0.8 > new["accuracy"].max()
    assert ({*old["commit"]}, {*new["commit"]}) == ({shallow}, {git("rev-parse", "HEAD")})
    compared = json.loads(Path("gate.json").read_text())["compared"]
    sources = [Path(file).read_text() for file in compared["solver from"]]
    assert sources == [SOLVER.format(1), SOLVER.format(1e-6)]
    assert git("status", "--porcelain", "--untracked-files=no") == ""
    assert "is not empty" in gate(*backends, "--old-ref", shallow, "--out", "runs")[2]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--old-ref", "origin/main"], "would be compared with itself"),
        (["--old-ref", "HEAD~"], "This clone is shallow"),
        (["--old-ref", ""], "has no commit"),
        (["--old", "main"], "no Python"),
        (["--old", "false"], "ended early, with exit code 1"),
        ([], "either --old PYTHON or --old-ref REF"),
    ],
)
def test_what_is_no_old_side_is_refused(gate, shallow, options, cause):
    code, out, error = gate("--backend", "solver.py:make", *options)
    assert (code, out) == (2, "")
    assert cause in error
    assert not list(Path().glob("runs/*/*"))


def test_the_first_release_serves_as_a_side(gate, tmp_path, monkeypatch):
    """PYTHONPATH names the code of the new side, which the old one must not get."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", FIRST_RELEASE], capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    (old := tmp_path / "first").mkdir()
    subprocess.run(["tar", "-x", "-C", old], input=archive.stdout, check=True)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    script = old / "python"
    script.write_text(f'#!/bin/sh\nPYTHONPATH="$PYTHONPATH:{old}" exec "{sys.executable}" "$@"\n')
    script.chmod(0o755)
    options = "--size", "50", "--backend", "sklearn", "--out", "runs"
    code, out, error = gate(*options, "--old", script)
    assert code == 0, error
    assert "No regression in 2 measured cells\n" in out
    formats = [json.loads(Path("runs", side, "run.json").read_text()) for side in ("old", "new")]
    assert [header["format"] for header in formats] == [1, 2]
