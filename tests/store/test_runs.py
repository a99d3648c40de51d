"""Several runs in one table, and what each says of when and where it was made."""

import json
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from gpubench import load
from gpubench.store.export import export
from gpubench.store.writer import Writer

FORMAT_1 = Path(__file__).parent / "format-1"


def store(directory, *seeds, version="1.8"):
    machine = {"cpu": "Z80", "memory": "1 GiB", "scikit-learn": version}
    header = {"study": {}, "tol": 1e-3, "data": {"a": "f00d"}, "machine": machine}
    with Writer(Path(directory), header) as writer:
        for seed in seeds:
            writer.append({"task": "svm", "data": "a", "seed": seed, "status": "ok"})
    return directory


def git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))


@pytest.mark.skipif(not shutil.which("git"), reason="git is not on PATH")
def test_each_record_of_a_continued_run_has_its_own_date_and_commit():
    git("init", "-q")
    store("run", 0)
    commits = []
    for seed in (1, 3):
        Path("solver.py").write_text(f"committed {seed}")
        git("add", "solver.py")
        git("commit", "-qm", "Change")
        commits += [git("rev-parse", "HEAD")] * 2
        store("run", seed)
        Path("solver.py").write_text("edited")
        store("run", seed + 1)
    frame = load("run")
    assert frame.loc[0, ["commit", "uncommitted"]].isna().all()
    assert frame["commit"].tolist()[1:] == commits
    assert frame["uncommitted"].tolist()[1:] == [False, True, False, True]
    assert frame["date"].is_monotonic_increasing and frame["date"].is_unique
    assert abs(pd.Timestamp.now("UTC") - frame["date"].max()) < pd.Timedelta(minutes=5)


@pytest.mark.parametrize("git_installed", [True, False])
def test_outside_git_there_is_a_date_and_no_commit(git_installed, monkeypatch):
    if not git_installed:
        monkeypatch.setenv("PATH", "")
    frame = load(store("run", 0))
    assert frame[["date", "commit", "uncommitted"]].notna().to_numpy().tolist() == [[1, 0, 0]]


def test_the_same_cell_of_several_runs_is_kept_with_each_runs_versions():
    frame = load(store("new", 0, version="2.0"), store("old", 0), FORMAT_1)
    assert frame["run"].tolist() == ["new", "old", *["format-1"] * 4]
    assert frame["scikit_learn_version"].tolist() == ["2.0", "1.8", *["1.9.1"] * 4]
    assert frame["date"].isna().tolist() == [False] * 2 + [True] * 4
    assert frame["data_fingerprint"].str[:4].tolist() == ["f00d"] * 2 + ["9e51"] * 4
    assert "memory_version" not in frame


def test_namesakes_keep_their_parents_and_a_folder_counts_once(monkeypatch):
    for path in ("laptop/run", "host/run", "host/other"):
        store(path, 0)
    Path("link").symlink_to("host/run")
    frame = load("laptop/run", "host/run/", "host/other", "link", "host/../laptop/run")
    assert frame["run"].tolist() == ["laptop/run", "host/run", "other"]
    monkeypatch.chdir("host/other")
    assert load(".")["run"].tolist() == ["other"]


def test_dates_are_exported_and_a_run_name_is_no_formula():
    frame = load(store("=1+1", 0), FORMAT_1)
    for ending in ("json", "csv", "parquet"):
        export(frame, Path(f"out.{ending}"))
    first, second, *_ = json.loads(Path("out.json").read_text())
    assert (pd.Timestamp(first["date"]), second["date"]) == (frame["date"][0], None)
    assert pd.read_csv("out.csv")["run"][0] == "'=1+1"
    assert pd.read_parquet("out.parquet")["date"][0] == frame["date"][0]
